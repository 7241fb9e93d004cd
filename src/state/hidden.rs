//! Which known device each card is that MIG hides. NVML's word stands in for the driver's listing.

use super::devices::Devices;
use super::naming;
use crate::model::{Description, Device, Handle, Presence, Signs, Text, Timestamp};

impl Devices {
    /// Gives their signs, and empty ones for each device whose slot another card has taken.
    pub(super) fn record_hidden(
        &mut self,
        driver: &Text,
        at: Timestamp,
        mut found: Vec<(Description, Signs)>,
    ) -> Vec<(Handle, Option<Signs>)> {
        for device in self.of_driver(driver) {
            device.live.is_found_hidden = false;
        }
        found.retain(|(new, _)| !self.all.iter().any(|it| it.is_present() && is_at(it, new)));
        // The known ones first, so that a newcomer takes no record whose card has only moved.
        found.sort_by_key(|(new, _)| !self.all.iter().any(|it| is_it(it, new)));
        let mut told = Vec::new();
        for (new, signs) in found {
            let Some(index) = self.hidden_device(driver, &new) else {
                continue;
            };
            let others = self.of_driver(driver).filter(|it| is_at(it, &new));
            told.extend(others.map(|it| (it.live.handle, Some(Signs::default()))));
            let device = &mut self.all[index];
            if !is_at(device, &new) {
                (device.id, device.description.pci_address) = (Text::default(), new.pci_address);
            } else if device.description.platform == new.platform
                && device.description.has_identity_of(&new) == Some(false)
            {
                (device.description, device.probes) = (new, Default::default());
            }
            (device.last_seen, device.live.is_found_hidden) = (at, true);
            told.push((device.live.handle, Some(signs)));
        }
        if !told.is_empty() {
            naming::name_all(&mut self.all);
        }
        told
    }

    /// None for a card that only another driver has.
    fn hidden_device(&mut self, driver: &Text, new: &Description) -> Option<usize> {
        let own = |fits: fn(&Device, &Description) -> bool| {
            let mut devices = self.all.iter();
            devices.position(|it| it.driver == *driver && !it.is_seen() && fits(it, new))
        };
        if let Some(index) = own(is_it).or_else(|| own(is_at)) {
            return Some(index);
        }
        let device = Device {
            presence: Presence::Missing,
            ..Device::new(Text::default(), driver.clone(), new.clone())
        };
        (!self.all.iter().any(|it| is_at(it, new))).then(|| self.add(device))
    }
}

fn is_it(device: &Device, card: &Description) -> bool {
    device.description.has_identity_of(card) == Some(true)
}

/// An instance has the address of its whole card.
fn is_at(device: &Device, card: &Description) -> bool {
    device.description.pci_address == card.pci_address && !device.description.is_mig_instance()
}
