//! The kinds of problem, and how much each one weighs.

use std::time::Duration;

use serde::Serialize;
use strum::Display;

/// Worst first: a known fault outweighs what cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Critical,
    Unknown,
    Warning,
    Ok,
}

/// Makes `Kind` of rows: the name, its status, its alert with the delay in minutes, what is true of
/// its subject when it ends, and when it is open. The manual's table is made from them.
macro_rules! kinds {
    ($($kind:ident: $status:ident, [$($alert:ident $minutes:literal)?], $over:literal, $help:literal;)*) => {
        crate::model::label_values! { pub enum Kind { $($kind),* } }

        impl Kind {
            pub fn status(self) -> Status {
                match self { $(Self::$kind => Status::$status),* }
            }

            /// Its alert in the shipped rules, and how long it stands before that fires.
            pub fn alert(self) -> Option<(&'static str, Duration)> {
                match self { $(Self::$kind => None$(.or(Some((stringify!($alert), Duration::from_secs(60 * $minutes)))))?),* }
            }

            pub(super) fn when_over(self) -> &'static str {
                match self { $(Self::$kind => $over),* }
            }

            #[cfg(test)]
            pub fn help(self) -> &'static str {
                match self { $(Self::$kind => $help),* }
            }
        }
    };
}

// A cause stands before the problems that it explains.
kinds! {
    NoOpencl: Critical, [OpenCLNotWorking 10], "has an OpenCL device",
        "No platform answers, and no device is remembered.";
    WorkerStuck: Critical, [OpenCLWorkerStuck 5], "no longer has a stuck worker",
        "A worker, the process in which the exporter loads a driver, hangs and cannot be killed.";
    DriverDown: Critical, [OpenCLDriverDown 10], "is no longer down",
        "A driver that had devices fails or is uninstalled, or it had several and lists none.";
    DriverProbesFailing: Critical, [OpenCLDriverProbesFailing 10], "no longer fails its probes on every device",
        "A driver has several probed devices, and all of them have failed their last two probes.";
    DeviceMissing: Critical, [OpenCLDeviceMissing 5], "is back",
        "A driver no longer lists a device, and `vfio-pci` does not hold it.";
    DeviceUnavailable: Critical, [OpenCLDeviceUnavailable 5], "is available again",
        "A driver calls a device unavailable, or lists it but tells neither its name nor its type; or [NVML condemns the card](#the-drivers-word).";
    WrongResult: Critical, [OpenCLWrongResult 0], "no longer has a wrong result against it",
        "A card in this host has computed a [wrong result](#a-wrong-result) that nobody has cleared.";
    ProbeFailing: Critical, [OpenCLProbeFailing 10], "no longer fails its probes",
        "A device's last two probes have failed.";
    Flapping: Critical, [OpenCLFlapping 0], "no longer counts as flapping",
        "A device or driver has [failed and come back](#flapping) three times within two hours.";
    TooFewDevices: Critical, [OpenCLFewerDevicesThanExpected 10], "is no longer too low",
        "Fewer devices are known than `--devices.expect` asks for, even counting the missing ones.";
    NoDevice: Critical, [OpenCLNoDevice 30], "has an OpenCL device",
        "A platform answers, but there is no device to show.";
    ProbeFailed: Warning, [], "no longer fails its probe",
        "A device's last probe has failed.";
    PassedThrough: Warning, [], "is back from vfio-pci",
        "`vfio-pci` holds a device for a virtual machine.";
    DriverUnusable: Warning, [OpenCLDriverUnusable 30], "is no longer unusable",
        "A driver fails, and has no remembered device.";
    HardwareErrors: Warning, [OpenCLHardwareErrors 30], "has no recent hardware error against it",
        "A card has had [new memory or PCIe errors](#error-counts) within a day, or has bad memory that awaits a reset.";
    DeviceUnlisted: Warning, [OpenCLDeviceUnlisted 30], "no longer counts as unlisted",
        "A GPU that should be listed is on the bus, and [no driver has ever listed it](#a-card-that-was-never-listed).";
    LinkNarrowed: Warning, [OpenCLLinkNarrowed 30], "has a PCIe link that counts as usual",
        "A card's PCIe link, when last [under load](#the-link), had fewer lanes or a lower speed than both card and slot offer.";
    Slow: Warning, [OpenCLBandwidthDropped 60], "no longer counts as slow",
        "A card's bandwidth or arithmetic was [under 70%](#slow) of what is expected in two probes in a row, or its clock was held back under a job in two listings in a row.";
    MemoryShrunk: Warning, [OpenCLMemoryShrunk 30], "offers memory of a size that counts as usual",
        "A card with memory of its own offers under three quarters of what it once did.";
    CapabilityLost: Warning, [OpenCLCapabilityLost 30], "can do all that counts as usual",
        "A card has lost fp64, image support, an OpenCL version, or over a quarter of its compute units.";
    StateNotSaved: Warning, [OpenCLInventoryNotSaved 15], "can save its state again",
        "The state directory cannot be written.";
    NoRecentProbe: Ok, [OpenCLNoRecentProbe 60], "is no longer overdue for a probe",
        "A device has passed no probe for a day, or for three probe intervals if that is longer.";
}

impl Kind {
    pub fn alert_delay(self) -> Option<Duration> {
        self.alert().map(|(_, delay)| delay)
    }

    /// For a table, in which the row already names the device.
    pub fn in_words(self) -> String {
        crate::model::units::in_words(self).replace("device ", "")
    }

    /// It outlasts its cause: nothing explains it, and `clear` ends it.
    pub fn is_for_clear(self) -> bool {
        matches!(self, Self::WrongResult | Self::Flapping)
    }

    /// `--probe.exclude` ends it.
    pub fn rests_on_probes(self) -> bool {
        matches!(
            self,
            Self::ProbeFailing | Self::ProbeFailed | Self::Slow | Self::NoRecentProbe
        )
    }

    /// The host is not set up as it should be, so `doctor` fails.
    pub fn needs_mending(self) -> bool {
        self.status() == Status::Critical
            || matches!(
                self,
                Self::DriverUnusable | Self::DeviceUnlisted | Self::StateNotSaved
            )
    }
}
