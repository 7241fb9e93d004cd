//! All that one judgement hands to the next, across restarts too.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::device::{self, DeviceRecord, Sighting};
use super::driver::{DriverRecord, DriverView};
use super::episodes::Observed;
use super::problem::Ended;
use super::{Event, EventKind, Now, Problem, Subject};
use crate::model::{Device, Handle, Labels, PauseScope, Snapshot, Text, Timestamp};

/// This, with all that it holds, is the stored format of `health.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub(super) clock: Clock,
    pub(super) open: Vec<Problem>,
    pub(super) ended: Vec<Ended>,
    pub(super) devices: Vec<DeviceRecord>,
    pub(super) drivers: BTreeMap<Text, DriverRecord>,
    /// The requests whose effect is in here. To carry out a `clear` again could acquit a card.
    pub carried_out: BTreeSet<String>,
}

impl History {
    /// As last judged.
    pub fn problems(&self) -> &[Problem] {
        &self.open
    }

    pub fn wrong_cards(&self) -> impl Iterator<Item = &Labels> {
        let wrong = self
            .devices
            .iter()
            .filter(|record| record.wrong_results.is_some());
        wrong.map(|record| &record.card)
    }

    /// The devices whose driver makes up a UUID at each load.
    pub fn unsteady_uuids(&self) -> impl Iterator<Item = Handle> {
        let unsteady = self
            .devices
            .iter()
            .filter(|record| record.has_unsteady_uuid());
        unsteady.filter_map(|record| record.handle)
    }

    /// Whether a restart that found `saved` would know less than this.
    pub fn needs_saving(&self, saved: &Self) -> bool {
        // After a power cut an age falls back by a tenth at most, and never below its alert's delay.
        let is_as_saved = |(problem, saved): (&Problem, &Problem)| {
            let unsaved = problem.stood_for().saturating_sub(saved.stood_for());
            problem.is(saved)
                && problem.has_alerted() == saved.has_alerted()
                && unsaved < (saved.stood_for() / 10).max(Duration::from_millis(500))
        };
        !(self.clock.runs_on_from(&saved.clock)
            && (&self.devices, &self.drivers, &self.ended)
                == (&saved.devices, &saved.drivers, &saved.ended)
            && self.carried_out.is_subset(&saved.carried_out)
            && self.open.len() == saved.open.len()
            && self.open.iter().zip(&saved.open).all(is_as_saved))
    }

    /// None for an id that no known device has.
    pub fn clear_device(&mut self, id: &Text, time: Timestamp) -> Option<Event> {
        let records = self
            .devices
            .iter_mut()
            .filter(|record| record.card.id == *id);
        let cards = records.map(|record| {
            record.clear();
            record.card.clone()
        });
        let card = cards.collect::<Vec<_>>().into_iter().next()?;
        Some(Event::of_card(
            time,
            EventKind::Cleared,
            &card,
            "was cleared",
        ))
    }

    pub fn clear_driver(&mut self, name: &Text, time: Timestamp) -> Option<Event> {
        self.drivers.get_mut(name)?.episodes.clear();
        let text = format!("driver {name} was cleared");
        Some(Event::new(
            time,
            EventKind::Cleared,
            Subject::Driver(name.clone()),
            text,
        ))
    }

    /// Takes in what the snapshot says that is new.
    pub(super) fn observe(&mut self, snapshot: &Snapshot, now: &Now) -> Vec<Event> {
        let is_new_boot = self.clock.is_of_another_boot(now);
        let is_paused = snapshot.pause() == Some(PauseScope::All);
        self.clock.advance(now, is_paused);
        let mut events = Vec::new();
        if is_new_boot {
            events.push(Event::new(
                now.time,
                EventKind::HostRebooted,
                Subject::Host,
                "the host has rebooted",
            ));
        }
        self.follow_identities(snapshot, now.time, &mut events);

        let names: BTreeSet<_> = snapshot
            .devices
            .iter()
            .map(|device| &device.driver)
            .collect();
        self.drivers.retain(|name, _| names.contains(name));
        for name in names {
            let record = self.drivers.entry(name.clone()).or_default();
            if is_new_boot || is_paused {
                record.interrupt(snapshot.driver(name));
            }
            self.follow_driver(snapshot, name, now.time, &mut events);
        }
        events
    }

