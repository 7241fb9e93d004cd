//! What has happened on this host, kept within a bound.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Kind, Problem, Subject};
use crate::model::{Description, Device, Labels, Text, Timestamp};

const MAX_EVENTS: usize = 1000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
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
    Cleared,
    HostRebooted,
    BurnIn,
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
}

impl Event {
    pub(super) fn new(
        at: Timestamp,
        kind: EventKind,
        subject: Subject,
        text: impl Into<Text>,
    ) -> Self {
        Self {
            at,
            kind,
            problem: None,
            text: text.into(),
            subject,
        }
    }

    pub(super) fn of_problem(
        at: Timestamp,
        kind: EventKind,
        problem: &Problem,
        text: impl Into<Text>,
    ) -> Self {
        Self {
            problem: Some(problem.kind),
            ..Self::new(at, kind, problem.subject.clone(), text)
        }
    }

    pub(super) fn of_card(at: Timestamp, kind: EventKind, card: &Labels, what: &str) -> Self {
        Self::new(
            at,
            kind,
            Subject::Device(card.clone().into()),
            format!("{card} {what}"),
        )
    }

    pub fn of_burn_in(at: Timestamp, card: &Labels, summary: &str) -> Self {
        Self::of_card(at, EventKind::BurnIn, card, summary)
    }

    pub(super) fn of_discovery(at: Timestamp, card: &Labels) -> Self {
        let what = format!(
            "was found, with driver {} {}",
            card.driver, card.driver_version
        );
        Self::of_card(at, EventKind::DeviceFound, card, &what)
    }

    pub(super) fn of_replacement(at: Timestamp, old: &Labels, new: &Device) -> Self {
        let uuid = new.description.uuid.unwrap_or_default();
        Self::of_card(
            at,
            EventKind::CardReplaced,
            old,
            &format!("was replaced by the card {uuid}"),
        )
    }

    pub(super) fn of_changes(
        at: Timestamp,
        old: &Labels,
        new: &Labels,
    ) -> impl Iterator<Item = Self> {
        let versions = [&old.driver_version, &new.driver_version];
        let is_upgraded = versions[0] != versions[1]
            && versions
                .iter()
                .all(|version| &***version != Description::UNKNOWN);
        let upgrade = is_upgraded.then(|| {
            let what = format!(
                "went from driver version {} to {}",
                versions[0], versions[1]
            );
            Self::of_card(at, EventKind::DriverChanged, new, &what)
        });
        let renaming = (old.id != new.id).then(|| {
            Self::of_card(
                at,
                EventKind::DeviceIdChanged,
                new,
                &format!("had the id {}", old.id),
            )
        });
        upgrade.into_iter().chain(renaming)
    }
}

/// Oldest first. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventLog(Arc<Vec<Event>>);

impl EventLog {
    pub fn all(&self) -> &[Event] {
        &self.0
    }

    pub fn is_the_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// When it is full, the oldest of the most repeated events makes room, so that a card that
    /// flaps for a week pushes out only its own.
    pub fn add(&mut self, event: Event) {
        let events = Arc::make_mut(&mut self.0);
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
    let mut repeats = BTreeMap::<_, usize>::new();
    for theme in themes.clone() {
        *repeats.entry(theme).or_default() += 1;
    }
    let worth = themes.map(|theme| (Reverse(repeats[&theme]), theme.1 == Some(Kind::WrongResult)));
    worth.zip(0..).min().map_or(0, |(_, index)| index)
}

impl FromIterator<Event> for EventLog {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut log = Self::default();
        events.into_iter().for_each(|event| log.add(event));
        log
    }
}
