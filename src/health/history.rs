//! All that one judgement hands to the next, across restarts too.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::convictions::{Conviction, Convictions, Whereabouts};
use super::device::{self, DeviceRecord, Sighting};
use super::driver::{DriverRecord, DriverView};
use super::episodes::Observed;
use super::problem::Ended;
use super::{Event, EventKind, Now, Problem, Subject, wording};
use crate::model::{
    Description, Device, Flag, Handle, Identity, Labels, PauseScope, Settings, Snapshot, Text,
    Timestamp,
};

/// This, less its `Supplement`, is the stored format of `health.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub(super) clock: Clock,
    pub(super) open: Vec<Problem>,
    pub(super) ended: Vec<Ended>,
    pub(super) devices: Vec<DeviceRecord>,
    pub(super) drivers: BTreeMap<Text, DriverRecord>,
    /// The requests whose effect is in here.
    pub carried_out: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Convictions::are_untouched")]
    pub convictions: Convictions,
    /// Of the daemon or `metrics`, for a command that stands in for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
}

impl History {
    /// As last judged.
    pub fn problems(&self) -> &[Problem] {
        &self.open
    }

    pub fn boot_id(&self) -> Text {
        self.clock.boot_id()
    }

    pub fn is_of_another_boot(&self, now: &Now) -> bool {
        self.clock.is_of_another_boot(now)
    }

    /// False also for a device that has not been judged yet.
    pub fn has_steady_uuid(&self, device: Handle) -> bool {
        let mut records = self.devices.iter();
        records.any(|record| record.handle == Some(device) && record.has_steady_uuid())
    }

    /// The devices whose driver makes up a UUID at each load.
    pub fn unsteady_uuids(&self) -> impl Iterator<Item = Handle> {
        let unsteady = self.devices.iter().filter(|it| it.has_unsteady_uuid());
        unsteady.filter_map(|record| record.handle)
    }

    /// The devices that NVML has condemned.
    pub fn faults(&self) -> BTreeMap<Handle, Flag> {
        let fault = |record: &DeviceRecord| record.handle.zip(record.hardware.fault());
        self.devices.iter().filter_map(fault).collect()
    }

    /// What this process has read of a card, for the `clear` of a keeper that has not.
    pub fn readings_of(&self, card: &Labels) -> Option<serde_json::Value> {
        serde_json::to_value(&self.devices[self.position(card)?].hardware).ok()
    }

    pub fn take_readings(&mut self, card: &Labels, readings: &serde_json::Value) {
        let readings = Deserialize::deserialize(readings).ok();
        if let Some((at, readings)) = self.position(card).zip(readings) {
            self.devices[at].hardware = readings;
        }
    }

    fn position(&self, card: &Labels) -> Option<usize> {
        let mut records = self.devices.iter();
        records.position(|it| it.card.place() == card.place())
    }

    /// Whether a restart that found `saved` would know less than this.
    pub fn needs_saving(&self, saved: &Self) -> bool {
        !self.clock.runs_on_from(&saved.clock)
            || (&self.devices, &self.drivers) != (&saved.devices, &saved.drivers)
            || (&self.convictions, &self.settings) != (&saved.convictions, &saved.settings)
            || self.ended != saved.ended
            || !self.carried_out.is_subset(&saved.carried_out)
            || !Problem::are_as_saved(&self.open, &saved.open)
    }

    /// Gives an event if the card had a wrong result already. The first one opens a problem.
    pub fn convict(&mut self, new: Conviction, tested: &Labels) -> Option<Event> {
        let what = format!("computed a wrong result again: {}", new.results.latest);
        let event = Event::of_card(new.at, EventKind::WrongAgain, &new.card, &what);
        let event = event.after_pass(new.last_pass);
        self.convictions.add(new, tested).then_some(event)
    }

    /// Ends its wrong result only if none has come since the one at `wrong_result`.
    pub fn clear_card(
        &mut self,
        card: &Labels,
        wrong_result: Option<Timestamp>,
        time: Timestamp,
    ) -> Event {
        let with_its_id = self.devices.iter_mut().filter(|it| it.card.id == card.id);
        let views = with_its_id.collect_vec();
        if views.iter().any(|it| it.card.is_same_card(card)) {
            views.into_iter().for_each(DeviceRecord::clear);
        }
        self.convictions
            .edit(|all| all.retain(|it| !(it.is_of(card) && Some(it.at) <= wrong_result)));
        Event::of_card(time, EventKind::Cleared, card, "was cleared")
    }

    pub fn clear_driver(&mut self, name: &Text, time: Timestamp) -> Option<Event> {
        self.drivers.get_mut(name)?.episodes.clear();
        let event = Event::of_driver(time, EventKind::Cleared, name, "was cleared");
        Some(event)
    }

