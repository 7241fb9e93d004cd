//! A device's answers to its description.

use uuid::Uuid;

use super::*;
use crate::model::{Description, DeviceType, PciAddress, ProbeOutcome, SkipReason, model_name};

pub fn describe(platform: &Properties, device: &Properties) -> Description {
    let text = |row: Property| row.text(device).cloned();
    let name = or_unknown(NAME.text(device));
    let device_type = device_type(device);
    let uuid = UUID.text(device).and_then(|hex| Uuid::try_parse(hex).ok());
    let memory_bytes = GLOBAL_MEM_SIZE.number(device);
    Description {
        platform: platform_name(platform),
        driver_version: or_unknown(DRIVER_VERSION.text(device)),
        model: model_name(&name, BOARD_NAME_AMD.text(device)),
        name,
        device_type,
        vendor: text(VENDOR),
        opencl_version: text(VERSION),
        opencl_c_version: text(OPENCL_C_VERSION),
        profile: text(PROFILE),
        board: text(BOARD_NAME_AMD),
        uuid: uuid.filter(|uuid| !uuid.is_nil() && !uuid.is_max()),
        pci_address: claimed_address(device),
        memory_bytes: memory_bytes.filter(|_| device_type != Some(DeviceType::Cpu)),
        ..Description::default()
    }
}

pub fn platform_name(platform: &Properties) -> Text {
    or_unknown(PLATFORM_NAME.text(platform))
}

fn or_unknown(text: Option<&Text>) -> Text {
    text.cloned().unwrap_or_else(|| Description::UNKNOWN.into())
}

/// The type is a bit field: `GPU | DEFAULT` is a GPU.
fn device_type(device: &Properties) -> Option<DeviceType> {
    let bits = TYPE.number(device)?;
    let types = [
        (4, DeviceType::Gpu),
        (2, DeviceType::Cpu),
        (8, DeviceType::Accelerator),
        (16, DeviceType::Custom),
    ];
    let set = types.into_iter().find(|(bit, _)| bits & bit != 0);
    set.map(|(_, device_type)| device_type)
}

/// AMD's form has none, nor has that of NVIDIA's older drivers.
pub fn tells_pci_domain(answers: &Properties) -> bool {
    PCI_BUS_INFO.value(answers).is_some() || PCI_DOMAIN_NV.value(answers).is_some()
}

pub fn claimed_address(answers: &Properties) -> Option<PciAddress> {
    let nvidia = || {
        let (bus, slot) = (PCI_BUS_NV.number(answers)?, PCI_SLOT_NV.number(answers)?);
        let domain = PCI_DOMAIN_NV.number(answers).unwrap_or(0);
        PciAddress::new(domain, bus, slot >> 3, slot & 7)
    };
    let amd = || TOPOLOGY_AMD.address(answers);
    PCI_BUS_INFO.address(answers).or_else(nvidia).or_else(amd)
}

/// The skip that a device's own answers call for, if any.
pub fn unfit_for_a_probe(device: &Properties) -> Option<ProbeOutcome> {
    let denies = |row: Property| row.flag(device) == Some(false);
    let skip = |reason, detail| Some(ProbeOutcome::skipped(reason, detail));
    if denies(AVAILABLE) {
        skip(SkipReason::Unavailable, "its driver calls it unavailable")
    } else if denies(COMPILER_AVAILABLE) {
        skip(SkipReason::NoCompiler, "its driver has no compiler")
    } else {
        // Every word that crosses the link would look wrong.
        let cause = "it is big-endian, which the tests do not support";
        denies(ENDIAN_LITTLE).then(|| ProbeOutcome::Discarded(cause.into()))
    }
}

/// True also where the driver does not say.
pub fn shares_host_memory(description: &Description, answers: &Properties) -> bool {
    description.is_cpu() || HOST_UNIFIED_MEMORY.flag(answers) != Some(false)
}
