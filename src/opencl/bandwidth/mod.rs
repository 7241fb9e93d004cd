//! The speed of a device's memory, and of its link to the host.

mod buffers;
mod plan;

use std::time::Duration;

pub use plan::Sizes;

use super::bench::Bench;
use super::pace::{GPU_WARM_UP, Pace, repeat};
use super::stop::{Step, Stop};
use super::timing::{Samples, per_second};
use crate::model::{Measurement, Operation};
use buffers::Buffers;

const CYCLE_TIME: Duration = Duration::from_millis(30);
const READ_TIME: Duration = Duration::from_millis(50);
const MIN_SAMPLES: usize = 3;
/// With fewer, the top decile would be little more than the best one.
const TRANSFER_SAMPLES: usize = 20;

/// Tells full memory from a fault after `measure` has stopped, by a try with next to no memory.
pub fn diagnose(bench: &Bench, stop: Stop) -> Stop {
    let Some(error) = stop.may_be_full_memory() else {
        return stop;
    };
    let tried = Buffers::new(bench, Sizes::LEAST).and_then(|mut buffers| buffers.cycle());
    tried.err().unwrap_or(Stop::OnlyWithLessMemory(error))
}

/// Writes, copies, verifies and transfers as `measure` does, and times nothing.
pub fn check(bench: &Bench, sizes: Sizes, longest_launch: Duration) -> Step<Measurement> {
    let (mut buffers, checked) = fitted(bench, sizes, longest_launch)?;
    buffers.cycle()?;
    buffers.download(1)?;
    buffers.upload(1)?;
    Ok(checked)
}

/// Buffers of which as much is in use as a launch gets through in time, with that size and the
/// launch latency.
fn fitted<'a>(
    bench: &'a Bench,
    sizes: Sizes,
    longest: Duration,
) -> Step<(Buffers<'a>, Measurement)> {
    let mut buffers = Buffers::new(bench, sizes)?;
    let launch_latency = buffers.launch_latency()?;
    let pace = Pace {
        longest,
        launch_latency,
        slow_launches: 2,
    };
    // This is also the warm-up: it compiles, and touches every page.
    pace.fit(sizes.groups, |groups| {
        buffers.groups = groups;
        let [write, copy, read] = buffers.cycle()?;
        Ok(write.slower(copy).slower(read))
    })?;
    let measured = Measurement {
        buffer_bytes: 2 * buffers.bytes() as u64,
        launch_latency,
        ..Measurement::default()
    };
    Ok((buffers, measured))
}

/// Gives the bandwidths, the size of the buffers and the launch latency. `after_transfers` is
/// called while the link is still at work.
pub fn measure(
    bench: &Bench,
    sizes: Sizes,
    longest: Duration,
    after_transfers: &mut dyn FnMut(),
) -> Step<Measurement> {
    let (mut buffers, mut measured) = fitted(bench, sizes, longest)?;
    if !bench.device.is_cpu() {
        repeat(0, GPU_WARM_UP, || buffers.cycle().map(drop))?;
    }
    let [mut read, mut write, mut copy] = <[Samples; 3]>::default();
    let mut read_for_a_while = |buffers: &mut Buffers| {
        repeat(MIN_SAMPLES, READ_TIME, || {
            read.push((buffers.bytes(), buffers.read_next()?));
            Ok(())
        })
    };
    // Reads come first and last, so that one burst of other work cannot cover them all.
    read_for_a_while(&mut buffers)?;
    repeat(MIN_SAMPLES, CYCLE_TIME, || {
        let [written, copied, _] = buffers.cycle()?;
        write.push((buffers.bytes(), written));
        copy.push((2 * buffers.bytes(), copied));
        Ok(())
    })?;
    let to_host = buffers.download(TRANSFER_SAMPLES)?;
    after_transfers();
    read_for_a_while(&mut buffers)?;
    let to_device = buffers.upload(TRANSFER_SAMPLES)?;
    after_transfers();
    for (operation, samples) in [
        (Operation::Read, read),
        (Operation::Write, write),
        (Operation::Copy, copy),
        (Operation::DeviceToHost, to_host),
        (Operation::HostToDevice, to_device),
    ] {
        let speed = per_second(&samples, measured.launch_latency);
        measured.bytes_per_second.insert(operation, speed);
    }
    Ok(measured)
}
