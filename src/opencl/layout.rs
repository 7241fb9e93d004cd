//! How the kernels are laid out on a device.

use crate::model::NumberType;

/// A prime, so that each lane of the hardware meets every set.
pub const SETS: usize = 31;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The words in one load or store.
    pub lanes: usize,
    /// The loads of one work item.
    pub steps: usize,
    pub group: usize,
    /// The bytes in an arithmetic vector. Two doubles would spill registers on Intel's largest cards.
    pub arithmetic_bytes: usize,
}

impl Layout {
    /// Each work item walks 64 KiB, a cache line at a time.
    pub const CPU: Self = Self {
        lanes: 16,
        steps: 1024,
        group: 1,
        arithmetic_bytes: 64,
    };
    /// 16 bytes is the widest load that GPUs coalesce.
    pub const GPU: Self = Self {
        lanes: 4,
        steps: 32,
        group: 256,
        arithmetic_bytes: 8,
    };

    pub fn within(self, limits: impl IntoIterator<Item = Option<u64>>) -> Self {
        Self {
            group: group_within(self.group, limits),
            ..self
        }
    }

    /// The lanes of an arithmetic vector.
    pub fn width(self, of: NumberType) -> usize {
        self.arithmetic_bytes / of.bytes()
    }

    pub fn words_per_group(self) -> usize {
        self.lanes * self.steps * self.group
    }

    pub fn bytes_per_group(self) -> u64 {
        self.words_per_group() as u64 * 4
    }
}

/// The largest power of two within `wanted` and each limit that the driver gave.
pub fn group_within(wanted: usize, limits: impl IntoIterator<Item = Option<u64>>) -> usize {
    let limits = limits.into_iter().flatten().filter(|&limit| limit > 0);
    1 << limits.fold(wanted as u64, u64::min).max(1).ilog2()
}
