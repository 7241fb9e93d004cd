//! A pause, under the name that it was given.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Device, Text, Timestamp, units};

/// What a hold stops. The greater includes the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseScope {
    Probe,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub name: Text,
    pub scope: PauseScope,
    /// On the wall clock, the only one that outlasts a reboot.
    pub until: Timestamp,
    /// Each as `Device::card` gives it. None for every card.
    #[serde(default)]
    pub cards: Option<BTreeSet<Text>>,
}

impl Hold {
    /// Of those that are on the whole host.
    pub fn widest(holds: &[Self]) -> Option<PauseScope> {
        let whole = holds.iter().filter(|hold| hold.cards.is_none());
        whole.map(|hold| hold.scope).max()
    }

    pub fn covers(&self, device: &Device) -> bool {
        self.covers_card(&device.card())
    }

    pub fn covers_card(&self, card: &Text) -> bool {
        self.cards.as_ref().is_none_or(|cards| cards.contains(card))
    }

    pub fn on<'a>(holds: &'a [Self], device: &Device) -> Option<&'a Self> {
        holds.iter().find(|hold| hold.covers(device))
    }

    /// The command that lifts it.
    pub fn resume_command(&self) -> String {
        let is_plain = !self.name.contains([' ', '[', ']']);
        let (name, quote) = (&self.name, if is_plain { "" } else { "\"" });
        format!("`opencl-exporter resume --id={quote}{name}{quote}`")
    }

    /// Why a probe has not run.
    pub fn as_cause(&self) -> Text {
        let (name, resume) = (&self.name, self.resume_command());
        format!("the hold \"{name}\" is in force until {resume}").into()
    }

    /// Why no driver may be used, if this hold is the reason.
    pub fn bar_on_drivers(&self) -> Option<Text> {
        let resume = self.resume_command();
        let text = format!("no driver may be used: `pause --all` is in force until {resume}");
        (self.scope == PauseScope::All).then(|| text.into())
    }

    pub fn describe(&self, now: Timestamp) -> String {
        let what = match (self.scope, &self.cards) {
            (PauseScope::All, _) => "every use of a driver (pause --all)".into(),
            (_, None) => "probes".into(),
            (_, Some(cards)) if cards.is_empty() => "nothing".into(),
            (_, Some(cards)) => format!("the probes of {}", cards.iter().join(", ")),
        };
        let left = self.until.since(now) + std::time::Duration::from_millis(999);
        let (name, left) = (&self.name, units::long_time(left));
        format!("The hold \"{name}\" pauses {what} for {left}")
    }
}
