//! The variables that a worker gets on top of this process's own.

use std::ffi::OsString;

use crate::host::cache::Cache;
use crate::os::variable;
use crate::worker::protocol::{Assignment, Task};

pub fn for_worker(assignment: &Assignment, cache: Option<&Cache>) -> Vec<(&'static str, OsString)> {
    // Sorting would make ocl-icd query every device before it is asked to.
    let mut variables = vec![("OCL_ICD_PLATFORM_SORT", "none".into())];
    if matches!(assignment.task, Task::Enumerate { .. }) {
        // The cache's thread runs at the lowest priority, and on a loaded host takes seconds to
        // die. A probe needs it: without it rusticl compiles anew at every launch.
        variables.push(("MESA_SHADER_CACHE_DISABLE", "true".into()));
    }
    if let Some(library) = &assignment.library {
        // With both set, ocl-icd and the Khronos and CUDA loaders all load this one driver.
        variables.push(("OCL_ICD_VENDORS", library.clone()));
        variables.push(("OCL_ICD_FILENAMES", library.clone()));
    }
    let folders = cache.into_iter().flat_map(Cache::variables);
    variables.extend(folders.map(|(name, folder)| (name, folder.into())));
    if matches!(&assignment.task, Task::Probe(probe) if probe.device.is_cpu()) {
        // Huge pages for the buffers: faulting in small ones takes longer than all the measuring.
        let mut tunables = OsString::from("glibc.malloc.hugetlb=1:");
        tunables.push(variable("GLIBC_TUNABLES").unwrap_or_default());
        variables.push(("GLIBC_TUNABLES", tunables));
    }
    if variable("PATH").is_none() {
        // PoCL runs the system's linker.
        variables.push(("PATH", "/usr/local/bin:/usr/bin:/bin".into()));
    }
    variables
}
