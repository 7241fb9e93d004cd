//! What is wrong with the host at one moment. Every surface shows this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::device::{self, Sighting};
use super::problem::Ended;
use super::{History, Kind, Problem, Readiness, Status, Subject, explain};
use crate::model::{Device, Handle, Snapshot, Text};

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub snapshot: Snapshot,
    /// Worst first.
    pub problems: Vec<Problem>,
    pub ended: Vec<Ended>,
    devices: BTreeMap<Handle, Standing>,
}

/// What the history adds to a device's readings.
#[derive(Clone, Debug)]
struct Standing {
    sighting: Sighting,
    losses: u64,
    is_on_bus: Option<bool>,
}

/// A device's state in one word, as the API has it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Missing,
    Unavailable,
    /// Any other critical problem.
    Failing,
    FailedOnce,
    PassedThrough,
    HiddenByMig,
    Ok,
}

impl Verdict {
    pub(super) fn new(snapshot: Snapshot, history: &History) -> Self {
        let devices = device::with_records(&snapshot, &history.devices).map(|(device, record)| {
            let standing = Standing {
                sighting: record.sighting,
                losses: record.losses,
                is_on_bus: record.is_on_bus(device),
            };
            (device.live.handle, standing)
        });
        Self {
            devices: devices.collect(),
            problems: history.open.clone(),
            ended: history.ended.clone(),
            snapshot,
        }
    }

    /// Adds problems that were found in another way. They come first, since they have their ages.
    pub fn add<'a>(&mut self, problems: impl Iterator<Item = &'a Problem>) {
        let all = problems.cloned().chain(self.problems.drain(..));
        (self.problems, _) = explain::separate(all.collect());
    }

    pub fn readiness(&self) -> Readiness<'_> {
        let snapshot = &self.snapshot;
        Readiness {
            problems: &self.problems,
            settings: &snapshot.settings,
            holds: &snapshot.holds,
            all_asked: snapshot.all_asked,
            unread: &snapshot.unread,
        }
    }

    /// Its own problems and its driver's, worst first.
    pub fn concerning<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a Problem> {
        let may_be_partition =
            device.description.partitioning.is_some() || device.unique_id().is_some();
        let concerns_it = move |problem: &&Problem| match &problem.subject {
            // A wrong result in one partition speaks against the whole card.
            Subject::Device(card) if problem.kind == Kind::WrongResult && may_be_partition => {
                card.card() == device.card()
            }
            Subject::Device(card) => card.id == device.id,
            Subject::Driver(name) => *name == device.driver,
            Subject::Host | Subject::Expectation(_) | Subject::Address(_) => false,
        };
        self.problems.iter().filter(concerns_it)
    }

    pub fn worst_of_driver(&self, name: &Text) -> Option<&Problem> {
        let driver = Subject::Driver(name.clone());
        self.problems.iter().find(|it| it.subject == driver)
    }

    pub fn is_down(&self, driver: &Text) -> bool {
        let is_down = |problem: &Problem| {
            matches!(problem.kind, Kind::DriverDown | Kind::DriverUnusable)
                && problem.subject.driver() == Some(driver)
        };
        self.snapshot.has_failed(driver) || self.problems.iter().any(is_down)
    }

    pub fn is_healthy(&self, device: &Device) -> bool {
        self.concerning(device)
            .all(|problem| problem.status() != Status::Critical)
    }

    /// None where neither its driver nor NVML says.
    pub fn is_available(&self, device: &Device) -> Option<bool> {
        match self.condition(device) {
            Condition::Unavailable => Some(false),
            Condition::HiddenByMig => None,
            _ => device.is_available(),
        }
    }

    pub fn losses(&self, device: &Device) -> Option<u64> {
        Some(self.devices.get(&device.live.handle)?.losses)
    }

    pub fn is_on_bus(&self, device: &Device) -> Option<bool> {
        self.devices.get(&device.live.handle)?.is_on_bus
    }

    pub fn condition(&self, device: &Device) -> Condition {
        let is_failed_probe = |problem: &Problem| problem.kind == Kind::ProbeFailed;
        match self.devices.get(&device.live.handle).map(|it| it.sighting) {
            Some(Sighting::Missing) => Condition::Missing,
            Some(Sighting::Unavailable) => Condition::Unavailable,
            Some(Sighting::PassedThrough) if device.is_hidden_by_mig() => Condition::HiddenByMig,
            Some(Sighting::PassedThrough) => Condition::PassedThrough,
            _ if !self.is_healthy(device) => Condition::Failing,
            _ if self.concerning(device).any(is_failed_probe) => Condition::FailedOnce,
            _ => Condition::Ok,
        }
    }

    /// A device's status, and its state in a word or two.
    pub fn state_of(&self, device: &Device) -> (Status, String) {
        match self.concerning(device).next() {
            Some(worst) => (worst.status(), worst.kind.in_words()),
            None if device.is_hidden_by_mig() => (Status::Ok, "hidden by MIG".into()),
            None if self.snapshot.settings.is_untested(device) => (Status::Ok, "not tested".into()),
            None => (Status::Ok, "ok".into()),
        }
    }
}
