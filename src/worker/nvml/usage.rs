//! What NVML says of a card's use.

use nvml_wrapper::enum_wrappers::device::ComputeMode;
use nvml_wrapper::{Device, Nvml};

use super::{Answer, fault_in, find, note, raw};
use crate::host::sysfs::Memory;
use crate::model::{Description, Flag};

#[derive(Default)]
pub struct Usage {
    pub fault: Option<Flag>,
    pub mode: Option<ComputeMode>,
    /// Compute processes that do not also draw, as a compositor or a remote desktop does.
    pub jobs: usize,
    pub load_percent: Option<u32>,
    pub memory: Option<Memory>,
}

/// One for each card that the device may be.
pub fn usage_of(nvml: &Nvml, device: &Description) -> Vec<Usage> {
    // A MIG instance first: its parent card, at the same address, tells an ordinary user nothing.
    let instance = (device.uuid).and_then(|uuid| nvml.device_by_uuid(format!("MIG-{uuid}")).ok());
    match instance.map(Ok).or_else(|| find(nvml, device)) {
        Some(Ok(card)) => vec![Usage::of(&card)],
        Some(Err(fault)) => vec![Usage {
            fault: Some(fault),
            ..Usage::default()
        }],
        None if device.pci_address.is_some() => Vec::new(),
        None => (0..nvml.device_count().unwrap_or(0))
            .map(|index| nvml.device_by_index(index))
            .map(|card| card.map(|card| Usage::of(&card)).unwrap_or_default())
            .collect(),
    }
}

impl Usage {
    pub fn is_shared(&self) -> bool {
        self.mode == Some(ComputeMode::Default)
    }

    pub(super) fn of(card: &Device) -> Self {
        let mut fault = None;
        let computing_v2 = || card.running_compute_processes_v2();
        let computing = or_older(card.running_compute_processes(), computing_v2);
        let computing = note(computing, &mut fault).unwrap_or_default();
        let drawing_v2 = || card.running_graphics_processes_v2();
        let drawing = or_older(card.running_graphics_processes(), drawing_v2).unwrap_or_default();
        let memory = card.memory_info().map(|it| Memory {
            free: it.free,
            used: it.used,
        });
        let memory = note(or_older(memory, || raw::memory(card)), &mut fault)
            .filter(|it| it.free > 0 || it.used > 0);
        let is_empty =
            computing.is_empty() && drawing.is_empty() && memory.is_some_and(Memory::is_unused);
        Self {
            // In a container, every process of another namespace may have the id 0.
            jobs: (computing.iter())
                .filter(|job| job.pid == 0 || drawing.iter().all(|other| other.pid != job.pid))
                .count(),
            mode: note(card.compute_mode(), &mut fault),
            // The counter can stick, and NVML counts its own waking of an empty card as load.
            load_percent: note(card.utilization_rates(), &mut fault)
                .map(|rates| if is_empty { 0 } else { rates.gpu }),
            memory,
            fault,
        }
    }
}

/// Older drivers lack the newest form of some calls.
fn or_older<T>(newest: Answer<T>, older: impl FnOnce() -> Answer<T>) -> Answer<T> {
    match newest {
        Err(error) if fault_in(&error).is_none() => older(),
        answer => answer,
    }
}
