//! The card that failed at boot: it is on the bus beside its working twins, and no driver ever listed it.

use super::{Problem, wording};
use crate::model::{Device, DeviceType, Labels, Snapshot, UnlistedGpu};

pub fn candidates(snapshot: &Snapshot) -> impl Iterator<Item = Problem> {
    let gpus = snapshot
        .unlisted
        .iter()
        .filter(|_| snapshot.all_asked && !snapshot.settings.hides_devices);
    gpus.filter_map(|gpu| {
        Some(wording::device_unlisted(
            gpu,
            &unlisted_card(snapshot, gpu)?,
        ))
    })
}

/// What it would be, if it should be listed.
fn unlisted_card(snapshot: &Snapshot, gpu: &UnlistedGpu) -> Option<Labels> {
    let is_alike = |device: &&Device| {
        device.slot().is_some_and(|slot| {
            slot.ids.as_ref() == Some(&gpu.ids)
                && (gpu.kernel_driver.is_none() || gpu.kernel_driver == slot.kernel_driver)
        })
    };
    let listed = snapshot
        .devices
        .iter()
        .filter(|device| device.is_present())
        .find(is_alike)?;
    let card = Labels {
        id: gpu.address.to_string().into(),
        pci_address: Some(gpu.address),
        uuid: None,
        ..listed.into()
    };
    let is_excluded = snapshot
        .settings
        .exclude
        .iter()
        .any(|selector| selector.matches_labels(&card));
    // A known card without a place on the bus may be this one.
    let may_be_known = snapshot
        .devices
        .iter()
        .chain(&snapshot.excluded)
        .any(|device| {
            let description = &device.description;
            description.pci_address.is_none()
                && device.is_present()
                && description.device_type == Some(DeviceType::Gpu)
                && description.maker() == listed.description.maker()
        });
    (!(gpu.is_kept_out || gpu.is_barred || is_excluded || may_be_known)).then_some(card)
}
