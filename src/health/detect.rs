//! Every problem whose condition holds, before any is explained by another.

use std::collections::BTreeSet;
use std::time::Duration;

use super::device::{self, DeviceRecord, Sighting};
use super::driver::DriverView;
use super::speed::Slowness;
use super::{History, Kind, Problem, Subject, unlisted, wording};
use crate::model::{Device, DriverFailureReason, DriverStatus, Labels, Snapshot};

/// One failure may be chance.
const FAILING_PROBES: u64 = 2;
const UNPROBED_TIME: Duration = Duration::from_secs(24 * 3600);
const UNPROBED_INTERVALS: u32 = 3;
/// A busy card may not be probed for hours after its driver has changed.
const JUST_BEFORE: Duration = Duration::from_secs(24 * 3600);

pub fn candidates(snapshot: &Snapshot, history: &History) -> Vec<Problem> {
    let stands = |problem: &&Problem| is_undecided(snapshot, problem);
    let mut found: Vec<_> = history.open.iter().filter(stands).cloned().collect();
    found.extend(of_host(snapshot));
    found.extend(unlisted::candidates(snapshot));
    let installed = snapshot.drivers.iter().map(|driver| &driver.name);
    for name in BTreeSet::from_iter(installed.chain(history.drivers.keys())) {
        let driver = DriverView::new(snapshot, &history.devices, name);
        found.extend(of_driver(&driver, history));
    }
    for (device, record) in device::with_records(snapshot, &history.devices) {
        found.extend(of_device(snapshot, history, device, record));
    }
    for card in snapshot.unconfirmed_cards().map(Labels::from) {
        let conviction = history.convictions.of(&card).filter(|it| !it.is_away);
        found.extend(conviction.map(|it| wording::wrong_result(&card, it)));
    }
    found
}

/// False after a start, until the drivers that could tell have been asked.
pub fn has_news_of(snapshot: &Snapshot, problem: &Problem) -> bool {
    let driver = problem.subject.driver();
    driver.map_or(snapshot.all_asked, |driver| snapshot.has_asked(driver))
}

/// The kinds that rest on a driver's answer, which is not stored, stand until there is a new one.
fn is_undecided(snapshot: &Snapshot, problem: &Problem) -> bool {
    let lacks_news = !has_news_of(snapshot, problem);
    match (problem.kind, &problem.subject) {
        (Kind::NoOpencl | Kind::NoDevice | Kind::DriverUnusable, _) => lacks_news,
        (Kind::TooFewDevices, Subject::Expectation(selector)) => {
            let mut expected = snapshot.settings.expect.iter();
            lacks_news && expected.any(|expectation| expectation.selector.text() == selector)
        }
        (Kind::DriverDown, Subject::Driver(name)) => {
            lacks_news && snapshot.devices.iter().any(|device| device.driver == *name)
        }
        // Only a listed twin tells of it.
        (Kind::DeviceUnlisted, _) => {
            let has_failed = |device: &Device| snapshot.has_failed(&device.driver);
            lacks_news || (!snapshot.unlisted.is_empty() && snapshot.devices.iter().any(has_failed))
        }
        // A new pod cannot see the old one's worker, and finds its own stuck only after the timeout.
        (Kind::WorkerStuck, Subject::Driver(name)) => {
            lacks_news || snapshot.driver(name).is_some_and(timed_out_at_once)
        }
        _ => false,
    }
}

fn timed_out_at_once(driver: &DriverStatus) -> bool {
    let reason = driver.failure().map(|failure| failure.reason);
    reason == Some(DriverFailureReason::Timeout) && driver.failures.total() == 1
}

fn of_host(snapshot: &Snapshot) -> Vec<Problem> {
    let mut found = Vec::from_iter(snapshot.state_error.as_ref().map(wording::state_not_saved));
    if !snapshot.all_asked {
        return found;
    }
    match snapshot.opencl_up {
        _ if !snapshot.devices.is_empty() => {}
        Some(true) => found.push(wording::no_device(snapshot)),
        _ => found.push(wording::no_opencl(snapshot)),
    }
    for count in &snapshot.counts {
        if count.known < count.expectation.count {
            found.push(wording::too_few_devices(snapshot, count));
        }
    }
    found
}

fn of_driver(driver: &DriverView, history: &History) -> Vec<Problem> {
    let (name, mut found) = (driver.name, Vec::new());
    found.extend(driver.is_stuck().then(|| wording::worker_stuck(name)));
    found.extend(driver.is_down().then(|| wording::driver_down(driver)));
    if driver.all_probes_failed(FAILING_PROBES) {
        found.push(wording::driver_probes_failing(driver));
    }
    if let Some(record) = history.drivers.get(name) {
        let is_flapping = record.episodes.is_flapping;
        found.extend(is_flapping.then(|| wording::flapping(Subject::Driver(name.clone()))));
    } else if let Some(failure) = driver.status.and_then(DriverStatus::failure) {
        found.push(wording::driver_unusable(name, failure));
    }
    found
}

