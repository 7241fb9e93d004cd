//! A card's PCIe link.

use std::path::Path;

use crate::model::{GpuVendor, Link};
use crate::os::{read_number, read_text};

const BRIDGE_CLASS: &str = "0x0604";

/// The link next to the GPU may be inside the card, where it is always full (AMD) or always one
/// lane (Intel).
pub fn at_slot(device: &Path) -> Option<Link> {
    let card = top_of_card(device);
    Some(Link {
        width: width(card, "current_link_width")?,
        max_width: least(card, |port| width(port, "max_link_width")),
        speed: speed(card, "current_link_speed"),
        max_speed: least(card, |port| speed(port, "max_link_speed")),
    })
}

/// A slot's maximum alone says nothing of what a card should reach.
fn least<T: Ord + Copy>(card: &Path, read: impl Fn(&Path) -> Option<T>) -> Option<T> {
    let own = read(card)?;
    let slots = bridge_above(card).and_then(read);
    Some(slots.map_or(own, |slots| own.min(slots)))
}

/// A switch on the card is two bridges of the GPU's own vendor, with a port above them.
pub fn top_of_card(device: &Path) -> &Path {
    let own = maker(device);
    let same_vendor = |bridge: &&Path| own.is_some() && maker(bridge) == own;
    let downstream = bridge_above(device).filter(same_vendor);
    let upstream = downstream.and_then(bridge_above).filter(same_vendor);
    // Intel also makes root ports and Thunderbolt switches, which are no part of a card.
    let is_outside = || own == Some(GpuVendor::Intel) && width(device, "max_link_width") > Some(1);
    match upstream.filter(|upstream| bridge_above(upstream).is_some() && !is_outside()) {
        // Instinct cards have two switches in a row.
        Some(upstream) if own == Some(GpuVendor::Amd) => top_of_card(upstream),
        Some(upstream) => upstream,
        None => device,
    }
}

pub fn bridge_above(device: &Path) -> Option<&Path> {
    device.parent().filter(|above| is_bridge(above))
}

pub fn is_bridge(device: &Path) -> bool {
    match read_text(device.join("class")) {
        Some(class) => class.starts_with(BRIDGE_CLASS),
        None => device.join("max_link_width").exists(),
    }
}

/// From `16.0 GT/s PCIe`, or an older kernel's `8 GT/s`.
fn speed(port: &Path, file: &str) -> Option<u32> {
    let text = read_text(port.join(file))?;
    let gigatransfers: f32 = text.split_whitespace().next()?.parse().ok()?;
    let is_possible = (1.0..1000.0).contains(&gigatransfers);
    is_possible.then_some((gigatransfers * 1e3) as u32)
}

/// A device without a link gives 0 or 255, and one that has stopped answering 63.
fn width(port: &Path, file: &str) -> Option<u8> {
    read_number(port.join(file)).filter(|lanes| (1..=32).contains(lanes))
}

pub fn maker(folder: &Path) -> Option<GpuVendor> {
    match read_text(folder.join("vendor"))?.trim() {
        "0x10de" => Some(GpuVendor::Nvidia),
        // AMD's chipsets have another id.
        "0x1002" => Some(GpuVendor::Amd),
        "0x8086" => Some(GpuVendor::Intel),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AMD_GRAPHICS: &str = "0x1002";
    const INTEL: &str = "0x8086";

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
        at_slot(&folder).map(|link| (link.width, link.max_width))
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
