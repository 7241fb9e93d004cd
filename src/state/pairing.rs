//! Which known device each reported one is.

use itertools::{Itertools, iproduct};
use strum::VariantArray;

use crate::model::{Description, Device, Identity, PciAddress, Text};

/// Grounds for taking a reported device to be a known one, strongest first.
#[derive(Clone, Copy, VariantArray)]
enum Evidence {
    Unchanged,
    IdentifiersAndModel,
    IdentityAtAnotherAddress,
    AddressAndModel,
    /// The bus was renumbered. Some drivers make the UUID from the address, so it moved too.
    ModelJustSeen,
    /// An upgrade renamed it.
    UpgradedAtItsAddress,
    /// The same, while the bus was renumbered.
    UpgradedJustSeen,
    /// An unknown card that arrives while one of its model is missing.
    Model,
    /// A card that was missing during such an upgrade is back.
    Upgraded,
    Identity,
    /// A new card in the old slot.
    Address,
    /// The name changed, and nothing else identifies the device.
    MemorySize,
    Renamed,
}

/// A description, and which of its identifiers no other device of its platform has.
struct Subject<'a> {
    description: &'a Description,
    sole_identity: Option<Identity>,
    sole_address: Option<PciAddress>,
}

impl Subject<'_> {
    fn has_identity_of(&self, other: &Subject) -> Option<bool> {
        let (own, other) = (self.sole_identity.as_ref()?, other.sole_identity.as_ref()?);
        own.same(other)
    }
}

struct Candidate<'a> {
    index: usize,
    subject: Subject<'a>,
    /// It was in the last answer of its driver that had any device.
    recent: bool,
    /// Its slot still holds a GPU that this answer lacks.
    is_still_in_its_slot: bool,
}

/// For each reported device, its index in `known`; no index stands twice. A driver's own
/// devices come first, then those of drivers that are no longer installed.
pub fn pair(
    known: &[Device],
    driver: &Text,
    is_installed: impl Fn(&Text) -> bool,
    reported: &[&Description],
) -> Vec<Option<usize>> {
    let listed: Vec<_> = reported.iter().filter_map(|new| new.pci_address).collect();
    let reported = subjects(reported);
    let mut pairs = vec![None; reported.len()];
    let own = candidates(known, &listed, |device| device.driver == *driver);
    let orphans = candidates(known, &listed, |device| !is_installed(&device.driver));
    // Such a card must not be taken for what another platform remembers of it.
    let is_known_as_it_is = |new: &Subject| {
        let is_it = |old: &Description| {
            old.platform == new.description.platform
                && old.has_identity_of(new.description) == Some(true)
        };
        new.sole_identity.is_some() && known.iter().any(|it| is_it(&it.description))
    };
    // Nor is that memory of any other card, where this answer has the card itself.
    let is_another_reported_card = |old: &Subject, new: &Subject| {
        let is_it = |other: &Subject| old.has_identity_of(other) == Some(true);
        !is_it(new) && reported.iter().any(is_it)
    };
    for (mut candidates, are_own) in [(own, true), (orphans, false)] {
        for (evidence, any_platform) in iproduct!(Evidence::VARIANTS, [false, true]) {
            // A new name under a new platform of a new driver is simply another device.
            let is_by_new_name = matches!(evidence, Evidence::Renamed | Evidence::Upgraded);
            if any_platform && !are_own && is_by_new_name {
                continue;
            }
            let all = reported.iter().zip(&mut pairs);
            for (new, pair) in all.filter(|(_, pair)| pair.is_none()) {
                let any_platform = any_platform && !is_known_as_it_is(new);
                let fits = |old: &Candidate| {
                    let is_of_its_platform =
                        old.subject.description.platform == new.description.platform;
                    evidence.holds(old, new)
                        && (is_of_its_platform
                            || (any_platform && !is_another_reported_card(&old.subject, new)))
                };
                let found = candidates.iter().position(fits);
                *pair = found.map(|at| candidates.remove(at).index);
            }
        }
    }
    pairs
}

