//! Takes in the stored history, at the start or whenever its file can first be read.

use super::convictions::Conviction;
use super::{Event, EventKind, History, Now, device};
use crate::model::{Device, FailureReason, Labels, LastProbe};

impl History {
    /// The stored history is the older one, and gains what has been learnt without it.
    pub fn restore(&mut self, stored: Self, devices: &[Device], now: &Now) {
        let learnt = std::mem::replace(self, stored);
        let convictions = std::mem::replace(&mut self.convictions, learnt.convictions);
        self.convictions.restore(convictions);
        self.attach(devices);
        let mut clock = self.clock.clone();
        clock.advance(now, false);
        let moment = clock.moment();
        for mut record in learnt.devices {
            record.move_to_clock(moment);
            let mut stored = self.devices.iter_mut();
            match stored.find(|it| it.handle == record.handle) {
                Some(stored) => stored.add(record),
                None => self.devices.push(record),
            }
        }
        for (name, mut record) in learnt.drivers {
            record.episodes.move_to_clock(moment);
            let stored = self.drivers.entry(name).or_default();
            stored.episodes.add(record.episodes);
        }
        for mut problem in learnt.open {
            if !problem.is_among(&self.open) {
                problem.begin(moment.minus(problem.stood_for()), moment);
                self.open.push(problem);
            }
        }
        self.carried_out.extend(learnt.carried_out);
    }

    /// Takes in what an earlier release has found or cleared, before an upgrade or during a
    /// rollback. It kept a wrong result with a device's record, or only in the inventory.
    pub fn take_over(&mut self, devices: &[Device], events: &[Event]) {
        let was_cleared = |conviction: &Conviction| {
            let clears = events.iter().filter(|it| it.kind == EventKind::Cleared);
            let later = clears.filter(|it| it.at > conviction.at);
            let mut cleared = later.filter_map(|it| it.subject.labels());
            cleared.any(|card| conviction.is_of(card))
        };
        self.convictions
            .edit(|all| all.retain(|it| !was_cleared(it)));
        for device in devices {
            let record = (self.devices.iter()).find(|it| it.handle == Some(device.live.handle));
            let card = record.map_or_else(|| device.into(), |record| record.card.clone());
            let (at, latest) = match &device.probes.last {
                Some(LastProbe::Failed { at, failure })
                    if failure.reason == FailureReason::WrongResult =>
                {
                    (*at, failure.detail.clone())
                }
                _ => (device.last_seen, "its details were not kept".into()),
            };
            let mut found = Conviction::new(card, latest, at, None);
            found.results.count = match record {
                Some(record) => record.unseen_wrong_results(device),
                None if was_cleared(&found) => 0,
                None => device::wrong_results(device),
            };
            if let Some(kept) = record.and_then(|it| it.wrong_results.as_ref()) {
                found.results.count = kept.count.saturating_add(found.results.count);
                found.results.latest = kept.latest.clone();
            }
            // A pass since then says nothing of the time before it.
            if found.results.count <= device::wrong_results(device) {
                found.last_pass = device.probes.last_success;
            }
            self.convictions.raise_to(found);
        }
    }

    /// For an inventory that cannot be read: the cards that must not be acquitted by that.
    pub fn wrong_cards(&self) -> impl Iterator<Item = &Labels> {
        let wrong = self.devices.iter().filter(|it| it.wrong_results.is_some());
        wrong.map(|record| &record.card)
    }

    /// Matches the stored records with the inventory. The two are separate files, and a crash or
    /// an older release may have changed an id in the inventory alone.
    fn attach(&mut self, devices: &[Device]) {
        let is_unchanged =
            |old: &Labels, new: &Labels| old.place() == new.place() && old.is_same_card(new);
        let has_moved = |old: &Labels, new: &Labels| {
            old.driver == new.driver && old.has_identity_of(new) == Some(true)
        };
        let is_in_its_place = |old: &Labels, new: &Labels| old.place() == new.place();
        let labelled = |device: &Device| (device.live.handle, Labels::from(device));
        let mut unclaimed: Vec<_> = devices.iter().map(labelled).collect();
        for record in &mut self.devices {
            record.handle = None;
        }
        for fits in [is_unchanged, has_moved, is_in_its_place] {
            for record in self.devices.iter_mut().filter(|it| it.handle.is_none()) {
                let found = unclaimed.iter().position(|(_, it)| fits(&record.card, it));
                record.handle = found.map(|at| unclaimed.remove(at).0);
            }
        }
    }
}