fn of_device(
    snapshot: &Snapshot,
    history: &History,
    device: &Device,
    record: &DeviceRecord,
) -> Vec<Problem> {
    let (card, hardware, settings) = (&record.card, &record.hardware, &snapshot.settings);
    let (is_probed, is_flapping) = (settings.probes(device), record.episodes.is_flapping);
    let absence = match record.sighting {
        Sighting::Working => None,
        Sighting::Unavailable => Some(match hardware.fault() {
            Some(fault) => wording::condemned(card, fault),
            None => wording::device_unavailable(card, device),
        }),
        Sighting::Missing => Some(wording::device_missing(record, device)),
        Sighting::PassedThrough if device.may_be_hidden_by_mig() => None,
        Sighting::PassedThrough => Some(wording::passed_through(card)),
    };
    let failed_probes = match device::failed_probes(device) {
        0 => None,
        _ if !is_probed => None,
        1..FAILING_PROBES => Some(Kind::ProbeFailed),
        FAILING_PROBES.. => Some(Kind::ProbeFailing),
    };
    let longest_wait =
        UNPROBED_TIME.max(settings.probe_interval.saturating_mul(UNPROBED_INTERVALS));
    let is_overdue = (record.unprobed_since)
        .is_some_and(|since| history.clock.moment().since(since) >= longest_wait);
    let conviction = (record.wrong_results.as_ref()).and(history.convictions.of(card));
    let mut found = vec![
        absence,
        conviction.map(|conviction| wording::wrong_result(card, conviction)),
        failed_probes.map(|kind| wording::failed_probes(kind, card, device)),
        is_flapping.then(|| wording::flapping(Subject::Device(card.clone().into()))),
        is_overdue.then(|| wording::no_recent_probe(card, device, &snapshot.holds)),
    ];
    if !device.is_passed_through() && is_first_at_its_address(snapshot, device) {
        found.push(wording::hardware_errors(card, hardware));
        found.push(hardware.held_back().map(|it| wording::held_back(card, it)));
    }
    if record.sighting != Sighting::PassedThrough {
        let shrunk = record.memory.shrunk();
        let narrowed = record.narrowed_link(snapshot.is_virtual);
        found.push(shrunk.map(|(now, once)| wording::memory_shrunk(card, now, once)));
        found.push(narrowed.map(|(link, best)| wording::link_narrowed(card, link, best)));
        let losses = hardware.abilities.losses(&card.platform);
        found.push(wording::capability_lost(card, &losses));
        if is_probed && !device.description.runs_on_the_cpu() {
            found.push(slow(snapshot, history, device, record, narrowed.is_some()));
        }
    }
    found.into_iter().flatten().collect()
}

/// What is wrong with a whole card is one problem, however many MIG instances it has.
fn is_first_at_its_address(snapshot: &Snapshot, device: &Device) -> bool {
    let address = device.description.pci_address;
    let mut present = snapshot.devices.iter().filter(|it| !it.is_absent());
    let first = present.find(|it| address.is_some() && it.description.pci_address == address);
    first.is_none_or(|first| first.id == device.id)
}

fn slow(
    snapshot: &Snapshot,
    history: &History,
    device: &Device,
    record: &DeviceRecord,
    link_is_narrowed: bool,
) -> Option<Problem> {
    let card = &record.card;
    let is_twin =
        |it: &Device| it.id != device.id && it.description.is_twin_of(&device.description);
    let twins: Vec<_> = device::with_records(snapshot, &history.devices)
        .filter(|(it, _)| it.is_present() && is_twin(it) && snapshot.settings.probes(it))
        .map(|(_, twin)| &twin.speeds)
        .collect();
    let is_its_own = |open: &&Problem| {
        open.kind == Kind::Slow && open.subject.labels().is_some_and(|it| it.id == card.id)
    };
    let open = history.open.iter().find(is_its_own);
    let lost_units = record.hardware.abilities.lost_units(&card.platform);
    let stands = |slowness: &Slowness| {
        let is_explained =
            lost_units.is_some() || (link_is_narrowed && slowness.figure.is_transfer());
        !is_explained || open.is_some_and(Problem::has_alerted)
    };
    let slowness = record.speeds.slowness(&twins).into_iter().find(stands)?;
    let age = open.map_or(Duration::ZERO, Problem::stood_for);
    let began = history.clock.moment().minus(age);
    let suspect = record.earlier_driver.as_ref().filter(|&&(_, changed)| {
        began.plus(Duration::from_secs(1)) >= changed && began.since(changed) < JUST_BEFORE
    });
    let earlier_driver = suspect.map(|(version, _)| version);
    Some(wording::slow(card, &slowness, earlier_driver))
}
