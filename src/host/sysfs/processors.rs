//! What the kernel says of the processors.

use std::path::Path;

use crate::os::read_text;

/// The last-level caches of all processors together. Some CPU runtimes report only one core's L2.
pub fn processor_cache(sysfs: &Path) -> Option<u64> {
    let mut caches = std::collections::BTreeMap::new();
    for cpu in sysfs.join("devices/system/cpu").read_dir().ok()?.flatten() {
        let cache = cpu.path().join("cache/index3");
        if let Some(sharers) = read_text(cache.join("shared_cpu_list")) {
            let size = read_text(cache.join("size"))?;
            let kibibytes: u32 = size.trim().strip_suffix('K')?.parse().ok()?;
            caches.insert(sharers, u64::from(kibibytes) * 1024);
        }
    }
    Some(caches.values().sum())
}
