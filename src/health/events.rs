//! What has happened on this host, kept within a bound.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Kind, Problem, Subject};
use crate::model::{Labels, Text, Timestamp, label_values};

const MAX_EVENTS: usize = 1000;

label_values! {
    pub enum EventKind {
        ProblemBegan,
        ProblemEnded,
        WrongAgain,
        Episode,
        DeviceFound,
        DeviceForgotten,
        DeviceIdChanged,
        CardReplaced,
        DriverChanged,
        Repartitioned,
        Cleared,
        HostRebooted,
        BurnIn,
    }
}

/// The stored format of a line of `events.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "at_ms")]
    pub at: Timestamp,
    #[serde(rename = "event")]
    pub kind: EventKind,
    pub problem: Option<Kind>,
    pub text: Text,
    pub subject: Subject,
    /// For a wrong result: the card's last pass before it.
    #[serde(rename = "last_pass_ms", skip_serializing_if = "Option::is_none")]
    pub last_pass: Option<Timestamp>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, Value>,
}

impl Event {
    pub(super) fn new(at: Timestamp, kind: EventKind, subject: Subject, text: &str) -> Self {
        Self {
            at,
            kind,
            problem: None,
            text: text.into(),
            subject,
            last_pass: None,
            unknown: serde_json::Map::new(),
        }
    }

    pub(super) fn after_pass(mut self, last_pass: Option<Timestamp>) -> Self {
        if let Some(at) = last_pass {
            self.text = format!("{}. It had last passed at {at}", self.text).into();
        }
        Self { last_pass, ..self }
    }

    /// Also true of a copy from which an earlier release has dropped what it did not know.
    fn is(&self, other: &Self) -> bool {
        let platforms =
            [self, other].map(|event| event.subject.labels().map(|card| &card.platform));
        (self.at, self.kind, self.problem) == (other.at, other.kind, other.problem)
            && self.subject.key() == other.subject.key()
            && platforms[0] == platforms[1]
    }

    pub(super) fn of_problem(at: Timestamp, kind: EventKind, of: &Problem, text: &str) -> Self {
        Self {
            problem: Some(of.kind),
            ..Self::new(at, kind, of.subject.clone(), text)
        }
    }

    pub fn of_card(at: Timestamp, kind: EventKind, card: &Labels, what: &str) -> Self {
        let subject = Subject::Device(card.clone().into());
        Self::new(at, kind, subject, &format!("{card} {what}"))
    }

    pub(super) fn of_driver(at: Timestamp, kind: EventKind, name: &Text, what: &str) -> Self {
        let subject = Subject::Driver(name.clone());
        Self::new(at, kind, subject, &format!("driver {name} {what}"))
    }
}

/// Oldest first. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EventLog {
    known: Arc<Vec<Event>>,
    /// Stored events of a kind that a later release has added. They are only kept.
    #[serde(skip)]
    pub unknown: Arc<Vec<Value>>,
}

impl EventLog {
    pub fn all(&self) -> &[Event] {
        &self.known
    }

    pub fn is_the_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.known, &other.known)
    }

    pub fn has(&self, event: &Event) -> bool {
        self.known.iter().rev().any(|own| own.is(event))
    }

    /// Adds what only the other one has, and keeps the order of both, whatever the clock did.
    pub fn merge(&mut self, other: &Self) {
        let (mut merged, mut rest) = (Vec::new(), self.all());
        for event in other.all() {
            let same = rest.iter().position(|own| own.is(event));
            let is_earlier = |own: &&Event| own.at <= event.at && !other.has(own);
            let earlier = || rest.iter().take_while(is_earlier).count();
            let taken;
            (taken, rest) = rest.split_at(same.map_or_else(earlier, |at| at + 1));
            merged.extend_from_slice(taken);
            if same.is_none() && !self.has(event) {
                merged.push(event.clone());
            }
        }
        self.known = Self::from_iter(merged.into_iter().chain(rest.iter().cloned())).known;
        if self.unknown.len() < other.unknown.len() {
            self.unknown = other.unknown.clone();
        }
    }

    /// When it is full, the oldest of the most repeated events makes room, so that a card that
    /// flaps for a week pushes out only its own.
    pub fn add(&mut self, event: Event) {
        let events = Arc::make_mut(&mut self.known);
        events.push(event);
        if events.len() > MAX_EVENTS {
            events.remove(most_dispensable(events));
        }
    }
}

fn most_dispensable(events: &[Event]) -> usize {
    let themes = events.iter().map(|event| {
        let kind = event.problem.is_none().then_some(event.kind);
        (event.subject.key(), event.problem, kind)
    });
    let repeats = themes.clone().counts();
    let worth = themes.map(|theme| (Reverse(repeats[&theme]), theme.1 == Some(Kind::WrongResult)));
    worth.position_min().unwrap_or(0)
}

impl FromIterator<Event> for EventLog {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut log = Self::default();
        events.into_iter().for_each(|event| log.add(event));
        log
    }
}
