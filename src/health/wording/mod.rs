//! What each problem says, and its remedy. A remedy blames the hardware only on evidence.

mod hardware;

pub use hardware::{capability_lost, condemned, differences, hardware_errors, held_back};

use itertools::Itertools;

use super::convictions::Conviction;
use super::driver::DriverView;
use super::episodes::{FLAPPING_EPISODES, WINDOW};
use super::speed::Slowness;
use super::{Kind, Problem, Subject};
use crate::health::device::DeviceRecord;
use crate::model::units::{bytes, counted};
use crate::model::{
    Count, Device, DriverFailure, DriverFailureReason, Hold, Labels, Link, SkipReason, Snapshot,
    Text, UnlistedGpu,
};
use crate::os::words::{
    BRING_DRIVER_BACK, DRIVER_GONE, INSTALL_DRIVER, LIST_OF_CARDS, REGISTRATION, SYSTEM_LOG,
};

/// A build log or a driver's last output can fill pages. The log has all of it.
const MAX_CAUSE_LENGTH: usize = 300;
/// Copies of release 0.1.0's Slurm script look for these words at the start of `check`'s line.
const NO_DEVICE: &str = "no OpenCL device";
/// `doctor` itself leaves it out.
pub const RUN_DOCTOR: &str = "`opencl-exporter doctor` looks for the cause.";

fn of_card(kind: Kind, card: &Labels, what: impl AsRef<str>, remedy: impl Into<Text>) -> Problem {
    let text = format!("{card} {}", what.as_ref());
    Problem::new(kind, Subject::Device(card.clone().into()), text, remedy)
}

fn of_driver(kind: Kind, name: &Text, what: impl AsRef<str>, remedy: impl Into<Text>) -> Problem {
    let text = format!("driver {name} {}", what.as_ref());
    Problem::new(kind, Subject::Driver(name.clone()), text, remedy)
}

pub fn cause(detail: &Text) -> Text {
    detail.shortened(MAX_CAUSE_LENGTH)
}

pub fn state_not_saved(error: &Text) -> Problem {
    let text = format!("the state cannot be saved, so a restart may forget a problem: {error}");
    let remedy = "Free some space, give the state directory to the exporter's user, or choose another with --state.directory.";
    Problem::new(Kind::StateNotSaved, Subject::Host, text, remedy)
}

pub fn no_opencl(snapshot: &Snapshot) -> Problem {
    let failures = (snapshot.drivers.iter()).filter_map(|it| Some((&it.name, it.failure()?)));
    let down = (failures.clone())
        .map(|(name, it)| format!("driver {name} is down: {}", cause(&it.detail)));
    let of_loader = snapshot.loader_error.iter().map(Text::to_string);
    let text = match &*of_loader.chain(down).join("; ") {
        "" => format!("{NO_DEVICE}: no driver offers a platform"),
        causes => format!("{NO_DEVICE}: {causes}"),
    };
    let remedy = match failures.clone().next() {
        Some((_, failure)) => remedy_for(failure),
        None if snapshot.drivers.is_empty() => INSTALL_DRIVER.into(),
        None => format!("Look in {SYSTEM_LOG}, and compare with {LIST_OF_CARDS}."),
    };
    let remedy = format!("{remedy} {RUN_DOCTOR}");
    Problem::new(Kind::NoOpencl, Subject::Host, text, remedy)
}

pub fn no_device(snapshot: &Snapshot) -> Problem {
    let host = |why, remedy| {
        let text = format!("{NO_DEVICE}: {why}");
        Problem::new(Kind::NoDevice, Subject::Host, text, remedy)
    };
    if (snapshot.excluded.iter()).all(|it| snapshot.settings.shows(it)) {
        let remedy =
            format!("Look in {SYSTEM_LOG}, and compare with {LIST_OF_CARDS}. {RUN_DOCTOR}");
        return host("no driver lists one", remedy);
    }
    let remedy = "Narrow --devices.exclude, if this host should have a device to watch.";
    host("--devices.exclude leaves them all out", remedy.into())
}

pub fn too_few_devices(snapshot: &Snapshot, count: &Count) -> Problem {
    let (found, selector) = (count.found.unwrap_or(0), count.expectation.selector.text());
    let devices = counted(count.expectation.count, "device");
    let mut text = format!("{found} of the {devices} expected for {selector}");
    if snapshot.devices.is_empty() {
        text = format!("{NO_DEVICE}: {text}");
    }
    let remedy = format!(
        "Compare `opencl-exporter list` with {LIST_OF_CARDS}, and correct --devices.expect if the count is wrong."
    );
    let subject = Subject::Expectation(selector.clone());
    Problem::new(Kind::TooFewDevices, subject, text, remedy)
}

