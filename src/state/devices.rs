//! The known devices, and what an answer, a loss or a probe does to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

use super::{naming, pairing};
use crate::model::{
    Description, Device, DeviceReport, Handle, Position, Presence, ProbeFailure, ProbeHistory,
    ProbeOutcome, Prober, Reading, SkipReason, Text, Timestamp, model_name,
};
use crate::properties::AVAILABLE;

const MAX_MISSING: usize = 1024;

/// In the order in which they were first seen.
#[derive(Clone, Default)]
pub struct Devices {
    pub all: Vec<Device>,
    handles_given: u64,
    /// First seen while some driver has yet to give its first answer. They are named anew with
    /// each answer, so that it does not matter which driver is quicker.
    pub newcomers: BTreeSet<Handle>,
    /// For an uninstalled driver, the one that took over some of its devices.
    pub(super) successors: BTreeMap<Text, Text>,
}

impl Devices {
    /// Any devices that are already known were found while the stored ones could not be read.
    pub fn restore(&mut self, mut stored: Vec<Device>) {
        for device in &mut stored {
            // Release 0.1.0 stored a generic name as it was. Left so, the card would look like another.
            let card = &mut device.description;
            let current = model_name(&card.name, card.board.as_ref());
            if current.starts_with(&format!("{} (", card.model)) {
                card.model = current;
            }
        }
        let mut learnt = std::mem::take(&mut self.all);
        stored.into_iter().for_each(|device| _ = self.add(device));
        learnt.sort_by_key(|device| device.driver.clone());
        for own in learnt.chunk_by(|one, other| one.driver == other.driver) {
            let descriptions: Vec<_> = own.iter().map(|device| &device.description).collect();
            let pairs = pairing::pair(&self.all, &own[0].driver, |_| true, &descriptions);
            for (mut device, pair) in own.iter().cloned().zip(pairs) {
                let Some(index) = pair else {
                    self.all.push(device);
                    continue;
                };
                let (stored, now) = (&self.all[index], &device.description);
                if stored.description.pci_address == now.pci_address {
                    device.id = stored.id.clone();
                }
                if device.probes.last.is_none() && !is_another_card(&stored.description, now) {
                    device.probes = stored.probes.clone();
                }
                self.all[index] = device;
            }
        }
        if !learnt.is_empty() {
            naming::name_all(&mut self.all);
        }
        self.note_shared_identities();
    }

    pub(super) fn note_shared_identities(&mut self) {
        let uuid = |it: &Description| Some((it.uuid?, it.platform.clone()));
        let unique_id = |it: &Description| Some((it.unique_id.clone()?, it.platform.clone()));
        let all = self.all.iter().map(|device| &device.description);
        let shared_uuids = all.clone().filter_map(uuid).duplicates().collect_vec();
        // The partitions of one card share theirs by right.
        let cards = all.filter_map(|it| Some((unique_id(it)?, it.pci_address?.first_function())));
        let shared_ids = cards.unique().map(|(id, _)| id).duplicates().collect_vec();
        for device in &mut self.all {
            let (own, live) = (&device.description, &mut device.live);
            live.shares_uuid = uuid(own).is_some_and(|it| shared_uuids.contains(&it));
            live.shares_unique_id = unique_id(own).is_some_and(|it| shared_ids.contains(&it));
        }
    }

    pub(super) fn add(&mut self, mut device: Device) -> usize {
        self.handles_given += 1;
        device.live.handle = Handle(self.handles_given);
        self.all.push(device);
        self.all.len() - 1
    }

    /// Takes in all that one driver lists, and gives each report's handle.
    pub fn reconcile(
        &mut self,
        driver: &Text,
        is_installed: impl Fn(&Text) -> bool,
        reports: Vec<DeviceReport>,
        at: Timestamp,
    ) -> Vec<Handle> {
        let descriptions: Vec<_> = reports.iter().map(|report| &report.description).collect();
        let pairs = pairing::pair(&self.all, driver, is_installed, &descriptions);
        let positions = Position::of_each(&descriptions);
        self.carry_along_twins(driver, &pairs, &descriptions);
        for (index, device) in self.all.iter_mut().enumerate() {
            if device.driver == *driver && !pairs.contains(&Some(index)) {
                lose(device);
            }
        }
        let mut handles = vec![Handle::default(); reports.len()];
        let mut reports: Vec<_> = reports.into_iter().enumerate().collect();
        // New devices are numbered in this order, which the driver's own must not sway.
        reports.sort_by_key(|(_, report)| {
            let it = &report.description;
            (it.pci_address, it.uuid, it.memory_bytes, it.name.clone())
        });
        for (place, report) in reports {
            let index = pairs[place].unwrap_or_else(|| self.add_new(&report.description));
            let device = &mut self.all[index];
            update(device, driver, report, positions[place]);
            device.last_seen = at;
            handles[place] = device.live.handle;
        }
        for device in &mut self.all {
            if device.is_present() && self.newcomers.contains(&device.live.handle) {
                device.id = Text::default();
            }
        }
        self.keep_within_bound();
        self.note_shared_identities();
        naming::name_all(&mut self.all);
        handles
    }

    /// Those that were found last go first, so that a driver which makes up devices pushes out no real one.
    fn keep_within_bound(&mut self) {
        let mut missing = 0;
        self.all.retain(|device| {
            missing += usize::from(!device.is_present());
            device.is_present() || missing <= MAX_MISSING
        });
    }

