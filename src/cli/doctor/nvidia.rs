//! Why NVIDIA's driver offers nothing.

use crate::health::Status;
use crate::health::setup::SetupProblem;
use crate::model::facts::{Facts, GpuOnBus};
use crate::model::{Device, GpuVendor, Labels, NvmlStatus, PauseScope, Snapshot};

/// Its kernel driver has a card, and its OpenCL driver is installed, but no driver lists a card.
fn offers_nothing(gpus: &[GpuOnBus], snapshot: &Snapshot) -> bool {
    gpus.iter()
        .any(|gpu| gpu.kernel_driver.as_deref() == Some("nvidia"))
        && !snapshot.listed_gpus().any(|gpu| gpu.is_nvidia_card())
        && !snapshot.devices.iter().any(Device::is_hidden_by_mig)
        && snapshot.pause() != Some(PauseScope::All)
        && snapshot.has_driver_of(GpuVendor::Nvidia)
}

/// The likeliest one alone: a library that does not match, for one, never loads `nvidia_uvm`.
pub fn cause(facts: &Facts, snapshot: &Snapshot) -> Option<SetupProblem> {
    let reload = "Reboot or reload the module after an upgrade. A container keeps the old libraries until it is restarted.";
    let start = "Run `systemctl start nvidia-fabricmanager`, and read its log. Its version must be the driver's.";
    let versions =
        (facts.nvidia_module_version.as_ref()).zip(facts.nvidia_library_version.as_ref());
    let offers_nothing = offers_nothing(&facts.gpus, snapshot);
    let (text, remedy) = match (versions, &snapshot.nvml) {
        (Some((module, library)), _) if module != library => (
            format!("NVIDIA's library is version {library}, which does not match its kernel module, {module}."),
            reload,
        ),
        (_, NvmlStatus::VersionMismatch) => ("NVML says that NVIDIA's library does not match its kernel module.".into(), reload),
        (_, NvmlStatus::FabricPending) if offers_nothing => ("NVIDIA's fabric manager has not set up the cards, and until then the driver offers none.".into(), start),
        _ if offers_nothing && facts.lacks_nvidia_uvm => (
            "The kernel module nvidia_uvm is not loaded, and without it NVIDIA's driver offers no card.".into(),
            "Run `sudo nvidia-modprobe -u -c=0`, and name the module in /etc/modules-load.d. A service may not load it itself.",
        ),
        (_, status) if offers_nothing && facts.has_nvswitch && *status != NvmlStatus::FabricReady => {
            ("This host has NVSwitches, so NVIDIA's driver offers no card unless the fabric manager runs.".into(), start)
        }
        (_, NvmlStatus::Silent(cause)) => {
            let text = format!("NVML does not answer, so a fault that only it knows of goes unseen: {cause}.");
            return Some(SetupProblem::new(Status::Warning, text, "See whether `nvidia-smi` answers."));
        }
        _ => return None,
    };
    Some(SetupProblem::critical(text, remedy))
}

/// A card that is no longer listed has the problem of its absence, which does not tell this.
pub fn faults(snapshot: &Snapshot) -> impl Iterator<Item = SetupProblem> {
    let missing = snapshot.devices.iter().filter(|it| it.is_absent());
    missing.filter_map(|device| {
        let (fault, card) = (device.live.fault?, Labels::from(device));
        let text = format!("Of {card}, NVML says that {fault}.");
        let remedy = "Drain the host, and reboot it.";
        Some(SetupProblem::new(Status::Ok, text, remedy))
    })
}
