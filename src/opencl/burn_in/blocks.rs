//! Most of a device's memory, held in as many buffers as it takes.

use std::time::Duration;

use crate::model::units::{self, MIB};
use crate::model::{Damage, ProbeOutcome, SeenBy, Text};
use crate::opencl::bench::Bench;
use crate::opencl::memory::{Pattern, Region, pieces};
use crate::opencl::pace::Pace;
use crate::opencl::session::{Buffer, arguments};
use crate::opencl::stop::{Step, Stop};
use crate::opencl::stream::Stream;
use crate::opencl::tally::Tally;
use crate::properties;

const LARGEST_BLOCK: u64 = 512 * MIB;
/// Keeps the words of its work items small enough to stay in a GPU's cache.
const LARGEST_LAUNCH: u64 = 256 * MIB;
/// A driver that refuses this much has nothing left that is worth asking for.
const SMALLEST_BLOCK: u64 = 4 * MIB;
/// Memory behind the PCIe link is ten times slower and more.
const SLOW_FACTOR: u32 = 5;

pub struct Blocks<'a> {
    bench: &'a Bench<'a>,
    stream: Stream<'a>,
    blocks: Vec<Block>,
    tally: Tally<'a>,
    /// For each work item, the wrong bits that it has seen, and the first group in which it saw some.
    wrong_bits: Buffer,
    places: Buffer,
    groups_in_a_launch: usize,
    refusal: Option<String>,
}

struct Block {
    buffer: Buffer,
    /// Its first group, counted over all blocks.
    start: usize,
    groups: usize,
    /// Each block has its own, so that two blocks which lie on the same memory spoil each other.
    pattern: Pattern,
    /// The shortest time in which it was verified.
    best_time: Duration,
}

impl<'a> Blocks<'a> {
    /// Takes `wanted` bytes, or as many of them as the driver grants.
    pub fn claim(bench: &'a Bench<'a>, wanted: u64, pace: Pace) -> Step<Self> {
        let in_groups = |bytes: u64| (bytes / bench.layout.bytes_per_group()).max(1) as usize;
        let largest = bench.device.size(properties::MAX_ALLOCATION);
        let mut size = in_groups(largest.unwrap_or(u64::MAX).min(LARGEST_BLOCK).min(wanted));
        let groups_in_a_launch = size.min(in_groups(LARGEST_LAUNCH));
        let items = groups_in_a_launch * bench.layout.group;
        let mut blocks = Self {
            bench,
            stream: Stream::new(bench),
            blocks: Vec::new(),
            tally: Tally::new(bench, items)?,
            wrong_bits: bench.zeros(items)?,
            places: bench.buffer(items)?,
            groups_in_a_launch,
            refusal: None,
        };
        let mut left = in_groups(wanted);
        while left > 0 {
            size = size.min(left);
            match blocks.add(size, pace) {
                Ok(()) => left -= size,
                Err(stop) if !stop.may_be_a_refusal_of_memory() => return Err(stop),
                Err(stop) => {
                    blocks.refusal = stop.refusal();
                    if size > in_groups(SMALLEST_BLOCK) {
                        size /= 2;
                    } else if blocks.blocks.is_empty() {
                        return Err(stop);
                    } else {
                        break;
                    }
                }
            }
        }
        Ok(blocks)
    }

    /// Drivers claim memory at its first use, so a block counts only once it is filled.
    fn add(&mut self, groups: usize, pace: Pace) -> Step<()> {
        let bench = self.bench;
        let block = Block {
            buffer: bench.buffer(groups * bench.layout.words_per_group())?,
            start: self.blocks.last().map_or(0, |it| it.start + it.groups),
            groups,
            pattern: Pattern::random(),
            best_time: Duration::MAX,
        };
        if self.blocks.is_empty() {
            let most = groups.min(self.groups_in_a_launch);
            (self.groups_in_a_launch, _) = pace.fit(most, |groups| {
                let region = Region::new(bench, &block.buffer, 0..groups);
                let written = region.fill(block.pattern)?;
                Ok(written.slower(region.verify(block.pattern, &self.places)?))
            })?;
        }
        let filled = block.fill(bench, self.groups_in_a_launch, &mut self.stream);
        filled.and(self.stream.drain())?;
        self.blocks.push(block);
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_in(&self.blocks)
    }

    fn bytes_in<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> u64 {
        let groups: usize = blocks.into_iter().map(|block| block.groups).sum();
        groups as u64 * self.bench.layout.bytes_per_group()
    }

    /// New patterns, and then their inverses.
    pub fn pass(&mut self) -> Step<()> {
        self.sweep(|_| Pattern::random())?;
        self.sweep(Pattern::inverted)
    }

