//! Multiplications and additions in each type, checked against exact answers.

mod answer;
mod sustained;

use std::iter::repeat;

pub use sustained::Sustained;

use super::bench::Bench;
use super::layout::SETS;
use super::pace::Pace;
use super::session::{Argument, Buffer, Kernel, Timing, arguments};
use super::stop::{Step, compare};
use super::timing::Samples;
use crate::model::NumberType;
use answer::{Inputs, OPERATIONS_IN_A_ROUND, VECTORS_IN_A_SET};

/// llvmpipe silently ends a loop after 65,535 iterations.
const MAX_ROUNDS: usize = 30_000;
/// Enough to hide the loads before the loop and the digest after it.
const ENOUGH_ROUNDS: usize = 1024;
/// Twice what the largest GPUs run at once.
const MAX_ITEMS: usize = 1 << 19;
const GROUP: usize = 64;

/// The test of one type, at the size that suits its device.
pub struct Arithmetic<'a> {
    pub of: NumberType,
    bench: &'a Bench<'a>,
    kernel: &'a Kernel,
    inputs: Buffer,
    results: Buffer,
    group: usize,
    max_groups: usize,
    /// In rounds of one work group.
    size: usize,
}

impl<'a> Arithmetic<'a> {
    /// Also gives the launches that found the size. The results take at most `max_words`.
    pub fn fitted(
        bench: &'a Bench<'a>,
        (of, kernel): &'a (NumberType, Kernel),
        max_words: usize,
        pace: Pace,
    ) -> Step<(Self, Samples)> {
        let group = bench.group_for(kernel, bench.layout.group.min(GROUP));
        let max_groups = (MAX_ITEMS.min(max_words) / group).max(1);
        let input_bytes = SETS * VECTORS_IN_A_SET * bench.layout.width(*of) * of.bytes();
        let mut test = Self {
            of: *of,
            bench,
            kernel,
            inputs: bench.buffer(input_bytes / 4)?,
            results: bench.buffer(max_groups * group)?,
            group,
            max_groups,
            size: 1,
        };
        let pace = pace.with_latency_of(|| test.launch())?;
        let (_, timings) = pace.fit(max_groups * MAX_ROUNDS, |size| {
            test.size = size;
            test.launch()
        })?;
        let samples = repeat(test.operations()).zip(timings).collect();
        Ok((test, samples))
    }

    pub fn sample(&self, samples: &mut Samples) -> Step<()> {
        samples.push((self.operations(), self.launch()?));
        Ok(())
    }

    /// Groups and rounds. More work first lengthens the loop, then fills the device, and then
    /// lengthens the loop again.
    fn shape(&self) -> (usize, usize) {
        let groups = self.size.div_ceil(ENOUGH_ROUNDS).min(self.max_groups);
        (groups, self.size / groups)
    }

    fn operations(&self) -> usize {
        let (groups, rounds) = self.shape();
        groups * self.group * self.bench.layout.width(self.of) * rounds * OPERATIONS_IN_A_ROUND
    }

    /// Gives the answer of each set of them.
    fn upload_new_inputs(&self) -> Step<Vec<u32>> {
        let width = self.bench.layout.width(self.of);
        let inputs = Inputs::random(self.of, width, &mut fastrand::Rng::new());
        self.bench.upload(&self.inputs, 0, &inputs.words())?;
        Ok(inputs.answers(self.shape().1))
    }

    fn arguments(&self) -> Vec<Argument<'_>> {
        arguments(&[&self.results, &self.inputs], &[self.shape().1 as u32])
    }

    fn unit(&self) -> String {
        format!("{} arithmetic", self.of)
    }

    fn launch(&self) -> Step<Timing> {
        let (bench, (groups, _), answers) = (self.bench, self.shape(), self.upload_new_inputs()?);
        let timing = bench.launch(self.kernel, &self.arguments(), (groups, self.group))?;
        let found = bench.fetch(&self.results, 0..groups * self.group)?;
        compare(&self.unit(), &found, answers.into_iter().cycle())?;
        Ok(timing)
    }
}
