//! What rounds are to do, and within which limits.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::{BurnIn, BusyCard, Detail, HostLoad, Prober, WhenInUse};
use crate::store::StateDirectory;

#[derive(Clone)]
pub struct RoundSettings {
    pub enumerate_interval: Duration,
    pub enumerate_timeout: Duration,
    pub probe_timeout: Duration,
    pub max_memory_bytes: Option<u64>,
    pub when_in_use: WhenInUse,
    pub busy_card: BusyCard,
    pub prober: Prober,
    pub detail: Detail,
    pub sysfs: PathBuf,
    pub directory: StateDirectory,
}

impl RoundSettings {
    /// How long another probe may keep the turn: its deadline, and the ending of its worker.
    pub fn max_turn(&self) -> Duration {
        self.probe_timeout + Duration::from_secs(10)
    }
}

#[derive(Clone, Copy)]
pub enum Test {
    Probe(HostLoad),
    /// Takes no turn. Its caller holds the device's lock and has looked at the host's load.
    BurnIn(BurnIn),
}

/// What a failed listing is tried again for.
#[derive(Clone, Copy, PartialEq)]
pub enum SecondTry {
    /// The driver is down already, or has lost a card.
    Never,
    AfterAFailure,
    /// It has devices, so an answer without any is a failure too.
    AlsoAfterAnEmptyAnswer,
}
