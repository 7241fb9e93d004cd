//! The one way in for a `clear`, a `forget` and a probe's result, whoever has made it.

use super::knowledge::Knowledge;
use crate::health::{Conviction, Event, EventKind};
use crate::model::{Change, Device, Labels, Reported, Request, Text, Timestamp, Update};
use crate::store::requests::Pending;

impl Knowledge {
    /// Takes in what one of this process's own rounds says. For a probe that ran, it gives the
    /// request that tells others of it.
    pub fn apply(&mut self, mut update: Update) -> Option<Request> {
        self.identify(&mut update);
        let report = self.report_of(&update);
        match report.as_ref().filter(|report| !report.change.is_routine()) {
            Some(wrong_result) => _ = self.carry_out(wrong_result),
            None => self.state.apply(update),
        }
        report
    }

    fn report_of(&self, update: &Update) -> Option<Request> {
        let Update::Probed {
            device,
            labels,
            other_uuid,
            at,
            outcome,
            ..
        } = update
        else {
            return None;
        };
        let mut card = labels.clone();
        if other_uuid.is_some() {
            // Either the driver makes them up, or the card was swapped since it was listed.
            card.uuid = other_uuid.filter(|_| self.history.has_steady_uuid(*device));
        }
        let (result, last_pass) = (Reported::of(outcome)?, self.last_pass_of(&card));
        let change = Change::Report {
            card,
            result,
            last_pass,
        };
        Some(Request::new(*at, change))
    }

    fn last_pass_of(&self, card: &Labels) -> Option<Timestamp> {
        let views = views_of(card, self.state.devices());
        views.filter_map(|device| device.probes.last_success).max()
    }

    /// Carries out the new ones, in order. Gives whether there was any, and why some cannot be read.
    pub fn carry_out_all(&mut self, pending: &[Pending]) -> (bool, Vec<Text>) {
        let (mut has_changed, mut unread) = (false, Vec::new());
        for Pending { name, request } in pending {
            match request {
                _ if self.history.carried_out.contains(name) => {}
                Ok(request) if self.carry_out(request) => {
                    self.history.carried_out.insert(name.clone());
                    has_changed = true;
                }
                Ok(_) => {}
                Err(cause) => unread.push(cause.clone()),
            }
        }
        (has_changed, unread)
    }

    /// False for a routine report whose card is not known before the drivers have been asked.
    pub fn carry_out(&mut self, request: &Request) -> bool {
        let (at, known_as) = (request.at, request.known_as.as_deref());
        let devices = &mut self.state.devices;
        devices.add_unknown(&request.beside);
        let card = request.change.card();
        let known = card.and_then(|card| devices.resolve(card, known_as));
        let (handle, labels) = (known.map(|it| it.live.handle), known.map(Labels::from));
        let mut events = Vec::new();
        match &request.change {
            Change::Report {
                card,
                result: Reported::WrongResult(detail),
                last_pass,
            } => {
                let labels = devices.record_wrong_result(card, known_as, at, detail.clone());
                let last_pass = self.last_pass_of(&labels).max(*last_pass);
                let conviction = Conviction::new(labels, detail.clone(), at, last_pass);
                events.extend(self.history.convict(conviction, card));
            }
            Change::Report { result, .. } => match (handle, result) {
                (Some(device), Reported::Passed) => devices.record_pass(device, at),
                (Some(device), _) => self.to_probe.push(device),
                (None, _) => return self.state.has_asked_all(),
            },
            Change::BurnIn { card, summary } => {
                events.push(Event::of_card(at, EventKind::BurnIn, card, summary))
            }
            Change::Clear {
                card,
                wrong_result,
                readings,
            } => {
                if let Some((card, readings)) = labels.as_ref().zip(readings.as_ref()) {
                    self.history.take_readings(card, readings);
                }
                events.push(self.clear(labels.as_ref().unwrap_or(card), *wrong_result, at));
            }
            Change::ClearDevice(id) => {
                let device = self.state.devices().iter().find(|it| it.id == *id);
                let card = device.map(Labels::from);
                events.extend(card.map(|card| self.clear(&card, self.wrong_result_of(&card), at)));
            }
            Change::ClearDriver(name) => events.extend(self.history.clear_driver(name, at)),
            Change::Forget { .. } => devices.forget(|it| Some(it.live.handle) == handle),
            Change::ForgetMissing(id) => devices.forget(|it| {
                !it.is_present() && id.as_ref().is_none_or(|id| id.eq_ignore_ascii_case(&it.id))
            }),
        }
        events.extend(self.judge_as_of(at).1);
        // A crash may have come after the events were saved, and before the rest was.
        events.retain(|event| !self.events.has(event));
        self.record(events);
        true
    }

    /// The time of its latest, unless that was cleared.
    pub fn wrong_result_of(&self, card: &Labels) -> Option<Timestamp> {
        Some(self.history.convictions.of(card)?.at)
    }

    fn clear(&mut self, card: &Labels, wrong_result: Option<Timestamp>, at: Timestamp) -> Event {
        let views = views_of(card, self.state.devices());
        self.to_probe.extend(views.map(|device| device.live.handle));
        self.history.clear_card(card, wrong_result, at)
    }
}

fn views_of<'a>(card: &Labels, devices: &'a [Device]) -> impl Iterator<Item = &'a Device> {
    devices.iter().filter(|&it| card.is_same_card(&it.into()))
}
