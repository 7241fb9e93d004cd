//! The state, the history and the events, which the daemon and the commands keep alike.

use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use crate::health::{self, Event, EventLog, History, Now, Verdict};
use crate::host::sysfs::BusReader;
use crate::model::{Device, Driver, GpuVendor, Handle, Labels, Settings, Text, Timestamp, Update};
use crate::os;
use crate::round::{RoundSettings, Rounds, SecondTry};
use crate::state::State;
use crate::store::{Loaded, StateDirectory, holds, requests, stuck};

pub struct Knowledge {
    pub state: State,
    pub history: History,
    pub events: EventLog,
    /// Events that have yet to be logged or printed.
    pub news: Vec<Event>,
    /// Devices that a change has asked a probe for.
    pub to_probe: Vec<Handle>,
    /// The uptime from which this process answers for the host.
    pub watching_since: Duration,
    pub boot_id: Text,
    pub directory: StateDirectory,
    sysfs: PathBuf,
    bus: BusReader,
}

impl Knowledge {
    pub fn new(settings: Settings, rounds: &RoundSettings) -> Self {
        Self {
            state: State::new(settings),
            history: History::default(),
            events: EventLog::default(),
            news: Vec::new(),
            to_probe: Vec::new(),
            watching_since: os::uptime(),
            boot_id: os::boot_id().into(),
            directory: rounds.directory.clone(),
            sysfs: rounds.sysfs.clone(),
            bus: BusReader::default(),
        }
    }

    /// Merges what was stored with what has been learnt without it. True when that may have
    /// changed the devices.
    pub fn restore(&mut self, loaded: Loaded) -> bool {
        let (inventory, history) = (loaded.inventory, loaded.history);
        let has_news = inventory.is_some() || history.is_some() || loaded.wrong_results.is_some();
        if let Some(mut stored) = loaded.events {
            stored.merge(&self.events);
            self.events = stored;
        }
        if let Some(stored) = loaded.wrong_results {
            self.history.convictions.restore(stored.convictions);
            self.history.carried_out.extend(stored.carried_out);
        }
        let is_of_an_earlier_release = match &history {
            Some(history) => history.convictions.are_untouched(),
            None => inventory.is_some() && self.history.convictions.are_untouched(),
        };
        let mut devices = match inventory {
            Some(inventory) => inventory.devices,
            None if has_news && self.state.devices().is_empty() => self.convicted(history.as_ref()),
            None => Vec::new(),
        };
        let now = self.now(Timestamp::now());
        // The kernel numbers the cards anew, and a hold must not land on the wrong one.
        if let Some(stored) = &history
            && stored.is_of_another_boot(&now)
        {
            for device in &mut devices {
                device.description.nvidia_minor = None;
            }
        }
        if !devices.is_empty() {
            self.state.apply(Update::Restored(devices));
        }
        if let Some(stored) = history {
            self.history.restore(stored, self.state.devices(), &now);
        }
        if let Some(stored) = loaded.supplement {
            self.history.join(stored);
        }
        if is_of_an_earlier_release {
            self.history
                .take_over(self.state.devices(), self.events.all());
            // A first save that was cut short looks the same, but has left its requests.
            let pending = requests::pending(&self.directory);
            for request in pending.iter().filter_map(|it| it.request.as_ref().ok()) {
                if let Some(tested) = request.change.wrong_card() {
                    self.history.convictions.identify(request.at, tested);
                }
            }
        }
        has_news
    }

    /// Stands in for an inventory that cannot be read, which must acquit no card.
    fn convicted(&self, stored: Option<&History>) -> Vec<Device> {
        let convictions = self.history.convictions.all().iter();
        let here = convictions.filter(|it| !it.is_away).map(|it| &it.card);
        let wrong = stored.into_iter().flat_map(History::wrong_cards);
        let cards = wrong.chain(here).unique_by(|card| card.place());
        let last_seen = Timestamp::now();
        let seen = |card: &Labels| Device {
            last_seen,
            ..card.to_device()
        };
        cards.sorted_by_key(|card| card.place()).map(seen).collect()
    }

    /// True when they have changed.
    pub fn read_holds(&mut self) -> std::io::Result<bool> {
        let holds = holds::in_force(&self.directory)?;
        let has_changed = holds != self.state.holds();
        self.state.apply(Update::HoldsRead(holds));
        Ok(has_changed)
    }

    /// Reads what the drivers' answers do not tell.
    pub fn look_around(&mut self) {
        let bus = self.bus.read(&self.sysfs, self.state.devices());
        self.state.apply(Update::BusRead(bus));
        let stuck = stuck::living(&self.directory).into_iter();
        let drivers = stuck.map(|worker| worker.driver).collect();
        self.state.apply(Update::StuckWorkersRead(drivers));
    }

    /// `verdict` is the last one, and the bus has been read just before it.
    pub fn start_listing(&mut self, rounds: &mut Rounds, driver: Driver, verdict: &Verdict) {
        let name = &driver.name;
        let listed = || self.state.listed_by(name);
        let has_lost_a_card = listed().any(|it| verdict.is_on_bus(it) == Some(false));
        let second_try = match listed().next() {
            _ if verdict.is_down(name) || has_lost_a_card => SecondTry::Never,
            None => SecondTry::AfterAFailure,
            Some(_) => SecondTry::AlsoAfterAnEmptyAnswer,
        };
        self.state.apply(Update::Asked(name.clone()));
        rounds.enumerate(driver, second_try);
    }

    /// Completes a driver's answer before it is taken in.
    pub(super) fn identify(&mut self, update: &mut Update) {
        if let Update::Enumerated { result, .. } = update {
            let (bus, known) = (&mut self.bus, self.state.devices());
            for report in result.iter_mut().flatten().flat_map(|it| &mut it.devices) {
                bus.identify(&self.sysfs, &mut report.description, known);
            }
        }
    }

    /// After a listing, and a look at the bus. NVIDIA's own driver may list no card because of MIG.
    pub fn ask_nvml(&mut self, rounds: &mut Rounds, driver: Text, deadline: Duration) {
        let devices = self.state.devices();
        let own = devices.iter().filter(|it| {
            it.driver == driver
                && it.description.is_nvidia_card()
                && self.state.settings().shows(it)
        });
        let has_cards = own.clone().next().is_some()
            || GpuVendor::of_driver(&driver) == Some(GpuVendor::Nvidia);
        // A missing card loses its address when another card takes it.
        let cards = own
            .filter(|it| it.is_present() || it.description.pci_address.is_some())
            .collect();
        if has_cards && rounds.ask_nvml(driver.clone(), cards, deadline) {
            self.state.apply(Update::AskingNvml(driver));
        }
    }

    pub fn judge(&mut self) -> Verdict {
        let (verdict, events) = self.judge_as_of(Timestamp::now());
        self.record(events);
        verdict
    }

    pub(super) fn judge_as_of(&mut self, time: Timestamp) -> (Verdict, Vec<Event>) {
        let now = self.now(time);
        let judged = health::judge(self.state.snapshot(), &mut self.history, &now);
        let unsteady = self.history.unsteady_uuids().collect();
        self.state.apply(Update::UuidsUnsteady(unsteady));
        self.state.apply(Update::Condemned(self.history.faults()));
        judged
    }

    pub(super) fn record(&mut self, events: Vec<Event>) {
        self.news.extend_from_slice(&events);
        events.into_iter().for_each(|event| self.events.add(event));
    }

    fn now(&self, time: Timestamp) -> Now {
        Now {
            time,
            boot_id: self.boot_id.clone(),
            uptime: os::uptime(),
            watching_since: self.watching_since,
        }
    }
}
