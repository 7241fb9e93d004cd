//! Which rounds are due, from the state and the monotonic clock. Nothing here does I/O.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::health::{Status, Verdict};
use crate::model::{
    Device, Driver, Handle, Hold, HostLoad, Job, PauseScope, ProbeOutcome, Settings, SkipReason,
    Text, Update,
};
use crate::state::State;

const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
/// Leaves the other half of a minute for a driver's cards to take their turns.
const MAX_FOLLOW_UP_DELAY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Schedule {
    enumerate_interval: Duration,
    asleep_interval: Duration,
    probe_interval: Duration,
    next_discovery: Option<Instant>,
    /// A driver or device without an entry is due at once.
    last_enumeration: BTreeMap<Text, Instant>,
    next_probe: BTreeMap<Handle, Instant>,
    enumerating: BTreeSet<Text>,
    /// Drivers that are watched closely even while their cards sleep.
    troubled: BTreeSet<Text>,
    probing: Option<Handle>,
    /// Devices that a probe has run on since the start.
    probed: BTreeSet<Handle>,
    /// Devices whose probe was due, and has not run since.
    skipped: BTreeSet<Handle>,
    /// Devices to probe before all others, whatever `next_probe` says.
    urgent: BTreeSet<Handle>,
    working: BTreeMap<Handle, Look>,
    random: fastrand::Rng,
}

/// What of a working device calls for a probe when it changes.
struct Look {
    driver_version: Text,
    has_failed: bool,
}

impl Schedule {
    pub fn new(settings: &Settings, random: fastrand::Rng) -> Self {
        Self {
            enumerate_interval: settings.enumerate_interval,
            asleep_interval: settings.asleep_interval,
            probe_interval: settings.probe_interval,
            random,
            ..Self::default()
        }
    }

    /// Whether to look for installed drivers now: each interval, and before asking any of them.
    pub fn take_discovery(&mut self, state: &State, now: Instant) -> bool {
        let due = self.next_discovery.is_none_or(|at| at <= now)
            || self.due_drivers(state, now).next().is_some();
        let due = due && state.pause() != Some(PauseScope::All);
        if due {
            self.next_discovery = Some(now + self.enumerate_interval);
        }
        due
    }

    pub fn take_enumerations(&mut self, state: &State, now: Instant) -> Vec<Driver> {
        let due: Vec<_> = self.due_drivers(state, now).cloned().collect();
        self.enumerating
            .extend(due.iter().map(|driver| driver.name.clone()));
        self.last_enumeration
            .retain(|name, _| state.installed().any(|driver| driver.name == *name));
        due
    }

