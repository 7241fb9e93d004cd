//! Which devices a burn-in tests, and how it keeps others off them.

use std::cmp::Reverse;

use itertools::Itertools;

use super::trial::Trial;
use crate::cli::terminal;
use crate::host::load::Load;
use crate::model::{Device, ProbeOutcome, Selector, SkipReason, Snapshot, Text, by_card};
use crate::monitor::Monitor;
use crate::properties;
use crate::store::{Lock, LockName};

/// One card.
pub struct Chosen {
    /// Its device under one platform, or its partitions.
    pub trials: Vec<Trial>,
    /// Under every platform.
    ids: Vec<Text>,
}

/// Missing devices are among them, so that their absence is no pass.
pub fn cards(snapshot: &Snapshot, only: Option<&Selector>) -> Vec<Chosen> {
    let is_cpu = |device: &&Device| device.description.is_cpu();
    let mut cards = by_card(snapshot.devices.iter().filter(|device| !is_cpu(device)));
    // Every CPU runtime uses the same processors.
    let cpus: Vec<_> = snapshot.devices.iter().filter(is_cpu).collect();
    let of_one_platform = |one: &&Device, other: &&Device| {
        (&one.driver, &one.description.platform) == (&other.driver, &other.description.platform)
    };
    cards.push(cpus.chunk_by(of_one_platform).map(<[_]>::to_vec).collect());

    let is_wanted = |device: &&Device| {
        snapshot.settings.probes(device) && only.is_none_or(|only| only.matches(device))
    };
    let choose = |views: Vec<Vec<&Device>>| {
        let ids = views.iter().flatten().map(|device| device.id.clone());
        let ids = ids.sorted().dedup().collect();
        let testable = |view: &[&Device]| view.iter().filter(|it| can_be_tested(it)).count();
        let best = (views.into_iter())
            .map(|view| view.into_iter().filter(is_wanted).collect_vec())
            .filter(|view| !view.is_empty())
            .min_by_key(|view| Reverse(testable(view)))?;
        let trials = best.into_iter().map(Trial::new).collect();
        Some(Chosen { trials, ids })
    };
    cards.into_iter().filter_map(choose).collect()
}

fn can_be_tested(device: &Device) -> bool {
    let reading = device.live.reading.as_ref();
    reading.is_some_and(|reading| properties::unfit_for_a_probe(&reading.properties).is_none())
}

impl Chosen {
    pub fn is_cpu(&self) -> bool {
        (self.trials.iter()).any(|trial| trial.device.description.is_cpu())
    }

    /// Gives its locks, or ends its trials as busy.
    pub fn claim(&mut self, monitor: &Monitor, load: Option<Load>) -> Vec<Lock> {
        let (directory, mut locks) = (&monitor.rounds.settings.directory, Vec::new());
        let mut busy =
            (load.filter(|load| self.is_cpu() && load.is_high())).map(|it| it.to_string());
        for id in &self.ids {
            match directory.try_lock(LockName::BurnIn(id)) {
                Ok(Some(lock)) => locks.push(lock),
                Ok(None) => busy = Some("another burn-in is testing it".into()),
                Err(error) if monitor.has_daemon() => {
                    let text = format!("the daemon's probes cannot be kept off {id}: {error}");
                    terminal::warn(&text);
                }
                Err(_) => {}
            }
        }
        if let Some(cause) = busy {
            locks.clear();
            for trial in &mut self.trials {
                (trial.outcome).get_or_insert(ProbeOutcome::skipped(SkipReason::Busy, &*cause));
            }
        }
        locks
    }
}
