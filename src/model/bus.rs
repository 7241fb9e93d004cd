//! What sysfs has on the PCI bus.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{GpuVendor, Handle, KernelCounts, Partitioning, PciAddress, Text};

#[derive(Clone, Debug, Default)]
pub struct BusReading {
    /// Only those with an address, and only where there is a PCI tree.
    pub devices: BTreeMap<Handle, Bus>,
    pub unlisted: Vec<UnlistedGpu>,
    pub is_virtual: bool,
}

/// What is at a device's address.
#[derive(Clone, Debug, PartialEq)]
pub enum Bus {
    /// It may have left, or never have been on this bus.
    Absent,
    Occupied(Slot),
}

impl Bus {
    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Absent => None,
            Self::Occupied(slot) => Some(slot),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// The card's, which its partitions share.
    pub address: PciAddress,
    pub ids: Option<PciIds>,
    pub kernel_driver: Option<Text>,
    /// Runtime-suspended. Its link and load are then not read.
    pub is_asleep: bool,
    pub busy_percent: Option<u32>,
    pub link: Option<Link>,
    pub counts: KernelCounts,
    pub partitioning: Option<Partitioning>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PciIds {
    pub vendor: Text,
    pub device: Text,
}

/// A card at an address that no known device has. It has the ids of a known one, or a `runtime`.
#[derive(Clone, Debug)]
pub struct UnlistedGpu {
    pub address: PciAddress,
    pub ids: Option<PciIds>,
    /// Whose OpenCL runtime should list it, if it is sure to be meant for one.
    pub runtime: Option<GpuVendor>,
    pub kernel_driver: Option<Text>,
    /// It is not meant for this process, so no driver is expected to list it.
    pub is_kept_out: bool,
}

/// Part of the stored format of the health record. Speeds are in megatransfers a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub width: u8,
    pub max_width: Option<u8>,
    pub speed: Option<u32>,
    pub max_speed: Option<u32>,
}

impl Link {
    /// Below this utilisation a card may save power on its link.
    pub const LOADED_PERCENT: u32 = 50;

    pub fn transfers_per_second(self) -> Option<f64> {
        self.speed.map(|speed| f64::from(speed) * 1e6)
    }

    pub fn max_transfers_per_second(self) -> Option<f64> {
        self.max_speed.map(|speed| f64::from(speed) * 1e6)
    }

    /// With the better width and the better speed of the two.
    pub fn raised_to(self, other: Self) -> Self {
        Self {
            width: self.width.max(other.width),
            speed: self.speed.max(other.speed),
            ..self
        }
    }

    /// What card and slot offer.
    pub fn at_its_best(self) -> Self {
        Self {
            width: self.max_width.unwrap_or(self.width),
            speed: self.max_speed.or(self.speed),
            ..self
        }
    }
}

/// `x16 at 8 GT/s`.
impl std::fmt::Display for Link {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "x{}", self.width)?;
        self.speed.map_or(Ok(()), |speed| {
            write!(formatter, " at {} GT/s", f64::from(speed) / 1e3)
        })
    }
}

/// `vfio-pci` and its variants hold a card for a virtual machine.
pub fn is_pass_through(kernel_driver: &Text) -> bool {
    kernel_driver.contains("vfio")
}
