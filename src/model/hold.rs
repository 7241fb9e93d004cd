//! A pause, under the name that it was given.

use super::{Text, Timestamp, units};

/// What a hold stops. The greater includes the lesser.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum PauseScope {
    Probe,
    All,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Hold {
    pub name: Text,
    pub scope: PauseScope,
    /// On the wall clock, the only one that outlasts a reboot.
    pub until: Timestamp,
}

impl Hold {
    pub fn widest(holds: &[Self]) -> Option<PauseScope> {
        holds.iter().map(|hold| hold.scope).max()
    }

    /// The command that lifts it.
    pub fn resume_command(&self) -> String {
        let is_plain = !self.name.contains([' ', '[', ']']);
        let (name, quote) = (&self.name, if is_plain { "" } else { "\"" });
        format!("`opencl-exporter resume --id={quote}{name}{quote}`")
    }

    /// Why no driver may be used, if this hold is the reason.
    pub fn bar_on_drivers(&self) -> Option<Text> {
        let resume = self.resume_command();
        let text =
            || format!("no driver may be used: `pause --all` is in force until {resume}").into();
        (self.scope == PauseScope::All).then(text)
    }

    pub fn describe(&self, now: Timestamp) -> String {
        let what = match self.scope {
            PauseScope::Probe => "probes",
            PauseScope::All => "every use of a driver (pause --all)",
        };
        let left = self.until.since(now) + std::time::Duration::from_millis(999);
        let (name, left) = (&self.name, units::long_time(left));
        format!("The hold \"{name}\" pauses {what} for {left}")
    }
}