    /// Takes in what the snapshot says that is new.
    pub(super) fn observe(&mut self, snapshot: &Snapshot, now: &Now) -> Vec<Event> {
        let is_new_boot = self.clock.is_of_another_boot(now);
        let is_paused = snapshot.pause() == Some(PauseScope::All);
        self.clock.advance(now, is_paused);
        let mut events = Vec::new();
        if is_new_boot {
            for record in &mut self.devices {
                record.hardware.reboot();
            }
            let (kind, text) = (EventKind::HostRebooted, "the host has rebooted");
            events.push(Event::new(now.time, kind, Subject::Host, text));
        }
        self.follow_identities(snapshot, now.time, &mut events);

        let names = BTreeSet::from_iter(snapshot.devices.iter().map(|it| &it.driver));
        self.drivers.retain(|name, _| names.contains(name));
        for name in names {
            let record = self.drivers.entry(name.clone()).or_default();
            if is_new_boot || is_paused {
                record.interrupt(snapshot.driver(name));
            }
            events.extend(self.follow_driver(snapshot, name, now.time));
        }
        events
    }

    /// Gives each device its record, in the order of `Snapshot::all_devices`, and drops the others.
    fn follow_identities(&mut self, snapshot: &Snapshot, time: Timestamp, events: &mut Vec<Event>) {
        let (mut earlier, moment) = (std::mem::take(&mut self.devices), self.clock.moment());
        let mut tell =
            |kind, card: &Labels, what: &str| events.push(Event::of_card(time, kind, card, what));
        let mut take = |handle| {
            let at = earlier.iter().position(|it| it.handle == Some(handle))?;
            Some(earlier.remove(at))
        };
        let (mut replaced, mut paired) = (Vec::new(), Vec::new());
        for device in snapshot.all_devices() {
            let mut record = take(device.live.handle);
            let is_known = |card: &Labels| self.convictions.know(card);
            // A new MIG instance has a new UUID, and is the same card.
            if let Some(old) = record.take_if(|record| record.is_replaced_by(device, is_known))
                && !device.description.is_mig_instance()
            {
                let new = Labels::from(device).identity().iter().join("");
                let what = format!("was replaced by the card {new}");
                if !device.description.is_partition() {
                    tell(EventKind::CardReplaced, &old.card, &what);
                }
                replaced.push(old.card);
            }
            paired.push((device, record, device.live.predecessor.and_then(&mut take)));
        }
        let (mut moves, mut repartitioned) = (Vec::new(), BTreeSet::new());
        for (device, record, predecessor) in paired {
            // Under a second platform the same card may have no identity that tells of the swap.
            let record = record.filter(|record| {
                record.card.identity().is_some() || replaced.iter().all(|old| old.id != device.id)
            });
            let is_listed = device.is_seen();
            let is_new = record.is_none()
                && (is_listed || device.is_only_reported() || device.is_hidden_by_mig())
                && !device.description.is_partition();
            let before = (predecessor.as_ref().or(record.as_ref())).map(|it| it.card.clone());
            let mut record = record.unwrap_or_else(|| DeviceRecord::new(device, moment, time));
            let old = record.card.clone();
            record.follow_labels(device);
            if let Some(predecessor) = predecessor {
                record.inherit(predecessor);
            }
            if let Some((old, new)) = record.follow_partitioning(device, snapshot)
                && !device.description.is_partition()
                && repartitioned.insert(device.card())
            {
                let what = format!("was repartitioned, from {old} to {new}");
                tell(EventKind::Repartitioned, &device.into(), &what);
            }
            let differences = wording::differences(&record.follow_abilities(device));
            let card = &record.card;
            let from = &*before.as_ref().unwrap_or(&old).driver_version;
            let to = &*card.driver_version;
            let is_upgraded = from != to && ![from, to].contains(&Description::UNKNOWN);
            if is_upgraded {
                record.earlier_driver = Some((from.into(), moment));
            }
            let is_shown = snapshot.settings.shows(device);
            if is_shown && is_new {
                let what = format!("was found, with driver {} {to}", card.driver);
                tell(EventKind::DeviceFound, card, &what);
            }
            if is_shown && is_upgraded {
                let what = format!("went from driver version {from} to {to}{differences}");
                tell(EventKind::DriverChanged, card, &what);
            }
            if is_shown && old.id != card.id {
                let what = format!("had the id {}", old.id);
                tell(EventKind::DeviceIdChanged, card, &what);
            }
            moves.push(Whereabouts {
                before,
                now: card.clone(),
                is_listed,
                shared: shared_identity(device, snapshot),
                is_steady: record.has_steady_uuid() || card.unique_id.is_some(),
            });
            self.devices.push(record);
        }
        for old in earlier.iter().filter(|it| !it.is_partition()) {
            tell(EventKind::DeviceForgotten, &old.card, "was forgotten");
        }
        self.follow_moves(&moves, &replaced);
    }

