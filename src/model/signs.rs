//! What a card's own driver and the kernel say of its health. Only `health` judges it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Description, Handle, Partitioning, Text};

/// One card's, from its vendor's management library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signs {
    /// The library has a card there, even if it tells nothing more.
    pub is_found: bool,
    pub serial: Option<Text>,
    /// Whether each is raised. One that the library has not told is left out.
    pub flags: Vec<(Flag, bool)>,
    pub counts: Vec<ErrorCount>,
    pub clocks: Option<Clocks>,
    pub minor: Option<u32>,
    pub partitioning: Option<Partitioning>,
    /// A virtual machine has the card, and this is that machine.
    pub is_in_guest: Option<bool>,
}

/// Worst first. Part of the stored format of `hardware.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    RemappingFailed,
    Lost,
    NeedsReset,
    /// A number, since new ones appear.
    RecoveryAction(u64),
    RemappingPending,
    RetirementPending,
}

impl Flag {
    /// The card must take no work.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::RemappingPending | Self::RetirementPending)
    }
}

/// Follows "NVML says that".
impl std::fmt::Display for Flag {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::RemappingFailed => "a bad row of its memory could not be remapped",
            Self::Lost => "it is lost, as after falling off the bus",
            Self::NeedsReset | Self::RecoveryAction(1) => "it needs a reset",
            Self::RecoveryAction(2) => "it needs a reboot of the host",
            Self::RecoveryAction(3) => "its peer-to-peer traffic must be drained",
            Self::RecoveryAction(4) => "it must be drained and reset",
            Self::RecoveryAction(other) => {
                return write!(formatter, "it needs recovery action {other}");
            }
            Self::RemappingPending => "a bad row of its memory awaits a reset to be remapped",
            Self::RetirementPending => "a bad page of its memory awaits a reset to be retired",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorCount {
    pub of: Errors,
    /// Where a person can read it. Unique among a card's counts.
    pub source: Text,
    pub count: u64,
}

/// Worst first. Part of the stored format of `hardware.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errors {
    Uncorrectable,
    FatalLink,
    CorrectedLink,
}

/// The counts that sysfs has for a card.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelCounts {
    pub all: Vec<ErrorCount>,
    /// When they were read.
    pub uptime: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clocks {
    pub load_percent: u32,
    pub megahertz: Option<u32>,
    pub max_megahertz: Option<u32>,
    pub restraint: Restraint,
}

/// Why a card's clock is where it is. Part of the stored format of `hardware.json`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restraint {
    PowerBrake,
    Heat,
    HardwareSlowdown,
    /// Such as idleness, a power cap or the operator's choice.
    Ordinary,
    NoneGiven,
}

#[derive(Clone, Debug, Default)]
pub struct NvmlAnswer {
    /// None where NVML has told nothing of the card.
    pub cards: Vec<(Handle, Option<Signs>)>,
    /// The cards that MIG hides, whether or not they were asked about.
    pub found: Vec<(Description, Signs)>,
    pub status: NvmlStatus,
}

/// What NVML says of the host as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum NvmlStatus {
    #[default]
    Unremarkable,
    /// It has crashed or hung.
    Silent(Text),
    VersionMismatch,
    FabricPending,
    FabricReady,
}
