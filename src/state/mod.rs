//! Old state and an update give the new state. Nothing here does I/O.

mod devices;
mod hardware;
mod hidden;
mod naming;
mod pairing;
mod publish;
mod reports;
mod succession;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::{
    Attempt, Device, Driver, DriverStatus, Enumeration, Handle, Hold, Job, Loan, NvmlStatus,
    PauseScope, PlatformStatus, Settings, Text, UnlistedGpu, Update, is_pass_through,
};
use devices::Devices;
use itertools::Itertools;

#[derive(Clone, Default)]
pub struct State {
    settings: Arc<Settings>,
    pub devices: Devices,
    /// Empty until drivers are first looked for.
    installed: BTreeMap<Text, Driver>,
    statuses: BTreeMap<Text, DriverStatus>,
    has_history: bool,
    all_asked_once: bool,
    opencl_up: Option<bool>,
    holds: Vec<Hold>,
    unlisted: Vec<UnlistedGpu>,
    is_virtual: bool,
    nvml: NvmlStatus,
    /// By driver. Until its first answer, a card may be condemned, or hidden by MIG, without a sign of it.
    has_heard_nvml: BTreeMap<Text, bool>,
    /// The drivers of the stuck workers on record, which other processes may have left.
    stuck_on_record: Vec<Text>,
    state_error: Option<Text>,
    unread: Vec<Text>,
    has_saved: bool,
}

