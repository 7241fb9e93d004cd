//! Sums on the device what many launches have found, so that the host reads next to nothing.
//!
//! In each launch a work item adds that launch's salt to a word of its own, and 1 more if it has seen an
//! error. So the sums are as the host expects only if every item has run, and none has seen one.

use std::collections::BTreeMap;
use std::num::Wrapping;

use super::bench::Bench;
use super::session::{Buffer, Shape, arguments};
use super::stop::Step;
use super::stream::Stream;

const GROUP: usize = 64;
const WORDS_IN_A_SUM: usize = 256;

pub struct Tally<'a> {
    bench: &'a Bench<'a>,
    pub words: Buffer,
    length: usize,
    sums: Buffer,
    /// Of the launch that sums.
    shape: Shape,
    /// The total for each size of launch so far.
    salts: BTreeMap<usize, Wrapping<u32>>,
}

impl<'a> Tally<'a> {
    /// For launches of up to `items`.
    pub fn new(bench: &'a Bench<'a>, items: usize) -> Step<Self> {
        let group = bench.group_for(&bench.kernels.sum, bench.layout.group.min(GROUP));
        let groups = items.div_ceil(WORDS_IN_A_SUM * group);
        Ok(Self {
            bench,
            words: bench.zeros(items)?,
            length: items,
            sums: bench.buffer(groups * group)?,
            shape: (groups, group),
            salts: BTreeMap::new(),
        })
    }

    /// For one launch of so many items.
    pub fn salt(&mut self, items: usize) -> u32 {
        let salt = fastrand::u32(..) | 1;
        *self.salts.entry(items).or_default() += salt;
        salt
    }

    /// Waits for the stream.
    pub fn is_clean(&self, stream: &mut Stream) -> Step<bool> {
        let arguments = arguments(&[&self.words, &self.sums], &[self.length as u32]);
        stream.push(&self.bench.kernels.sum, &arguments, self.shape, None)?;
        stream.drain()?;
        let count = self.shape.0 * self.shape.1;
        let expected = |sum: usize| {
            let share = |(&items, &salt): (&usize, &Wrapping<u32>)| {
                salt * Wrapping(items.saturating_sub(sum).div_ceil(count) as u32)
            };
            self.salts.iter().map(share).sum::<Wrapping<u32>>().0
        };
        let found = self.bench.fetch(&self.sums, 0..count)?;
        Ok(found.into_iter().eq((0..count).map(expected)))
    }
}
