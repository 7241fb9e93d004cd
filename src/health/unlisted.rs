//! The GPU that is on the bus, and that no driver ever listed: beside its working twins, or where
//! only other devices are listed.

use super::{Problem, wording};
use crate::model::{
    Description, Device, DeviceType, GpuVendor, Labels, Slot, Snapshot, Text, UnlistedGpu,
};

pub fn candidates(snapshot: &Snapshot) -> impl Iterator<Item = Problem> {
    let sees_all = snapshot.all_asked && !snapshot.settings.hides_devices;
    let gpus = (snapshot.unlisted.iter()).filter(move |gpu| sees_all && !gpu.is_kept_out);
    gpus.filter_map(|gpu| {
        let listed = like_a_twin(snapshot, gpu).or_else(|| as_the_only_gpu(snapshot, gpu))?;
        let card = Labels {
            id: gpu.address.to_string().into(),
            pci_address: Some(gpu.address),
            uuid: None,
            unique_id: None,
            serial: None,
            ..listed
        };
        let mut exclusions = snapshot.settings.exclude.iter();
        (!exclusions.any(|it| it.matches_labels(&card)))
            .then(|| wording::device_unlisted(gpu, &card))
    })
}

fn like_a_twin(snapshot: &Snapshot, gpu: &UnlistedGpu) -> Option<Labels> {
    let is_like_its_slot = |slot: &Slot| {
        let has_its_driver = gpu.kernel_driver.is_none() || gpu.kernel_driver == slot.kernel_driver;
        slot.ids.is_some() && slot.ids == gpu.ids && has_its_driver
    };
    let is_alike = |it: &&Device| it.is_present() && it.slot().is_some_and(is_like_its_slot);
    let listed = snapshot.devices.iter().find(is_alike)?;
    // A known card without a place on the bus may be this one.
    let may_be_known = (snapshot.listed_gpus())
        .any(|it| it.pci_address.is_none() && it.maker() == listed.description.maker());
    (!may_be_known).then(|| listed.into())
}

/// With no device at all, or with its vendor's driver down, another problem says more.
fn as_the_only_gpu(snapshot: &Snapshot, gpu: &UnlistedGpu) -> Option<Labels> {
    let vendor = gpu.runtime?;
    let mut down = snapshot.drivers.iter().filter(|it| it.failure().is_some());
    if snapshot.listed_gpus().next().is_some()
        || down.any(|it| GpuVendor::of_driver(&it.name) == Some(vendor))
        || !snapshot.devices.iter().any(Device::is_present)
    {
        return None;
    }
    let description = Description {
        model: format!("{vendor} GPU").into(),
        device_type: Some(DeviceType::Gpu),
        ..Description::default()
    };
    Some((&Device::new(Text::default(), Text::default(), description)).into())
}
