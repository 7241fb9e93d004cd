//! What a device can do, and once could. An unanswered query changes neither.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Properties, Text};
use crate::properties::{COMPUTE_UNITS, EXTENSIONS, IMAGE_SUPPORT, VERSION};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Abilities {
    features: BestAndNow<Features>,
    /// By platform, since each counts them in its own way.
    compute_units: BTreeMap<Text, BestAndNow<u64>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct BestAndNow<T> {
    best: T,
    now: T,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Features {
    fp64: Option<bool>,
    images: Option<bool>,
    version: Option<(u32, u32)>,
}

/// From what, to what. Its display is a clause.
#[derive(derive_more::Display)]
pub enum Difference {
    #[display("it has {} {name}", if *is_lost { "lost" } else { "gained" })]
    Feature { name: &'static str, is_lost: bool },
    #[display("its OpenCL version went from {}.{} to {}.{}", _0.0, _0.1, _1.0, _1.1)]
    Version((u32, u32), (u32, u32)),
    #[display("its compute units went from {_0} to {_1}")]
    ComputeUnits(u64, u64),
}

impl Features {
    fn read(answers: &Properties) -> Self {
        let is_fp64 = |name| ["cl_khr_fp64", "cl_amd_fp64"].contains(&name);
        // As in `OpenCL 3.0 CUDA`.
        let version = || {
            let (major, minor) = VERSION.words(answers).nth(1)?.split_once('.')?;
            major.parse().ok().zip(minor.parse().ok())
        };
        let has_fp64 = EXTENSIONS.words(answers).any(is_fp64);
        Self {
            fp64: EXTENSIONS.text(answers).map(|_| has_fp64),
            images: IMAGE_SUPPORT.flag(answers),
            version: version(),
        }
    }

    fn best(self, other: Self) -> Self {
        Self {
            fp64: self.fp64.max(other.fp64),
            images: self.images.max(other.images),
            version: self.version.max(other.version),
        }
    }

    fn differences_to(self, new: Self) -> impl Iterator<Item = Difference> {
        fn changed<T: PartialEq>(old: Option<T>, new: Option<T>) -> Option<(T, T)> {
            old.zip(new).filter(|(old, new)| old != new)
        }
        let feature = |name| move |(is_lost, _)| Difference::Feature { name, is_lost };
        let differences = [
            changed(self.fp64, new.fp64).map(feature("fp64")),
            changed(self.images, new.images).map(feature("image support")),
            changed(self.version, new.version).map(|(old, new)| Difference::Version(old, new)),
        ];
        differences.into_iter().flatten()
    }
}

impl Abilities {
    /// Gives what differs from the last answer.
    pub fn follow(&mut self, platform: &Text, answers: &Properties) -> Vec<Difference> {
        let (old, new) = (self.features.now, Features::read(answers));
        self.features.best = self.features.best.best(new);
        self.features.now = Features {
            fp64: new.fp64.or(old.fp64),
            images: new.images.or(old.images),
            version: new.version.or(old.version),
        };
        let mut differences = Vec::from_iter(old.differences_to(new));
        if let Some(now @ 1..) = COMPUTE_UNITS.number(answers) {
            let first = BestAndNow { best: now, now };
            let units = self.compute_units.entry(platform.clone()).or_insert(first);
            if units.now != now {
                differences.push(Difference::ComputeUnits(units.now, now));
            }
            (units.best, units.now) = (units.best.max(now), now);
        }
        differences
    }

    pub fn losses(&self, platform: &Text) -> Vec<Difference> {
        let features = self.features.best.differences_to(self.features.now);
        features.chain(self.lost_units(platform)).collect()
    }

    pub fn lost_units(&self, platform: &Text) -> Option<Difference> {
        let &BestAndNow { best, now } = self.compute_units.get(platform)?;
        (u128::from(now) * 4 < u128::from(best) * 3).then_some(Difference::ComputeUnits(best, now))
    }

    /// Takes over what the card could do under a driver that is gone, which its next answer is compared with.
    pub fn inherit(&mut self, predecessor: &Self) {
        self.features.best = self.features.best.best(predecessor.features.best);
        self.features.now = predecessor.features.now;
        for (platform, &old) in &predecessor.compute_units {
            let units = self.compute_units.entry(platform.clone()).or_insert(old);
            (units.best, units.now) = (units.best.max(old.best), old.now);
        }
    }

    pub fn forget_units(&mut self) {
        self.compute_units.clear();
    }

    pub fn accept(&mut self) {
        self.features.best = self.features.now;
        for units in self.compute_units.values_mut() {
            units.best = units.now;
        }
    }
}