    /// Gives each device its record, and drops those of the devices that are no longer known.
    fn follow_identities(&mut self, snapshot: &Snapshot, time: Timestamp, events: &mut Vec<Event>) {
        let (mut earlier, moment) = (std::mem::take(&mut self.devices), self.clock.moment());
        let mut take = |handle| {
            let at = earlier
                .iter()
                .position(|record| record.handle == Some(handle))?;
            Some(earlier.remove(at))
        };
        let (mut new_ids, mut replaced) = (BTreeMap::new(), BTreeSet::new());
        let mut paired = Vec::new();
        for device in snapshot.devices.iter().chain(&snapshot.excluded) {
            let mut record = take(device.live.handle);
            if record
                .as_mut()
                .is_some_and(|record| record.follow_uuid(device))
            {
                replaced.insert(&device.id);
                events.extend(
                    record
                        .take()
                        .map(|old| Event::of_replacement(time, &old.card, device)),
                );
            }
            paired.push((device, record, device.live.predecessor.and_then(&mut take)));
        }
        for (device, record, predecessor) in paired {
            // Under a second platform the same card may have no UUID that tells of the swap.
            let record = record
                .filter(|record| record.card.uuid.is_some() || !replaced.contains(&device.id));
            let is_new = record.is_none() && device.live.reading.is_some();
            let mut record = record.unwrap_or_else(|| DeviceRecord::new(device, moment, time));
            let old = record.card.clone();
            record.follow_labels(device);
            predecessor
                .into_iter()
                .for_each(|predecessor| record.inherit(predecessor));
            if old.id != record.card.id {
                new_ids.insert(old.id.clone(), record.card.id.clone());
            }
            if snapshot.settings.shows(device) {
                events.extend(is_new.then(|| Event::of_discovery(time, &record.card)));
                events.extend(Event::of_changes(time, &old, &record.card));
            }
            self.devices.push(record);
        }
        let forgotten = |old: &DeviceRecord| {
            Event::of_card(time, EventKind::DeviceForgotten, &old.card, "was forgotten")
        };
        events.extend(earlier.iter().map(forgotten));
        for problem in &mut self.open {
            if let Subject::Device(card) = &mut problem.subject {
                card.id = new_ids.get(&card.id).unwrap_or(&card.id).clone();
            }
        }
    }

    fn follow_driver(
        &mut self,
        snapshot: &Snapshot,
        name: &Text,
        time: Timestamp,
        events: &mut Vec<Event>,
    ) {
        let is_paused = snapshot.pause() == Some(PauseScope::All);
        let (moment, is_asked) = (self.clock.moment(), snapshot.has_asked(name));
        let mut is_handing_over = false;
        for (device, record) in of_driver(name, snapshot, &mut self.devices) {
            let was_lent = record.sighting == Sighting::PassedThrough;
            if is_asked {
                record.follow_presence(device);
            }
            record.follow_bus(device);
            let earlier = record.wrong_results.clone();
            record.follow_probes(device, &snapshot.settings, moment);
            if let Some(wrong) = record
                .wrong_results
                .as_ref()
                .filter(|&wrong| earlier.is_some_and(|earlier| earlier != *wrong))
            {
                let what = format!("computed a wrong result again: {}", wrong.latest);
                events.push(Event::of_card(
                    time,
                    EventKind::WrongAgain,
                    &record.card,
                    &what,
                ));
            }
            is_handing_over |= was_lent != (record.sighting == Sighting::PassedThrough);
        }
        let Some(driver) = self.drivers.get_mut(name).filter(|_| is_asked) else {
            return;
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
        // Flapping explains the problems that would otherwise tell of further episodes.
        let is_flapping = driver.episodes.is_flapping;
        if let Some(what) = driver
            .episodes
            .observe(observed, moment)
            .filter(|_| is_flapping)
        {
            events.push(Event::new(
                time,
                EventKind::Episode,
                Subject::Driver(name.clone()),
                format!("driver {name} {what}"),
            ));
        }
        for (device, record) in of_driver(name, snapshot, &mut self.devices) {
            let observed = Observed {
                is_absent: record.sighting != Sighting::Working,
                is_first_answer,
                absence_is_excused: is_paused
                    || is_down
                    || record.sighting == Sighting::PassedThrough,
                fails_probes: device::failed_probes(device) > 0,
                failure_is_excused: all_fail || is_down || !snapshot.settings.probes(device),
            };
            let is_flapping = is_flapping || record.episodes.is_flapping;
            if let Some(what) = record
                .episodes
                .observe(observed, moment)
                .filter(|_| is_flapping)
            {
                events.push(Event::of_card(time, EventKind::Episode, &record.card, what));
            }
        }
    }
}

fn of_driver<'a>(
    name: &'a Text,
    snapshot: &'a Snapshot,
    records: &'a mut [DeviceRecord],
) -> impl Iterator<Item = (&'a Device, &'a mut DeviceRecord)> {
    let own = records
        .iter_mut()
        .filter(move |record| record.card.driver == *name);
    own.filter_map(|record| {
        let mut devices = snapshot.devices.iter();
        Some((
            devices.find(|device| record.handle == Some(device.live.handle))?,
            record,
        ))
    })
}
