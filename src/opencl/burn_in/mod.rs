//! The burn-in: passes over most of a device's memory, with sustained arithmetic between them.

mod blocks;
mod built_ins;
mod share;

use std::path::Path;
use std::time::{Duration, Instant};

use super::arithmetic::Sustained;
use super::bench::Bench;
use super::cooperation::Cooperation;
use super::known_answers::{self, Test};
use super::pace::{MAX_LAUNCH_TIME, Pace, repeat};
use super::stop::Step;
use crate::model::{BurnIn, Findings, Measurement, NumberType, units};
use blocks::Blocks;

/// Memory and arithmetic take turns, each for a tenth of the whole time or for this long.
const MAX_TURN: Duration = Duration::from_secs(5);
/// The rates of which a turn's is the median.
const MIN_RUNS: u32 = 3;

/// Tells `found` what it has so far, after each step. `free_by_nvml` was read before this process
/// had a context.
pub fn burn_in(
    bench: &Bench,
    probed: &Measurement,
    asked: BurnIn,
    free_by_nvml: Option<u64>,
    sysfs: &Path,
    found: &mut dyn FnMut(&Findings),
) -> Step<()> {
    let (began, whole_turn) = (Instant::now(), MAX_TURN.min(asked.length / 10));
    let turn = || whole_turn.min(asked.length.saturating_sub(began.elapsed()));
    let pace = Pace {
        // A card that throttles, or pages its memory, still stays far from the watchdog.
        longest: MAX_LAUNCH_TIME / 2,
        launch_latency: probed.launch_latency,
        slow_launches: 3,
    };
    let mut load = Load::default();
    for test in known_answers::tests(bench, probed.buffer_bytes as usize / 8, pace) {
        match test? {
            Test::Arithmetic(test, _) => load.arithmetic.push(Sustained::new(test)?),
            Test::Cooperation(test) => load.cooperation.push(test),
        }
    }
    // The first run finds how long a launch takes.
    load.run_each(Duration::ZERO)?;
    let first_rate = load.sustain(whole_turn)?;

    let (wanted, mut notes) = share::on(bench.device, asked, free_by_nvml, sysfs);
    notes.extend(probed.left_out.clone());
    notes.extend(built_ins::check(bench)?);
    let mut blocks = Blocks::claim(bench, wanted, pace)?;
    notes.extend(blocks.shortfall(wanted));
    let (mut findings, mut in_passes) = (Findings::default(), Duration::ZERO);
    loop {
        repeat(1, turn(), || {
            let passing = Instant::now();
            blocks.pass()?;
            in_passes += passing.elapsed();
            findings.passes += 1;
            findings.tested_bytes = blocks.bytes();
            // A pass writes and verifies all of it twice.
            let verified = 2.0 * findings.passes as f64 * findings.tested_bytes as f64;
            findings.verified_bytes_per_second = Some(verified / in_passes.as_secs_f64().max(1e-9));
            Ok(())
        })?;
        findings.notes = notes.iter().cloned().chain(blocks.slow_part()).collect();
        found(&findings);
        // A card has cooled during the passes, so a short turn would flatter it.
        let rate = load.sustain(whole_turn)?;
        (findings.end_rate, findings.rate_end_to_start) = (Some(rate), Some(rate / first_rate));
        found(&findings);
        if began.elapsed() >= asked.length {
            return Ok(());
        }
    }
}

#[derive(Default)]
struct Load<'a> {
    arithmetic: Vec<Sustained<'a>>,
    cooperation: Vec<Cooperation<'a>>,
}

impl Load<'_> {
    /// Gives the median rate of fp32.
    fn sustain(&mut self, turn: Duration) -> Step<f64> {
        let run = turn / MIN_RUNS / self.arithmetic.len().max(1) as u32;
        let mut rates = Vec::new();
        // A little less, or a fourth run would nearly always begin.
        repeat(MIN_RUNS as usize, turn * 5 / 6, || {
            self.run_each(run).map(|rate| rates.extend(rate))
        })?;
        Ok(units::median(rates).unwrap_or_default())
    }

    fn run_each(&mut self, time: Duration) -> Step<Option<f64>> {
        let mut fp32 = None;
        for load in &mut self.arithmetic {
            let rate = load.run(time)?;
            fp32 = fp32.or((load.test.of == NumberType::Fp32).then_some(rate));
        }
        for test in &self.cooperation {
            repeat(1, time / 5, || test.run().map(drop))?;
        }
        Ok(fp32)
    }
}
