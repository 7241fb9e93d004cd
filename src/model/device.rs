//! A device that this host has, or had.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{
    Description, FailureReason, LastProbe, Measurement, Position, ProbeHistory, Properties,
    SkipReason, Tally, Text, Timestamp,
};

/// Everything but `live` is the inventory's stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub id: Text,
    pub driver: Text,
    pub description: Description,
    pub presence: Presence,
    #[serde(rename = "last_seen_ms")]
    pub last_seen: Timestamp,
    pub probes: ProbeHistory,
    #[serde(skip)]
    pub live: Live,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Available,
    Unavailable,
    /// Listed by a driver that does not say whether it is available.
    Listed,
    Missing,
}

/// What is known of a device since this process started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    pub handle: Handle,
    /// None while the device is missing, and until its driver first answers.
    pub reading: Option<Reading>,
    /// None without a PCI address or a PCI tree.
    pub bus: Option<Bus>,
    pub measurement: Option<Measurement>,
    /// Why the latest probe did not run, if it did not.
    pub skipped: Option<SkipReason>,
    /// Probes in a row that were discarded.
    pub discards: u64,
    pub runs: u64,
    pub failures: Tally<FailureReason>,
    pub skips: Tally<SkipReason>,
}

/// Names a device within one process, through any change of its labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// As the driver gave it, with nothing filled in from what was known.
    pub reported: Description,
    pub properties: Arc<Properties>,
    pub position: Position,
}

/// What sysfs has at a device's PCI address.
#[derive(Clone, Debug, PartialEq)]
pub enum Bus {
    Gone,
    Occupied {
        kernel_driver: Option<Text>,
        link: Option<Link>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub width: u8,
    pub max_width: Option<u8>,
}

/// A device's state in one word, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Missing,
    Unavailable,
    /// A wrong result, or more than one failed probe since the last success.
    Failing,
    FailedOnce,
    /// Missing because `vfio-pci` holds it for a virtual machine.
    PassedThrough,
    Ok,
}

/// `vfio-pci` and its variants hold a card for a virtual machine.
pub fn is_pass_through(kernel_driver: &Text) -> bool {
    kernel_driver.contains("vfio")
}

impl Device {
    pub fn is_present(&self) -> bool {
        self.presence != Presence::Missing
    }

    pub fn kernel_driver(&self) -> Option<&Text> {
        match &self.live.bus {
            Some(Bus::Occupied { kernel_driver, .. }) => kernel_driver.as_ref(),
            _ => None,
        }
    }

    pub fn link(&self) -> Option<Link> {
        match self.live.bus {
            Some(Bus::Occupied { link, .. }) if self.is_present() => link,
            _ => None,
        }
    }

    pub fn condition(&self) -> Condition {
        let failures = &self.probes.consecutive_failures;
        let failed = matches!(self.probes.last, Some(LastProbe::Failed { .. }));
        let passed_through = self.kernel_driver().is_some_and(is_pass_through);
        match self.presence {
            Presence::Missing if passed_through => Condition::PassedThrough,
            Presence::Missing => Condition::Missing,
            Presence::Unavailable => Condition::Unavailable,
            _ if !failed => Condition::Ok,
            _ if failures.total() > 1 || failures.of(FailureReason::WrongResult) > 0 => {
                Condition::Failing
            }
            _ => Condition::FailedOnce,
        }
    }
}
