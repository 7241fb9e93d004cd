//! What `doctor` reads from the host, apart from the drivers' answers.

use std::path::PathBuf;

use super::{GpuVendor, PciAddress, Text};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub has_loader: bool,
    pub vendors_folder: PathBuf,
    /// Drivers' libraries that are on the host, and that no `.icd` file names.
    pub unregistered: Vec<UnregisteredLibrary>,
    pub gpus: Vec<GpuOnBus>,
    pub barred_nodes: Vec<BarredNode>,
    pub nvidia_module_version: Option<Text>,
    pub nvidia_library_version: Option<Text>,
    pub has_nvswitch: bool,
    /// NVIDIA's kernel module is loaded, and its module for unified memory is not.
    pub lacks_nvidia_uvm: bool,
    /// Those that are set, even to nothing, of the variables that hide devices.
    pub hiding_variables: Vec<(&'static str, Text)>,
    pub rusticl_enable: Option<Text>,
    /// Why this user's own cache, which jobs use, cannot be written.
    pub user_cache_error: Option<Text>,
    /// Why the workers found no cache either.
    pub worker_cache_error: Option<Text>,
    pub state_directory_error: Option<Text>,
    /// The state directory, if no daemon answers there.
    pub unwatched_directory: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct UnregisteredLibrary {
    pub path: PathBuf,
    pub icd_name: &'static str,
    /// None for a runtime that serves any vendor, or the CPU.
    pub vendor: Option<GpuVendor>,
}

#[derive(Clone, Debug)]
pub struct GpuOnBus {
    pub address: PciAddress,
    pub vendor: GpuVendor,
    pub kernel_driver: Option<Text>,
}

/// A device node that this user may not open.
#[derive(Clone, Debug)]
pub struct BarredNode {
    pub path: PathBuf,
    pub group: Text,
}
