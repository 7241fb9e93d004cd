//! Checks on how the host and this user's environment are set up. Nothing here does I/O.

use itertools::Itertools;

use super::nvidia;
use crate::health::setup::{SetupProblem, of_settings};
use crate::health::{Status, holder};
use crate::model::facts::Facts;
use crate::model::{Device, GpuVendor, PauseScope, Snapshot, Timestamp, is_pass_through};
use crate::os::{LOADER, words};
use crate::properties::platform_name;

/// Causes before their effects.
pub fn problems(facts: &Facts, snapshot: &Snapshot, now: Timestamp) -> Vec<SetupProblem> {
    let mut problems = Vec::from_iter(rights(facts));
    problems.extend(nvidia::cause(facts, snapshot));
    problems.extend(nvidia::faults(snapshot));
    if snapshot.pause() != Some(PauseScope::All) {
        problems.extend(loader(facts, snapshot));
        problems.extend(unused_hardware(facts, snapshot));
        problems.extend(variables(facts, snapshot));
    }
    problems.extend(of_settings(snapshot));
    problems.extend(folders(facts));
    problems.extend(daemon(facts, snapshot));
    problems.extend(snapshot.holds.iter().map(|hold| {
        let command = hold.resume_command();
        let remedy = format!("None while it is needed. To end it sooner: {command}.");
        SetupProblem::new(Status::Ok, hold.describe(now) + ".", remedy)
    }));
    problems
}

fn critical_if(harms: bool) -> Status {
    if harms { Status::Critical } else { Status::Ok }
}

fn rights(facts: &Facts) -> Option<SetupProblem> {
    let group = &facts.barred_nodes.first()?.group;
    let nodes = (facts.barred_nodes.iter())
        .map(|node| format!("{} (group {})", node.path.display(), node.group))
        .join(", ");
    let text = format!("This user has no permission on {nodes}.");
    let remedy = format!(
        "Join the group (`sudo usermod -aG {group} USER`) and log in again. A container needs `--device` and `--group-add`. \
         Inside a batch job, the other jobs' GPUs are barred on purpose."
    );
    Some(SetupProblem::critical(text, remedy))
}

fn loader(facts: &Facts, snapshot: &Snapshot) -> Option<SetupProblem> {
    if snapshot.drivers.iter().any(|it| it.up == Some(true)) {
        return None;
    }
    if !facts.has_loader {
        let text = format!("There is no OpenCL loader ({LOADER}).");
        return Some(SetupProblem::critical(text, words::INSTALL_LOADER));
    }
    let text = words::no_driver_in(&facts.vendors_folder);
    let remedy = words::REGISTER_DRIVER;
    (snapshot.loader_error.as_ref()).map(|_| SetupProblem::new(Status::Ok, text, remedy))
}

/// A vendor's library or card that gives no device: the usual fault in a container.
fn unused_hardware(facts: &Facts, snapshot: &Snapshot) -> Vec<SetupProblem> {
    let served = |vendor| snapshot.listed_gpus().any(|it| it.maker() == Some(vendor));
    let mut problems = Vec::new();
    for library in &facts.unregistered {
        if library.vendor.map_or(!snapshot.devices.is_empty(), served) {
            continue;
        }
        let (path, folder) = (library.path.display(), facts.vendors_folder.display());
        let file = facts.vendors_folder.join(library.icd_name);
        problems.push(SetupProblem::new(
            critical_if(library.vendor.is_some() || snapshot.drivers.is_empty()),
            format!("{path} is installed, but no .icd file names it."),
            format!("mkdir -p {folder} && echo {path} > {}.icd", file.display()),
        ));
    }
    for card in &facts.gpus {
        let (address, vendor) = (card.address, card.vendor);
        let kernel_driver = card.kernel_driver.as_ref();
        if kernel_driver.is_some_and(is_pass_through) {
            continue;
        }
        let is_here = |device: &Device| device.description.pci_address == Some(address);
        // A driver that gives no addresses may be serving any card of its vendor.
        let mut unlocated = snapshot.listed_gpus().filter(|it| it.pci_address.is_none());
        let maybe_served = unlocated.any(|gpu| gpu.maker() == Some(vendor));
        // Whether it is a problem is for the verdict to say. This only adds what is lacking.
        let is_judged = snapshot.unlisted.iter().any(|gpu| gpu.address == address);
        let is_installed = served(vendor)
            || snapshot.has_driver_of(vendor)
            || (vendor == GpuVendor::Nvidia && facts.nvidia_library_version.is_some())
            || (facts.unregistered.iter()).any(|it| it.vendor == Some(vendor));
        let is_told = is_judged && is_installed && !snapshot.devices.is_empty();
        if maybe_served || is_told || snapshot.all_devices().any(is_here) {
            continue;
        }
        let holder = holder(kernel_driver);
        let what = format!(
            "The {vendor} GPU at {address} ({holder}) is on the bus, but no OpenCL driver lists it."
        );
        let driver = match vendor {
            GpuVendor::Nvidia => "NVIDIA's driver with nvidia.icd naming libnvidia-opencl.so.1",
            GpuVendor::Amd => "ROCm's OpenCL runtime, or Mesa's rusticl",
            GpuVendor::Intel => "intel-opencl-icd, or Mesa's rusticl",
        };
        let advice = match is_installed {
            true => format!(
                "Its vendor's driver is there. Look in {} for why it leaves the card out.",
                words::SYSTEM_LOG
            ),
            false => format!("If jobs should use it, install {driver}."),
        };
        let remedy = format!("{advice} A container also needs the device passed in.");
        let status = critical_if(snapshot.devices.is_empty());
        problems.push(SetupProblem::new(status, what, remedy));
    }
    problems
}

