//! How much host memory this process can take without pressing on anyone.

use std::path::Path;

use procfs::process::Process;
use procfs::{Current, Meminfo, ProcessCGroup};

use crate::os::{field, read_number, read_text};

/// One cgroup version's place and file names.
struct Controller {
    mount: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    file_cache: [&'static str; 2],
}

const V1: Controller = Controller {
    mount: "fs/cgroup/memory",
    limits: &["memory.limit_in_bytes"],
    usage: "memory.usage_in_bytes",
    file_cache: ["total_active_file", "total_inactive_file"],
};
const V2: Controller = Controller {
    mount: "fs/cgroup",
    limits: &["memory.max", "memory.high"],
    usage: "memory.current",
    file_cache: ["active_file", "inactive_file"],
};

/// The least of what the host and each enclosing cgroup have left.
pub fn memory_headroom(sysfs: &Path) -> Option<u64> {
    let host = Meminfo::current().ok().and_then(|it| it.mem_available);
    let membership = Process::myself().and_then(|own| own.cgroups());
    let membership = membership.map_or(Vec::new(), |groups| groups.0);
    // In a container `sysfs` may be the host's, which does not show this cgroup at its path.
    let cgroups = [sysfs, Path::new("/sys")].map(|root| cgroup_headroom(root, &membership));
    cgroups.into_iter().chain([host]).flatten().min()
}

fn cgroup_headroom(sysfs: &Path, membership: &[ProcessCGroup]) -> Option<u64> {
    let of_group = |group: &ProcessCGroup| {
        let controller = match group.hierarchy {
            0 => V2,
            _ if group.controllers.iter().any(|name| name == "memory") => V1,
            _ => return None,
        };
        let groups = Path::new(group.pathname.trim_start_matches('/')).ancestors();
        let mount = sysfs.join(controller.mount);
        groups
            .filter_map(|group| controller.headroom(&mount.join(group)))
            .min()
    };
    membership.iter().filter_map(of_group).min()
}

impl Controller {
    fn headroom(&self, folder: &Path) -> Option<u64> {
        let number = |file: &&str| read_number::<u64>(folder.join(file));
        let limit = self.limits.iter().filter_map(number).min()?;
        let stat = read_text(folder.join("memory.stat")).unwrap_or_default();
        // The kernel gives up cached files before it kills anything.
        let reclaimable = self.file_cache.iter().filter_map(|name| field(&stat, name));
        let used = reclaimable.fold(number(&self.usage).unwrap_or(0), u64::saturating_sub);
        Some(limit.saturating_sub(used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_cgroup_counts_and_its_file_cache_does_not() {
        let sysfs = tempfile::tempdir().unwrap();
        let slice = sysfs.path().join("fs/cgroup/a.slice");
        std::fs::create_dir_all(slice.join("b.service")).unwrap();
        for (file, text) in [
            ("memory.max", "1000\n"),
            ("memory.current", "700\n"),
            (
                "memory.stat",
                "anon 200\nactive_file 100\ninactive_file 400\n",
            ),
            ("b.service/memory.max", "max\n"),
        ] {
            std::fs::write(slice.join(file), text).unwrap();
        }
        let headroom = |path: &str| {
            let group = ProcessCGroup {
                hierarchy: 0,
                controllers: Vec::new(),
                pathname: path.into(),
            };
            cgroup_headroom(sysfs.path(), &[group])
        };
        assert_eq!(
            [headroom("/a.slice/b.service"), headroom("/other")],
            [Some(800), None]
        );
    }
}