impl State {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings: Arc::new(settings),
            ..Self::default()
        }
    }

    pub fn set_settings(&mut self, settings: Settings) {
        self.settings = Arc::new(settings);
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The excluded ones too: they keep their ids, and are not found anew when the flag goes.
    pub fn devices(&self) -> &[Device] {
        &self.devices.all
    }

    pub fn device(&self, handle: Handle) -> Option<&Device> {
        self.devices().iter().find(|it| it.live.handle == handle)
    }

    pub fn listed_by(&self, driver: &Text) -> impl Iterator<Item = &Device> + Clone {
        (self.devices().iter()).filter(move |it| it.driver == *driver && it.is_present())
    }

    /// One of its cards sleeps, and none has left the bus or its kernel driver since it answered.
    pub fn may_sleep(&self, driver: &Text) -> bool {
        let mut listed = self.listed_by(driver);
        let has_left = |device: &Device| {
            device.live.bus.is_some() && device.kernel_driver().is_none_or(is_pass_through)
        };
        listed.clone().any(Device::is_asleep) && !listed.any(has_left)
    }

    pub fn pause(&self) -> Option<PauseScope> {
        Hold::widest(&self.holds)
    }

    pub fn holds(&self) -> &[Hold] {
        &self.holds
    }

    /// The drivers that this process could not ask, and why.
    pub fn not_asked(&self) -> impl Iterator<Item = (&Text, &Text)> {
        (self.statuses.iter()).filter_map(|(name, status)| Some((name, status.not_asked.as_ref()?)))
    }

    pub fn nvml(&self) -> &NvmlStatus {
        &self.nvml
    }

    pub fn has_asked_all(&self) -> bool {
        self.all_asked_once && self.has_heard_nvml.values().all(|&it| it)
    }

    pub fn installed(&self) -> impl Iterator<Item = &Driver> {
        self.installed.values()
    }

    /// None for a driver that is gone, or that a stuck worker still holds.
    pub fn usable_driver(&self, name: &Text) -> Option<&Driver> {
        let is_free = self.statuses.get(name)?.stuck_workers == 0;
        self.installed.get(name).filter(|_| is_free)
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Restored(stored) => {
                self.has_history = !stored.is_empty();
                self.devices.restore(stored);
            }
            Update::Discovered(drivers) => self.discover(drivers),
            Update::Asked(driver) => {
                self.devices
                    .advance_loans(&driver, Loan::Returned, Loan::Awaited)
            }
            Update::NotAsked { driver, cause } => self.status(&driver).not_asked = Some(cause),
            Update::Recovered(driver, at, failure) => {
                let status = self.status(&driver);
                status.recoveries += 1;
                status.failures.add(failure.reason);
                status.last_failure = Some((at, failure));
            }
            Update::Enumerated {
                driver,
                attempt,
                result,
            } => self.enumerate(&driver, attempt, result),
            Update::AskingNvml(driver) => {
                self.devices.await_nvml(&driver, true);
                self.has_heard_nvml.entry(driver).or_default();
            }
            Update::NvmlIsLate(driver) | Update::Ended(Job::AskNvml(driver)) => {
                self.stop_awaiting_nvml(driver)
            }
            Update::NvmlAnswered(driver, at, answer) => {
                self.nvml = answer.status.clone();
                self.devices.record_nvml(&driver, at, answer);
                self.stop_awaiting_nvml(driver);
            }
            Update::AnsweredDaemon(driver, attempt) => {
                let status = self.status(&driver);
                (status.up, status.last_attempt) = (Some(true), Some(attempt));
                self.conclude();
            }
            Update::Probed {
                device,
                at,
                by,
                outcome,
                ..
            } => self.change(device, |it| devices::record_probe(it, at, by, outcome)),
            Update::Waiting(device) => self.change(device, |it| it.live.is_waiting = true),
            Update::Found(device, found) => self.change(device, |it| it.live.findings = found),
            Update::Ended(Job::Probe(device)) => {
                self.change(device, |it| it.live.is_waiting = false)
            }
            Update::Ended(Job::Enumerate(_)) => {}
            Update::WorkerStuck(driver) => self.status(&driver).stuck_workers += 1,
            Update::StuckWorkerEnded(driver) => {
                let stuck = &mut self.status(&driver).stuck_workers;
                *stuck = stuck.saturating_sub(1);
            }
            Update::StuckWorkersRead(drivers) => {
                for driver in &drivers {
                    self.status(driver);
                }
                self.stuck_on_record = drivers;
            }
            Update::BusRead(reading) => {
                self.devices.record_bus(reading.devices);
                (self.unlisted, self.is_virtual) = (reading.unlisted, reading.is_virtual);
            }
            Update::LinkLoaded(device, link) => {
                self.change(device, |it| it.live.loaded_link = Some(link))
            }
            Update::UuidsUnsteady(devices) => self.devices.disregard_uuids(&devices),
            Update::Condemned(faults) => self.devices.record_faults(&faults),
            Update::HoldsRead(holds) => self.holds = holds,
            Update::Unread(causes) => self.unread = causes,
            Update::Stored(error) => {
                self.has_saved |= error.is_none();
                self.state_error = error;
            }
        }
    }

    fn stop_awaiting_nvml(&mut self, driver: Text) {
        self.devices.await_nvml(&driver, false);
        self.has_heard_nvml.insert(driver, true);
    }

    fn change(&mut self, handle: Handle, change: impl FnOnce(&mut Device)) {
        if let Some(device) = self.devices.find(handle) {
            change(device);
        }
    }

    fn status(&mut self, driver: &Text) -> &mut DriverStatus {
        let fresh = || DriverStatus {
            name: driver.clone(),
            ..DriverStatus::default()
        };
        self.statuses.entry(driver.clone()).or_insert_with(fresh)
    }

    fn discover(&mut self, drivers: Vec<Driver>) {
        let found = drivers.into_iter().map(|it| (it.name.clone(), it));
        self.installed = found.collect();
        let remembered = self.devices().iter().map(|device| &device.driver);
        let names: BTreeSet<_> = remembered
            .chain(self.installed.keys())
            .chain(&self.stuck_on_record)
            .cloned()
            .collect();
        self.statuses
            .retain(|name, status| names.contains(name) || status.stuck_workers > 0);
        for name in &names {
            self.status(name);
        }
        for (name, status) in &mut self.statuses {
            let installed = self.installed.contains_key(name);
            if installed != status.installed {
                (status.installed, status.last_attempt) = (installed, None);
                status.platforms.clear();
            }
        }
        self.conclude();
    }

    fn enumerate(&mut self, driver: &Text, attempt: Attempt, result: Enumeration) {
        // A listing that was under way when another worker got stuck has failed only for that.
        let counts = |status: &&mut DriverStatus| {
            status.installed && (status.stuck_workers == 0 || result.is_ok())
        };
        let Some(status) = self.statuses.get_mut(driver).filter(counts) else {
            return;
        };
        (status.last_attempt, status.not_asked) = (Some(attempt), None);
        status.up = Some(result.is_ok());
        status.platforms.clear();
        match result {
            Ok(mut platforms) => {
                let counts = platforms.iter().map(|it| it.devices.len()).collect_vec();
                let reports = platforms.iter_mut().flat_map(|it| it.devices.drain(..));
                let (reports, at) = (reports.collect(), attempt.ended);
                let is_installed = |name: &Text| self.installed.contains_key(name);
                let handles = self.devices.reconcile(driver, is_installed, reports, at);
                let mut handles = handles.into_iter();
                for (platform, count) in platforms.into_iter().zip(counts) {
                    status.platforms.push(PlatformStatus {
                        properties: platform.properties,
                        devices: handles.by_ref().take(count).collect(),
                    });
                }
            }
            Err(failure) => {
                status.failures.add(failure.reason);
                status.last_failure = Some((attempt.ended, failure));
                self.devices.lose_all_of(driver);
            }
        }
        self.devices
            .advance_loans(driver, Loan::Awaited, Loan::None);
        self.conclude();
    }

    /// Draws the conclusions that must wait until every installed driver has been asked: the
    /// one that has not may be an old driver under a new name.
    fn conclude(&mut self) {
        let any_platform = self.statuses.values().any(|it| !it.platforms.is_empty());
        let awaited = |status: &DriverStatus| status.installed && status.last_attempt.is_none();
        let all_asked = !self.statuses.values().any(awaited);
        if any_platform || all_asked {
            self.opencl_up = Some(any_platform);
        }
        if all_asked {
            self.all_asked_once = true;
            let is_installed = |name: &Text| self.installed.contains_key(name);
            self.devices.settle_orphans(is_installed);
            for status in self.statuses.values_mut().filter(|it| !it.installed) {
                status.up = Some(false);
            }
        }
        if self.all_asked_once {
            self.devices.newcomers.clear();
        }
    }
}
