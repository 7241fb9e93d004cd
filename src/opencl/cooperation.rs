//! How work items cooperate: through local memory across barriers, and by atomics.

use itertools::chain;

use super::bench::Bench;
use super::pace::Pace;
use super::session::{Argument, Buffer, Kernel, Timing, arguments};
use super::stop::{Step, compare};
use crate::properties;

/// Several times the items that a GPU runs in lockstep, or a lost barrier would not show.
const GROUP: usize = 256;
/// Enough to reach every compute unit.
const GROUPS_FOR_A_UNIT: usize = 4;
const MAX_LOCAL_WORDS: usize = 4096;
/// What the embedded profile guarantees.
const MIN_LOCAL_BYTES: u64 = 1024;
const MAX_ROWS: usize = 16;
const COUNTERS: usize = 7;

pub struct Cooperation<'a> {
    bench: &'a Bench<'a>,
    results: Buffer,
    group: usize,
    rows: usize,
    groups: usize,
}

impl<'a> Cooperation<'a> {
    /// Runs the tests while it finds their size. The results take at most `max_words`.
    pub fn fitted(bench: &'a Bench<'a>, max_words: usize, pace: Pace) -> Step<Self> {
        let size = |row| bench.device.size(row);
        // Half, since a driver keeps some for itself.
        let local_bytes = size(properties::LOCAL_MEM_SIZE).unwrap_or(MIN_LOCAL_BYTES) / 2;
        let local_words = (local_bytes as usize / 4).clamp(1, MAX_LOCAL_WORDS);
        let kernels = chain!(&bench.kernels.atomics, [&bench.kernels.local_memory]);
        let narrow = |most, kernel| bench.group_for(kernel, most);
        let group = kernels.fold(GROUP.min(local_words), narrow);
        let units = size(properties::COMPUTE_UNITS).unwrap_or(1) as usize;
        let enough_groups = units.saturating_mul(GROUPS_FOR_A_UNIT);
        let max_groups = enough_groups.min(max_words / group).max(1);
        let mut tests = Self {
            bench,
            results: bench.buffer(COUNTERS.max(max_groups * group))?,
            group,
            rows: MAX_ROWS.min(local_words / group),
            groups: 1,
        };
        pace.fit(max_groups, |groups| {
            tests.groups = groups;
            tests.run()
        })?;
        Ok(tests)
    }

    /// Gives the slower launch.
    pub fn run(&self) -> Step<Timing> {
        let exchanged = self.exchange()?;
        match &self.bench.kernels.atomics {
            Some(kernel) => Ok(exchanged.slower(self.tally(kernel)?)),
            None => Ok(exchanged),
        }
    }

    fn exchange(&self) -> Step<Timing> {
        let (bench, group, seed) = (self.bench, self.group, fastrand::u32(..) | 1);
        let arguments = [
            Argument::Buffer(&self.results),
            Argument::LocalWords(self.rows * group),
            Argument::Word(self.rows as u32),
            Argument::Word(seed),
        ];
        let kernel = &bench.kernels.local_memory;
        let timing = bench.launch(kernel, &arguments, (self.groups, group))?;

        let start = |own| (own as u32).wrapping_mul(0x9e37_79b1) ^ seed;
        let mut first_group: Vec<_> = (0..group).map(start).collect();
        for row in 0..self.rows {
            let other = |own| first_group[(own + row + 1) % group];
            let next = |own: usize| first_group[own].wrapping_mul(6).wrapping_add(other(own));
            first_group = (0..group).map(next).collect();
        }
        // Each group starts `seed` above the last, and each row multiplies that lead by 6 + 1.
        let lead = seed.wrapping_mul(7_u32.wrapping_pow(self.rows as u32));
        let expected = (0..self.groups as u32).flat_map(|number| {
            (first_group.iter()).map(move |value| value.wrapping_add(lead.wrapping_mul(number)))
        });
        let found = bench.fetch(&self.results, 0..self.groups * group)?;
        compare("local memory", &found, expected)?;
        Ok(timing)
    }

    fn tally(&self, kernel: &Kernel) -> Step<Timing> {
        let (bench, seed) = (self.bench, fastrand::u32(..));
        let mut counters = [(); COUNTERS].map(|()| fastrand::u32(..));
        bench.upload(&self.results, 0, &counters)?;
        let arguments = arguments(&[&self.results], &[COUNTERS as u32, seed]);
        let timing = bench.launch(kernel, &arguments, (self.groups, self.group))?;
        for own in 0..self.groups * self.group {
            let counter = &mut counters[own % COUNTERS];
            *counter = counter.wrapping_add((own as u32).wrapping_mul(seed) | 1);
        }
        let found = bench.fetch(&self.results, 0..COUNTERS)?;
        compare("atomics", &found, counters)?;
        Ok(timing)
    }
}