fn variables(facts: &Facts, snapshot: &Snapshot) -> Vec<SetupProblem> {
    let has_gpu = snapshot.listed_gpus().next().is_some();
    let any_missing = snapshot.devices.iter().any(Device::is_absent);
    let mut problems = Vec::new();
    for (name, value) in &facts.hiding_variables {
        let hides_all = value.is_empty() || value.starts_with('-');
        let unset = words::unset(name);
        problems.push(SetupProblem::new(
            critical_if(hides_all || any_missing || snapshot.devices.is_empty()),
            format!(
                "{name} is set to \"{value}\", which hides every device that it does not name."
            ),
            format!("{unset}, unless a batch system set it for this job."),
        ));
    }
    let mut platforms = snapshot.drivers.iter().flat_map(|driver| &driver.platforms);
    if platforms.any(|it| it.devices.is_empty() && &*platform_name(&it.properties) == "rusticl") {
        let value = facts.rusticl_enable.as_ref();
        let setting = value.map_or("not set".into(), |value| format!("\"{value}\""));
        problems.push(SetupProblem::new(
            critical_if(snapshot.devices.is_empty() || (!has_gpu && !facts.gpus.is_empty())),
            format!("rusticl lists no device, and RUSTICL_ENABLE is {setting}."),
            "To use it, set RUSTICL_ENABLE to the Mesa driver: radeonsi, iris, nouveau, panfrost or llvmpipe.",
        ));
    }
    problems
}

fn folders(facts: &Facts) -> Vec<SetupProblem> {
    let errors = [
        (
            &facts.user_cache_error,
            "This user has no writable cache, without which PoCL gives jobs no device",
            "Point XDG_CACHE_HOME at a folder that this user can write.",
        ),
        (
            &facts.worker_cache_error,
            "The exporter's workers have no cache folder",
            words::MEND_CACHE,
        ),
        (
            &facts.state_directory_error,
            "The inventory cannot be saved in the state directory",
            "Give it to this user, free some space, or choose another with --state.directory.",
        ),
    ];
    let problem = |(cause, what, remedy): (&Option<_>, &str, &str)| {
        let text = format!("{what}: {}.", cause.as_ref()?);
        Some(SetupProblem::critical(text, remedy))
    };
    errors.into_iter().filter_map(problem).collect()
}

fn daemon(facts: &Facts, snapshot: &Snapshot) -> Vec<SetupProblem> {
    let unread = snapshot.unread.iter().map(|cause| {
        SetupProblem::critical(
            format!("Earlier problems may be lacking here: {cause}."),
            "A request may have held a wrong result: make it readable, or test the cards with `opencl-exporter burn-in` \
             and then remove it. The daemon sets any other damaged file aside when it starts.",
        )
    });
    let unwatched = facts.unwatched_directory.iter().map(|path| {
        let text =
            format!("No daemon is running on {path}, so no card is watched between two commands.");
        let remedy = "Start the service, unless `metrics` or `check` is meant to do the watching.";
        SetupProblem::new(Status::Ok, text, remedy)
    });
    let ids = snapshot.untested().map(|it| &it.id).join(", ");
    let untested = (!ids.is_empty()).then(|| SetupProblem::new(
        Status::Ok,
        format!("Not tested, since no probe has passed yet: {ids}."),
        "`opencl-exporter probe` tests the idle ones, and --probe.beside-jobs the busy ones too.",
    ));
    unread.chain(unwatched).chain(untested).collect()
}
