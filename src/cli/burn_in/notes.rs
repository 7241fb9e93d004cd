//! What an eye would see in a burn-in's table, and what the cards' driver has reported meanwhile.

use std::time::{Duration, Instant};

use super::trial::Trial;
use crate::health::{Kind, Problem};
use crate::model::{Findings, Labels, Text, units};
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
            let mut known = self.before.iter().chain(&self.since);
            if is_reported && !known.any(|it| it.text == problem.text) {
                self.since.push(problem);
            }
        }
    }

    pub fn notes_on(&self, trial: &Trial) -> impl Iterator<Item = Text> {
        let card = Some(trial.device.card());
        let own =
            (self.since.iter()).filter(move |it| it.subject.labels().map(Labels::card) == card);
        own.map(|problem| format!("meanwhile, {}", problem.text).into())
    }
}

pub fn on_speed(trial: &Trial, all: &[Trial], length: Duration) -> Vec<Text> {
    if length < MIN_LENGTH {
        return Vec::new();
    }
    let (device, findings) = (&trial.device, trial.findings());
    let others = all.iter().filter(|it| it.device.id != device.id);
    let twins = others.filter(|it| it.device.description.is_twin_of(&device.description));
    let against_twins =
        |name, figure: fn(&Findings) -> Option<f64>, in_words: fn(f64) -> String| {
            let theirs = twins.clone().filter_map(|it| figure(it.findings()));
            let median = units::median(theirs.collect())?;
            let own = figure(findings).filter(|&own| own < SLOW_SHARE * median)?;
            let (own, median) = (in_words(own), in_words(median));
            Some(format!(
                "it is slower than its twins: {name} {own}, against their {median}"
            ))
        };
    let slowed = findings.rate_end_to_start.filter(|&it| it < SLOW_SHARE);
    let notes = [
        against_twins(
            "it verified",
            |it| it.verified_bytes_per_second,
            units::speed,
        ),
        against_twins("its fp32 ended at", |it| it.end_rate, units::rate),
        slowed.map(|share| {
            let percent = share * 100.0;
            format!("it slowed to {percent:.0}% of its first rate; look at its cooling and power")
        }),
    ];
    notes.into_iter().flatten().map(Text::from).collect()
}
