//! What a driver says that a device is.

use derive_more::Display;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Identity, Text, label_values};

/// Part of the stored format of the inventory, so a new field may be absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub platform: Text,
    pub name: Text,
    pub driver_version: Text,
    pub model: Text,
    pub device_type: Option<DeviceType>,
    pub vendor: Option<Text>,
    pub opencl_version: Option<Text>,
    pub opencl_c_version: Option<Text>,
    pub profile: Option<Text>,
    pub board: Option<Text>,
    /// Never all zeros, but several cards may give the same one.
    pub uuid: Option<Uuid>,
    /// Never all zeros, but the partitions of one card may share it. None also when it is ambiguous.
    pub pci_address: Option<PciAddress>,
    /// Tells apart devices of one model that have neither UUID nor address. None for a CPU,
    /// whose figure moves with the host's memory.
    pub memory_bytes: Option<u64>,
    /// amdgpu's, which the partitions of a card share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<Text>,
    /// The N of its `/dev/nvidiaN`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvidia_minor: Option<u32>,
    /// None for a card that cannot be partitioned, or does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitioning: Option<Partitioning>,
    /// A whole card that was last listed together with a MIG instance, which thus does not hide it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_beside_mig: bool,
}

/// Part of the stored formats of the inventory and of `hardware.json`.
#[derive(Clone, Debug, PartialEq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Partitioning {
    #[display("MIG off")]
    MigOff,
    #[display("MIG on")]
    MigOn,
    /// amdgpu's, such as `SPX`.
    Compute(Text),
}

impl Description {
    /// Stands for a name or version that the driver does not give.
    pub const UNKNOWN: &str = "unknown";

    pub fn is_nameless(&self) -> bool {
        &*self.name == Self::UNKNOWN
    }

    /// Layered drivers name themselves as the vendor, and the maker in the device's name.
    pub fn maker(&self) -> Option<GpuVendor> {
        let brands = [
            ("nvidia", GpuVendor::Nvidia),
            ("amd", GpuVendor::Amd),
            ("advanced micro", GpuVendor::Amd),
            ("intel", GpuVendor::Intel),
        ];
        let mut names = self.vendor.iter().chain([&self.name, &self.platform]);
        names.find_map(|name| {
            let name = name.to_lowercase();
            let (_, maker) = brands.iter().find(|(brand, _)| name.contains(brand))?;
            Some(*maker)
        })
    }

    /// It calls itself a GPU, and runs on the processors.
    pub fn is_software_renderer(&self) -> bool {
        let names = ["Basic Render Driver", "llvmpipe", "SwiftShader"];
        names.iter().any(|name| self.name.contains(name))
    }

    pub fn is_cpu(&self) -> bool {
        self.device_type == Some(DeviceType::Cpu)
    }

    pub fn is_gpu(&self) -> bool {
        self.device_type == Some(DeviceType::Gpu) && !self.is_software_renderer()
    }

    pub fn is_nvidia_card(&self) -> bool {
        self.maker() == Some(GpuVendor::Nvidia) && !self.is_cpu()
    }

    /// As in `NVIDIA A100-SXM4-40GB MIG 1g.5gb`.
    pub fn is_mig_instance(&self) -> bool {
        self.name.contains(" MIG ")
    }

    /// It comes and goes with its card's partitioning. The first of AMD's stands for the card.
    pub fn is_partition(&self) -> bool {
        let is_amds = matches!(self.partitioning, Some(Partitioning::Compute(_)));
        self.is_mig_instance() || (is_amds && self.pci_address.is_some_and(|it| it.function > 0))
    }

    /// For a device that is no longer listed. A MIG instance is made and destroyed at will.
    pub fn is_taken_off_by_partitioning(&self) -> bool {
        // CPX has as many partitions as the chip has dies.
        let counts = [("SPX", 1), ("DPX", 2), ("TPX", 3), ("QPX", 4)];
        match (&self.partitioning, self.pci_address) {
            _ if self.is_mig_instance() => true,
            (Some(Partitioning::Compute(mode)), Some(address)) => {
                (counts.iter()).any(|&(name, count)| **mode == *name && address.function >= count)
            }
            _ => false,
        }
    }

    /// None unless both have an identity.
    pub fn has_identity_of(&self, other: &Self) -> Option<bool> {
        Identity::of(self)?.same(&Identity::of(other)?)
    }

    pub fn runs_on_the_cpu(&self) -> bool {
        self.is_cpu() || self.is_software_renderer()
    }