pub fn worker_stuck(driver: &Text) -> Problem {
    let remedy = format!(
        "Look in {SYSTEM_LOG}. It usually takes a reboot; restarting the exporter does not help."
    );
    let what = "hangs, and a worker that is stuck in it cannot be killed";
    of_driver(Kind::WorkerStuck, driver, what, remedy)
}

pub fn driver_down(driver: &DriverView) -> Problem {
    let forget = "If its devices are gone for good: `opencl-exporter forget --missing`.";
    let devices = counted(driver.devices.len(), "device");
    let (why, remedy) = match driver.status.map(|it| (it.installed, it.failure())) {
        Some((_, Some(failure))) => (cause(&failure.detail), remedy_for(failure)),
        Some((false, None)) => (DRIVER_GONE.into(), format!("{BRING_DRIVER_BACK} {forget}")),
        _ => (
            format!("it lists none of its {devices}").into(),
            format!("Look in {SYSTEM_LOG}. {RUN_DOCTOR} {forget}"),
        ),
    };
    let what = format!("is down: {why}");
    of_driver(Kind::DriverDown, driver.name, what, remedy)
}

pub fn driver_unusable(driver: &Text, failure: &DriverFailure) -> Problem {
    let why = cause(&failure.detail);
    let what = format!("is down, and has no known device: {why}");
    of_driver(Kind::DriverUnusable, driver, what, remedy_for(failure))
}

fn remedy_for(failure: &DriverFailure) -> String {
    match failure.reason {
        DriverFailureReason::IcdFile => {
            "Make it a readable file with the library's name alone on one line, or remove it."
                .into()
        }
        DriverFailureReason::Load => format!(
            "Install what is missing, or remove {REGISTRATION} if the driver is no longer wanted."
        ),
        DriverFailureReason::Error | DriverFailureReason::Crash => {
            format!("Look in {SYSTEM_LOG}, then reinstall the driver or reboot.")
        }
        DriverFailureReason::Timeout => format!(
            "Look in {SYSTEM_LOG} for a hung card, then reset it or reboot. If the driver is only slow, raise --enumerate.timeout."
        ),
    }
}

pub fn driver_probes_failing(driver: &DriverView) -> Problem {
    let mut devices = driver.devices.iter();
    let example = devices.find_map(|(device, _)| last_failure(device));
    let example = example.unwrap_or_default();
    let what = format!("fails its probes on every device{example}");
    let remedy =
        "Suspect the driver or its compiler. `opencl-exporter probe` prints the whole error.";
    of_driver(Kind::DriverProbesFailing, driver.name, what, remedy)
}

fn last_failure(device: &Device) -> Option<String> {
    let failure = device.probes.failure()?;
    Some(format!(" ({}): {}", failure.reason, cause(&failure.detail)))
}

pub fn flapping(subject: Subject) -> Problem {
    let (name, hours) = (subject.key().1, WINDOW.as_secs() / 3600);
    let text = format!(
        "{subject} is flapping: it failed and came back {FLAPPING_EPISODES} times within {hours} h"
    );
    let remedy = format!(
        "`opencl-exporter events {name}` lists the times; compare them with the kernel's log. When it is mended: `opencl-exporter clear {name}`."
    );
    Problem::new(Kind::Flapping, subject, text, remedy)
}

pub fn device_missing(record: &DeviceRecord, device: &Device) -> Problem {
    let (card, is_on_bus) = (&record.card, record.is_on_bus(device));
    let what = match (is_on_bus, device.kernel_driver()) {
        (Some(false), _) => "is missing, and gone from the bus",
        (Some(true), None) => "is missing, and on the bus with no kernel driver",
        (Some(true), Some(_)) => "is missing, though still on the bus",
        (None, _) => "is missing",
    };
    let look = match is_on_bus {
        Some(false) => format!("Look in {SYSTEM_LOG}, then check its power, riser and seat."),
        _ => format!("Look in {SYSTEM_LOG} for its driver's errors."),
    };
    let id = &card.id;
    let remedy = format!("{look} If it was taken out for good: `opencl-exporter forget {id}`.");
    of_card(Kind::DeviceMissing, card, what, remedy)
}

pub fn device_unavailable(card: &Labels, device: &Device) -> Problem {
    let what = if device.description.is_nameless() {
        "is unavailable: its driver lists it, but answers no question about it"
    } else {
        "is unavailable"
    };
    let remedy = format!(
        "Look in {SYSTEM_LOG}, check its compute mode with the vendor's tool, or reset it."
    );
    of_card(Kind::DeviceUnavailable, card, what, remedy)
}

pub fn passed_through(card: &Labels) -> Problem {
    let what = "is held by vfio-pci";
    let remedy = "None, if a virtual machine is meant to have it.";
    of_card(Kind::PassedThrough, card, what, remedy)
}