    /// Fills every block before it verifies any, and waits only at the end.
    fn sweep(&mut self, next: impl Fn(Pattern) -> Pattern) -> Step<()> {
        let (bench, groups) = (self.bench, self.groups_in_a_launch);
        for block in &mut self.blocks {
            block.pattern = next(block.pattern);
            block.fill(bench, groups, &mut self.stream)?;
        }
        let (wrong_bits, places) = (&self.wrong_bits, &self.places);
        for block in &self.blocks {
            for region in block.regions(bench, groups) {
                let salt = self.tally.salt(region.groups.len() * bench.layout.group);
                let place = (block.start + region.groups.start) as u32;
                let buffers = [&block.buffer, &self.tally.words, wrong_bits, places];
                let words = [region.skipped(), block.pattern.seed, salt, place];
                let arguments = arguments(&buffers, &words);
                let (kernel, account) = (&bench.kernels.memory_tally, Some(block.start));
                (self.stream).push(kernel, &arguments, region.size(), account)?;
            }
        }
        if !self.tally.is_clean(&mut self.stream)? {
            return self.locate();
        }
        for block in &mut self.blocks {
            if let Some(time) = self.stream.times.remove(&block.start)
                && !time.is_zero()
            {
                block.best_time = block.best_time.min(time);
            }
        }
        Ok(())
    }

    /// Always fails, with the place of the error if that can be found.
    fn locate(&self) -> Step<()> {
        let bench = self.bench;
        let items = 0..self.groups_in_a_launch * self.bench.layout.group;
        let fetch = |buffer| bench.fetch(buffer, items.clone()).unwrap_or_default();
        let noted = fetch(&self.wrong_bits).into_iter().zip(fetch(&self.places));
        let mut seen: Vec<_> = noted.filter(|&(bits, _)| bits != 0).collect();
        seen.sort_by_key(|&(_, place)| place);
        'search: for block in &self.blocks {
            for region in block.regions(bench, self.groups_in_a_launch) {
                match region.verify(block.pattern, &self.places) {
                    Ok(_) => {}
                    Err(Stop::Damaged(mut damage)) => {
                        damage.offset += block.start as u64 * bench.layout.bytes_per_group();
                        return Err(Stop::Damaged(damage));
                    }
                    // What has been seen stands.
                    Err(_) => break 'search,
                }
            }
        }
        let damage =
            |(bits, place)| Damage::of_word(place as usize * bench.layout.words_per_group(), bits);
        let Some(mut damage) = seen.into_iter().map(damage).reduce(Damage::and) else {
            let what = "a kernel has left out some of its work, or lost the place of an error";
            return Err(ProbeOutcome::wrong_result("global memory", what).into());
        };
        damage.seen_by = SeenBy::KernelOnly;
        Err(Stop::Damaged(damage))
    }

    pub fn shortfall(&self, wanted: u64) -> Option<Text> {
        let is_short = self.bytes() + self.bench.layout.bytes_per_group() <= wanted;
        let refusal = self.refusal.as_ref().filter(|_| is_short)?;
        let (granted, wanted) = (units::bytes(self.bytes()), units::bytes(wanted));
        Some(format!("the driver granted only {granted} of {wanted}: {refusal}").into())
    }

    /// A driver may grant more than the card has, and keep the rest in the host's memory.
    pub fn slow_part(&self) -> Option<Text> {
        // The launch itself takes most of a smaller block's time.
        let largest = self.blocks.first()?.groups;
        let whole = || self.blocks.iter().filter(|block| block.groups == largest);
        let best_time = whole().map(|block| block.best_time).min()?;
        let slow = best_time.saturating_mul(SLOW_FACTOR);
        let bytes = self.bytes_in(whole().filter(|block| block.best_time > slow));
        let what = "was much slower than the rest, and may have lain in the host's memory";
        let is_suspect = bytes > 0 && !self.bench.device.shares_host_memory();
        is_suspect.then(|| format!("{} {what}", units::bytes(bytes)).into())
    }
}

impl Block {
    fn regions<'a>(&'a self, bench: &'a Bench, most: usize) -> impl Iterator<Item = Region<'a>> {
        pieces(0..self.groups, most).map(move |groups| Region::new(bench, &self.buffer, groups))
    }

    fn fill(&self, bench: &Bench, groups_in_a_launch: usize, stream: &mut Stream) -> Step<()> {
        for region in self.regions(bench, groups_in_a_launch) {
            let arguments = region.to_fill(self.pattern);
            stream.push(&bench.kernels.write, &arguments, region.size(), None)?;
        }
        Ok(())
    }
}
