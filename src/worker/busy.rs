//! Busy or broken: the signs before a probe, and what a driver's refusal during one means.

use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::time::Duration;

use nvml_wrapper::Nvml;
use nvml_wrapper::enum_wrappers::device::ComputeMode;
use opencl3::error_codes::{
    CL_COMPILER_NOT_AVAILABLE, CL_DEVICE_NOT_AVAILABLE, CL_INVALID_DEVICE,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
};

use super::nvml::{self, Usage};
use super::protocol::{News, Stage};
use crate::host::load::Load;
use crate::host::sysfs::{Memory, PciDevice};
use crate::model::{
    BusyCard, DeviceType, FailureReason, HostLoad, NvmlUse, ProbeOutcome, ProbeTask, SkipReason,
    WhenInUse, units,
};
use crate::opencl::Stop;

/// An idle desktop keeps its GPU a few percent busy.
const IDLE_PERCENT: u32 = 10;
/// NVML averages over up to a second, and counts its own waking of a card as load.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(1500);
/// A context takes hundreds of mebibytes, which the job may yet want.
const MIN_FREE_BESIDE_A_JOB: u64 = 1024 * units::MIB;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Probe,
    BesideAJob,
    BurnIn,
}

/// How a device is in use. First read before its driver is loaded.
pub struct Activity<'a> {
    task: &'a ProbeTask,
    slots: &'a [PciDevice],
    tell: &'a dyn Fn(News),
    library: Option<ManuallyDrop<Nvml>>,
    host_load: Option<Load>,
    busy_percent: Option<u32>,
    nvml: Vec<Usage>,
}

impl<'a> Activity<'a> {
    pub fn read(task: &'a ProbeTask, slots: &'a [PciDevice], tell: &'a dyn Fn(News)) -> Self {
        let asks_nvml = task.device.is_nvidia_card() && task.nvml == NvmlUse::Ask;
        let heeds_load = task.device.is_cpu() && task.host_load == HostLoad::Respect;
        let open = || in_nvml(tell, nvml::open).ok();
        let mut activity = Self {
            task,
            slots,
            tell,
            library: asks_nvml.then(open).flatten(),
            host_load: heeds_load.then(Load::sample).flatten(),
            busy_percent: slots.iter().filter_map(PciDevice::busy_percent).max(),
            nvml: Vec::new(),
        };
        activity.nvml = activity.ask_nvml();
        if activity.jobs() == 0 && activity.nvml_load() > Some(IDLE_PERCENT) {
            std::thread::sleep(SAMPLE_INTERVAL);
            activity.nvml = activity.ask_nvml();
        }
        activity
    }

    fn ask_nvml(&self) -> Vec<Usage> {
        let ask = |library| in_nvml(self.tell, || nvml::usage_of(library, &self.task.device));
        self.library.as_deref().map(ask).unwrap_or_default()
    }

    fn jobs(&self) -> usize {
        self.nvml.iter().map(|card| card.jobs).sum()
    }

    fn nvml_load(&self) -> Option<u32> {
        self.nvml.iter().filter_map(|card| card.load_percent).max()
    }

    pub fn free_bytes(&self) -> Option<u64> {
        let memories = self.nvml.iter().filter_map(|card| card.memory);
        memories.map(|memory| memory.free).min()
    }

    pub fn load_percent(&self) -> u32 {
        self.nvml_load().max(self.busy_percent).unwrap_or(0)
    }

    /// The probe that may begin, or else why none may.
    pub fn allow(&self) -> Result<Phase, Box<ProbeOutcome>> {
        let is_forced = self.task.when_in_use == WhenInUse::Force;
        if let [card] = &self.nvml[..] {
            if let Some(fault) = card.fault.filter(|_| !is_forced) {
                let detail = format!("NVML says that {fault}");
                return Err(ProbeOutcome::failed(FailureReason::Context, detail).into());
            }
            if card.mode == Some(ComputeMode::Prohibited) {
                let detail = "its compute mode prohibits every context";
                return Err(ProbeOutcome::skipped(SkipReason::Unavailable, detail).into());
            }
        }
        let exclusive = [ComputeMode::ExclusiveProcess, ComputeMode::ExclusiveThread].map(Some);
        let is_exclusive = self.nvml.iter().any(|it| exclusive.contains(&it.mode));
        if is_exclusive && self.task.when_in_use == WhenInUse::SkipBusyAndExclusive {
            let detail = "it is in exclusive mode, where a probe would lock out a job that starts";
            return Err(ProbeOutcome::skipped(SkipReason::ExclusiveMode, detail).into());
        }
        let sign_of_a_job = if is_forced { None } else { self.of_a_job() };
        match sign_of_a_job {
            None => Ok(Phase::Probe),
            Some(_) if self.has_room_beside_a_job() => Ok(Phase::BesideAJob),
            Some(sign) => Err(busy(format!("{sign}; --force tests it all the same")).into()),
        }
    }

