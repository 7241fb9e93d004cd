//! What a command has to tell whoever keeps the state.

use serde::{Deserialize, Serialize};

use super::{FailureReason, Labels, ProbeOutcome, Text, Timestamp};

/// The stored format of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(rename = "at_ms")]
    pub at: Timestamp,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    ClearDevice(Text),
    ClearDriver(Text),
    Report {
        card: Box<Labels>,
        result: Reported,
    },
    /// Only an event. A wrong result comes in a report of its own.
    BurnIn {
        card: Box<Labels>,
        summary: Text,
    },
}

/// As much of a command's probe as counts for the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reported {
    Passed,
    WrongResult(Text),
    /// The cause may lie in that command's own environment, so it only calls for another probe.
    Failed,
}

impl Reported {
    /// None for a probe that did not run.
    pub fn of(outcome: &ProbeOutcome) -> Option<Self> {
        match outcome {
            ProbeOutcome::Measured(_) => Some(Self::Passed),
            ProbeOutcome::Failed(failure) if failure.reason == FailureReason::WrongResult => {
                Some(Self::WrongResult(failure.detail.clone()))
            }
            ProbeOutcome::Failed(_) => Some(Self::Failed),
            ProbeOutcome::Skipped { .. } | ProbeOutcome::Discarded(_) => None,
        }
    }
}

impl Action {
    pub fn clears(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::ClearDevice(id), Self::Report { card, .. }) if card.id == *id)
    }

    /// True when carrying out this one leaves nothing for `earlier` to do.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (
                Self::Report { card, result },
                Self::Report {
                    card: before,
                    result: was,
                },
            ) => {
                (&card.platform, &card.id) == (&before.platform, &before.id)
                    && std::mem::discriminant(result) == std::mem::discriminant(was)
            }
            (Self::BurnIn { .. }, _) => false,
            _ => self == earlier,
        }
    }
}
