//! What is remembered of the word of a card's driver and of the kernel. While NVML is silent, its
//! last word stands.

use serde::{Deserialize, Serialize};

use super::abilities::Abilities;
use super::clock::Clock;
use super::counts::Counts;
use crate::model::{Clocks, Device, Flag, Link, Loan, Restraint, Timestamp};

const FULL_LOAD_PERCENT: u32 = 90;

/// Part of the stored format of `hardware.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HardwareRecord {
    /// Worst first.
    pub flags: Vec<Flag>,
    pub counts: Counts,
    held_back: Option<HeldBack>,
    pub abilities: Abilities,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HeldBack {
    /// In the answer of this time. A card reports a slowdown for a moment as its clock changes.
    Once(Timestamp),
    Again(Clocks),
}

impl HardwareRecord {
    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub fn follow(&mut self, device: &Device, clock: &Clock) {
        let now = clock.moment();
        self.counts.end_old_rises(now);
        if device.live.loan == Loan::Lent {
            // A guest resets the card and its link as it pleases.
            (self.flags, self.held_back) = (Vec::new(), None);
            self.counts.forget_link();
        }
        // Until it has been listed, another card may be in its slot.
        if let Some(slot) = device.slot().filter(|_| device.live.reading.is_some()) {
            self.counts.follow_memory(&slot.counts.all, now);
            self.counts.follow_link(&slot.counts, &clock.boot_id(), now);
        }
        let Some((at, signs)) = &device.live.signs else {
            return;
        };
        self.counts.follow_memory(&signs.counts, now);
        if let Some(flags) = &signs.flags {
            self.flags.clone_from(flags);
        }
        self.held_back = (signs.clocks.filter(is_held_back)).map(|clocks| match self.held_back {
            // The figures move with every answer, and would be saved each time.
            Some(HeldBack::Again(known)) if known.restraint == clocks.restraint => {
                HeldBack::Again(known)
            }
            Some(earlier) if earlier != HeldBack::Once(*at) => HeldBack::Again(clocks),
            _ => HeldBack::Once(*at),
        });
    }

    pub fn fault(&self) -> Option<Flag> {
        self.flags.iter().copied().find(Flag::is_fault)
    }

    pub fn held_back(&self) -> Option<Clocks> {
        match self.held_back? {
            HeldBack::Once(_) => None,
            HeldBack::Again(clocks) => Some(clocks),
        }
    }

    /// What NVML still says comes back with its next answer.
    pub fn clear(&mut self) {
        (self.flags, self.held_back) = (Vec::new(), None);
        self.counts.clear();
        self.abilities.accept();
    }
}

fn is_held_back(clocks: &Clocks) -> bool {
    match clocks.restraint {
        Restraint::PowerBrake | Restraint::Heat | Restraint::HardwareSlowdown => {
            clocks.load_percent >= Link::LOADED_PERCENT
        }
        Restraint::NoneGiven => {
            let both = clocks.megahertz.zip(clocks.max_megahertz);
            clocks.load_percent >= FULL_LOAD_PERCENT
                && both.is_some_and(|(now, max)| now.saturating_mul(3) < max)
        }
        Restraint::Ordinary => false,
    }
}
