//! Whether a device is slower than it used to be, or than its twins.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::clock::Moment;
use crate::model::{Figure, Measurement};

const SLOW_SHARE: f64 = 0.7;
const USUAL_PERCENTILE: usize = 80;
const MIN_SAMPLES: usize = 10;
const MIN_TWINS: usize = 2;
const SAMPLES_LAST: Duration = Duration::from_secs(7 * 24 * 3600);
/// After the first ten, so that a week of samples stays small.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(6 * 3600);

type Figures = BTreeMap<Figure, u64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Speeds {
    setting: Setting,
    latest: Figures,
    previous: Figures,
    /// Oldest first.
    samples: Vec<(Moment, Figures)>,
    /// The figures at the last `clear`.
    accepted: Figures,
}

/// Only twins of one setting can be compared. A card that has lost units keeps its own past.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub max_memory_bytes: Option<u64>,
    pub compute_units: Option<u64>,
}

pub struct Slowness {
    pub figure: Figure,
    pub value: f64,
    /// None before ten probes.
    pub usual: Option<f64>,
    /// Only if it is slow against them and not against its own past.
    pub twins: Option<f64>,
}

impl Speeds {
    pub fn add(&mut self, measurement: &Measurement, setting: Setting, now: Moment) {
        if self.setting.max_memory_bytes != setting.max_memory_bytes {
            *self = Self::default();
        }
        self.setting = setting;
        let whole = |(figure, value)| (figure, value as u64);
        let figures: Figures = measurement.figures().map(whole).collect();
        let last = self.samples.last();
        let is_due = last.is_none_or(|(at, _)| now.since(*at) >= SAMPLE_INTERVAL);
        if is_due || self.samples.len() < MIN_SAMPLES {
            self.samples.push((now, figures.clone()));
        }
        while self.samples.len() > MIN_SAMPLES && now.since(self.samples[0].0) > SAMPLES_LAST {
            self.samples.remove(0);
        }
        self.previous = std::mem::replace(&mut self.latest, figures);
        // Two probes, so that one lucky figure does not undo a `clear`.
        for (figure, accepted) in &mut self.accepted {
            let held = self.latest.get(figure).min(self.previous.get(figure));
            *accepted = held.map_or(*accepted, |&held| held.max(*accepted));
        }
    }

    pub fn accept_as_usual(&mut self) {
        self.samples.clear();
        self.accepted = self.latest.clone();
    }

    /// Each figure that was slow in both of the last two probes.
    pub fn slowness(&self, twins: &[&Self]) -> Vec<Slowness> {
        let of_figure = |(&figure, &latest): (&Figure, &u64)| {
            let better = latest.max(*self.previous.get(&figure)?) as f64;
            let is_under = |expected: &f64| better < SLOW_SHARE * expected;
            let usual = self.usual(figure).map(|usual| usual as f64);
            let twins = match usual.filter(is_under) {
                Some(_) => None,
                None => Some(self.among(twins, figure).filter(is_under)?),
            };
            Some(Slowness {
                figure,
                value: latest as f64,
                usual,
                twins,
            })
        };
        self.latest.iter().filter_map(of_figure).collect()
    }

    fn usual(&self, figure: Figure) -> Option<u64> {
        let samples = sorted(self.samples.iter().map(|(_, figures)| figures), figure);
        if samples.len() < MIN_SAMPLES {
            return self.accepted.get(&figure).copied();
        }
        Some(samples[(samples.len() - 1) * USUAL_PERCENTILE / 100])
    }

    /// Transfers differ with the slot, so twins say nothing about them.
    fn among(&self, twins: &[&Self], figure: Figure) -> Option<f64> {
        let comparable = twins.iter().filter(|twin| twin.setting == self.setting);
        let figures = sorted(comparable.map(|twin| &twin.latest), figure);
        if figure.is_transfer() || figures.len() < MIN_TWINS {
            return None;
        }
        let median = figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2]);
        let accepted = self.accepted.get(&figure).unwrap_or(&median);
        Some(median.min(*accepted) as f64)
    }
}

fn sorted<'a>(all: impl Iterator<Item = &'a Figures>, figure: Figure) -> Vec<u64> {
    let figures = all.filter_map(|figures| figures.get(&figure).copied());
    figures.sorted().collect()
}
