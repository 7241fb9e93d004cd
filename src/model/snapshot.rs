//! All that has been read of the host, at one moment.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    BusyCard, Description, Device, DriverStatus, Expectation, GpuVendor, Hold, NvmlStatus,
    PauseScope, Selector, Text, UnlistedGpu,
};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub settings: Arc<Settings>,
    pub devices: Vec<Device>,
    /// Those that `--devices.exclude` leaves out of `devices`, and those that only a command can see.
    pub excluded: Vec<Device>,
    pub unlisted: Vec<UnlistedGpu>,
    pub drivers: Vec<DriverStatus>,
    pub nvml: NvmlStatus,
    pub is_virtual: bool,
    /// None until a platform has answered or every driver has been asked.
    pub opencl_up: Option<bool>,
    /// Why no platform answered, when no driver's status says it.
    pub loader_error: Option<Text>,
    /// Every installed driver has answered or failed since this process started.
    pub all_asked: bool,
    pub counts: Vec<Count>,
    /// Why the state cannot be saved.
    pub state_error: Option<Text>,
    /// Why something that is stored cannot be taken into account.
    pub unread: Vec<Text>,
    /// This process has saved the state at least once.
    pub has_saved: bool,
    pub holds: Vec<Hold>,
}

impl Snapshot {
    pub fn pause(&self) -> Option<PauseScope> {
        Hold::widest(&self.holds)
    }

    pub fn is_ready(&self) -> bool {
        self.all_asked || self.pause() == Some(PauseScope::All)
    }

    /// The excluded ones too.
    pub fn all_devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().chain(&self.excluded)
    }

    /// The cards on the bus that only a command has seen.
    pub fn unconfirmed_cards(&self) -> impl Iterator<Item = &Device> {
        self.excluded.iter().filter(|device| {
            self.settings.shows(device)
                && device.slot().is_some()
                && self.devices.iter().all(|it| it.card() != device.card())
        })
    }

    pub fn listed_gpus(&self) -> impl Iterator<Item = &Description> {
        let present = self.all_devices().filter(|it| it.is_present());
        present.map(|it| &it.description).filter(|it| it.is_gpu())
    }

    pub fn untested(&self) -> impl Iterator<Item = &Device> {
        (self.devices.iter()).filter(|it| self.settings.is_untested(it))
    }

    pub fn has_driver_of(&self, vendor: GpuVendor) -> bool {
        let mut drivers = self.drivers.iter();
        drivers.any(|it| it.installed && GpuVendor::of_driver(&it.name) == Some(vendor))
    }

    pub fn driver(&self, name: &Text) -> Option<&DriverStatus> {
        self.drivers.iter().find(|driver| driver.name == *name)
    }

    pub fn has_failed(&self, driver: &Text) -> bool {
        self.driver(driver).is_some_and(|it| it.up == Some(false))
    }

    /// False while all that is known of the driver and its devices is what was stored.
    pub fn has_asked(&self, driver: &Text) -> bool {
        self.driver(driver)
            .map_or(self.all_asked, |driver| driver.up.is_some())
    }
}

/// One `--devices.expect`, and how many devices meet it.
#[derive(Clone, Debug)]
pub struct Count {
    pub expectation: Expectation,
    /// None while too few are known and a driver has yet to answer.
    pub found: Option<usize>,
    /// With the missing ones.
    pub known: usize,
}

/// The flags and variables that shape what is published.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub enumerate_interval: Duration,
    pub asleep_interval: Duration,
    pub probe_interval: Duration,
    pub probe_max_memory: Option<u64>,
    pub probe_disabled: bool,
    pub busy_card: BusyCard,
    pub probe_exclude: Vec<Selector>,
    pub exclude: Vec<Selector>,
    pub expect: Vec<Expectation>,
    /// These are not counted.
    pub mistyped: Vec<Expectation>,
    pub capabilities: bool,
    /// A variable of this process keeps some cards from the drivers.
    pub hides_devices: bool,
}

impl Settings {
    /// A command judges the host as the running daemon does, except where it is told otherwise.
    pub fn adopt(&mut self, daemons: &Self) {
        if self.exclude.is_empty() {
            self.exclude = daemons.exclude.clone();
        }
        if self.probe_exclude.is_empty() {
            self.probe_exclude = daemons.probe_exclude.clone();
        }
        if self.expect.is_empty() && self.mistyped.is_empty() {
            (self.expect, self.mistyped) = (daemons.expect.clone(), daemons.mistyped.clone());
        }
        self.probe_disabled |= daemons.probe_disabled;
        if self.busy_card == BusyCard::NoProbe {
            self.busy_card = daemons.busy_card;
        }
        self.probe_interval = daemons.probe_interval;
    }

    pub fn shows(&self, device: &Device) -> bool {
        !self.exclude.iter().any(|selector| selector.matches(device))
    }

    /// It should be probed, and has never passed.
    pub fn is_untested(&self, device: &Device) -> bool {
        self.probes(device) && device.is_present() && device.probes.last_success.is_none()
    }

    pub fn probes(&self, device: &Device) -> bool {
        let excluded = |selector: &Selector| selector.matches(device);
        !self.probe_disabled && self.shows(device) && !self.probe_exclude.iter().any(excluded)
    }
}
