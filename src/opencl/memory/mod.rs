//! Filling a buffer with a pattern on the device, and verifying each word in its place.

mod pattern;

use std::ops::Range;

pub use pattern::Pattern;

use super::bench::Bench;
use super::session::{Argument, Buffer, Shape, Timing, arguments};
use super::stop::{Step, Stop};
use crate::model::{Damage, SeenBy};

const WORDS_READ_AT_ONCE: usize = 1 << 20;

/// Some work groups' worth of a buffer.
pub struct Region<'a> {
    bench: &'a Bench<'a>,
    buffer: &'a Buffer,
    pub groups: Range<usize>,
}

impl<'a> Region<'a> {
    pub fn new(bench: &'a Bench<'a>, buffer: &'a Buffer, groups: Range<usize>) -> Self {
        Self {
            bench,
            buffer,
            groups,
        }
    }

    pub fn fill(&self, pattern: Pattern) -> Step<Timing> {
        let arguments = self.to_fill(pattern);
        (self.bench).launch(&self.bench.kernels.write, &arguments, self.size())
    }

    pub fn to_fill(&self, pattern: Pattern) -> Vec<Argument<'_>> {
        arguments(&[self.buffer], &[self.skipped(), pattern.seed])
    }

    pub fn copy_to(&self, target: &Buffer) -> Step<Timing> {
        let arguments = arguments(&[self.buffer, target], &[self.skipped()]);
        (self.bench).launch(&self.bench.kernels.copy, &arguments, self.size())
    }

    /// `results` has room for a word from each work item.
    pub fn verify(&self, pattern: Pattern, results: &Buffer) -> Step<Timing> {
        let (bench, salt) = (self.bench, fastrand::u32(..));
        let words = [self.skipped(), pattern.seed, salt];
        let arguments = arguments(&[self.buffer, results], &words);
        let (groups, group) = self.size();
        let timing = bench.launch(&bench.kernels.verify, &arguments, (groups, group))?;
        let answers = bench.fetch(results, 0..groups * group)?;
        let seen = (answers.into_iter().enumerate())
            .map(|(item, answer)| (item, answer ^ salt.wrapping_add(item as u32)))
            .filter(|&(_, bits)| bits != 0)
            .map(|(item, bits)| Damage::of_word(self.first_word(item / group), bits));
        let Some(mut seen) = seen.reduce(Damage::and) else {
            return Ok(timing);
        };
        seen.seen_by = SeenBy::KernelOnly;
        Err(Stop::Damaged(self.search(pattern).unwrap_or(seen)))
    }

    /// A kernel tells only which bits were wrong. The host's own reading finds the words.
    fn search(&self, pattern: Pattern) -> Option<Damage> {
        let words = self.first_word(0)..self.first_word(self.groups.len());
        pieces(words, WORDS_READ_AT_ONCE)
            .map_while(|piece| Some((piece.start, self.bench.fetch(self.buffer, piece).ok()?)))
            .filter_map(|(first, words)| pattern.damage_in(first, &words))
            .reduce(Damage::and)
    }

    fn first_word(&self, group: usize) -> usize {
        (self.groups.start + group) * self.bench.layout.words_per_group()
    }

    pub fn skipped(&self) -> u32 {
        self.groups.start as u32
    }

    pub fn size(&self) -> Shape {
        (self.groups.len(), self.bench.layout.group)
    }
}

pub fn pieces(whole: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    (whole.step_by(most)).map(move |first| first..end.min(first + most))
}
