//! How much of a device's memory a burn-in asks for.

use std::path::Path;

use itertools::chain;

use crate::model::{BurnIn, MemoryShare, Text, units};
use crate::opencl::query::Device;
use crate::properties;

/// In bytes, with a note for each limit that makes it less than the user asked for.
pub fn on(device: &Device, asked: BurnIn, by_nvml: Option<u64>, sysfs: &Path) -> (u64, Vec<Text>) {
    let size = device.size(properties::GLOBAL_MEM_SIZE);
    let free = chain!(by_nvml, device.free_bytes(), size).min();
    within(asked, free, device.host_headroom(sysfs))
}

fn within(asked: BurnIn, free: Option<u64>, host_headroom: Option<u64>) -> (u64, Vec<Text>) {
    let mut notes = Vec::new();
    let mut wanted = match (asked.memory, free) {
        (MemoryShare::Bytes(bytes), _) => bytes,
        (MemoryShare::Percent(percent), Some(free)) => (free as f64 * percent / 100.0) as u64,
        (MemoryShare::Percent(_), None) => {
            notes.push("its driver gives no size for its memory; name one with --memory".into());
            256 * units::MIB
        }
    };
    if let Some(free) = free.filter(|&free| free < wanted) {
        notes.push(format!("only {} is free", units::bytes(free)).into());
        wanted = free;
    }
    let of_host = host_headroom.map(|bytes| bytes / 2 / asked.sharers.max(1));
    if let Some(most) = of_host.filter(|&most| most < wanted) {
        let size = units::bytes(most);
        notes.push(format!("it shares the host's memory, which can spare {size} for it").into());
        wanted = most;
    }
    (wanted, notes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use MemoryShare::{Bytes, Percent};

    #[test]
    fn each_limit_holds_and_is_named() {
        for (share, sharers, free, headroom, wanted, notes) in [
            (Percent(90.0), 0, Some(1000), None, 900, 0),
            (Bytes(500), 1, Some(1000), Some(2000), 500, 0),
            (Bytes(5000), 0, Some(1000), None, 1000, 1),
            (Percent(90.0), 2, Some(1000), Some(1000), 250, 1),
            (Percent(90.0), 0, None, None, 256 * units::MIB, 1),
        ] {
            let asked = BurnIn {
                length: std::time::Duration::ZERO,
                memory: share,
                sharers,
            };
            let (bytes, said) = within(asked, free, headroom);
            assert_eq!((bytes, said.len()), (wanted, notes), "{share:?}");
        }
    }
}
