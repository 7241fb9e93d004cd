//! What becomes of known devices when their driver is renamed, upgraded or replaced.

use std::collections::BTreeSet;

use super::devices::{Devices, lose};
use super::naming;
use crate::model::{Description, Text};

impl Devices {
    /// A card that `driver` does not list goes where its listed twins go: to the new driver,
    /// and to the name that an upgrade gave them. It stays missing, and is known when it returns.
    pub(super) fn carry_along_twins(
        &mut self,
        driver: &Text,
        pairs: &[Option<usize>],
        reported: &[&Description],
    ) {
        for (pair, new) in pairs.iter().zip(reported) {
            let Some(known) = pair.map(|index| &self.all[index]) else {
                continue;
            };
            let old = &known.description;
            let renamed = old.model != new.model
                && new.may_be_upgraded_from(old)
                && !new.is_nameless()
                && reported.iter().all(|other| other.model != old.model);
            if known.driver == *driver && !renamed {
                continue;
            }
            let (old_driver, old_model) = (known.driver.clone(), old.model.clone());
            for (at, twin) in self.all.iter_mut().enumerate() {
                let is_alike = twin.driver == old_driver && twin.description.model == old_model;
                if is_alike && !pairs.contains(&Some(at)) {
                    twin.driver = driver.clone();
                    if renamed {
                        twin.description.model = new.model.clone();
                    }
                }
            }
            self.successors.insert(old_driver, driver.clone());
        }
    }

    /// Marks the devices of uninstalled drivers as missing, unless the same platform lists them
    /// under another driver already: an upgrade may install the new one before it removes the old.
    pub fn settle_orphans(&mut self, is_installed: impl Fn(&Text) -> bool) {
        let mut successors = std::mem::take(&mut self.successors);
        let (mut heirs, mut succeeded) = (BTreeSet::new(), BTreeSet::new());
        for index in 0..self.all.len() {
            let orphan = &self.all[index];
            if is_installed(&orphan.driver) {
                continue;
            }
            let is_heir = |at: &usize| {
                let heir = &self.all[*at];
                is_installed(&heir.driver)
                    && !heirs.contains(at)
                    && is_heir_of(&orphan.description, &heir.description)
            };
            let Some(at) = (0..self.all.len()).find(is_heir) else {
                continue;
            };
            let (orphan, heir) = (orphan.clone(), &mut self.all[at]);
            if index < at {
                heir.id = orphan.id;
            }
            heir.live.predecessor = Some(orphan.live.handle);
            if heir.probes.last.is_none() {
                heir.probes = orphan.probes;
            }
            successors.insert(orphan.driver, heir.driver.clone());
            succeeded.insert(orphan.live.handle);
            heirs.insert(at);
        }
        self.all
            .retain(|device| !succeeded.contains(&device.live.handle));
        // The rest follow, so that no heir answers for a second card in the next round.
        for orphan in self.all.iter_mut().filter(|it| !is_installed(&it.driver)) {
            lose(orphan);
            if let Some(successor) = successors.get(&orphan.driver)
                && is_installed(successor)
            {
                orphan.driver = successor.clone();
            }
        }
        naming::name_all(&mut self.all);
    }
}

/// Stricter than the pairing, since both have been listed side by side.
fn is_heir_of(old: &Description, new: &Description) -> bool {
    let alike = old.model == new.model;
    let has_its_memory = old.memory_bytes == new.memory_bytes;
    let is_it = match (old.pci_address, old.uuid) {
        (Some(_), _) => old.pci_address == new.pci_address && (alike || has_its_memory),
        (None, Some(_)) => old.uuid == new.uuid && alike,
        (None, None) => alike,
    };
    is_it && old.platform == new.platform
}
