//! What a probe found.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Figure, NumberType, Operation, Text, Timestamp, label_values};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ProbeOutcome {
    Measured(Measurement),
    Skipped {
        reason: SkipReason,
        detail: Text,
    },
    Failed(ProbeFailure),
    /// Says nothing about the device: the host slept, or the driver's list changed.
    Discarded(Text),
}

impl ProbeOutcome {
    pub fn skipped(reason: SkipReason, detail: impl Into<Text>) -> Self {
        let detail = detail.into();
        Self::Skipped { reason, detail }
    }

    pub fn failed(reason: FailureReason, detail: impl Into<Text>) -> Self {
        let detail = detail.into();
        Self::Failed(ProbeFailure { reason, detail })
    }

    /// None for a probe that has passed or failed.
    pub fn skip_reason(&self) -> Option<SkipReason> {
        match self {
            Self::Skipped { reason, .. } => Some(*reason),
            Self::Discarded(_) => Some(SkipReason::Discarded),
            Self::Measured(_) | Self::Failed(_) => None,
        }
    }

    /// `unit` is the part of the device that was under test.
    pub fn wrong_result(unit: &str, what: impl std::fmt::Display) -> Self {
        Self::failed(FailureReason::WrongResult, format!("{unit}: {what}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prober {
    /// The daemon, or `metrics` in its place.
    Periodic,
    Command,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub bytes_per_second: BTreeMap<Operation, f64>,
    pub operations_per_second: BTreeMap<NumberType, f64>,
    /// Tests that the device offers and its compiler does not build.
    pub left_out: Option<Text>,
    /// Of a built-in GPU, whose speed follows that load.
    pub host_is_loaded: bool,
    /// Both data buffers together.
    pub buffer_bytes: u64,
    pub build: Duration,
    pub launch_latency: Duration,
    pub duration: Duration,
}

impl Measurement {
    /// A probe beside a job would only measure that job.
    pub fn has_figures(&self) -> bool {
        !self.bytes_per_second.is_empty()
    }

    pub fn figures(&self) -> impl Iterator<Item = (Figure, f64)> {
        let bandwidths = self.bytes_per_second.iter();
        let rates = self.operations_per_second.iter();
        (bandwidths.map(|(&operation, &value)| (Figure::Bandwidth(operation), value)))
            .chain(rates.map(|(&of, &value)| (Figure::Rate(of), value)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeFailure {
    pub reason: FailureReason,
    pub detail: Text,
}

label_values! {
    pub enum FailureReason {
        Context,
        Build,
        Kernel,
        WrongResult,
        Timeout,
        Crash,
    }
}

label_values! {
    pub enum SkipReason {
        Busy,
        Paused,
        Unavailable,
        NoCompiler,
        ExclusiveMode,
        /// It ran, and said nothing about the device.
        Discarded,
    }
}

/// The part of a device's probe results that outlasts a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeHistory {
    pub last: Option<LastProbe>,
    #[serde(rename = "last_success_ms")]
    pub last_success: Option<Timestamp>,
    pub consecutive_failures: Tally<FailureReason>,
}

impl ProbeHistory {
    pub fn pass(&mut self, at: Timestamp) {
        *self = Self {
            last: Some(LastProbe::Succeeded),
            last_success: Some(at),
            ..Self::default()
        };
    }

    pub fn fail(&mut self, at: Timestamp, failure: ProbeFailure) {
        self.consecutive_failures.add(failure.reason);
        self.last = Some(LastProbe::Failed { at, failure });
    }

    /// For a card that is no longer probed, and so could never pass again.
    pub fn drop_failures(&mut self) {
        let counts = &mut self.consecutive_failures.0;
        counts.retain(|&reason, _| reason == FailureReason::WrongResult);
        let last = self.failure().map(|failure| failure.reason);
        if last.is_some_and(|reason| reason != FailureReason::WrongResult) {
            self.last = None;
        }
    }

    /// If the last probe that ran has failed.
    pub fn failure(&self) -> Option<&ProbeFailure> {
        match &self.last {
            Some(LastProbe::Failed { failure, .. }) => Some(failure),
            _ => None,
        }
    }
}

/// The last probe that ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum LastProbe {
    Succeeded,
    Failed {
        #[serde(rename = "at_ms")]
        at: Timestamp,
        failure: ProbeFailure,
    },
}

/// Counts by reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally<R: Ord>(BTreeMap<R, u64>);

impl<R: Ord> Default for Tally<R> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<R: Ord> Tally<R> {
    pub fn add(&mut self, reason: R) {
        let count = self.0.entry(reason).or_default();
        *count = count.saturating_add(1);
    }

    pub fn of(&self, reason: R) -> u64 {
        self.0.get(&reason).copied().unwrap_or_default()
    }

    pub fn total(&self) -> u64 {
        self.0.values().copied().fold(0, u64::saturating_add)
    }
}
