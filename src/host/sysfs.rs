//! What the kernel says of a PCI address.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{read_number, read_text};
use crate::model::{Bus, Link, PciAddress, Text};

pub const DISPLAY_CLASS: &str = "0x03";
pub const ACCELERATOR_CLASS: &str = "0x12";
const BRIDGE_CLASS: &str = "0x0604";
/// Bridges on AMD's cards carry the vendor id of its GPUs, which its chipsets do not.
pub const AMD_GRAPHICS: &str = "0x1002";
pub const INTEL: &str = "0x8086";
pub const NVIDIA: &str = "0x10de";

pub fn pci_devices(sysfs: &Path) -> PathBuf {
    sysfs.join("bus/pci/devices")
}

/// Empty where there is no PCI tree, as in some containers: no address is "gone" there.
pub fn read_bus(
    sysfs: &Path,
    addresses: impl Iterator<Item = PciAddress>,
) -> BTreeMap<PciAddress, Bus> {
    let devices = pci_devices(sysfs);
    if !devices.is_dir() {
        return BTreeMap::new();
    }
    let read = |address: PciAddress| match devices.join(address.to_string()).canonicalize() {
        Ok(folder) => Bus::Occupied {
            kernel_driver: kernel_driver(&folder),
            link: link(&folder),
        },
        Err(_) => Bus::Gone,
    };
    addresses.map(|address| (address, read(address))).collect()
}

/// For a driver that gives no PCI domain: the one GPU at that bus, device and function.
pub fn with_domain(sysfs: &Path, address: PciAddress) -> Option<PciAddress> {
    let candidate = |entry: std::fs::DirEntry| {
        let own = PciAddress::try_from(entry.file_name().into_string().ok()?).ok()?;
        let may_be_gpu = || {
            read_text(entry.path().join("class")).is_none_or(|class| {
                class.starts_with(DISPLAY_CLASS) || class.starts_with(ACCELERATOR_CLASS)
            })
        };
        (own.without_domain() == address && may_be_gpu()).then_some(own)
    };
    let found: Vec<_> = pci_devices(sysfs)
        .read_dir()
        .ok()?
        .flatten()
        .filter_map(candidate)
        .collect();
    <[PciAddress; 1]>::try_from(found).ok().map(|[only]| only)
}

pub fn busy_percent(sysfs: &Path, address: PciAddress) -> Option<u32> {
    read_number(
        pci_devices(sysfs)
            .join(address.to_string())
            .join("gpu_busy_percent"),
    )
}

pub fn kernel_driver(folder: &Path) -> Option<Text> {
    let target = folder.join("driver").read_link().ok()?;
    Some(Text::new(target.file_name()?.to_string_lossy()))
}

/// The link at the slot. The one next to the GPU may be inside the card, where it is always
/// full (AMD) or always one lane (Intel).
fn link(device: &Path) -> Option<Link> {
    let card = top_of_card(device);
    let slot = bridge_above(card);
    let most = [Some(card), slot].into_iter().flatten();
    Some(Link {
        width: width(card, "current_link_width")?,
        max_width: most.filter_map(|port| width(port, "max_link_width")).min(),
    })
}

/// A switch on the card is two bridges of the GPU's own vendor, with a port above them.
fn top_of_card(device: &Path) -> &Path {
    let own = vendor(device);
    let same_vendor = |bridge: &&Path| own.is_some() && vendor(bridge) == own;
    let Some(downstream) = bridge_above(device).filter(same_vendor) else {
        return device;
    };
    let upstream = bridge_above(downstream).filter(same_vendor);
    match upstream.filter(|upstream| bridge_above(upstream).is_some()) {
        // Intel also makes root ports and Thunderbolt switches, which are no part of a card.
        Some(_) if own.as_deref() == Some(INTEL) && width(device, "max_link_width") > Some(1) => {
            device
        }
        // Instinct cards have two switches in a row.
        Some(upstream) if own.as_deref() == Some(AMD_GRAPHICS) => top_of_card(upstream),
        Some(upstream) => upstream,
        None => device,
    }
}

fn bridge_above(device: &Path) -> Option<&Path> {
    let is_bridge = |above: &&Path| match read_text(above.join("class")) {
        Some(class) => class.starts_with(BRIDGE_CLASS),
        None => above.join("max_link_width").exists(),
    };
    device.parent().filter(is_bridge)
}

pub fn vendor(device: &Path) -> Option<String> {
    Some(read_text(device.join("vendor"))?.trim().to_owned())
}

/// A device without a link gives 0 or 255, and one that has stopped answering 63.
fn width(port: &Path, file: &str) -> Option<u8> {
    read_number(port.join(file)).filter(|lanes| (1..=32).contains(lanes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each hop is a vendor, a current and a maximum width; the last one is the GPU.
    fn link_below(hops: &[(&str, u8, u8)]) -> Option<(u8, Option<u8>)> {
        let root = tempfile::tempdir().unwrap();
        let mut folder = root.path().to_owned();
        for (index, (vendor, current, most)) in hops.iter().enumerate() {
            folder.push(format!("0000:0{index}:00.0"));
            std::fs::create_dir(&folder).unwrap();
            let class = if index + 1 == hops.len() {
                "0x030000"
            } else {
                "0x060400"
            };
            let write =
                |name, text: String| std::fs::write(folder.join(name), text + "\n").unwrap();
            write("class", class.into());
            write("vendor", vendor.to_string());
            write("current_link_width", current.to_string());
            write("max_link_width", most.to_string());
        }
        link(&folder).map(|link| (link.width, link.max_width))
    }

    #[test]
    fn a_narrow_slot_lowers_the_maximum() {
        assert_eq!(
            link_below(&[(INTEL, 8, 8), ("0x10de", 8, 16)]),
            Some((8, Some(8)))
        );
    }

    #[test]
    fn the_link_is_read_above_a_switch_on_the_card() {
        let amd = (AMD_GRAPHICS, 16, 16);
        let radeon = [("0x1022", 4, 16), (AMD_GRAPHICS, 4, 16), amd, amd];
        assert_eq!(link_below(&radeon), Some((4, Some(16))));
        let arc = [
            (INTEL, 16, 16),
            (INTEL, 16, 16),
            (INTEL, 1, 1),
            (INTEL, 1, 1),
        ];
        assert_eq!(link_below(&arc), Some((16, Some(16))));
    }

    #[test]
    fn a_switch_on_the_board_is_the_slot() {
        let hops = [
            (INTEL, 16, 16),
            ("0x10b5", 16, 16),
            ("0x10b5", 2, 16),
            ("0x10de", 2, 16),
        ];
        assert_eq!(link_below(&hops), Some((2, Some(16))));
    }

    #[test]
    fn an_integrated_gpu_has_no_link() {
        assert_eq!(link_below(&[(INTEL, 0, 255)]), None);
    }
}
