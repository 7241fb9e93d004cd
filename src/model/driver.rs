//! An installed driver, what it answers, and how it has fared.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Description, Tally, Text, Timestamp, label_values};

#[derive(Clone, Debug, PartialEq)]
pub struct Driver {
    pub name: Text,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Library {
        library: OsString,
        icd_file: Option<PathBuf>,
    },
    /// An `.icd` file that loaders skip, and why.
    #[allow(dead_code, reason = "Windows has no .icd files")]
    BadIcdFile(Text),
    /// No driver is registered, but the loader may itself be one.
    Loader,
}

/// A property's raw value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(u64),
    Numbers(Vec<u64>),
    Text(Text),
}

/// The properties that a driver answered, by their `CL_` names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Properties(pub BTreeMap<String, Value>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceReport {
    pub description: Description,
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlatformReport {
    pub properties: Properties,
    pub devices: Vec<DeviceReport>,
}

pub type Enumeration = Result<Vec<PlatformReport>, DriverFailure>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverFailure {
    pub reason: DriverFailureReason,
    pub detail: Text,
}

impl DriverFailure {
    pub fn new(reason: DriverFailureReason, detail: impl Into<Text>) -> Self {
        let detail = detail.into();
        Self { reason, detail }
    }
}

label_values! {
    pub enum DriverFailureReason {
        IcdFile,
        Load,
        Error,
        Timeout,
        Crash,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriverStatus {
    pub name: Text,
    /// False for a driver that is known only by the devices that it had.
    pub installed: bool,
    /// None until it first answers or fails.
    pub up: Option<bool>,
    pub last_attempt: Option<Attempt>,
    /// Kept after a recovery.
    pub last_failure: Option<(Timestamp, DriverFailure)>,
    pub failures: Tally<DriverFailureReason>,
    /// Failed listings whose second try worked.
    pub recoveries: u64,
    /// Why this process could not ask it the last time. That is no fault of the driver.
    pub not_asked: Option<Text>,
    pub stuck_workers: u64,
    pub platforms: Vec<PlatformStatus>,
}

impl DriverStatus {
    /// The failure that keeps an installed driver down now.
    pub fn failure(&self) -> Option<&DriverFailure> {
        let (_, failure) = self.last_failure.as_ref()?;
        (self.installed && self.up == Some(false)).then_some(failure)
    }

    pub fn listed_devices(&self) -> usize {
        let platforms = self.platforms.iter();
        platforms.map(|platform| platform.devices.len()).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub ended: Timestamp,
    pub duration: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlatformStatus {
    pub properties: Properties,
    /// In the driver's order.
    pub devices: Vec<super::Handle>,
}
