//! The probe: a short run of every test.

use std::time::{Duration, Instant};

use super::bandwidth::{self, Sizes};
use super::bench::Bench;
use super::kernels::Attempts;
use super::known_answers::{self, Test};
use super::pace::{GPU_WARM_UP, MAX_LAUNCH_TIME, Pace, repeat};
use super::query::Device;
use super::session::Checkpoint;
use super::stop::Step;
use super::timing::per_second;
use crate::model::units::MIB;
use crate::model::{Measurement, ProbeTask};

/// A probe makes about 30 full launches; this leaves it most of its deadline to spare.
const LAUNCHES_IN_A_DEADLINE: u32 = 100;
/// Shorter than a scheduler's time slice, so that some samples run undisturbed on a CPU.
const ARITHMETIC_LAUNCH: Duration = Duration::from_millis(4);
const ARITHMETIC_SAMPLES: usize = 5;
const SMALL_MEMORY: u64 = 16 * MIB;
/// A launch may take a few times what was planned, and a job must not wait over about 10 ms for it.
const SMALL_LAUNCH: Duration = Duration::from_millis(2);

/// Also gives the device, still open, for a burn-in to go on with. `after_transfers` is called
/// while the link is still at work.
pub fn probe<'a>(
    device: &'a Device,
    task: &ProbeTask,
    started: Instant,
    attempts: Attempts<'a>,
    checkpoint: Checkpoint<'a>,
    after_transfers: &mut dyn FnMut(),
) -> Step<(Bench<'a>, Measurement)> {
    Sizes::on(device, task, device.layout())?;
    let opened = Instant::now();
    let bench = Bench::open(device, attempts, checkpoint)?;
    // Planned again: the compiler has since taken its share of the host's memory.
    let sizes = Sizes::on(device, task, bench.layout)?;
    let time_left = task.timeout.saturating_sub(started.elapsed());
    let longest = MAX_LAUNCH_TIME.min(time_left / LAUNCHES_IN_A_DEADLINE);
    let mut measured = bandwidth::measure(&bench, sizes, longest, after_transfers)
        .map_err(|stop| bandwidth::diagnose(&bench, stop))?;

    let pace = Pace {
        longest: longest.min(ARITHMETIC_LAUNCH),
        launch_latency: measured.launch_latency,
        slow_launches: ARITHMETIC_SAMPLES,
    };
    // Within the memory that one data buffer has just had.
    let max_words = sizes.groups * bench.layout.words_per_group();
    let mut is_warm = device.is_cpu();
    for test in known_answers::tests(&bench, max_words, pace) {
        let Test::Arithmetic(test, mut samples) = test? else {
            continue;
        };
        // A GPU has lowered its clock during the transfers.
        if !std::mem::replace(&mut is_warm, true) {
            repeat(0, GPU_WARM_UP, || test.sample(&mut samples))?;
            samples.clear();
        }
        while samples.len() < ARITHMETIC_SAMPLES {
            test.sample(&mut samples)?;
        }
        let rate = per_second(&samples, pace.launch_latency);
        measured.operations_per_second.insert(test.of, rate);
    }

    measured.left_out = bench.kernels.left_out.clone();
    measured.build = bench.build_time;
    measured.duration = opened.elapsed();
    Ok((bench, measured))
}

/// Every test, once and briefly, and no figures.
pub fn small_probe(
    device: &Device,
    task: &ProbeTask,
    attempts: Attempts,
    checkpoint: Checkpoint,
) -> Step<Measurement> {
    let mut task = task.clone();
    task.max_memory_bytes = Some(SMALL_MEMORY.min(task.max_memory_bytes.unwrap_or(u64::MAX)));
    let bench = &Bench::open(device, attempts, checkpoint)?;
    let sizes = Sizes::on(device, &task, bench.layout)?;
    let checked = bandwidth::check(bench, sizes, SMALL_LAUNCH)?;
    let pace = Pace {
        longest: SMALL_LAUNCH,
        launch_latency: checked.launch_latency,
        slow_launches: 2,
    };
    let max_words = sizes.groups * bench.layout.words_per_group();
    known_answers::tests(bench, max_words, pace).try_for_each(|test| test.map(drop))?;
    Ok(checked)
}
