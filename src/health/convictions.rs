//! The cards that have computed a wrong result which nobody has cleared, in this host or away.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::device::WrongResults;
use crate::model::{Identity, Labels, Text, Timestamp};

/// Part of the stored formats of the history and of `wrong-results.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Convictions {
    /// Rises with each change, so that of two copies the later is known. Release 0.2.0 has none.
    revision: u64,
    #[serde(rename = "cards")]
    all: Vec<Conviction>,
    #[serde(skip)]
    restored_revision: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conviction {
    /// As it was last seen.
    pub card: Labels,
    /// Only steady ones. Two platforms may each have their own for one card.
    identities: Vec<Identity>,
    /// Those that have given the whole card one of them, and so can tell it from any other.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    platforms: BTreeSet<Text>,
    /// It was replaced or forgotten, so its id may be another card's.
    pub is_away: bool,
    #[serde(flatten)]
    pub results: WrongResults,
    /// Of the latest wrong result.
    #[serde(rename = "at_ms")]
    pub at: Timestamp,
    /// Before the first.
    #[serde(rename = "last_pass_ms")]
    pub last_pass: Option<Timestamp>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// A known device, in this judgement and in the last.
pub struct Whereabouts {
    pub before: Option<Labels>,
    pub now: Labels,
    /// This process has seen it in its driver's last answer.
    pub is_listed: bool,
    pub is_steady: bool,
    /// What it gives for an identity, if another listed card gives the same.
    pub shared: Option<Identity>,
}

impl Whereabouts {
    fn was_at(&self, card: &Labels) -> bool {
        self.before.as_ref().unwrap_or(&self.now).place() == card.place()
    }
}

impl Conviction {
    pub fn new(card: Labels, latest: Text, at: Timestamp, last_pass: Option<Timestamp>) -> Self {
        Self {
            card,
            identities: Vec::new(),
            platforms: BTreeSet::new(),
            is_away: false,
            results: WrongResults { count: 1, latest },
            at,
            last_pass,
            unknown: serde_json::Map::new(),
        }
    }

    /// None unless both have an identity.
    fn has_identity_of(&self, card: &Labels) -> Option<bool> {
        let other = card.identity()?;
        self.identities.iter().map(|own| own.same(&other)).max()?
    }

    fn is_identified_as(&self, card: &Labels) -> bool {
        self.has_identity_of(card) == Some(true)
    }

    /// Another UUID alone does not tell, since each platform may have its own.
    fn is_surely_not(&self, card: &Labels) -> bool {
        let have_unique_ids = self.card.unique_id.is_some() && card.unique_id.is_some();
        self.has_identity_of(card) == Some(false)
            && (have_unique_ids || self.platforms.contains(&card.platform))
    }

    pub fn is_of(&self, card: &Labels) -> bool {
        (self.has_identity_of(card)).unwrap_or(!self.is_away && card.id == self.card.id)
    }

    /// A platform that has lost the card may remember it in a slot that is now another's.
    pub fn applies_to(&self, card: &Labels, is_listed: bool) -> bool {
        // Under its own platform, another id is another of its partitions.
        let is_another_view = is_listed && card.platform != self.card.platform;
        !self.is_away && self.is_of(card) && (is_another_view || card.id == self.card.id)
    }

    pub fn learn_identity(&mut self, card: &Labels) {
        let Some(new) = card.identity() else {
            return;
        };
        (self.platforms).extend((card.id == card.card()).then(|| card.platform.clone()));
        let mut known = self.identities.iter_mut();
        match known.find(|own| own.same(&new) == Some(true)) {
            Some(own) => own.complete(new),
            None => self.identities.push(new),
        }
    }

    fn leave(&mut self) {
        self.learn_identity(&self.card.clone());
        self.is_away = true;
    }

    fn follow(&mut self, devices: &[Whereabouts], replaced: &[Labels]) {
        for shared in devices.iter().filter_map(|it| it.shared.as_ref()) {
            self.identities.retain(|own| own.same(shared) != Some(true));
        }
        let is_instance = self.card.description().is_mig_instance();
        let is_itself = |it: &&Whereabouts| it.is_listed && self.is_identified_as(&it.now);
        let found = (devices.iter().filter(is_itself)).min_by_key(|it| !it.was_at(&self.card));
        if let Some(found) = found {
            (self.card, self.is_away) = (found.now.clone(), false);
            self.learn_identity(&found.now);
        } else if !self.is_away {
            self.follow_place(devices, replaced, is_instance);
        }
        if self.is_away {
            return;
        }
        if is_instance {
            self.follow_whole_card(devices);
        }
        let is_here = |it: &&Whereabouts| {
            it.now.id == self.card.id && (it.is_listed || it.now.platform == self.card.platform)
        };
        if self.identities.is_empty()
            && let Some(device) = devices.iter().filter(is_here).find(|it| it.is_steady)
        {
            self.learn_identity(&device.now);
        }
    }

    /// Where no listed device has its identity.
    fn follow_place(&mut self, devices: &[Whereabouts], replaced: &[Labels], is_instance: bool) {
        let is_its_card = |old: &&Labels| match is_instance {
            true => old.card() == self.card.card(),
            false => self.is_of(old) && old.id == self.card.id,
        };
        let is_another = |it: &Whereabouts| self.has_identity_of(&it.now) == Some(false);
        let has_its_slot = |it: &Whereabouts| {
            it.is_listed && it.now.id == self.card.id && self.is_surely_not(&it.now)
        };
        let own = devices.iter().find(|it| it.was_at(&self.card));
        let is_ousted = || own.is_some_and(is_another) || devices.iter().any(has_its_slot);
        if let Some(old) = replaced.iter().find(is_its_card) {
            self.learn_identity(old);
            self.is_away = true;
        } else if !is_instance && is_ousted() {
            self.leave();
        } else if let Some(own) = own.filter(|it| !is_another(it)) {
            self.card = own.now.clone();
        } else if let Some(heir) = self.under_another_platform(devices) {
            self.card = heir.now.clone();
            if heir.is_steady || !self.identities.is_empty() {
                self.learn_identity(&heir.now);
            }
        } else {
            self.leave();
        }
    }

    /// A MIG instance has a UUID of its own, which goes with it. The whole card's is what lasts.
    fn follow_whole_card(&mut self, devices: &[Whereabouts]) {
        if !self.card.description().is_mig_instance() {
            self.identities = Vec::from_iter(self.card.identity());
        } else if self.platforms.is_empty()
            && let Some(whole) = devices.iter().find(|it| it.now.id == self.card.card())
        {
            self.learn_identity(&whole.now);
        }
    }

    /// Where its own device has been forgotten, or was a partition of a card that is still here.
    fn under_another_platform<'a>(&self, devices: &'a [Whereabouts]) -> Option<&'a Whereabouts> {
        let same_card = devices.iter().find(|it| self.is_of(&it.now));
        // The other whole cards that its own platform knows. One may be in its slot by now.
        let others = devices.iter().map(|it| &it.now).filter(|it| {
            it.platform == self.card.platform
                && [it, &self.card].iter().all(|it| it.id == it.card())
                && self.has_identity_of(it) == Some(false)
        });
        let may_be_it = |card: &Labels| {
            let is_other =
                |it: &Labels| it.id == self.card.id || it.has_identity_of(card) == Some(true);
            card.card() == self.card.card()
                && !self.is_surely_not(card)
                && !others.clone().any(is_other)
        };
        let at_its_address = devices.iter().filter(|it| may_be_it(&it.now));
        let unlikeness = |Whereabouts { now, .. }: &&Whereabouts| {
            let is_instance = now.description().is_mig_instance();
            (is_instance, now.id != self.card.id, now.id != now.card())
        };
        same_card.or_else(|| at_its_address.min_by_key(unlikeness))
    }
}

