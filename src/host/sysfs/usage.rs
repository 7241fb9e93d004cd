//! What the kernel says of the use of an AMD or Intel card.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::claim::kfd_nodes;
use super::pci::PciDevice;
use super::{entries, name};
use crate::model::units::MIB;
use crate::os::read_number;

const REST_SAMPLE: Duration = Duration::from_millis(250);

/// A card's own memory, in bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    pub free: u64,
    pub used: u64,
}

impl Memory {
    /// Any context takes more.
    pub fn is_unused(self) -> bool {
        self.used < 64 * MIB
    }
}

impl PciDevice {
    /// Only amdgpu tells. Its counter can stick at 100 on an empty card.
    pub fn busy_percent(&self) -> Option<u32> {
        let percent =
            (!self.is_asleep()).then(|| read_number(self.folder.join("gpu_busy_percent")))??;
        let is_empty = self.memory().is_some_and(Memory::is_unused)
            // An APU's jobs may live in the host's memory alone.
            && self.memory_of("gtt").is_none_or(Memory::is_unused);
        Some(if is_empty { 0 } else { percent })
    }

    /// Only amdgpu tells.
    pub fn memory(&self) -> Option<Memory> {
        self.memory_of("vram")
    }

    fn memory_of(&self, sort: &str) -> Option<Memory> {
        let bytes = |what| read_number::<u64>(self.folder.join(format!("mem_info_{sort}_{what}")));
        let used = bytes("used")?;
        Some(Memory {
            free: bytes("total")?.checked_sub(used)?,
            used,
        })
    }

    /// ROCm's jobs keep theirs between two kernels too.
    pub fn has_queue(&self, sysfs: &Path) -> bool {
        let ids: Vec<u64> = (kfd_nodes(sysfs).into_iter())
            .filter(|(_, address)| address.first_function() == self.address)
            .filter_map(|(node, _)| read_number(node.join("gpu_id")))
            .collect();
        let processes = entries(&sysfs.join("class/kfd/kfd/proc"));
        let mut queues = processes.flat_map(|process| entries(&process.join("queues")));
        let is_its_own = |id| ids.contains(&id);
        !ids.is_empty() && queues.any(|it| read_number(it.join("gpuid")).is_some_and(is_its_own))
    }

    /// Whether a part of an Intel GPU is at work for most of a moment, which this waits for.
    pub fn hardly_rests(&self) -> bool {
        let read = |file: &PathBuf| read_number(file).map(Duration::from_millis);
        let counters = self.rest_counters().into_iter();
        // One that stands at 0 has never counted.
        let before: Vec<_> = counters
            .filter_map(|file| Some((read(&file).filter(|it| !it.is_zero())?, file)))
            .collect();
        if before.is_empty() {
            return false;
        }
        let began = Instant::now();
        std::thread::sleep(REST_SAMPLE);
        let half = began.elapsed() / 2;
        (before.iter())
            .filter_map(|(before, file)| read(file)?.checked_sub(*before))
            .any(|rest| rest < half)
    }

    fn rest_counters(&self) -> Vec<PathBuf> {
        if self.is_asleep() {
            return Vec::new();
        }
        let i915 = entries(&self.folder.join("drm")).flat_map(|card| {
            // Kernels before 5.19 have only the last.
            entries(&card.join("gt")).chain([card.join("power")])
        });
        let i915 = i915
            .filter(|part| read_number(part.join("rc6_enable")) != Some(0))
            .map(|part| part.join("rc6_residency_ms"));
        let is_tile = |folder: &PathBuf| name(folder).is_some_and(|it| it.starts_with("tile"));
        let xe = (entries(&self.folder).filter(is_tile))
            .flat_map(|tile| entries(&tile))
            .map(|part| part.join("gtidle/idle_residency_ms"));
        i915.chain(xe).collect()
    }
}