impl Evidence {
    fn holds(self, candidate: &Candidate, subject: &Subject) -> bool {
        let (old, new) = (candidate.subject.description, subject.description);
        if old.is_mig_instance() != new.is_mig_instance() {
            return false;
        }
        let model = old.model == new.model;
        let memory = old.memory_bytes == new.memory_bytes;
        let is_same = candidate.subject.has_identity_of(subject);
        let identity = is_same == Some(true);
        let identifiers =
            old.uuid == new.uuid && old.pci_address == new.pci_address && is_same != Some(false);
        let addresses = candidate.subject.sole_address.zip(subject.sole_address);
        let address = addresses.is_some_and(|(old, new)| old == new);
        let elsewhere = (old.pci_address.zip(new.pci_address)).is_some_and(|(old, new)| old != new);
        if elsewhere && candidate.is_still_in_its_slot && !identity {
            return false;
        }
        let types = old.device_type.zip(new.device_type);
        let same_type = types.is_none_or(|(old, new)| old == new);
        let may_be_renamed = same_type && candidate.recent && !elsewhere;
        let upgraded = same_type && old.memory_bytes.is_some() && new.may_be_upgraded_from(old);
        match self {
            Self::Unchanged => identifiers && model && memory,
            Self::IdentifiersAndModel => identifiers && model,
            Self::IdentityAtAnotherAddress => identity && !address && (model || upgraded),
            Self::AddressAndModel => address && model,
            Self::ModelJustSeen => model && candidate.recent,
            Self::UpgradedAtItsAddress => upgraded && address,
            Self::UpgradedJustSeen => upgraded && candidate.recent,
            Self::Model => model,
            Self::Upgraded => upgraded,
            Self::Identity => identity,
            Self::Address => address,
            Self::MemorySize => may_be_renamed && memory && old.memory_bytes.is_some(),
            Self::Renamed => {
                let is_nameless = old.is_nameless() || new.is_nameless();
                let explained = is_nameless || old.driver_version != new.driver_version;
                // A running host has not lost its processor, whatever that is called now.
                (old.is_cpu() && new.is_cpu()) || (may_be_renamed && explained)
            }
        }
    }
}

/// Present ones first, so that among devices alike the same one stays missing.
fn candidates<'a>(
    known: &'a [Device],
    listed: &[PciAddress],
    wanted: impl Fn(&Device) -> bool,
) -> Vec<Candidate<'a>> {
    let chosen = known.iter().enumerate().filter(|(_, it)| wanted(it));
    let mut chosen = chosen.collect_vec();
    let sightings = chosen.iter().map(|&(_, it)| (&it.driver, it.last_seen));
    let newest = sightings.into_grouping_map().max();
    let is_recent =
        |device: &Device| device.is_present() || device.last_seen == newest[&device.driver];
    chosen.sort_by_key(|(_, device)| (!device.is_present(), !is_recent(device)));
    let is_unlisted = |address| !listed.contains(&address);
    let descriptions = chosen.iter().map(|(_, it)| &it.description).collect_vec();
    (chosen.iter().zip(subjects(&descriptions)))
        .map(|(&(index, device), subject)| Candidate {
            index,
            subject,
            recent: is_recent(device),
            is_still_in_its_slot: device.slot().is_some_and(|slot| is_unlisted(slot.address))
                && device.description.pci_address.is_none_or(is_unlisted),
        })
        .collect()
}

fn subjects<'a>(descriptions: &[&'a Description]) -> Vec<Subject<'a>> {
    let identity_of = |it: &'a Description| (&it.platform, Identity::of(it));
    let address_of = |it: &'a Description| (&it.platform, it.pci_address);
    let identities = descriptions.iter().copied().counts_by(identity_of);
    let addresses = descriptions.iter().copied().counts_by(address_of);
    let subject = |&it: &&'a Description| Subject {
        description: it,
        sole_identity: Identity::of(it).filter(|_| identities[&identity_of(it)] == 1),
        sole_address: it.pci_address.filter(|_| addresses[&address_of(it)] == 1),
    };
    descriptions.iter().map(subject).collect()
}
