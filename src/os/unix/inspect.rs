//! Gathers the facts for `doctor`. Opens no device and loads no library.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::drivers::{LOADER, Search};
use super::files::may_use_device;
use super::libraries::Folders;
use crate::model::facts::{BarredNode, Facts, UnregisteredLibrary};
use crate::model::{Driver, GpuVendor, Source, Text};
use crate::os::{entries, read_text, variable, why_unwritable};

const NVIDIA_LIBRARY: &str = "libnvidia-opencl.so.1";
/// The usual name of each driver's `.icd` file, and the places of its library.
const KNOWN_LIBRARIES: [(&str, Option<GpuVendor>, &[&str]); 6] = [
    ("nvidia", Some(GpuVendor::Nvidia), &[NVIDIA_LIBRARY]),
    (
        "amdocl64",
        Some(GpuVendor::Amd),
        &["libamdocl64.so", "/opt/rocm/lib/libamdocl64.so"],
    ),
    (
        "intel",
        Some(GpuVendor::Intel),
        &[
            "libigdrcl.so",
            "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
            "/usr/lib64/intel-opencl/libigdrcl.so",
        ],
    ),
    ("rusticl", None, &["libRusticlOpenCL.so.1"]),
    ("mali", None, &["libmali.so.1", "libmali.so"]),
    ("pocl", None, &["libpocl.so.2"]),
];

pub fn setup_facts<'a>(sysfs: &Path, drivers: impl Iterator<Item = &'a Driver>) -> Facts {
    let folders = Folders::read();
    let file_of = |driver: &Driver| match &driver.source {
        Source::Library { library, .. } => folders.locate(library),
        _ => None,
    };
    let registered: Vec<_> = drivers.filter_map(file_of).collect();
    let nvidia = [NVIDIA_LIBRARY, "libcuda.so.1"].map(|name| folders.locate(name.as_ref()));
    Facts {
        has_loader: folders.locate(LOADER.as_ref()).is_some(),
        vendors_folder: Search::from_environment().folder(),
        unregistered: unregistered(&folders, &registered),
        barred_nodes: barred_nodes(),
        nvidia_module_version: nvidia_module_version(sysfs),
        nvidia_library_version: (registered.iter().chain(nvidia.iter().flatten()))
            .find_map(|file| nvidia_version(file)),
        lacks_nvidia_uvm: sysfs.join("module/nvidia").exists()
            && !sysfs.join("module/nvidia_uvm").exists(),
        rusticl_enable: std::env::var_os("RUSTICL_ENABLE")
            .map(|it| Text::new(it.to_string_lossy())),
        user_cache_error: user_cache_error(),
        ..Facts::default()
    }
}

fn unregistered(folders: &Folders, registered: &[PathBuf]) -> Vec<UnregisteredLibrary> {
    // Two copies of one driver differ in folder or version, and not in this.
    let stem = |path: &Path| Some(path.file_name()?.to_str()?.split(".so").next()?.to_owned());
    let find = |(icd_name, vendor, places): (_, _, &[&str])| {
        let path = places.iter().find_map(|it| folders.find(it.as_ref()))?;
        let is_named = registered.iter().any(|file| stem(file) == stem(&path));
        (!is_named).then_some(UnregisteredLibrary {
            path,
            icd_name,
            vendor,
        })
    };
    KNOWN_LIBRARIES.into_iter().filter_map(find).collect()
}

fn barred_nodes() -> Vec<BarredNode> {
    let groups = read_text("/etc/group").unwrap_or_default();
    let group_name = |id: u32| {
        let id = id.to_string();
        let line = groups.lines().find(|it| it.split(':').nth(2) == Some(&id));
        Text::new(line.and_then(|line| line.split(':').next()).unwrap_or(&id))
    };
    let is_for_compute = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_nvidia = name.starts_with("nvidia") && !name.contains("modeset");
        (name.starts_with("renderD") || name == "kfd" || is_nvidia) && !path.is_dir()
    };
    let nodes = entries("/dev/dri".as_ref()).chain(entries("/dev".as_ref()));
    let barred = |path: PathBuf| {
        let group = path.metadata().ok()?.gid();
        (!may_use_device(&path)).then(|| BarredNode {
            group: group_name(group),
            path,
        })
    };
    nodes.filter(is_for_compute).filter_map(barred).collect()
}

fn nvidia_module_version(sysfs: &Path) -> Option<Text> {
    let text = read_text(sysfs.join("module/nvidia/version"))
        .or_else(|| read_text("/proc/driver/nvidia/version"))?;
    let version = text.split_whitespace().find(|it| is_dotted_number(it));
    version.map(Text::new)
}

/// NVIDIA puts the version in the name of the file that the links lead to.
fn nvidia_version(file: &Path) -> Option<Text> {
    let (stem, version) = file.file_name()?.to_str()?.split_once(".so.")?;
    let is_nvidia = ["libnvidia-opencl", "libcuda"].contains(&stem);
    // WSL's and Tegra's `libcuda.so.1.1` tell nothing.
    (is_nvidia && is_dotted_number(version) && !version.starts_with("1.")).then(|| version.into())
}

fn is_dotted_number(word: &str) -> bool {
    word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok())
}

fn user_cache_error() -> Option<Text> {
    let named = variable("POCL_CACHE_DIR").or_else(|| variable("XDG_CACHE_HOME"));
    let in_home = || Some(Path::new(&variable("HOME")?).join(".cache"));
    match named.map(PathBuf::from).or_else(in_home) {
        Some(folder) => why_unwritable(&folder),
        None => Some("neither HOME nor XDG_CACHE_HOME is set".into()),
    }
}
