//! The burn-in: passes over most of a device's memory, with sustained arithmetic between them.

mod blocks;
mod share;

use std::time::{Duration, Instant};

use super::bench::Bench;
use super::known_answers::{self, Test};
use super::pace::{MAX_LAUNCH_TIME, Pace, repeat};
use super::stop::Step;
use super::timing::Samples;
use crate::model::{Findings, Measurement, NumberType};
use blocks::Blocks;
pub use share::Allowance;

/// Memory and arithmetic take turns, each for a tenth of the whole time or for this long.
const MAX_TURN: Duration = Duration::from_secs(5);
const MIN_SAMPLES: usize = 3;

/// Tells `found` what it has so far, after each step.
pub fn burn_in(
    bench: &Bench,
    probed: &Measurement,
    allowance: &Allowance,
    length: Duration,
    found: &mut dyn FnMut(&Findings),
) -> Step<()> {
    let began = Instant::now();
    let turn = || (MAX_TURN.min(length / 10)).min(length.saturating_sub(began.elapsed()));
    let pace = Pace {
        // A card that throttles, or pages its memory, still stays far from the watchdog.
        longest: MAX_LAUNCH_TIME / 2,
        launch_latency: probed.launch_latency,
        slow_launches: 3,
    };
    let tests = known_answers::tests(bench, probed.buffer_bytes as usize / 8, pace);
    let tests: Vec<_> = tests.collect::<Step<_>>()?;
    let first_rate = sustain(&tests, turn(), pace)?;

    let (wanted, mut notes) = allowance.on(bench.device);
    notes.extend(probed.left_out.clone());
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
        findings.rate_end_to_start = Some(sustain(&tests, turn(), pace)? / first_rate);
        found(&findings);
        if began.elapsed() >= length {
            return Ok(());
        }
    }
}

/// Runs each test in turn, and gives the rate of fp32.
fn sustain(tests: &[Test], time: Duration, pace: Pace) -> Step<f64> {
    let mut fp32 = Samples::default();
    repeat(MIN_SAMPLES, time, || {
        tests.iter().try_for_each(|test| match test.measures {
            Some(NumberType::Fp32) => (test.launch)(&mut fp32),
            _ => (test.launch)(&mut Samples::default()),
        })
    })?;
    Ok(fp32.per_second(pace.launch_latency))
}
