//! The state, the verdict's history and the events, which the daemon and the commands keep alike.

use std::path::Path;
use std::time::Duration;

use crate::health::{self, Event, EventLog, History, Now, Verdict};
use crate::host::sysfs::BusReader;
use crate::model::{Action, Handle, Labels, Reported, Request, Settings, Text, Timestamp, Update};
use crate::os;
use crate::state::State;
use crate::store::requests::{self, Pending};
use crate::store::{self, Restored, StateDirectory, stuck};

pub struct Monitor {
    pub state: State,
    history: History,
    events: EventLog,
    bus: BusReader,
    /// Events that `take_news` has yet to give.
    news: Vec<Event>,
    /// The uptime from which this process answers for the host.
    pub watching_since: Duration,
}

impl Monitor {
    pub fn new(settings: Settings) -> Self {
        Self {
            state: State::new(settings),
            history: History::default(),
            events: EventLog::default(),
            bus: BusReader::default(),
            news: Vec::new(),
            watching_since: os::uptime(),
        }
    }

    /// Merges what was stored with what has been learnt without it. True when there were devices or records.
    pub fn restore(&mut self, restored: Restored) -> bool {
        let devices = match (restored.inventory, &restored.history) {
            (Some(inventory), _) => inventory.into_devices(),
            // A damaged inventory must not acquit a card.
            (None, Some(history)) if self.state.devices().is_empty() => {
                history.wrong_cards().map(Labels::to_device).collect()
            }
            (None, _) => Vec::new(),
        };
        let is_rearranged = !devices.is_empty() || restored.history.is_some();
        if !devices.is_empty() {
            self.state.apply(Update::Restored(devices));
        }
        if let Some(stored) = restored.history {
            let now = self.now(Timestamp::now());
            self.history.restore(stored, self.state.devices(), &now);
        }
        if let Some(stored) = restored.events {
            self.events = stored
                .all()
                .iter()
                .chain(self.events.all())
                .cloned()
                .collect();
        }
        is_rearranged
    }

    pub fn to_store(&self) -> store::State<'_> {
        store::State {
            devices: self.state.devices(),
            history: &self.history,
            events: &self.events,
        }
    }

    /// Reads what the drivers' answers do not tell.
    pub fn look_around(&mut self, sysfs: &Path, directory: &StateDirectory) {
        let bus = self.bus.read(sysfs, self.state.devices());
        self.state.apply(Update::BusRead(bus));
        let stuck = stuck::living(directory)
            .into_iter()
            .map(|worker| worker.driver);
        self.state.apply(Update::StuckWorkersRead(stuck.collect()));
    }

    pub fn judge(&mut self) -> Verdict {
        self.judge_as_of(Timestamp::now())
    }

    fn now(&self, time: Timestamp) -> Now {
        Now {
            time,
            boot_id: os::boot_id().into(),
            uptime: os::uptime(),
            watching_since: self.watching_since,
        }
    }

    fn judge_as_of(&mut self, time: Timestamp) -> Verdict {
        let now = self.now(time);
        let (verdict, events) = health::judge(self.state.snapshot(), &mut self.history, &now);
        self.state.apply(Update::UuidsUnsteady(
            self.history.unsteady_uuids().collect(),
        ));
        events.into_iter().for_each(|event| self.record(event));
        verdict
    }

    fn record(&mut self, event: Event) {
        self.news.push(event.clone());
        self.events.add(event);
    }

    pub fn take_news(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.news)
    }

    /// Carries out the new ones, in order. None if there was none; else the devices that should
    /// now be probed.
    pub fn carry_out(&mut self, pending: &[Pending]) -> Option<Vec<Handle>> {
        (self.history.carried_out)
            .retain(|name| pending.iter().any(|pending| pending.name == *name));
        let mut to_probe = None;
        for (index, Pending { request, name }) in pending.iter().enumerate() {
            if self.history.carried_out.contains(name) {
                continue;
            }
            let Some(devices) = self.carry_out_one(request) else {
                continue;
            };
            // A report that is still waiting for its card must not undo a later `clear`.
            let cleared = pending[..index]
                .iter()
                .filter(|earlier| request.action.clears(&earlier.request.action));
            self.history
                .carried_out
                .extend(cleared.map(|earlier| &earlier.name).chain([name]).cloned());
            self.judge_as_of(request.at);
            to_probe.get_or_insert_with(Vec::new).extend(devices);
        }
        to_probe
    }

    /// None for a report that has to wait for its card.
    fn carry_out_one(&mut self, Request { at, action }: &Request) -> Option<Vec<Handle>> {
        let mut devices = self.state.devices().iter();
        let (event, to_probe) = match action {
            Action::BurnIn { card, summary } => {
                (Some(Event::of_burn_in(*at, card, summary)), Vec::new())
            }
            Action::ClearDriver(name) => (self.history.clear_driver(name, *at), Vec::new()),
            Action::ClearDevice(id) => {
                let named = devices
                    .filter(|device| device.id == *id)
                    .map(|device| device.live.handle);
                (self.history.clear_device(id, *at), named.collect())
            }
            Action::Report { card, result } => {
                let Some(device) = devices.find(|device| card.is(device)) else {
                    // The card may be newer than the last enumeration, or seen by that command alone.
                    let waits =
                        matches!(result, Reported::WrongResult(_)) || !self.state.has_asked_all();
                    return (!waits).then(Vec::new);
                };
                let (device, at, result) = (device.live.handle, *at, result.clone());
                let to_probe = Vec::from_iter((result == Reported::Failed).then_some(device));
                self.state.apply(Update::Reported { device, at, result });
                (None, to_probe)
            }
        };
        event.into_iter().for_each(|event| self.record(event));
        Some(to_probe)
    }

    /// Takes the outcome of a save, and gives its error as text.
    pub fn note_save(
        &mut self,
        directory: &StateDirectory,
        error: Option<&anyhow::Error>,
    ) -> Option<Text> {
        let error = error.map(|error| Text::new(format!("{error:#}")));
        self.state.apply(Update::Stored(error.clone()));
        for name in self.history.carried_out.iter().filter(|_| error.is_none()) {
            requests::remove(directory, name);
        }
        error
    }
}
