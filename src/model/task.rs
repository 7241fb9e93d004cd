//! What a worker is to ask of a driver, or to do on a device.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::units::MIB;
use super::{BurnIn, Description, DeviceType, PciAddress, Position, Text};

/// Every query is a chance for a driver to crash, so those that nobody reads are not made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Detail {
    Basic,
    Everything,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ProbeTask {
    pub device: Description,
    pub position: Position,
    /// The address as the driver gives it, for a device whose own is ambiguous.
    pub claim: Option<PciAddress>,
    pub max_memory_bytes: Option<u64>,
    pub timeout: Duration,
    pub sysfs: OsString,
    pub host_load: HostLoad,
    /// A GPU that shares memory and power with the processor.
    pub is_built_in: bool,
    pub when_in_use: WhenInUse,
    pub busy_card: BusyCard,
    /// Follows the probe, if that passes.
    pub burn_in: Option<BurnIn>,
    pub compiler_crashes: Vec<CompilerCrash>,
    pub nvml: NvmlUse,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum NvmlUse {
    Ask,
    /// An earlier worker has crashed or hung in it.
    Avoid,
}

/// An earlier worker died in this attempt to build the optional tests.
#[derive(Clone, Serialize, Deserialize)]
pub struct CompilerCrash {
    pub attempt: usize,
    pub cause: Text,
}

impl ProbeTask {
    /// The most that the buffers may take together, on a device with this much memory.
    pub fn max_bytes_of(&self, device_memory: Option<u64>) -> u64 {
        const ASSUMED: u64 = 1024 * MIB;
        // A card that is sold with 32 GiB offers a little less.
        const BIG_CARD: u64 = 31 * 1024 * MIB;
        let memory = device_memory.filter(|&bytes| bytes > 0).unwrap_or(ASSUMED);
        // On a big card, the cache and the time of a launch would decide a small buffer's figure.
        let is_big = self.device.device_type == Some(DeviceType::Gpu) && memory >= BIG_CARD;
        let default = if is_big { 2048 * MIB } else { 512 * MIB };
        self.max_memory_bytes.unwrap_or(default).min(memory / 8)
    }
}

/// Which cards a probe stays away from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum WhenInUse {
    /// The busy ones, and those in exclusive mode.
    SkipBusyAndExclusive,
    SkipBusy,
    Force,
}

/// What a card gets that a job is using.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BusyCard {
    #[default]
    NoProbe,
    SmallProbe,
}

/// Whether a loaded host makes a CPU device busy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostLoad {
    Respect,
    Ignore,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_big_gpu_gets_more_memory_unless_the_flag_is_given() {
        let (gpu, cpu) = (DeviceType::Gpu, DeviceType::Cpu);
        for (device_type, mebibytes, flag, most) in [
            (gpu, 2048, None, 256),
            (gpu, 24_576, None, 512),
            (gpu, 32_510, None, 2048),
            (gpu, 196_592, None, 2048),
            (gpu, 196_592, Some(512), 512),
            (cpu, 196_592, None, 512),
        ] {
            let task = ProbeTask {
                device: Description {
                    device_type: Some(device_type),
                    ..Description::default()
                },
                position: Position::default(),
                claim: None,
                max_memory_bytes: flag.map(|mebibytes| mebibytes * MIB),
                timeout: Duration::ZERO,
                sysfs: OsString::new(),
                host_load: HostLoad::Ignore,
                when_in_use: WhenInUse::SkipBusy,
                is_built_in: false,
                busy_card: BusyCard::NoProbe,
                burn_in: None,
                compiler_crashes: Vec::new(),
                nvml: NvmlUse::Ask,
            };
            assert_eq!(task.max_bytes_of(Some(mebibytes * MIB)), most * MIB);
        }
    }
}
