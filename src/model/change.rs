//! What a command or a probe has to tell whoever keeps the state.

use serde::{Deserialize, Serialize};

use super::{FailureReason, Labels, ProbeOutcome, Text, Timestamp};

/// A change on its way. This is the stored format of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(rename = "at_ms")]
    pub at: Timestamp,
    #[serde(rename = "action")]
    pub change: Change,
    /// The card as the keeper has it, if the command has found it in another place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_as: Option<Box<Labels>>,
    /// Its driver's other devices, of which the keeper knows nothing. Without them, a twin would
    /// be taken for the card once that has moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Labels>,
}

impl Request {
    pub fn new(at: Timestamp, change: Change) -> Self {
        Self {
            at,
            change,
            known_as: None,
            beside: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Report {
        card: Box<Labels>,
        result: Reported,
        #[serde(rename = "last_pass_ms", skip_serializing_if = "Option::is_none")]
        last_pass: Option<Timestamp>,
    },
    /// Only an event. A wrong result comes in a report of its own.
    BurnIn {
        card: Box<Labels>,
        summary: Text,
    },
    Clear {
        card: Box<Labels>,
        /// The time of the wrong result that the person knew of. No later one is cleared.
        #[serde(rename = "wrong_result_ms")]
        wrong_result: Option<Timestamp>,
        /// The counts and capabilities that the person saw, where no daemon had read them.
        #[serde(skip_serializing_if = "Option::is_none")]
        readings: Option<serde_json::Value>,
    },
    ClearDriver(Text),
    Forget {
        card: Box<Labels>,
    },
    /// From release 0.2.0: `clear` of an id.
    ClearDevice(Text),
    /// From releases up to 0.2.0: `forget` of an id, or of all that are missing.
    ForgetMissing(Option<Text>),
}

impl Change {
    pub fn card(&self) -> Option<&Labels> {
        match self {
            Self::Report { card, .. }
            | Self::BurnIn { card, .. }
            | Self::Clear { card, .. }
            | Self::Forget { card } => Some(card),
            Self::ClearDriver(_) | Self::ClearDevice(_) | Self::ForgetMissing(_) => None,
        }
    }

    pub fn result(&self) -> Option<&Reported> {
        match self {
            Self::Report { result, .. } => Some(result),
            _ => None,
        }
    }

    /// A probe's result that the next probe gives again, and that leaves no event.
    pub fn is_routine(&self) -> bool {
        matches!(self.result(), Some(Reported::Passed | Reported::Failed))
    }

    /// The card, if this tells of its wrong result.
    pub fn wrong_card(&self) -> Option<&Labels> {
        let is_wrong = matches!(self.result(), Some(Reported::WrongResult(_)));
        self.card().filter(|_| is_wrong)
    }

    /// True when carrying out this one leaves nothing for `earlier` to do.
    pub fn supersedes(&self, earlier: &Self) -> bool {
        self.result().is_some_and(|it| *it != Reported::Failed)
            && earlier.is_routine()
            && self.card().map(Labels::place) == earlier.card().map(Labels::place)
    }
}

/// As much of a probe as counts for the host.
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