pub fn wrong_result(card: &Labels, conviction: &Conviction) -> Problem {
    let wrong = &conviction.results;
    let times = match wrong.count {
        ..=1 => String::new(),
        count => format!(" {count} times"),
    };
    let since = match conviction.last_pass {
        Some(at) => format!("Its jobs since its last pass, at {at}, are"),
        None => "Its earlier jobs are".into(),
    };
    let remedy = format!(
        "Keep jobs off it. {since} suspect, and a later good probe does not prove it sound. \
         Test it with `opencl-exporter burn-in {id}`. When it is mended: `opencl-exporter clear {id}`.",
        id = card.id
    );
    let what = format!("computed a wrong result{times}: {}", cause(&wrong.latest));
    of_card(Kind::WrongResult, card, what, remedy)
}

pub fn failed_probes(kind: Kind, card: &Labels, device: &Device) -> Problem {
    let (id, failure) = (&card.id, last_failure(device).unwrap_or_default());
    let what = match kind {
        Kind::ProbeFailing => format!("failed its probe again{failure}"),
        _ => format!("failed its probe{failure}"),
    };
    let remedy =
        format!("`opencl-exporter probe {id}` shows whether it still fails, with the whole error.");
    of_card(kind, card, what, remedy)
}

pub fn no_recent_probe(card: &Labels, device: &Device, holds: &[Hold]) -> Problem {
    let remedy = match (Hold::on(holds, device), device.live.skipped) {
        (Some(hold), _) => format!(
            "A hold is in force. Lift it with {}.",
            hold.resume_command()
        ),
        (_, Some(SkipReason::Busy)) => {
            "It is always busy. Leave a gap between two jobs, or set --probe.beside-jobs.".into()
        }
        (_, Some(SkipReason::NoCompiler)) => {
            "It has no compiler, so name it in --probe.exclude.".into()
        }
        _ => "`opencl-exporter probe` shows why it is not probed.".into(),
    };
    let what = "has passed no probe for a day or more";
    of_card(Kind::NoRecentProbe, card, what, remedy)
}

/// For a change that `clear` makes the usual state.
fn unless_meant(kind: Kind, card: &Labels, what: String, advice: &str) -> Problem {
    let id = &card.id;
    let remedy = format!("{advice} If it is meant to be so: `opencl-exporter clear {id}`.");
    of_card(kind, card, what, remedy)
}

pub fn link_narrowed(card: &Labels, link: Link, best: Link) -> Problem {
    let who = if best == link.at_its_best() {
        "card and slot offer"
    } else {
        "it has had"
    };
    let what = format!("ran its PCIe link {link} under load, where {who} {best}");
    let advice = "Compare LnkCap with LnkSta in `lspci -vv`, and reseat the card and its riser.";
    unless_meant(Kind::LinkNarrowed, card, what, advice)
}

pub fn memory_shrunk(card: &Labels, now: u64, once: u64) -> Problem {
    let (now, once) = (bytes(now), bytes(once));
    let what = format!("offers {now} of memory, where it once offered {once}");
    let advice =
        "Look for a new driver or firmware, or a change to Resizable BAR or to its partitions.";
    unless_meant(Kind::MemoryShrunk, card, what, advice)
}

pub fn holder(kernel_driver: Option<&Text>) -> String {
    kernel_driver.map_or("no kernel driver".into(), |it| {
        format!("kernel driver {it}")
    })
}

pub fn device_unlisted(gpu: &UnlistedGpu, card: &Labels) -> Problem {
    let holder = holder(gpu.kernel_driver.as_ref());
    let what = match &*card.driver {
        "" => "no OpenCL driver lists a GPU".into(),
        driver => format!("driver {driver} has never listed it"),
    };
    let text = format!("{card} is on the bus with {holder}, but {what}");
    let remedy = format!(
        "Look in {SYSTEM_LOG} for why it did not start. {RUN_DOCTOR} If it is meant to be so, name {} in --devices.exclude.",
        gpu.address
    );
    let subject = Subject::Address(card.id.clone());
    Problem::new(Kind::DeviceUnlisted, subject, text, remedy)
}

/// `earlier_driver` is the version that it had until just before.
pub fn slow(card: &Labels, slowness: &Slowness, earlier_driver: Option<&Text>) -> Problem {
    let figure = slowness.figure;
    let references = [
        ("the cards like it reach", slowness.twins),
        ("it usually reaches", slowness.usual),
    ];
    let told = |(who, value): (_, Option<_>)| Some(format!("{who} {}", figure.with_unit(value?)));
    let references = references.into_iter().filter_map(told).join(" and ");
    let (name, speed) = (figure.name(), figure.with_unit(slowness.value));
    let mut what = format!("is slow: {name} runs at {speed}, where {references}");
    if let Some(earlier) = earlier_driver {
        let present = &card.driver_version;
        what += &format!("; its driver had just gone from {earlier} to {present}");
    }
    let advice = "Look for throttling, a power cap or a new driver.";
    unless_meant(Kind::Slow, card, what, advice)
}
