//! How much of a device's memory a burn-in asks for.

use std::path::Path;

use crate::model::{MemoryShare, Text, units};
use crate::opencl::query::Device;
use crate::properties;

pub struct Allowance<'a> {
    pub share: MemoryShare,
    /// The devices in this burn-in that use the host's memory.
    pub sharers: u64,
    /// As NVML gave it, before this process had a context.
    pub free_bytes: Option<u64>,
    pub sysfs: &'a Path,
}

impl Allowance<'_> {
    /// In bytes, with a note for each limit that makes it less than the user asked for.
    pub(super) fn on(&self, device: &Device) -> (u64, Vec<Text>) {
        let figures = [
            self.free_bytes,
            device.free_bytes(),
            device.size(properties::GLOBAL_MEM_SIZE),
        ];
        let free = figures.into_iter().flatten().min();
        self.within(free, device.host_headroom(self.sysfs))
    }

    fn within(&self, free: Option<u64>, host_headroom: Option<u64>) -> (u64, Vec<Text>) {
        let mut notes = Vec::new();
        let mut wanted = match (self.share, free) {
            (MemoryShare::Bytes(bytes), _) => bytes,
            (MemoryShare::Percent(percent), Some(free)) => (free as f64 * percent / 100.0) as u64,
            (MemoryShare::Percent(_), None) => {
                notes
                    .push("its driver gives no size for its memory; name one with --memory".into());
                256 * units::MIB
            }
        };
        if let Some(free) = free.filter(|&free| free < wanted) {
            notes.push(format!("only {} is free", units::bytes(free)).into());
            wanted = free;
        }
        let of_host = host_headroom.map(|bytes| bytes / 2 / self.sharers.max(1));
        if let Some(most) = of_host.filter(|&most| most < wanted) {
            let size = units::bytes(most);
            notes
                .push(format!("it shares the host's memory, which can spare {size} for it").into());
            wanted = most;
        }
        (wanted, notes)
    }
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
            let allowance = Allowance {
                share,
                sharers,
                free_bytes: None,
                sysfs: Path::new(""),
            };
            let (bytes, said) = allowance.within(free, headroom);
            assert_eq!((bytes, said.len()), (wanted, notes), "{share:?}");
        }
    }
}