    fn has_room_beside_a_job(&self) -> bool {
        self.task.busy_card == BusyCard::SmallProbe
            && self.nvml.iter().all(Usage::is_shared)
            && self.free_bytes_now() >= Some(MIN_FREE_BESIDE_A_JOB)
    }

    fn of_a_job(&self) -> Option<String> {
        let sysfs = self.task.sysfs.as_ref();
        if let Some(load) = self.host_load.filter(|load| load.is_high()) {
            Some(load.to_string())
        } else if self.jobs() > 0 {
            Some(format!("NVML lists compute processes: {}", self.jobs()))
        } else if self.load_percent() > IDLE_PERCENT {
            Some(format!("its utilisation is {}%", self.load_percent()))
        } else if self.slots.iter().any(|it| it.has_queue(sysfs)) {
            Some("a process has a queue on it".into())
        } else if self.slots.iter().any(PciDevice::hardly_rests) {
            Some("it is at work for most of the time".into())
        } else {
            let free = self.free_bytes()?;
            (free / 2 < self.wanted_bytes()).then(|| format!("only {} is free", units::bytes(free)))
        }
    }

    fn wanted_bytes(&self) -> u64 {
        self.task.max_bytes_of(self.task.device.memory_bytes)
    }

    /// The least that is free now. A partition has only a share of what its card has free.
    fn free_bytes_now(&self) -> Option<u64> {
        let size = self.task.device.memory_bytes?;
        let cards: Vec<_> = match &self.library {
            Some(_) => self.ask_nvml().iter().map(|card| card.memory).collect(),
            None => self.slots.iter().map(PciDevice::memory).collect(),
        };
        let free = |memory: Memory| memory.free.min(size.saturating_sub(memory.used));
        cards.into_iter().map(|memory| memory.map(free)).min()?
    }

    /// A burn-in asks for nearly all that is free, so only a probe's refusal can be a failure.
    fn refused_memory(&self, error: impl Display, phase: Phase) -> ProbeOutcome {
        if phase == Phase::Probe
            && let Some(free) = self.free_bytes_now()
            && free / 2 >= self.wanted_bytes()
        {
            let free = units::bytes(free);
            let detail = format!("it refuses memory, though {free} is free: {error}");
            return ProbeOutcome::failed(FailureReason::Kernel, detail);
        }
        busy(format!("its memory is full: {error}"))
    }

    /// A refusal is `busy` only where something can be holding the device.
    pub fn explain(&self, stop: Stop, phase: Phase) -> ProbeOutcome {
        let task = self.task;
        let (stage, error, detail) = match stop {
            Stop::Concluded(outcome) => return *outcome,
            Stop::Damaged(damage) => return ProbeOutcome::wrong_result("global memory", damage),
            Stop::OnlyWithLessMemory(error) => return self.refused_memory(error, phase),
            Stop::Refused { error, detail } => (error.stage(), error, detail),
        };
        if phase == Phase::BesideAJob {
            return busy(format!("it refuses a probe beside its job: {error}"));
        }
        let is_shared = !self.nvml.is_empty() && self.nvml.iter().all(Usage::is_shared);
        let can_be_held = (task.device.is_nvidia_card() && !is_shared)
            || task.device.device_type == Some(DeviceType::Accelerator);
        match (stage, error.status) {
            (_, CL_MEM_OBJECT_ALLOCATION_FAILURE) => self.refused_memory(error, phase),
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

/// So that the parent does not blame the card if NVML crashes or hangs.
fn in_nvml<T>(tell: &dyn Fn(News), call: impl FnOnce() -> T) -> T {
    tell(News::Enters(Stage::InNvml));
    let answer = call();
    tell(News::Enters(Stage::Other));
    answer
}

fn busy(detail: String) -> ProbeOutcome {
    ProbeOutcome::skipped(SkipReason::Busy, detail)
}
