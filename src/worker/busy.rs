//! Busy or broken: the signs before a probe, and what a driver's refusal during one means.

use std::time::Duration;

use opencl3::error_codes::{
    CL_COMPILER_NOT_AVAILABLE, CL_DEVICE_NOT_AVAILABLE, CL_INVALID_DEVICE,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
};

use super::nvml;
use crate::host::load::Load;
use crate::host::sysfs::PciDevice;
use crate::model::{
    DeviceType, FailureReason, GpuVendor, HostLoad, ProbeOutcome, ProbeTask, SkipReason, WhenInUse,
    units,
};
use crate::opencl::Stop;

/// An idle desktop keeps its GPU a few percent busy.
const IDLE_PERCENT: u32 = 10;
/// NVML averages over up to a second, and counts its own waking of a card as load.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(1500);

/// Read before the driver is loaded.
pub struct Signs {
    host_load: Option<Load>,
    busy_percent: Option<u32>,
    nvml: Vec<nvml::Reading>,
}

impl Signs {
    pub fn read(task: &ProbeTask, slots: &[PciDevice]) -> Self {
        let is_cpu = task.device.is_cpu();
        let library = is_nvidia(task).then(nvml::open).flatten();
        let sample = || {
            library
                .as_ref()
                .map(|library| nvml::read(library, &task.device))
                .unwrap_or_default()
        };
        let mut signs = Self {
            host_load: (is_cpu && task.host_load == HostLoad::Respect)
                .then(Load::sample)
                .flatten(),
            busy_percent: slots.iter().filter_map(PciDevice::busy_percent).max(),
            nvml: sample(),
        };
        if signs.jobs() == 0 && signs.nvml_load() > Some(IDLE_PERCENT) {
            std::thread::sleep(SAMPLE_INTERVAL);
            signs.nvml = sample();
        }
        signs
    }

    fn jobs(&self) -> usize {
        self.nvml.iter().map(|card| card.jobs).sum()
    }

    fn nvml_load(&self) -> Option<u32> {
        self.nvml.iter().filter_map(|card| card.load_percent).max()
    }

    pub fn free_bytes(&self) -> Option<u64> {
        self.nvml.iter().filter_map(|card| card.free_bytes).min()
    }

    pub fn load_percent(&self) -> u32 {
        self.nvml_load().max(self.busy_percent).unwrap_or(0)
    }

    /// The outcome of a probe that must not begin.
    pub fn forbid(&self, task: &ProbeTask) -> Option<ProbeOutcome> {
        if let [
            nvml::Reading {
                fault: Some(fault), ..
            },
        ] = &self.nvml[..]
        {
            return Some(ProbeOutcome::failed(
                FailureReason::Context,
                format!("NVML says that {fault}"),
            ));
        }
        if task.when_in_use == WhenInUse::SkipBusyAndExclusive
            && self.nvml.iter().any(|card| card.is_exclusive == Some(true))
        {
            let detail = "it is in exclusive mode, where a probe would lock out a job that starts";
            return Some(ProbeOutcome::skipped(SkipReason::ExclusiveMode, detail));
        }
        self.of_a_job(task)
            .filter(|_| task.when_in_use != WhenInUse::Force)
            .map(busy)
    }

    fn of_a_job(&self, task: &ProbeTask) -> Option<String> {
        if let Some(load) = self.host_load.filter(|load| load.is_high()) {
            Some(load.to_string())
        } else if self.jobs() > 0 {
            Some(format!("NVML lists compute processes: {}", self.jobs()))
        } else if self.load_percent() > IDLE_PERCENT {
            Some(format!("its utilisation is {}%", self.load_percent()))
        } else {
            let free = self
                .free_bytes()
                .filter(|free| free / 2 < task.max_bytes_of(task.device.memory_bytes))?;
            Some(format!("only {} is free", units::bytes(free)))
        }
    }

    /// A refusal is `busy` only where something can be holding the device.
    pub fn explain(&self, task: &ProbeTask, stop: Stop) -> ProbeOutcome {
        let (stage, error, detail) = match stop {
            Stop::Concluded(outcome) => return *outcome,
            Stop::Damaged(damage) => return ProbeOutcome::wrong_result("global memory", damage),
            Stop::OnlyWithLessMemory(error) => return busy(format!("its memory is full: {error}")),
            Stop::Refused {
                stage,
                error,
                detail,
            } => (stage, error, detail),
        };
        let is_shared = !self.nvml.is_empty()
            && self
                .nvml
                .iter()
                .all(|card| card.is_exclusive == Some(false));
        let can_be_held = (is_nvidia(task) && !is_shared)
            || task.device.device_type == Some(DeviceType::Accelerator);
        match (stage, error.status) {
            (_, CL_MEM_OBJECT_ALLOCATION_FAILURE) => busy(format!("its memory is full: {error}")),
            (FailureReason::Context, CL_DEVICE_NOT_AVAILABLE | CL_INVALID_DEVICE)
                if can_be_held =>
            {
                busy(format!("another process holds it: {error}"))
            }
            (FailureReason::Build, CL_COMPILER_NOT_AVAILABLE) => {
                ProbeOutcome::skipped(SkipReason::NoCompiler, error.to_string())
            }
            _ => ProbeOutcome::failed(stage, format!("{error}{detail}")),
        }
    }
}

fn is_nvidia(task: &ProbeTask) -> bool {
    task.device.maker() == Some(GpuVendor::Nvidia) && !task.device.is_cpu()
}

fn busy(detail: String) -> ProbeOutcome {
    ProbeOutcome::skipped(SkipReason::Busy, detail)
}
