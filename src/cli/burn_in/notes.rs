//! What an eye would see in a burn-in's table, and what the cards' driver has reported meanwhile.

use std::time::{Duration, Instant};

use super::trial::Trial;
use crate::health::{Kind, Problem};
use crate::model::{Findings, Text, units};
use crate::monitor::Monitor;

const SLOW_SHARE: f64 = 0.7;
/// The figures of a shorter burn-in are mostly chance.
const MIN_LENGTH: Duration = Duration::from_secs(3);
const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// Follows the problems that rest on NVML's word and on the kernel's counts.
pub struct Watch {
    before: Vec<Problem>,
    since: Vec<Problem>,
    read_at: Instant,
}

impl Watch {
    pub fn new(monitor: &mut Monitor) -> Self {
        Self {
            before: monitor.problems(),
            since: Vec::new(),
            read_at: Instant::now(),
        }
    }

    pub fn tick(&mut self, monitor: &mut Monitor) {
        if self.read_at.elapsed() >= WATCH_INTERVAL && !monitor.is_interrupted() {
            self.take_in(monitor);
            monitor.read_signs();
            self.read_at = Instant::now();
        }
    }

    pub fn take_in(&mut self, monitor: &mut Monitor) {
        for problem in monitor.problems() {
            let is_reported = matches!(
                problem.kind,
                Kind::DeviceUnavailable | Kind::HardwareErrors | Kind::Slow
            );
            if is_reported
                && !self
                    .before
                    .iter()
                    .chain(&self.since)
                    .any(|known| known.text == problem.text)
            {
                self.since.push(problem);
            }
        }
    }

    pub fn notes_on(&self, trial: &Trial) -> impl Iterator<Item = Text> {
        let own = self.since.iter().filter(|it| {
            it.subject
                .labels()
                .is_some_and(|card| card.card() == trial.device.card())
        });
        own.map(|problem| format!("meanwhile, {}", problem.text).into())
    }
}

pub fn on_speed(trial: &Trial, all: &[Trial], length: Duration) -> Vec<Text> {
    let is_twin = |other: &&Trial| {
        other.device.id != trial.device.id
            && other
                .device
                .description
                .is_twin_of(&trial.device.description)
    };
    let against_twins =
        |name, figure: fn(&Findings) -> Option<f64>, in_words: fn(f64) -> String| {
            let median = units::median(
                all.iter()
                    .filter(is_twin)
                    .filter_map(|it| figure(it.findings()))
                    .collect(),
            )?;
            let own = figure(trial.findings()).filter(|&own| own < SLOW_SHARE * median)?;
            Some(format!(
                "it is slower than its twins: {name} {}, against their {}",
                in_words(own),
                in_words(median)
            ))
        };
    let slowed = trial
        .findings()
        .rate_end_to_start
        .filter(|&share| share < SLOW_SHARE);
    let notes = [
        against_twins(
            "it verified",
            |it| it.verified_bytes_per_second,
            units::speed,
        ),
        against_twins("its fp32 ended at", |it| it.end_rate, units::rate),
        slowed.map(|share| {
            format!(
                "it slowed to {:.0}% of its first rate; look at its cooling and power",
                share * 100.0
            )
        }),
    ];
    notes
        .into_iter()
        .flatten()
        .filter(|_| length >= MIN_LENGTH)
        .map(Text::from)
        .collect()
}
