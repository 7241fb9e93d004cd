//! One device's part in a burn-in.

use std::process::ExitCode;
use std::time::Duration;

use crate::cli::probe::{TOO_SLOW, parts};
use crate::model::units::{bytes, counted, in_words, long_time};
use crate::model::{Device, Findings, ProbeOutcome};

/// The worst is the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Grade {
    Passed,
    NotTested,
    Failed,
}

impl Grade {
    pub fn status(self) -> ExitCode {
        ExitCode::from(match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::NotTested => 3,
        })
    }
}

pub struct Trial {
    pub device: Device,
    pub outcome: Option<ProbeOutcome>,
    pub duration: Duration,
}

impl Trial {
    pub fn new(device: &Device) -> Self {
        let mut trial = Self {
            device: device.clone(),
            outcome: None,
            duration: Duration::ZERO,
        };
        if !device.is_present() {
            trial.leave_out("it is missing");
        } else if device.live.reading.is_none() {
            trial.leave_out(TOO_SLOW);
        }
        trial
    }

    pub fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn findings(&self) -> &Findings {
        &self.device.live.findings
    }

    pub fn end(&mut self, device: Device, outcome: ProbeOutcome, duration: Duration) {
        (self.device, self.outcome, self.duration) = (device, Some(outcome), duration);
    }

    pub fn leave_out(&mut self, cause: &str) {
        self.outcome = Some(ProbeOutcome::Discarded(cause.into()));
    }

    pub fn grade(&self) -> Grade {
        match self.outcome {
            Some(ProbeOutcome::Measured(_)) => Grade::Passed,
            Some(ProbeOutcome::Failed(_)) => Grade::Failed,
            _ => Grade::NotTested,
        }
    }

    /// Why it did not pass.
    pub fn cause(&self) -> Option<String> {
        match parts(self.outcome.as_ref()?) {
            (_, Some(reason), Some(detail)) => Some(format!("{}: {detail}", in_words(reason))),
            (_, _, detail) => detail.map(ToString::to_string),
        }
    }

    /// For an event, after the card's name.
    pub fn summary(&self) -> String {
        let (time, cause) = (long_time(self.duration), self.cause().unwrap_or_default());
        let result = match self.grade() {
            Grade::Passed => {
                let size = bytes(self.findings().tested_bytes);
                let times = counted(self.findings().passes as usize, "time");
                format!("passed a burn-in of {time}, which covered {size} of its memory {times}")
            }
            Grade::Failed => format!("failed a burn-in after {time}: {cause}"),
            Grade::NotTested => format!("left a burn-in unfinished after {time}: {cause}"),
        };
        (self.findings().notes.iter()).fold(result, |text, note| format!("{text}; {note}"))
    }
}
