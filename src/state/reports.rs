//! What a change does to the known devices. Whoever sent it may have seen the cards later, or
//! otherwise, than this state has.

use super::devices::{Devices, fail, pass};
use crate::model::{Device, FailureReason, Handle, Labels, ProbeFailure, Text, Timestamp};

impl Devices {
    /// The device with this identity under its platform, or else the one in its place, whatever
    /// card that is.
    fn position(&self, card: &Labels, known_as: Option<&Labels>) -> Option<usize> {
        let has_its_identity = |device: &Device| {
            device.description.platform == card.platform
                && card.has_identity_of(&device.into()) == Some(true)
        };
        let at = |card: &Labels| self.all.iter().position(|it| it.place() == card.place());
        // The partitions of a card have one identity.
        (at(card).filter(|&at| has_its_identity(&self.all[at])))
            .or_else(|| self.all.iter().position(has_its_identity))
            .or_else(|| at(known_as?))
            .or_else(|| at(card))
    }

    /// None for a card that is not known.
    pub fn resolve(&self, card: &Labels, known_as: Option<&Labels>) -> Option<&Device> {
        let device = &self.all[self.position(card, known_as)?];
        (card.has_identity_of(&device.into()) != Some(false)).then_some(device)
    }

    pub fn record_pass(&mut self, handle: Handle, at: Timestamp) {
        if let Some(device) = self.find(handle) {
            pass(device, at);
        }
    }

    pub fn add_unknown(&mut self, cards: &[Labels]) {
        for card in cards {
            if self.position(card, None).is_none() {
                self.add(card.to_device());
            }
        }
    }

    /// A wrong result cannot wait for the next listing, so its card is taken in as it was reported,
    /// unless there has been a listing since. Gives the card as it is known now.
    pub fn record_wrong_result(
        &mut self,
        card: &Labels,
        known_as: Option<&Labels>,
        at: Timestamp,
        detail: Text,
    ) -> Labels {
        let index = (self.position(card, known_as)).unwrap_or_else(|| self.add(card.to_device()));
        let known = Labels::from(&self.all[index]);
        let is_same = card.has_identity_of(&known);
        let is_listed_since = is_same.is_some() && self.all[index].last_seen > at;
        if is_same == Some(false) {
            if is_listed_since {
                return card.clone();
            }
            let (device, new) = (&mut self.all[index], card.to_device());
            let (old, told) = (&mut device.description, new.description);
            (old.uuid, old.unique_id) = (told.uuid, told.unique_id);
            (old.model, old.serial) = (told.model, told.serial);
            device.probes = new.probes;
        }
        if !is_listed_since && card.pci_address.is_some() && card.pci_address != known.pci_address {
            let mut devices = self.all.iter();
            // No two may have one id. The next listing tells where the other one really is.
            let other = devices.position(|other| other.place() == (&known.platform, &card.id));
            let mut put = |at: usize, place: &Labels| {
                self.all[at].id = place.id.clone();
                self.all[at].description.pci_address = place.pci_address;
            };
            if let Some(other) = other {
                put(other, &known);
            }
            put(index, card);
        }
        let reason = FailureReason::WrongResult;
        fail(&mut self.all[index], at, ProbeFailure { reason, detail });
        Labels::from(&self.all[index])
    }

    /// A device that this process has just seen would only be found again.
    pub fn forget(&mut self, is_named: impl Fn(&Device) -> bool) {
        self.all
            .retain(|device| !is_named(device) || device.is_seen());
    }
}
