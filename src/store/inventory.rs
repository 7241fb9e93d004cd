//! `inventory.json`: the devices that this host is known to have.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Stored;
use crate::model::{
    Description, Device, DeviceType, Live, Partitioning, PciAddress, Presence, ProbeHistory, Text,
    Timestamp,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    devices: Vec<StoredDevice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredDevice {
    id: Text,
    driver: Text,
    #[serde(with = "StoredDescription")]
    description: Description,
    presence: Presence,
    last_seen_ms: Timestamp,
    probes: ProbeHistory,
}

/// Stands apart so that a new field of the model is not a new field of the format unnoticed.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Description")]
struct StoredDescription {
    platform: Text,
    name: Text,
    driver_version: Text,
    model: Text,
    device_type: Option<DeviceType>,
    vendor: Option<Text>,
    opencl_version: Option<Text>,
    opencl_c_version: Option<Text>,
    profile: Option<Text>,
    board: Option<Text>,
    uuid: Option<Uuid>,
    pci_address: Option<PciAddress>,
    memory_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unique_id: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    serial: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nvidia_minor: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partitioning: Option<Partitioning>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_beside_mig: bool,
}

impl Stored for Inventory {
    const VERSION: u64 = 1;
}

impl Inventory {
    /// One that is empty, or that two devices of a platform have.
    pub(super) fn bad_id(&self) -> Option<&str> {
        let mut seen = BTreeSet::new();
        let is_bad = |it: &&StoredDevice| {
            it.id.is_empty() || !seen.insert((it.description.platform.clone(), it.id.clone()))
        };
        self.devices.iter().find(is_bad).map(|device| &*device.id)
    }

    pub fn of(devices: &[Device]) -> Self {
        let stored = |device: &Device| StoredDevice {
            id: device.id.clone(),
            driver: device.driver.clone(),
            description: device.description.clone(),
            presence: device.presence,
            last_seen_ms: device.last_seen,
            probes: device.probes.clone(),
        };
        Self {
            devices: devices.iter().map(stored).collect(),
        }
    }

    pub fn into_devices(self) -> Vec<Device> {
        let device = |stored: StoredDevice| Device {
            id: stored.id,
            driver: stored.driver,
            description: stored.description,
            presence: stored.presence,
            last_seen: stored.last_seen_ms,
            probes: stored.probes,
            live: Live::default(),
        };
        self.devices.into_iter().map(device).collect()
    }

    /// Leaves out what moves every round: `last_seen`, and on some drivers the memory size.
    pub fn differs_from(&self, saved: &Self) -> bool {
        let differs = |(new, old): (&StoredDevice, &StoredDevice)| {
            let mut new = new.clone();
            new.last_seen_ms = old.last_seen_ms;
            new.description.memory_bytes = old.description.memory_bytes;
            new != *old
        };
        self.devices.len() != saved.devices.len()
            || self.devices.iter().zip(&saved.devices).any(differs)
    }
}
