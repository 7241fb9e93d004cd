//! NVIDIA's management library. A query that it refuses is no sign either way.

mod raw;
mod report;
mod signs;
mod usage;

use std::mem::ManuallyDrop;

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use crate::model::{Description, Flag};
use crate::os;
pub use report::report;
pub use usage::{Usage, usage_of};

type Answer<T> = Result<T, NvmlError>;

/// It is never shut down, where it could still hang. The process ends soon.
pub fn open() -> Answer<ManuallyDrop<Nvml>> {
    let opened = Nvml::init().or_else(|error| match (&error, os::old_place_of_nvml()) {
        (NvmlError::LibloadingError(_), Some(place)) => {
            Nvml::builder().lib_path(place.as_ref()).init()
        }
        _ => Err(error),
    });
    opened.map(ManuallyDrop::new)
}

/// The whole card, also for one of its MIG instances.
fn find<'a>(nvml: &'a Nvml, device: &Description) -> Option<Result<Device<'a>, Flag>> {
    let found = |answer: Answer<Device<'a>>| match answer {
        Ok(card) => Some(Ok(card)),
        Err(error) => fault_in(&error).map(Err),
    };
    let by_address = |address| found(nvml.device_by_pci_bus_id(String::from(address)));
    (device.pci_address.and_then(by_address))
        .or_else(|| found(nvml.device_by_uuid(format!("GPU-{}", device.uuid?))))
}

fn fault_in(error: &NvmlError) -> Option<Flag> {
    match error {
        NvmlError::GpuLost => Some(Flag::Lost),
        NvmlError::ResetRequired => Some(Flag::NeedsReset),
        _ => None,
    }
}

/// Any query may be the one that tells of a fault.
fn note<T>(answer: Answer<T>, fault: &mut Option<Flag>) -> Option<T> {
    let remember = |error| *fault = fault.or(fault_in(&error));
    answer.map_err(remember).ok()
}