    /// Another card of its model. One name may cover boards with different memory.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let sizes = self.memory_bytes.zip(other.memory_bytes);
        (&self.platform, &self.name, &self.model) == (&other.platform, &other.name, &other.model)
            && sizes.is_none_or(|(own, others)| own.abs_diff(others) <= own.max(others) / 20)
    }

    /// A new driver may rename a card, and keep a little more or less of its memory for itself.
    pub fn may_be_upgraded_from(&self, old: &Self) -> bool {
        let has_its_memory = match self.memory_bytes.zip(old.memory_bytes) {
            Some((new, old)) => new.abs_diff(old) <= old / 16,
            None => self.memory_bytes == old.memory_bytes,
        };
        self.driver_version != old.driver_version && has_its_memory
    }

    /// Equal for devices that no name or address tells apart. The UUID is left out, since some
    /// drivers make one up at each load.
    pub fn likeness(&self) -> (&Text, &Text, Option<PciAddress>) {
        (&self.platform, &self.name, self.pci_address)
    }
}

/// A device's place among those of its driver that are like it: by memory, then as listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub rank: usize,
    pub alike: usize,
}

impl Position {
    pub fn of_each(devices: &[&Description]) -> Vec<Self> {
        let groups = (0..devices.len()).into_group_map_by(|&index| devices[index].likeness());
        let mut positions = vec![Self::default(); devices.len()];
        for mut group in groups.into_values() {
            group.sort_by_key(|&index| devices[index].memory_bytes);
            let alike = group.len();
            for (rank, index) in group.into_iter().enumerate() {
                positions[index] = Self { rank, alike };
            }
        }
        positions
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub enum GpuVendor {
    #[display("NVIDIA")]
    Nvidia,
    #[display("AMD")]
    Amd,
    Intel,
}

impl GpuVendor {
    /// By the name that the vendor's own package gives its driver.
    pub fn of_driver(name: &str) -> Option<Self> {
        let beginnings = [
            ("nv", Self::Nvidia),
            ("amd", Self::Amd),
            ("rocm", Self::Amd),
            ("intel", Self::Intel),
        ];
        let name = name.to_lowercase();
        let mut beginnings = beginnings.into_iter();
        beginnings.find_map(|(beginning, vendor)| name.starts_with(beginning).then_some(vendor))
    }
}

label_values! {
    pub enum DeviceType {
        Gpu,
        Cpu,
        Accelerator,
        Custom,
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize,
)]
#[display("{domain:04x}:{bus:02x}:{device:02x}.{function}")]
#[serde(into = "String", try_from = "String")]
pub struct PciAddress {
    domain: u32,
    bus: u8,
    device: u8,
    function: u8,
}

impl PciAddress {
    /// None for numbers that no bus has, and for the zeros that drivers give in place of an address.
    pub fn new(domain: u64, bus: u64, device: u64, function: u64) -> Option<Self> {
        let is_possible = domain < u32::MAX.into() && device < 32 && function < 8;
        (is_possible && (domain, bus, device, function) != (0, 0, 0, 0)).then_some(Self {
            domain: domain.try_into().ok()?,
            bus: bus.try_into().ok()?,
            device: device.try_into().ok()?,
            function: function.try_into().ok()?,
        })
    }

    pub fn domain(self) -> u32 {
        self.domain
    }

    pub fn in_domain(self, domain: u32) -> Self {
        Self { domain, ..self }
    }

    pub fn first_function(self) -> Self {
        Self {
            function: 0,
            ..self
        }
    }
}

impl From<PciAddress> for String {
    fn from(address: PciAddress) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for PciAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = |part| u64::from_str_radix(part, 16).ok();
        let parts: Option<Vec<u64>> = text.split([':', '.']).map(number).collect();
        let address = match parts.as_deref() {
            Some(&[domain, bus, device, function]) => Self::new(domain, bus, device, function),
            _ => None,
        };
        address.ok_or_else(|| format!("{text:?} is no PCI address"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_and_impossible_numbers_are_no_address() {
        assert_eq!(PciAddress::new(0, 0, 0, 0), None);
        assert_eq!(PciAddress::new(0, 256, 0, 0), None);
        assert_eq!(PciAddress::new(0, 255, 255, 255), None);
        let address = PciAddress::new(0x10000, 0xb3, 31, 7).unwrap();
        assert_eq!(address.to_string(), "10000:b3:1f.7");
        assert_eq!(address.to_string().try_into(), Ok(address));
    }
}
