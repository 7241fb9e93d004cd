//! Gives each device its `device_id`.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::{Description, Device, PciAddress, Text};

const MAX_MODEL_LENGTH: usize = 32;

/// Names each device whose id is empty or taken, in an order that no driver's timing sways.
pub fn name_all(devices: &mut [Device]) {
    let mut seen = BTreeSet::new();
    for device in devices.iter_mut() {
        if !seen.insert((device.description.platform.clone(), device.id.clone())) {
            device.id = Text::default();
        }
    }
    let unnamed = |devices: &[Device]| {
        let unnamed = devices.iter().positions(|device| device.id.is_empty());
        unnamed.sorted_by_key(|&index| &devices[index].driver)
    };
    for index in unnamed(devices) {
        claim_address(devices, index);
    }
    for index in unnamed(devices) {
        devices[index].id = from_uuid(devices, index).unwrap_or_else(|| numbered(devices, index));
    }
    for index in 0..devices.len() {
        if !devices[index].is_present() && has_lost_its_address(devices, &devices[index]) {
            displace(devices, index);
        }
    }
}

/// Two platforms share an id only for one card. Another maker's card is not this one, and nor is one
/// whose own platform knows this card as another device.
fn has_lost_its_address(devices: &[Device], missing: &Device) -> bool {
    let own = &missing.description;
    let is_another_card = |holder: &Device| {
        let is_known_apart = devices.iter().any(|it| {
            it.description.platform == holder.description.platform
                && it.description.has_identity_of(own) == Some(true)
                && it.description.has_identity_of(&holder.description) == Some(false)
        });
        let makers = holder.description.maker().zip(own.maker());
        is_known_apart || makers.is_some_and(|(one, other)| one != other)
    };
    let holds_its_id = |it: &&Device| it.id == missing.id && it.is_present();
    own.pci_address.is_some() && devices.iter().filter(holds_its_id).any(is_another_card)
}

/// Renames a missing device whose old address is now another card's.
fn displace(devices: &mut [Device], index: usize) {
    let id = devices[index].id.clone();
    let ids = std::iter::once(format!("was-{id}")).chain((2..).map(|n| format!("was-{id}-{n}")));
    devices[index].id = first_free(devices, ids);
    devices[index].description.pci_address = None;
}

/// A MIG instance has the address of its whole card, which stays known.
fn own_address(device: &Description) -> Option<PciAddress> {
    device.pci_address.filter(|_| !device.is_mig_instance())
}

fn claim_address(devices: &mut [Device], index: usize) {
    let (driver, own) = (&devices[index].driver, &devices[index].description);
    let Some(address) = own_address(own) else {
        return;
    };
    let id = Text::new(address.to_string());
    let is_neighbour =
        |&at: &usize| at != index && devices[at].description.platform == own.platform;
    let mut neighbours = (0..devices.len()).filter(is_neighbour);
    let shares_it = |other: &Device| {
        own_address(&other.description) == Some(address)
            && (other.is_present() || other.driver != *driver)
    };
    if neighbours.clone().any(|at| shares_it(&devices[at])) {
        return;
    }
    match neighbours.find(|&at| devices[at].id == id) {
        Some(holder) if !devices[holder].is_present() => displace(devices, holder),
        Some(holder) => devices[holder].id = Text::default(),
        None => {}
    }
    devices[index].id = id;
}

/// Two platforms that give one UUID so arrive at one id. Many UUIDs are mostly zeros, hence a hash.
fn from_uuid(devices: &[Device], index: usize) -> Option<Text> {
    let own = &devices[index].description;
    let uuid = own.uuid.filter(|_| !own.is_cpu())?;
    let fnv = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = uuid.as_bytes().iter().fold(0x811c_9dc5, fnv);
    let id = Text::new(match own.device_type {
        Some(kind) => format!("{kind}-{hash:08x}"),
        None => format!("device-{hash:08x}"),
    });
    let clashes = |(at, other): (usize, &Device)| {
        let same_uuid = other.description.uuid == own.uuid;
        let same_platform = other.description.platform == own.platform;
        let is_taken = other.id == id && (same_platform || !same_uuid);
        at != index && (is_taken || (same_platform && same_uuid))
    };
    (!devices.iter().enumerate().any(clashes)).then_some(id)
}

/// `nvidia-tesla-k20c-0`. The driver's name keeps apart what two drivers call by one model.
fn numbered(devices: &[Device], index: usize) -> Text {
    let (driver, own) = (&devices[index].driver, &devices[index].description);
    let is_version = |word: &String| word == "so" || word.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts: Vec<_> = words(driver).filter(|word| !is_version(word)).collect();
    let model = if own.is_cpu() { "cpu" } else { &own.model };
    let mut length = 0;
    for word in words(model).filter(|word| !["r", "tm"].contains(&word.as_str())) {
        length += word.len() + 1;
        if length <= MAX_MODEL_LENGTH && !parts.contains(&word) {
            parts.push(word);
        }
    }
    if parts.is_empty() {
        parts.push("device".into());
    }
    let stem = parts.join("-");
    first_free(devices, (0..).map(|number| format!("{stem}-{number}")))
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
}

fn first_free(devices: &[Device], mut ids: impl Iterator<Item = String>) -> Text {
    let taken: BTreeSet<&str> = devices.iter().map(|device| &*device.id).collect();
    let free = ids.find(|id| !taken.contains(id.as_str()));
    free.unwrap_or_default().into()
}