impl Convictions {
    pub fn all(&self) -> &[Conviction] {
        &self.all
    }

    pub fn of(&self, card: &Labels) -> Option<&Conviction> {
        self.all.iter().find(|conviction| conviction.is_of(card))
    }

    /// A convicted identity is known to be steady.
    pub fn know(&self, card: &Labels) -> bool {
        self.all.iter().any(|it| it.is_identified_as(card))
    }

    /// True for those of a release that did not keep them, and before the first wrong result.
    pub fn are_untouched(&self) -> bool {
        self.revision == 0
    }

    /// The only way to change them.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Vec<Conviction>) -> T) -> T {
        let before = self.all.clone();
        let result = edit(&mut self.all);
        self.revision = self.revision.saturating_add((self.all != before).into());
        result
    }

    /// Adds one more wrong result, and is true if the card had one already. `tested` is the card as
    /// its probe saw it, whose identity has thus been the same in two loads of its driver.
    pub fn add(&mut self, mut new: Conviction, tested: &Labels) -> bool {
        self.edit(|all| {
            let earlier = all.iter().position(|earlier| earlier.is_of(&new.card));
            if let Some(earlier) = earlier.map(|at| all.remove(at)) {
                new.results.count = earlier.results.count.saturating_add(1);
                (new.identities, new.unknown) = (earlier.identities, earlier.unknown);
                (new.platforms, new.last_pass) = (earlier.platforms, earlier.last_pass);
            }
            new.learn_identity(tested);
            all.push(new);
            earlier.is_some()
        })
    }

    /// Takes in a count of wrong results that was kept elsewhere, if it is the higher one.
    pub fn raise_to(&mut self, new: Conviction) {
        self.edit(|all| match all.iter_mut().find(|it| it.is_of(&new.card)) {
            Some(known) if known.results.count >= new.results.count => {}
            Some(known) => (known.results, known.at) = (new.results, new.at),
            None => all.extend((new.results.count > 0).then_some(new)),
        });
    }

    /// Gives the wrong result of that time the identity that its probe saw.
    pub fn identify(&mut self, at: Timestamp, tested: &Labels) {
        self.edit(|all| {
            let own = all.iter_mut().filter(|it| it.at == at && it.is_of(tested));
            own.for_each(|it| it.learn_identity(tested))
        });
    }

    /// `replaced` are the cards whose place another has taken since the last judgement.
    pub fn follow(&mut self, devices: &[Whereabouts], replaced: &[Labels]) {
        self.edit(|all| {
            all.iter_mut()
                .for_each(|conviction| conviction.follow(devices, replaced));
            // Without an identity, a card that returns cannot be told from a new one.
            all.retain(|conviction| !(conviction.is_away && conviction.identities.is_empty()));
            // Two may turn out to be of one card, of which the later stands.
            for other in std::mem::take(all) {
                match all.iter_mut().find(|it| it.is_identified_as(&other.card)) {
                    Some(known) if known.at < other.at => *known = other,
                    Some(_) => {}
                    None => all.push(other),
                }
            }
        });
    }

    /// Takes a stored copy if it is later than any so far, and keeps what has been learnt without it.
    pub fn restore(&mut self, stored: Self) {
        if stored.revision <= self.restored_revision {
            return;
        }
        let learnt = std::mem::replace(self, stored);
        self.restored_revision = self.revision;
        if learnt.revision > learnt.restored_revision {
            self.revision = self.revision.max(learnt.revision).saturating_add(1);
            self.all
                .retain(|old| learnt.all.iter().all(|new| !old.is_of(&new.card)));
            self.all.extend(learnt.all);
        }
    }
}