    pub fn disregard_uuids(&mut self, handles: &[Handle]) {
        for device in &mut self.all {
            if handles.contains(&device.live.handle) {
                (device.live.has_unsteady_uuid, device.description.uuid) = (true, None);
            }
        }
    }

    fn add_new(&mut self, description: &Description) -> usize {
        let device = Device::new(Text::default(), Text::default(), description.clone());
        let index = self.add(device);
        self.newcomers.insert(self.all[index].live.handle);
        index
    }

    pub fn lose_all_of(&mut self, driver: &Text) {
        self.of_driver(driver).for_each(lose);
        naming::name_all(&mut self.all);
    }

    pub(super) fn of_driver(&mut self, driver: &Text) -> impl Iterator<Item = &mut Device> {
        self.all.iter_mut().filter(move |it| it.driver == *driver)
    }

    pub fn find(&mut self, handle: Handle) -> Option<&mut Device> {
        self.all.iter_mut().find(|it| it.live.handle == handle)
    }
}

pub fn record_probe(device: &mut Device, at: Timestamp, by: Prober, outcome: ProbeOutcome) {
    // A device that left during its probe is missing, and not failing as well.
    if !device.is_present() {
        return;
    }
    let live = &mut device.live;
    let skip = outcome.skip_reason();
    let is_discarded = skip == Some(SkipReason::Discarded);
    live.discards = if is_discarded { live.discards + 1 } else { 0 };
    if !matches!(skip, Some(SkipReason::Paused | SkipReason::Discarded)) {
        live.is_exclusive = skip == Some(SkipReason::ExclusiveMode);
        live.last_sign_of_a_job = match &outcome {
            _ if live.signs.is_none() => live.last_sign_of_a_job,
            ProbeOutcome::Measured(small) if !small.has_figures() => Some(SkipReason::Busy),
            _ => skip.filter(|it| matches!(it, SkipReason::Busy | SkipReason::ExclusiveMode)),
        };
    }
    match outcome {
        ProbeOutcome::Discarded(_) => live.skips.add(SkipReason::Discarded),
        ProbeOutcome::Skipped { reason, .. } => {
            live.skips.add(reason);
            live.skipped = Some(reason);
            if reason == SkipReason::ExclusiveMode {
                device.probes.drop_failures();
            }
        }
        ProbeOutcome::Measured(measurement) => {
            live.measurement = Some(measurement).filter(|it| it.has_figures());
            live.measured_at = (by == Prober::Periodic).then_some(at);
            pass(device, at);
        }
        ProbeOutcome::Failed(failure) => fail(device, at, failure),
    }
}

pub(super) fn pass(Device { probes, live, .. }: &mut Device, at: Timestamp) {
    probes.pass(at);
    live.runs += 1;
    live.skipped = None;
}

pub(super) fn fail(Device { probes, live, .. }: &mut Device, at: Timestamp, failure: ProbeFailure) {
    live.measurement = None;
    live.failures.add(failure.reason);
    live.runs += 1;
    live.skipped = None;
    probes.fail(at, failure);
}

fn update(device: &mut Device, driver: &Text, report: DeviceReport, position: Position) {
    let (old, mut new) = (&device.description, report.description.clone());
    let refuses_queries = new.is_nameless() && new.device_type.is_none();
    new.uuid = new.uuid.filter(|_| !device.live.has_unsteady_uuid);
    // A card that is falling off the bus may be listed and refuse every query.
    if new.is_nameless() {
        new.model = old.model.clone();
        new.device_type = new.device_type.or(old.device_type);
        new.uuid = new.uuid.or(old.uuid);
        new.unique_id = new.unique_id.or(old.unique_id.clone());
        new.pci_address = new.pci_address.or(old.pci_address);
        new.memory_bytes = new.memory_bytes.or(old.memory_bytes);
    }
    let has_moved = new.pci_address.is_some() && new.pci_address != old.pci_address;
    if has_moved {
        device.id = Text::default();
        device.live.loaded_link = None;
    }
    // A new card does not answer for the failures of the one that it replaced.
    if is_another_card(old, &new) {
        device.probes = ProbeHistory::default();
        device.live.measurement = None;
        device.live.loaded_link = None;
        device.live.signs = None;
    } else if !has_moved || old.has_identity_of(&new) == Some(true) {
        // NVML tells these after the listing.
        if new.is_nvidia_card() || new.is_nameless() {
            new.serial = new.serial.or(old.serial.clone());
        }
        (new.nvidia_minor, new.partitioning) = (old.nvidia_minor, old.partitioning.clone());
    }
    device.presence = match AVAILABLE.flag(&report.properties) {
        _ if refuses_queries => Presence::Unavailable,
        Some(true) => Presence::Available,
        Some(false) => Presence::Unavailable,
        None => Presence::Listed,
    };
    device.driver = driver.clone();
    device.description = new;
    device.live.reading = Some(Reading {
        reported: report.description,
        properties: Arc::new(report.properties),
        position,
    });
}

fn is_another_card(old: &Description, new: &Description) -> bool {
    match old.has_identity_of(new) {
        Some(is_same) => !is_same,
        None => old.model != new.model && !new.may_be_upgraded_from(old),
    }
}

pub(super) fn lose(device: &mut Device) {
    device.presence = Presence::Missing;
    device.live.reading = None;
    device.live.measurement = None;
    device.live.skipped = None;
}
