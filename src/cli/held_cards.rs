//! Which cards the MATCHes of `pause` name.

use std::collections::BTreeSet;
use std::path::Path;

use crate::host::sysfs::PciDevice;
use crate::model::{Device, Selector, Text};

/// Each as `Device::card` gives it, with every device that may be one of them.
pub fn named_by(selector: &Selector, devices: &[Device], sysfs: &Path) -> BTreeSet<Text> {
    let is_named = |it: &&Device| selector.matches(it) || has_file(it, selector.text(), sysfs);
    let named: Vec<_> = devices.iter().filter(is_named).collect();
    let is_held = |other: &&Device| named.iter().any(|it| may_be_one_card(it, other));
    devices.iter().filter(is_held).map(Device::card).collect()
}

fn has_file(device: &Device, file: &str, sysfs: &Path) -> bool {
    if let Some(minor) = file.strip_prefix("/dev/nvidia") {
        (device.description.nvidia_minor).is_some_and(|own| minor.parse() == Ok(own))
    } else if let Some((node, slot)) = file.strip_prefix("/dev/dri/").zip(device.slot()) {
        let card = PciDevice::at(sysfs, slot.address);
        card.drm_nodes().any(|it| it == node)
    } else {
        false
    }
}

/// A platform that gives no addresses may be listing any card of the maker.
fn may_be_one_card(one: &Device, other: &Device) -> bool {
    let (own, others) = (&one.description, &other.description);
    let is_located = own.pci_address.is_some() && others.pci_address.is_some();
    match (own.runs_on_the_cpu(), others.runs_on_the_cpu()) {
        (false, false) if is_located || own.platform == others.platform => {
            one.card() == other.card()
        }
        (false, false) => own.maker() == others.maker(),
        (one, other) => one && other,
    }
}