    /// Wrong results and open problems go where their cards have gone. `moves` are as `self.devices`.
    fn follow_moves(&mut self, moves: &[Whereabouts], replaced: &[Labels]) {
        self.convictions.follow(moves, replaced);
        for (record, device) in self.devices.iter_mut().zip(moves) {
            let mut convictions = self.convictions.all().iter();
            let own = convictions.find(|it| it.applies_to(&device.now, device.is_listed));
            record.wrong_results = own.map(|conviction| conviction.results.clone());
        }
        for problem in &mut self.open {
            if let Subject::Device(card) = &mut problem.subject
                && let Some(moved) = (moves.iter())
                    .find(|it| it.before.as_ref().map(Labels::place) == Some(card.place()))
            {
                card.id = moved.now.id.clone();
            }
        }
    }

    fn follow_driver(&mut self, snapshot: &Snapshot, name: &Text, time: Timestamp) -> Vec<Event> {
        let mut events = Vec::new();
        let is_paused = snapshot.pause() == Some(PauseScope::All);
        let (moment, is_asked) = (self.clock.moment(), snapshot.has_asked(name));
        let is_own = |(device, _): &(&Device, &mut DeviceRecord)| device.driver == *name;
        let mut is_handing_over = false;
        for (device, record) in device::with_records(snapshot, &mut self.devices).filter(is_own) {
            let was_lent = record.sighting == Sighting::PassedThrough;
            record.hardware.follow(device, &self.clock);
            // A kill may have come between the inventory's saving and the history's.
            if is_asked || (!device.is_present() && record.sighting == Sighting::Working) {
                record.follow_presence(device);
            }
            record.was_on_bus |= device.slot().is_some();
            record.follow_probes(device, &snapshot.settings, moment);
            is_handing_over |= was_lent != (record.sighting == Sighting::PassedThrough);
        }
        let Some(driver) = self.drivers.get_mut(name).filter(|_| is_asked) else {
            return events;
        };
        let view = DriverView::new(snapshot, &self.devices, name);
        let (is_down, all_fail) = (view.is_down() || view.is_stuck(), view.all_probes_failed(1));
        let is_first_answer = driver.take_first_answer(view.status);
        let observed = Observed {
            is_absent: is_down,
            is_first_answer,
            absence_is_excused: is_paused || is_handing_over,
            fails_probes: all_fail,
            failure_is_excused: is_down,
        };
        let of_driver_event = |what: &str| Event::of_driver(time, EventKind::Episode, name, what);
        if let Some(failure) = view.status.and_then(|it| driver.take_recovery(it)) {
            let blip = Observed {
                is_absent: true,
                ..observed
            };
            driver.episodes.observe(blip, moment);
            let cause = wording::cause(&failure.detail);
            let what = format!("failed a listing, and answered the second try: {cause}");
            events.push(of_driver_event(&what));
            driver.episodes.observe(observed, moment);
        }
        // Flapping explains the problems that would otherwise tell of further episodes.
        let is_flapping = driver.episodes.is_flapping;
        let episode = driver.episodes.observe(observed, moment);
        events.extend(episode.filter(|_| is_flapping).map(of_driver_event));
        for (device, record) in device::with_records(snapshot, &mut self.devices).filter(is_own) {
            let is_lent = record.sighting == Sighting::PassedThrough;
            // Its failures end without a pass once it is no longer probed.
            let is_unprobed = !snapshot.settings.probes(device) || device.probes.last.is_none();
            let observed = Observed {
                is_absent: record.sighting != Sighting::Working,
                is_first_answer,
                absence_is_excused: is_paused || is_down || is_lent,
                fails_probes: device::failed_probes(device) > 0,
                failure_is_excused: all_fail || is_down || is_unprobed,
            };
            let is_flapping = is_flapping || record.episodes.is_flapping;
            let episode = record.episodes.observe(observed, moment);
            if let Some(what) = episode.filter(|_| is_flapping) {
                events.push(Event::of_card(time, EventKind::Episode, &record.card, what));
            }
        }
        events
    }
}

fn shared_identity(device: &Device, snapshot: &Snapshot) -> Option<Identity> {
    let is_sharer = |it: &Device| it.is_seen() && (it.live.shares_uuid || it.live.shares_unique_id);
    let has_it_too = |other: &Device| {
        is_sharer(other)
            && other.card() != device.card()
            && other.description.has_identity_of(&device.description) == Some(true)
    };
    (is_sharer(device) && snapshot.all_devices().any(has_it_too))
        .then(|| Identity::of(&device.description))?
}
