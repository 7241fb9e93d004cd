//! Signs that a job is on a device, read before the probe loads its driver.

use nvml_wrapper::Nvml;

use crate::host::load::Load;
use crate::host::sysfs;
use crate::model::{facts::GpuVendor, units};
use crate::protocol::{HostLoad, ProbeTask};

/// An idle desktop keeps its GPU a few percent busy.
const IDLE_PERCENT: u32 = 10;

pub fn evidence(task: &ProbeTask) -> Option<String> {
    if task.device.is_cpu() {
        return from_host_load(task.host_load);
    }
    from_sysfs(task).or_else(|| from_nvml(task))
}

fn from_host_load(host_load: HostLoad) -> Option<String> {
    if host_load == HostLoad::Ignore {
        return None;
    }
    let Load { busy_cores, cores } = Load::sample().filter(|load| load.is_high())?;
    Some(format!(
        "{busy_cores:.1} of the host's {cores} cores are in use"
    ))
}

fn from_sysfs(task: &ProbeTask) -> Option<String> {
    let percent = sysfs::busy_percent(task.sysfs.as_ref(), task.device.pci_address?)?;
    (percent > IDLE_PERCENT).then(|| format!("gpu_busy_percent is {percent}"))
}

/// No NVML, or any query that it refuses, is no sign either way.
fn from_nvml(task: &ProbeTask) -> Option<String> {
    let device = &task.device;
    if device.maker() != Some(GpuVendor::Nvidia) {
        return None;
    }
    let nvml = Nvml::init().ok()?;
    let by_uuid = |prefix| {
        nvml.device_by_uuid(format!("{prefix}-{}", device.uuid?))
            .ok()
    };
    let by_address = || {
        nvml.device_by_pci_bus_id(device.pci_address?.to_string())
            .ok()
    };
    // A MIG instance first: its parent card, at the same address, tells an ordinary user nothing.
    let cards = match by_uuid("MIG")
        .or_else(by_address)
        .or_else(|| by_uuid("GPU"))
    {
        Some(card) => vec![card],
        None if device.pci_address.is_some() => return None,
        // Without an address it may be any of them.
        None => (0..nvml.device_count().ok()?)
            .filter_map(|index| nvml.device_by_index(index).ok())
            .collect(),
    };
    cards.iter().find_map(|card| from_card(card, task))
}

fn from_card(card: &nvml_wrapper::Device, task: &ProbeTask) -> Option<String> {
    // Older drivers lack the newest form of the call.
    let jobs = (card.running_compute_processes_count())
        .or_else(|_| card.running_compute_processes_count_v2());
    if let Ok(jobs @ 1..) = jobs {
        return Some(format!("NVML lists compute processes: {jobs}"));
    }
    if let Some(rates) = card
        .utilization_rates()
        .ok()
        .filter(|rates| rates.gpu > IDLE_PERCENT)
    {
        return Some(format!("NVML gives a utilisation of {}%", rates.gpu));
    }
    let memory = card.memory_info().ok()?;
    let wanted = task.max_memory_bytes.min(memory.total / 8);
    (memory.free / 2 < wanted).then(|| format!("only {} is free", units::bytes(memory.free)))
}
