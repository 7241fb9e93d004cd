//! The time by which problems age. It runs on between two runs of the exporter, stands still while
//! the host is off or under `pause --all`, and ignores the wall clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Text, Timestamp};

#[derive(Clone, Debug)]
pub struct Now {
    /// Dates an event, and decides nothing.
    pub time: Timestamp,
    pub boot_id: Text,
    /// How long the host has been awake since that boot.
    pub uptime: Duration,
    /// The uptime from which this process answers for the host.
    pub watching_since: Duration,
}

/// A reading of the clock, in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Moment(i64);

impl Moment {
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(milliseconds(duration)))
    }

    pub fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(milliseconds(duration)))
    }
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    /// None before the first reading.
    boot_id: Option<Text>,
    uptime_ms: i64,
    moment: Moment,
    is_paused: bool,
    /// The stored reading that this process started from, or else the start of its watch.
    #[serde(skip)]
    last_stored: Option<Moment>,
}

impl Clock {
    pub fn moment(&self) -> Moment {
        self.moment
    }

    pub fn boot_id(&self) -> Text {
        self.boot_id.clone().unwrap_or_default()
    }

    pub fn last_stored(&self) -> Moment {
        self.last_stored.unwrap_or(self.moment)
    }

    pub fn is_of_another_boot(&self, now: &Now) -> bool {
        self.boot_id.as_ref().is_some_and(|id| *id != now.boot_id)
    }

    pub fn advance(&mut self, now: &Now, is_paused: bool) {
        let uptime_ms = milliseconds(now.uptime);
        let is_same_boot = self.boot_id.as_ref() == Some(&now.boot_id);
        let watched = now.uptime.saturating_sub(now.watching_since);
        self.last_stored.get_or_insert(match is_same_boot {
            true => self.moment,
            false => self.moment.minus(watched),
        });
        if is_same_boot && !self.is_paused {
            let passed = Moment(uptime_ms).since(Moment(self.uptime_ms));
            self.moment = self.moment.plus(passed);
        }
        (self.boot_id, self.uptime_ms) = (Some(now.boot_id.clone()), uptime_ms);
        self.is_paused = is_paused;
    }

    /// True when the present reading can be worked out from `earlier` and the uptime.
    pub fn runs_on_from(&self, earlier: &Self) -> bool {
        (&self.boot_id, self.is_paused) == (&earlier.boot_id, earlier.is_paused)
    }
}
