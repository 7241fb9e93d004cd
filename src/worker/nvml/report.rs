//! The answer to the question that follows a listing.

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::signs::signs;
use super::{find, open, raw};
use crate::model::{Description, DeviceType, NvmlStatus, PciAddress, Signs};
use crate::worker::protocol::{NvmlNews, NvmlQuestion, OtherCards};

pub fn report(question: &NvmlQuestion, tell: impl Fn(NvmlNews)) {
    let status = match open() {
        Ok(nvml) => tell_of_cards(&nvml, question, &tell),
        Err(NvmlError::LibRmVersionMismatch) => NvmlStatus::VersionMismatch,
        Err(_) => NvmlStatus::Unremarkable,
    };
    tell(NvmlNews::Ended(status));
}

fn tell_of_cards(nvml: &Nvml, question: &NvmlQuestion, tell: impl Fn(NvmlNews)) -> NvmlStatus {
    tell(NvmlNews::Started);
    for device in &question.cards {
        tell(NvmlNews::Card(match find(nvml, device) {
            Some(Ok(card)) => signs(&card),
            Some(Err(fault)) => Signs {
                is_found: true,
                flags: vec![(fault, true)],
                ..Signs::default()
            },
            None => Signs::default(),
        }));
    }
    let count = match question.others {
        OtherCards::Search => nvml.device_count().unwrap_or(0),
        OtherCards::LeaveAlone => 0,
    };
    let all = || (0..count).filter_map(|index| nvml.device_by_index(index).ok());
    for (description, signs) in all().filter_map(|card| hidden_by_mig(card, &question.cards)) {
        tell(NvmlNews::Found(description.into(), signs));
    }
    let states = all().filter_map(|card| raw::fabric_state(&card).ok());
    // 0 is a card without a fabric, 1 not started, 2 in progress, and 3 completed.
    match states.filter(|&state| state > 0).min() {
        Some(1 | 2) => NvmlStatus::FabricPending,
        Some(_) => NvmlStatus::FabricReady,
        None => NvmlStatus::Unremarkable,
    }
}

/// As NVIDIA's driver would list it.
fn hidden_by_mig(card: Device, known: &[Description]) -> Option<(Description, Signs)> {
    let lists_only_instances =
        !known.iter().any(|it| it.is_beside_mig) && known.iter().any(Description::is_mig_instance);
    (card.mig_mode().ok()).filter(|mode| mode.current != 0 || lists_only_instances)?;
    let address = PciAddress::try_from(card.pci_info().ok()?.bus_id).ok()?;
    let name = card.name().unwrap_or("NVIDIA GPU".into());
    let (version, uuid) = (card.nvml().sys_driver_version(), card.uuid().ok());
    let description = Description {
        platform: "NVIDIA CUDA".into(),
        model: name.as_str().into(),
        name: name.into(),
        driver_version: version.map_or(Description::UNKNOWN.into(), Into::into),
        device_type: Some(DeviceType::Gpu),
        uuid: uuid.and_then(|it| it.strip_prefix("GPU-")?.parse().ok()),
        pci_address: Some(address),
        ..Description::default()
    };
    Some((description, signs(&card)))
}
