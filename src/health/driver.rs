//! What is remembered of one driver, and what its devices say about it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::device::{self, DeviceRecord, Sighting};
use super::episodes::Episodes;
use crate::model::{Device, DriverFailure, DriverStatus, Snapshot, Text, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverRecord {
    /// Since the last reboot or `pause --all`.
    has_answered: bool,
    /// The answer from before that pause, which is no news.
    #[serde(rename = "stale_answer_ms")]
    stale_answer: Option<Timestamp>,
    pub episodes: Episodes,
    #[serde(skip)]
    seen_recoveries: u64,
}

impl DriverRecord {
    pub fn interrupt(&mut self, status: Option<&DriverStatus>) {
        (self.has_answered, self.stale_answer) = (false, last_answer(status));
    }

    /// Once for each listing whose second try worked: how its first failed.
    pub fn take_recovery<'a>(&mut self, status: &'a DriverStatus) -> Option<&'a DriverFailure> {
        let seen = std::mem::replace(&mut self.seen_recoveries, status.recoveries);
        let (_, failure) = status.last_failure.as_ref()?;
        (status.recoveries > seen).then_some(failure)
    }

    /// True once: for the first answer after an interruption.
    pub fn take_first_answer(&mut self, status: Option<&DriverStatus>) -> bool {
        let is_new = last_answer(status).is_some_and(|at| Some(at) != self.stale_answer);
        let is_first = is_new && !self.has_answered;
        self.has_answered |= is_new;
        is_first
    }
}

fn last_answer(status: Option<&DriverStatus>) -> Option<Timestamp> {
    Some(status?.last_attempt?.ended)
}

/// A driver with its devices, less those that virtual machines have.
pub struct DriverView<'a> {
    snapshot: &'a Snapshot,
    pub name: &'a Text,
    pub status: Option<&'a DriverStatus>,
    pub devices: Vec<(&'a Device, Sighting)>,
}

impl<'a> DriverView<'a> {
    pub fn new(snapshot: &'a Snapshot, records: &[DeviceRecord], name: &'a Text) -> Self {
        let own = device::with_records(snapshot, records)
            .map(|(device, record)| (device, record.sighting))
            .filter(|(it, sighting)| it.driver == *name && *sighting != Sighting::PassedThrough);
        Self {
            snapshot,
            name,
            status: snapshot.driver(name),
            devices: own.collect(),
        }
    }

    pub fn is_stuck(&self) -> bool {
        self.status.is_some_and(|status| status.stuck_workers > 0)
    }

    pub fn is_down(&self) -> bool {
        let has_failed = self.snapshot.has_failed(self.name);
        let is_listed = |it: &Device| it.driver == *self.name && it.is_present();
        let is_missing = |(_, sighting): &(_, Sighting)| *sighting == Sighting::Missing;
        let lists_none =
            self.devices.iter().all(is_missing) && !self.snapshot.excluded.iter().any(is_listed);
        let cards = self.devices.iter().map(|(device, _)| *device);
        (has_failed && !self.devices.is_empty()) || (lists_none && are_several(cards))
    }

    /// True when it has several probed devices, and each has failed this many probes in a row.
    pub fn all_probes_failed(&self, times: u64) -> bool {
        // A card that left in good health says nothing about the probes of today.
        let probed = self.devices.iter().filter(|(device, sighting)| {
            self.snapshot.settings.probes(device)
                && device.probes.last.is_some()
                && (*sighting == Sighting::Working || device::failed_probes(device) > 0)
        });
        let mut probed = probed.map(|(device, _)| *device);
        are_several(probed.clone()) && probed.all(|device| device::failed_probes(device) >= times)
    }
}

fn are_several<'a>(devices: impl Iterator<Item = &'a Device>) -> bool {
    !devices.map(|device| &device.id).all_equal()
}
