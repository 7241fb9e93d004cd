//! Facts about this host, read from its files.

pub mod cache;
pub mod load;
pub mod sysfs;

use crate::model::Text;
use crate::os::variable;

/// Those that are set, even to nothing, of the variables with which a driver hides devices.
pub fn hiding_variables() -> Vec<(&'static str, Text)> {
    let names = [
        "CUDA_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "GPU_DEVICE_ORDINAL",
        "ZE_AFFINITY_MASK",
        "POCL_DEVICES",
    ];
    let set = |name| Some((name, Text::new(std::env::var_os(name)?.to_string_lossy())));
    names.into_iter().filter_map(set).collect()
}

/// True also in a container to which NVIDIA's runtime has given only some cards.
pub fn hides_devices() -> bool {
    !hiding_variables().is_empty()
        || variable("NVIDIA_VISIBLE_DEVICES").is_some_and(|cards| cards != "all")
}
