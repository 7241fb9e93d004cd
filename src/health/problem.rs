//! One thing that is wrong, with one subject.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Moment;
use super::{Kind, Status};
use crate::model::{Labels, Text};

/// The rules look 15 minutes back for a problem's last value, and must find the 0.
const ENDED_IS_SHOWN_FOR: Duration = Duration::from_secs(21 * 60);

/// Its display begins a sentence.
#[derive(Clone, Debug, PartialEq, derive_more::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    #[display("the host")]
    Host,
    #[display("driver {_0}")]
    Driver(Text),
    Device(Box<Labels>),
    /// A PCI address that no known device has.
    #[display("the card at {_0}")]
    Address(Text),
    /// The MATCH of a `--devices.expect`.
    #[display("the count of {_0}")]
    Expectation(Text),
}

impl Subject {
    pub fn labels(&self) -> Option<&Labels> {
        match self {
            Self::Device(card) => Some(card),
            _ => None,
        }
    }

    /// The driver itself, or the device's.
    pub fn driver(&self) -> Option<&Text> {
        match self {
            Self::Driver(name) => Some(name),
            _ => self.labels().map(|card| &card.driver),
        }
    }

    /// Equal for one subject, also for one card under two platforms. Sorts causes first.
    pub(super) fn key(&self) -> (u8, &str) {
        match self {
            Self::Host => (0, ""),
            Self::Driver(name) => (1, name),
            Self::Device(card) => (2, &card.id),
            Self::Expectation(selector) => (3, selector),
            Self::Address(address) => (4, address),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub kind: Kind,
    pub subject: Subject,
    /// Gives the labels of its series, which must not change under a firing alert.
    pub first_subject: Subject,
    pub text: Text,
    pub remedy: Text,
    began: Moment,
    counted_until: Moment,
}

impl Problem {
    pub(super) fn new(
        kind: Kind,
        subject: Subject,
        text: impl Into<Text>,
        remedy: impl Into<Text>,
    ) -> Self {
        Self {
            kind,
            first_subject: subject.clone(),
            subject,
            text: text.into(),
            remedy: remedy.into(),
            began: Moment::default(),
            counted_until: Moment::default(),
        }
    }

    pub fn status(&self) -> Status {
        self.kind.status()
    }

    /// Never zero, which stands for a problem that has ended.
    pub fn stood_for(&self) -> Duration {
        let age = self.counted_until.since(self.began);
        age.max(Duration::from_millis(1))
    }

    /// The same kind and subject. A wrong result is a card's, and the others are a slot's.
    pub fn is(&self, other: &Self) -> bool {
        let cards = self.subject.labels().zip(other.subject.labels());
        (self.kind, self.subject.key()) == (other.kind, other.subject.key())
            && (self.kind != Kind::WrongResult
                || cards.is_some_and(|(one, other)| one.is_same_card(other)))
    }

    pub(super) fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.is(self))
    }

    /// After a power cut an age falls back by a tenth at most, and never below its alert's delay.
    pub(super) fn are_as_saved(open: &[Self], saved: &[Self]) -> bool {
        let is_as_saved = |(problem, saved): (&Self, &Self)| {
            let unsaved = problem.stood_for().saturating_sub(saved.stood_for());
            problem.is(saved)
                && problem.has_alerted() == saved.has_alerted()
                && unsaved < (saved.stood_for() / 10).max(Duration::from_millis(500))
        };
        open.len() == saved.len() && open.iter().zip(saved).all(is_as_saved)
    }

    pub(super) fn has_alerted(&self) -> bool {
        let delay = self.kind.alert_delay();
        delay.is_some_and(|delay| self.stood_for() >= delay)
    }

    pub(super) fn begin(&mut self, began: Moment, now: Moment) {
        (self.began, self.counted_until) = (began, now);
    }

    /// Takes over the age and the labels of the problem as it was last judged. After a restart it
    /// may have been mended meanwhile, so it does not reach its alert before there is news of it.
    pub(super) fn go_on_from(&mut self, earlier: &Self, now: Moment, has_news: bool) {
        self.first_subject = earlier.first_subject.clone();
        (self.began, self.counted_until) = (earlier.began, now);
        if !has_news && self.has_alerted() && !earlier.has_alerted() {
            let delay = self.kind.alert_delay().unwrap_or_default();
            self.counted_until = self.began.plus(delay).minus(Duration::from_secs(1));
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub kind: Kind,
    pub first_subject: Subject,
    at: Moment,
}

impl Ended {
    /// Takes the place of an earlier end of the same series.
    pub(super) fn add(all: &mut Vec<Self>, problem: &Problem, at: Moment) {
        all.retain(|it| it.kind != problem.kind || it.first_subject != problem.first_subject);
        all.push(Self {
            kind: problem.kind,
            first_subject: problem.first_subject.clone(),
            at,
        });
    }

    pub(super) fn is_recent(&self, now: Moment) -> bool {
        now.since(self.at) < ENDED_IS_SHOWN_FOR
    }
}
