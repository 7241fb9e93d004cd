//! How much memory the probe takes on a device.

use std::path::Path;

use crate::host::sysfs::processor_cache;
use crate::model::units::{self, KIB, MIB};
use crate::model::{ProbeOutcome, ProbeTask, SkipReason, WhenInUse};
use crate::opencl::layout::Layout;
use crate::opencl::query::Device;
use crate::opencl::stop::Step;
use crate::properties;

/// Keeps a word's place within 32 bits.
const LARGEST_BUFFER: u64 = 1024 * MIB;
/// Long enough on the fastest link to hide a transfer's fixed cost.
const LARGEST_CHUNK: u64 = 8 * MIB;
const MIN_BYTES_ON_A_CPU: u64 = 256 * MIB;
const CACHES_TO_DEFEAT_ONE: u64 = 8;

/// The limits on a probe's memory, in bytes. None where there is none, or none is known.
#[derive(Clone, Copy, Debug, Default)]
struct Limits {
    /// By the flag and the size of the device.
    most: u64,
    largest_allocation: Option<u64>,
    /// Only for a device that shares the host's memory.
    host_headroom: Option<u64>,
    /// Only for a CPU: a GPU's driver reports about an L1, so a GPU gets all that is allowed.
    processor_cache: Option<u64>,
}

impl Limits {
    fn largest_buffer(&self) -> u64 {
        LARGEST_BUFFER.min(self.largest_allocation.unwrap_or(u64::MAX))
    }

    fn budget(&self) -> u64 {
        let to_defeat = |cache: u64| cache.saturating_mul(CACHES_TO_DEFEAT_ONE);
        let enough = (self.processor_cache).map(|cache| to_defeat(cache).max(MIN_BYTES_ON_A_CPU));
        let of_host = self.host_headroom.map(|bytes| bytes / 2);
        of_host.into_iter().chain(enough).fold(self.most, u64::min)
    }
}

/// The probe allocates two data buffers, one for results and one chunk for transfers.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// The work groups that cover one data buffer.
    pub groups: usize,
    /// In words.
    pub chunk: usize,
}

impl Sizes {
    pub const LEAST: Self = Self {
        groups: 1,
        chunk: KIB as usize,
    };

    /// A skip where the device has too little free.
    pub fn on(device: &Device, task: &ProbeTask, layout: Layout) -> Step<Self> {
        let sysfs = Path::new(&task.sysfs);
        let cache = || (device.size(properties::CACHE_SIZE)).max(processor_cache(sysfs));
        let limits = Limits {
            most: task.max_bytes_of(device.size(properties::GLOBAL_MEM_SIZE)),
            largest_allocation: device.size(properties::MAX_ALLOCATION),
            host_headroom: device.host_headroom(sysfs),
            processor_cache: device.is_cpu().then(cache).flatten(),
        };
        let full = |free| {
            let detail = format!("only {} is free for a probe", units::bytes(free));
            ProbeOutcome::skipped(SkipReason::Busy, detail).into()
        };
        match device.free_bytes() {
            Some(free) if task.when_in_use != WhenInUse::Force && free / 2 < limits.budget() => {
                Err(full(free))
            }
            _ => Self::plan(&limits, layout)
                .ok_or_else(|| full(limits.budget().min(limits.largest_buffer()))),
        }
    }

    /// None when not even one work group's data fits.
    fn plan(limits: &Limits, layout: Layout) -> Option<Self> {
        let largest = limits.largest_buffer();
        let budget = limits.budget().min(3 * LARGEST_BUFFER);
        let chunk = (budget / 16).min(LARGEST_CHUNK).min(largest) / (4 * KIB) * (4 * KIB);
        let group_bytes = layout.bytes_per_group();
        let group_cost = 2 * group_bytes + layout.group as u64 * 4;
        let groups = ((budget - chunk) / group_cost).min(largest / group_bytes) as usize;
        (groups > 0 && chunk > 0).then_some(Self {
            groups,
            chunk: chunk as usize / 4,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bytes() -> impl Strategy<Value = u64> {
        (any::<u64>(), 0..64_u32).prop_map(|(bits, shift)| bits >> shift)
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn no_plan_breaks_a_limit(
            (most, allocation, headroom) in (bytes(), bytes(), bytes()),
            group in bytes(),
            layout in prop::sample::select(&[Layout::CPU, Layout::GPU][..]),
        ) {
            let limits = Limits {
                most,
                largest_allocation: Some(allocation),
                host_headroom: Some(headroom),
                processor_cache: None,
            };
            let layout = layout.within([Some(group)]);
            if let Some(Sizes { groups, chunk }) = Sizes::plan(&limits, layout) {
                let (data, results) = (groups * layout.words_per_group(), groups * layout.group);
                let total = 4 * (2 * data + results + chunk) as u64;
                prop_assert!(total <= most.min(headroom / 2));
                prop_assert!(4 * data.max(results).max(chunk) as u64 <= allocation);
            }
        }
    }

    #[test]
    fn a_gpu_gets_the_whole_cap_and_a_cpu_eight_times_its_cache() {
        let gpu = Limits {
            most: 512 * MIB,
            ..Limits::default()
        };
        let groups = Sizes::plan(&gpu, Layout::GPU).unwrap().groups as u64;
        assert!(2 * groups * Layout::GPU.bytes_per_group() > 500 * MIB);
        assert_eq!(
            Limits {
                processor_cache: Some(40 * MIB),
                ..gpu
            }
            .budget(),
            320 * MIB
        );
    }
}
