//! The part of the state that is published.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::State;
use crate::model::{
    Count, Device, DriverFailureReason, DriverStatus, Expectation, Snapshot, Source, by_card,
};

impl State {
    pub fn snapshot(&self) -> Snapshot {
        let (mut devices, excluded): (Vec<_>, Vec<_>) = (self.devices().iter().cloned())
            .partition(|device| self.settings.shows(device) && !device.is_unconfirmed());
        devices.sort_by(|a, b| order(a).cmp(&order(b)));

        let handles: BTreeSet<_> = devices.iter().map(|device| device.live.handle).collect();
        let (mut drivers, mut loader_error) = (Vec::new(), None);
        for mut status in self.statuses.values().cloned() {
            let on_record = self.stuck_on_record.iter().filter(|it| **it == status.name);
            status.stuck_workers = status.stuck_workers.max(on_record.count() as u64);
            let has_devices = devices.iter().any(|device| device.driver == status.name);
            if has_devices || status.stuck_workers > 0 || self.is_a_driver(&status) {
                for platform in &mut status.platforms {
                    platform.devices.retain(|handle| handles.contains(handle));
                }
                drivers.push(status);
            } else if status.installed && status.up.is_some() {
                let cause = status.failure().map(|failure| failure.detail.clone());
                loader_error = cause.or_else(|| Some("no OpenCL driver is installed".into()));
            }
        }
        // NVML answers after the bus has been read.
        let mut unlisted = self.unlisted.clone();
        for hidden in self.devices().iter().filter(|it| it.live.is_found_hidden) {
            unlisted.retain(|gpu| hidden.description.pci_address != Some(gpu.address));
        }
        let expected = self.settings.expect.iter();
        Snapshot {
            settings: Arc::clone(&self.settings),
            counts: expected.map(|it| self.count(it, &devices)).collect(),
            excluded,
            unlisted,
            is_virtual: self.is_virtual,
            nvml: self.nvml.clone(),
            devices,
            drivers,
            opencl_up: self.opencl_up,
            loader_error,
            all_asked: self.has_asked_all(),
            state_error: self.state_error.clone(),
            unread: self.unread.clone(),
            has_saved: self.has_saved,
            holds: self.holds.clone(),
        }
    }

    /// The loader, asked for want of any driver, is one only if there is something behind it.
    fn is_a_driver(&self, status: &DriverStatus) -> bool {
        match self.installed.get(&status.name).map(|it| &it.source) {
            Some(Source::Loader) => {
                let failed_inside =
                    status.failures.total() > status.failures.of(DriverFailureReason::Load);
                !status.platforms.is_empty() || (status.up == Some(false) && failed_inside)
            }
            source => source.is_some(),
        }
    }

    fn count(&self, expectation: &Expectation, devices: &[Device]) -> Count {
        let matching = devices.iter().filter(|device| expectation.counts(device));
        // A card's instances stand for it.
        let instances = (matching.clone()).filter(|it| it.description.is_mig_instance());
        let divided: BTreeSet<_> = instances.map(Device::card).collect();
        let matching =
            matching.filter(|it| !(it.is_hidden_by_mig() && divided.contains(&it.card())));
        let found = distinct_cards(matching.clone().filter(|it| !it.is_absent()));
        let is_known = self.all_asked_once || self.has_history || found >= expectation.count;
        Count {
            expectation: expectation.clone(),
            found: is_known.then_some(found),
            known: distinct_cards(matching),
        }
    }
}

fn order(device: &Device) -> impl Ord {
    let own = &device.description;
    let group = (&device.driver, &own.platform, own.pci_address, &own.model);
    // Length before text puts `…-10` after `…-9`.
    (group, device.id.len(), &device.id)
}

/// One card under two platforms counts once; its partitions under one platform count each.
fn distinct_cards<'a>(devices: impl Iterator<Item = &'a Device> + Clone) -> usize {
    let partitions = |views: &Vec<Vec<_>>| views.iter().map(Vec::len).max();
    by_card(devices).iter().filter_map(partitions).sum()
}
