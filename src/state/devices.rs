//! The known devices, and what an answer, a loss or a probe does to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{identity, naming};
use crate::model::{
    Description, Device, DeviceReport, Handle, LastProbe, Live, Position, Presence, ProbeHistory,
    ProbeOutcome, Reading, Text, Timestamp,
};
use crate::properties::AVAILABLE;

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
    pub fn restore(&mut self, stored: Vec<Device>) {
        self.all.clear();
        for device in stored {
            self.add(device);
        }
    }

    fn add(&mut self, mut device: Device) -> usize {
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
        let pairs = identity::pair(&self.all, driver, is_installed, &descriptions);
        let positions = Position::of_each(&descriptions);
        let listed: BTreeSet<_> = pairs.iter().flatten().copied().collect();
        self.carry_along_twins(driver, &pairs, &descriptions);
        for (index, device) in self.all.iter_mut().enumerate() {
            if device.driver == *driver && !listed.contains(&index) {
                lose(device);
            }
        }
        let mut handles = vec![Handle::default(); reports.len()];
        let mut reports: Vec<_> = reports.into_iter().enumerate().collect();
        // New devices are numbered in this order, which the driver's own must not sway.
        reports.sort_by_key(|(_, DeviceReport { description, .. })| {
            (
                description.pci_address,
                description.uuid,
                description.memory_bytes,
                description.name.clone(),
            )
        });
        for (place, report) in reports {
            let index = pairs[place].unwrap_or_else(|| self.add_new(&report.description));
            update(&mut self.all[index], driver, report, positions[place], at);
            handles[place] = self.all[index].live.handle;
        }
        for device in self.all.iter_mut().filter(|device| device.is_present()) {
            if self.newcomers.contains(&device.live.handle) {
                device.id = Text::default();
            }
        }
        naming::name_all(&mut self.all);
        handles
    }

    fn add_new(&mut self, description: &Description) -> usize {
        let index = self.add(Device {
            id: Text::default(),
            driver: Text::default(),
            description: description.clone(),
            presence: Presence::Listed,
            last_seen: Timestamp::default(),
            probes: ProbeHistory::default(),
            live: Live::default(),
        });
        self.newcomers.insert(self.all[index].live.handle);
        index
    }

    pub fn lose_all_of(&mut self, driver: &Text) {
        self.all
            .iter_mut()
            .filter(|device| device.driver == *driver)
            .for_each(lose);
        naming::name_all(&mut self.all);
    }

    pub fn record_probe(&mut self, handle: Handle, at: Timestamp, outcome: ProbeOutcome) {
        // A device that left during its probe is missing, and not failing as well.
        let is_meant = |device: &&mut Device| device.live.handle == handle && device.is_present();
        let Some(Device { probes, live, .. }) = self.all.iter_mut().find(is_meant) else {
            return;
        };
        let is_discarded = matches!(outcome, ProbeOutcome::Discarded(_));
        live.discards = if is_discarded { live.discards + 1 } else { 0 };
        match outcome {
            ProbeOutcome::Discarded(_) => return,
            ProbeOutcome::Skipped { reason, .. } => {
                live.skips.add(reason);
                live.skipped = Some(reason);
                return;
            }
            ProbeOutcome::Measured(measurement) => {
                live.measurement = Some(measurement);
                *probes = ProbeHistory {
                    last: Some(LastProbe::Succeeded),
                    last_success: Some(at),
                    ..ProbeHistory::default()
                };
            }
            ProbeOutcome::Failed(failure) => {
                live.measurement = None;
                live.failures.add(failure.reason);
                probes.consecutive_failures.add(failure.reason);
                probes.last = Some(LastProbe::Failed { at, failure });
            }
        }
        live.runs += 1;
        live.skipped = None;
    }
}

fn update(
    device: &mut Device,
    driver: &Text,
    report: DeviceReport,
    position: Position,
    at: Timestamp,
) {
    let (old, mut new) = (&device.description, report.description.clone());
    // A card that is falling off the bus may be listed and refuse every query.
    if new.is_nameless() {
        new.model = old.model.clone();
        new.device_type = new.device_type.or(old.device_type);
        new.uuid = new.uuid.or(old.uuid);
        new.pci_address = new.pci_address.or(old.pci_address);
        new.memory_bytes = new.memory_bytes.or(old.memory_bytes);
    }
    if new.pci_address.is_some() && new.pci_address != old.pci_address {
        device.id = Text::default();
    }
    // A new card does not answer for the failures of the one that it replaced.
    let is_another_card = match old.uuid.zip(new.uuid) {
        Some((old, new)) => old != new,
        None => {
            let renamed_by_upgrade =
                old.driver_version != new.driver_version && old.memory_bytes == new.memory_bytes;
            old.model != new.model && !renamed_by_upgrade
        }
    };
    if is_another_card {
        device.probes = ProbeHistory::default();
        device.live.measurement = None;
    }
    device.presence = match AVAILABLE.flag(&report.properties) {
        Some(true) => Presence::Available,
        Some(false) => Presence::Unavailable,
        None => Presence::Listed,
    };
    device.driver = driver.clone();
    device.description = new;
    device.last_seen = at;
    device.live.reading = Some(Reading {
        reported: report.description,
        properties: Arc::new(report.properties),
        position,
    });
}

pub(super) fn lose(device: &mut Device) {
    device.presence = Presence::Missing;
    device.live.reading = None;
    device.live.measurement = None;
    device.live.skipped = None;
}
