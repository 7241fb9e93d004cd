//! What is remembered of the word of a card's driver and of the kernel. A flag stands until
//! NVML lowers it.

use std::mem::discriminant;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::abilities::Abilities;
use super::clock::Clock;
use super::counts::Counts;
use crate::model::{Clocks, Device, Flag, Link, Partitioning, Restraint, Timestamp};

const FULL_LOAD_PERCENT: u32 = 90;
/// Long enough for `metrics` on a timer.
const IN_A_ROW: Duration = Duration::from_secs(20 * 60);

/// Part of the stored format of `hardware.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HardwareRecord {
    /// Worst first.
    pub flags: Vec<Flag>,
    /// Those of them that NVML's last answer has not repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    untold: Vec<Flag>,
    pub counts: Counts,
    held_back: Option<HeldBack>,
    pub abilities: Abilities,
    /// With the count of its card's listed partitions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitioning: Option<(Partitioning, usize)>,
    /// As NVML has told.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_guest: bool,
    /// That it has had under load in this slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_link: Option<Link>,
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
        if device.is_passed_through() {
            // A guest resets the card and its link as it pleases.
            (self.flags, self.held_back) = (Vec::new(), None);
            self.counts.forget_link();
        }
        // Until it has been listed, another card may be in its slot.
        if let Some(slot) = device.slot().filter(|_| device.live.reading.is_some()) {
            self.counts.follow_memory(&slot.counts.all, now);
            self.counts.follow_link(&slot.counts, &clock.boot_id(), now);
        }
        if let Some((at, signs)) = device.live.signs.as_ref().filter(|_| !device.is_asleep()) {
            self.is_in_guest = signs.is_in_guest.unwrap_or(self.is_in_guest);
            self.counts.follow_memory(&signs.counts, now);
            for &(flag, is_raised) in &signs.flags {
                self.flags
                    .retain(|known| discriminant(known) != discriminant(&flag));
                self.flags.extend(is_raised.then_some(flag));
            }
            self.flags.sort();
            let is_untold = |flag: &&Flag| !signs.flags.contains(&(**flag, true));
            self.untold = self.flags.iter().filter(is_untold).copied().collect();
            let after = |clocks| HeldBack::after(self.held_back, clocks, *at);
            self.held_back = signs.clocks.and_then(after);
        }
        let live = &device.live;
        let expects_signs =
            live.reading.is_some() || (live.has_asked_nvml && device.is_hidden_by_mig());
        let is_untold = expects_signs && live.signs.is_none() && !live.awaits_nvml;
        if is_untold || device.is_asleep() {
            // A flag stands, but a clock is only ever true of the moment.
            (self.untold, self.held_back) = (self.flags.clone(), None);
        }
    }

    /// A reboot resets the card. NVML's next answer tells what that has not mended.
    pub fn reboot(&mut self) {
        self.flags.retain(|&flag| flag == Flag::RemappingFailed);
        self.held_back = None;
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

    /// What NVML still says stands.
    pub fn clear(&mut self) {
        self.flags.retain(|flag| !self.untold.contains(flag));
        (self.untold, self.held_back) = (Vec::new(), None);
        self.counts.clear();
        self.abilities.accept();
    }
}

impl HeldBack {
    fn after(earlier: Option<Self>, clocks: Clocks, at: Timestamp) -> Option<Self> {
        let is_far_below_max = || Some(clocks.megahertz?.saturating_mul(3) < clocks.max_megahertz?);
        let min_load = match clocks.restraint {
            Restraint::PowerBrake | Restraint::Heat | Restraint::HardwareSlowdown => {
                Link::LOADED_PERCENT
            }
            Restraint::NoneGiven if is_far_below_max()? => FULL_LOAD_PERCENT,
            Restraint::NoneGiven | Restraint::Ordinary => return None,
        };
        let is_loaded = clocks.load_percent > 0;
        let is_no_repeat = |first| first == at || at.since(first) > IN_A_ROW;
        match earlier {
            // A job's load dips now and then. The figures move too, and would be saved each time.
            Some(Self::Again(known)) if is_loaded && known.restraint == clocks.restraint => earlier,
            _ if clocks.load_percent < min_load => None,
            Some(Self::Once(first)) if is_no_repeat(first) => Some(Self::Once(at)),
            Some(_) => Some(Self::Again(clocks)),
            None => Some(Self::Once(at)),
        }
    }
}
