//! The address that a driver gives is a claim. This finds the card on the bus that is meant.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::pci::{PciDevice, all};
use super::{entries, name};
use crate::host;
use crate::model::{Description, DeviceType, GpuVendor, PciAddress};
use crate::os::{self, read_text};

/// The card at an address whose domain is known. In a guest and under WSL2 the address may be the
/// host's, and hold nothing here or something else.
pub fn slot_at(sysfs: &Path, address: PciAddress, device: &Description) -> Option<PciDevice> {
    // The kernel puts the number of an Instinct card's partition into the function's bits.
    let whole_card = (device.maker() == Some(GpuVendor::Amd)).then(|| address.first_function());
    let places = [Some(address), whole_card].into_iter().flatten();
    places
        .map(|place| PciDevice::at(sysfs, place))
        .find(|card| may_be(card, device))
}

fn may_be(card: &PciDevice, device: &Description) -> bool {
    let is_another_makers =
        card.text("vendor").is_some() && device.maker().is_some_and(|it| card.maker() != Some(it));
    let is_something_else = is_another_makers || card.is_gpu() == Some(false);
    card.folder.is_dir() && !(device.device_type == Some(DeviceType::Gpu) && is_something_else)
}

/// Every card that the device may be. `claim` is the address as its driver gave it.
pub fn slots_of(sysfs: &Path, device: &Description, claim: Option<PciAddress>) -> Vec<PciDevice> {
    let addresses = match (device.pci_address, claim, device.maker()) {
        (Some(address), ..) => vec![address],
        (None, Some(claim), _) => in_every_domain(sysfs, claim, device),
        (None, None, Some(maker)) if !device.is_cpu() => (all(sysfs).iter())
            .filter(|card| card.maker() == Some(maker))
            .map(|card| card.address)
            .collect(),
        (None, None, _) => Vec::new(),
    };
    let slot = |address| slot_at(sysfs, address, device);
    addresses.into_iter().filter_map(slot).collect()
}

fn in_every_domain(sysfs: &Path, claim: PciAddress, device: &Description) -> Vec<PciAddress> {
    all(sysfs)
        .into_iter()
        .map(|card| claim.in_domain(card.address.domain()))
        .dedup()
        .filter(|&address| slot_at(sysfs, address, device).is_some())
        .collect()
}

/// For the devices of one platform that gives no PCI domain, in the order in which it lists them.
/// One that may be any of several cards is left without an address.
pub fn settle_domains(sysfs: &Path, devices: Vec<&mut Description>) {
    let mut by_claim = BTreeMap::<_, Vec<_>>::new();
    for device in devices {
        if let Some(claim) = device.pci_address {
            by_claim.entry(claim).or_default().push(device);
        }
    }
    for (claim, devices) in by_claim {
        let candidates = in_every_domain(sysfs, claim, devices[0]);
        let addresses = match candidates[..] {
            [] => continue,
            [only] => vec![only; devices.len()],
            _ => by_kfd(sysfs, claim),
        };
        let is_clear = addresses.len() == devices.len();
        let mut addresses = addresses.into_iter().filter(|_| is_clear);
        for device in devices {
            device.pci_address = addresses.next();
        }
    }
}

/// ROCm lists its devices in the order of the KFD topology's nodes, unless a variable reorders them.
fn by_kfd(sysfs: &Path, claim: PciAddress) -> Vec<PciAddress> {
    let addresses = kfd_nodes(sysfs).into_iter().map(|(_, address)| address);
    addresses
        .filter(|address| address.in_domain(0) == claim && host::hiding_variables().is_empty())
        .collect()
}

/// The folder and the address of each GPU in the KFD topology, in its order.
pub fn kfd_nodes(sysfs: &Path) -> Vec<(PathBuf, PciAddress)> {
    let node = |folder: PathBuf| {
        let properties = read_text(folder.join("properties"))?;
        let number = |name| os::field(&properties, name);
        let place = number("location_id")?;
        let (bus, device, function) = (place >> 8 & 0xff, place >> 3 & 0x1f, place & 7);
        let address = PciAddress::new(number("domain")?, bus, device, function)?;
        Some((name(&folder)?.parse::<u32>().ok()?, (folder, address)))
    };
    let nodes = entries(&sysfs.join("class/kfd/kfd/topology/nodes"));
    let by_number = BTreeMap::from_iter(nodes.filter_map(node));
    by_number.into_values().collect()
}