    fn due_drivers<'a>(&self, state: &'a State, now: Instant) -> impl Iterator<Item = &'a Driver> {
        state.installed().filter(move |Driver { name, .. }| {
            let last = self.last_enumeration.get(name);
            state.pause() != Some(PauseScope::All)
                && state.usable_driver(name).is_some()
                && !self.enumerating.contains(name)
                && last.is_none_or(|&at| at + self.interval_of(state, name) <= now)
        })
    }

    /// Loading a driver wakes its cards.
    fn interval_of(&self, state: &State, driver: &Text) -> Duration {
        if state.may_sleep(driver) && !self.troubled.contains(driver) {
            self.asleep_interval
        } else {
            self.enumerate_interval
        }
    }

    pub fn note_verdict(&mut self, verdict: &Verdict) {
        self.troubled = (verdict.problems.iter())
            .filter(|problem| problem.status() == Status::Critical)
            .filter_map(|problem| problem.subject.driver().cloned())
            .collect();
    }

    /// One at a time, the longest overdue first.
    pub fn take_probe<'a>(
        &mut self,
        state: &'a State,
        now: Instant,
    ) -> Option<(&'a Driver, &'a Device, HostLoad)> {
        self.notice_changes(state, now);
        if self.probing.is_some() {
            return None;
        }
        let ready = self.due(state, now).filter(|it| !it.live.awaits_nvml);
        let device = ready.min_by_key(|it| (self.time_of(it), it.probes.last_success))?;
        let driver = state.usable_driver(&device.driver)?;
        self.probing = Some(device.live.handle);
        self.urgent.remove(&device.live.handle);
        // A host is often loaded as it starts, and its CPU would then never be probed.
        let host_load = match self.probed.contains(&device.live.handle) {
            true => HostLoad::Respect,
            false => HostLoad::Ignore,
        };
        Some((driver, device, host_load))
    }

    /// None for a device that is due at once.
    fn time_of(&self, device: &Device) -> Option<Instant> {
        let handle = &device.live.handle;
        let planned = self.next_probe.get(handle).copied();
        planned.filter(|_| !self.urgent.contains(handle))
    }

    fn due<'a>(&self, state: &'a State, now: Instant) -> impl Iterator<Item = &'a Device> {
        state.devices().iter().filter(move |device| {
            device.live.reading.is_some()
                && self.time_of(device).is_none_or(|at| at <= now)
                && state.settings().probes(device)
                && state.usable_driver(&device.driver).is_some()
        })
    }

    /// For an epilog that waits for them.
    pub fn due_cards(&self, state: &State, now: Instant) -> Vec<Text> {
        let running = self.probing.and_then(|handle| state.device(handle));
        let due = self.due(state, now).chain(running);
        let free = due.filter(|it| Hold::on(state.holds(), it).is_none());
        free.map(Device::card).collect()
    }

    fn notice_changes(&mut self, state: &State, now: Instant) {
        let earlier = std::mem::take(&mut self.working);
        let is_working = |it: &&Device| it.is_available() != Some(false) && it.live.fault.is_none();
        for device in state.devices().iter().filter(is_working) {
            let look = Look {
                driver_version: device.description.driver_version.clone(),
                has_failed: device.probes.failure().is_some(),
            };
            let before = earlier.get(&device.live.handle);
            match before.filter(|it| it.driver_version == look.driver_version) {
                // It is back, perhaps from a reset, or it has a new driver.
                None => self.probe_at_once([device.live.handle]),
                Some(it) if it.has_failed != look.has_failed => self.follow_up(state, device, now),
                Some(_) => {}
            }
            self.working.insert(device.live.handle, look);
        }
    }

    /// After a first failure, all of the driver's cards tell whether it was chance, the card or the
    /// compiler. After a recovery, those that still fail must not be left so until they alert.
    fn follow_up(&mut self, state: &State, device: &Device, now: Instant) {
        let soon = now + self.retry().min(MAX_FOLLOW_UP_DELAY);
        for other in state.devices() {
            if other.driver == device.driver
                && device.probes.failure().or(other.probes.failure()).is_some()
                && let Some(at) = self.next_probe.get_mut(&other.live.handle)
            {
                *at = soon.min(*at);
            }
        }
    }

    pub fn probe_at_once(&mut self, devices: impl IntoIterator<Item = Handle>) {
        self.urgent.extend(devices);
    }

    pub fn note(&mut self, update: &Update, now: Instant) {
        match update {
            Update::Probed {
                device, outcome, ..
            } => self.note_probe(*device, outcome, now),
            // An interval counts from the end of a round, since some drivers take seconds to load.
            Update::Ended(Job::Enumerate(driver)) => {
                self.enumerating.remove(driver);
                self.last_enumeration.insert(driver.clone(), now);
            }
            Update::Ended(Job::Probe(_)) => self.probing = None,
            _ => {}
        }
    }

    fn note_probe(&mut self, device: Handle, outcome: &ProbeOutcome, now: Instant) {
        self.skipped.remove(&device);
        let wait = match outcome.skip_reason() {
            None => {
                // A fleet starts in step. The first gap scatters it, and the others keep it so.
                let least = if self.probed.insert(device) { 0.5 } else { 0.9 };
                self.probe_interval
                    .mul_f64(least + (1.1 - least) * self.random.f64())
            }
            // A card seldom changes its mode, and asking wakes it.
            Some(SkipReason::ExclusiveMode) => self.probe_interval,
            Some(_) => {
                self.skipped.insert(device);
                self.retry()
            }
        };
        self.next_probe.insert(device, now + wait);
    }

    fn retry(&self) -> Duration {
        (self.probe_interval / 4).min(MAX_RETRY_DELAY)
    }

    /// A card that has been skipped is due as soon as its hold ends, since the gap may be short.
    pub fn note_holds(&mut self, before: &[Hold], state: &State) {
        if Hold::widest(before) == Some(PauseScope::All) && state.pause() != Some(PauseScope::All) {
            self.ask_everyone_again();
        }
        for device in state.devices() {
            let is_freed =
                Hold::on(before, device).is_some() && Hold::on(state.holds(), device).is_none();
            if is_freed && self.skipped.contains(&device.live.handle) {
                self.next_probe.remove(&device.live.handle);
            }
        }
    }

    pub fn ask_everyone_again(&mut self) {
        self.next_discovery = None;
        self.last_enumeration.clear();
    }

    /// The next moment at which time alone makes something due.
    pub fn next_time(&self, now: Instant) -> Option<Instant> {
        let enumerations = (self.last_enumeration.values())
            .flat_map(|&at| [at + self.enumerate_interval, at + self.asleep_interval]);
        let others = self.next_probe.values().chain(&self.next_discovery);
        let times = enumerations.chain(others.copied());
        times.filter(|&at| at > now).min()
    }
}
