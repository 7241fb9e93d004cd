//! `inventory.json`: the devices that this host is known to have.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::formats::Format;
use crate::model::{Device, Live};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub devices: Vec<Device>,
}

impl Inventory {
    pub fn of(devices: &[Device]) -> Self {
        let stored = |device: &Device| Device {
            live: Live::default(),
            ..device.clone()
        };
        Self {
            devices: devices.iter().map(stored).collect(),
        }
    }
}

impl Format for Inventory {
    /// Leaves out what moves every round: `last_seen`, and on some drivers the memory size.
    fn needs_saving(&self, saved: &Self) -> bool {
        let differs = |(new, old): (&Device, &Device)| {
            let mut new = new.clone();
            new.last_seen = old.last_seen;
            new.description.memory_bytes = old.description.memory_bytes;
            new != *old
        };
        self.devices.len() != saved.devices.len()
            || self.devices.iter().zip(&saved.devices).any(differs)
    }

    fn flaw(&self) -> Option<String> {
        let places = self.devices.iter().map(Device::place);
        let empty = places.clone().filter(|(_, id)| id.is_empty());
        let (_, id) = empty.chain(places.duplicates()).next()?;
        Some(format!("the id {:?} is empty or stands twice", &**id))
    }
}
