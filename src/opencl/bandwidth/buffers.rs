//! The probe's buffers on a device. Each operation checks its own result.

use std::time::Duration;

use super::plan::Sizes;
use crate::model::ProbeOutcome;
use crate::opencl::bench::Bench;
use crate::opencl::memory::{Pattern, Region, pieces};
use crate::opencl::session::{Argument, Buffer, Timing};
use crate::opencl::stop::Step;
use crate::opencl::timing::Samples;

const LATENCY_LAUNCHES: usize = 15;
const UPLOADED_CHUNKS: usize = 5;

pub struct Buffers<'a> {
    /// The work groups' worth of each buffer that is in use.
    pub groups: usize,
    bench: &'a Bench<'a>,
    /// Written by a kernel, and copied to the second.
    data: [Buffer; 2],
    results: Buffer,
    chunk: Box<dyn AsMut<[u32]> + 'a>,
    pattern: Pattern,
    cycles: usize,
    reads: usize,
}

impl<'a> Buffers<'a> {
    pub fn new(bench: &'a Bench<'a>, sizes: Sizes) -> Step<Self> {
        let data = || bench.buffer(sizes.groups * bench.layout.words_per_group());
        Ok(Self {
            groups: 1,
            bench,
            data: [data()?, data()?],
            results: bench.buffer(sizes.groups * bench.layout.group)?,
            // Ordinary memory is slower to transfer, but no reason to call a device broken.
            chunk: match bench.pinned(sizes.chunk) {
                Ok(pinned) => Box::new(pinned),
                Err(_) => Box::new(vec![0; sizes.chunk]),
            },
            pattern: Pattern::random(),
            cycles: 0,
            reads: 0,
        })
    }

    /// In use in one buffer.
    pub fn bytes(&self) -> usize {
        self.words() * 4
    }

    fn words(&self) -> usize {
        self.groups * self.bench.layout.words_per_group()
    }

    pub fn launch_latency(&self) -> Step<Duration> {
        let (kernel, arguments) = (&self.bench.kernels.touch, [Argument::Buffer(&self.results)]);
        let touch = |_| Ok(self.bench.launch(kernel, &arguments, (1, 1))?.wall);
        let mut times = (0..LATENCY_LAUNCHES).map(touch).collect::<Step<Vec<_>>>()?;
        times.sort();
        Ok(times[LATENCY_LAUNCHES / 2])
    }

    /// Writes a new pattern, copies it, and verifies the copy, which proves that all three ran.
    /// Gives their timings, in that order.
    pub fn cycle(&mut self) -> Step<[Timing; 3]> {
        self.cycles += 1;
        self.pattern = match self.cycles % 2 {
            0 => self.pattern.inverted(),
            _ => Pattern::random(),
        };
        let write = self.region(0).fill(self.pattern)?;
        let copy = self.region(0).copy_to(&self.data[1])?;
        let read = self.region(1).verify(self.pattern, &self.results)?;
        Ok([write, copy, read])
    }

    /// Reads the two buffers in turn, so that each has left the cache when its turn comes.
    pub fn read_next(&mut self) -> Step<Timing> {
        self.reads += 1;
        (self.region((self.reads + 1) % 2)).verify(self.pattern, &self.results)
    }

    /// Brings back the whole copy and checks every word of it.
    pub fn download(&mut self, min_samples: usize) -> Step<Samples> {
        let mut samples = Samples::new();
        while samples.len() < min_samples {
            samples.extend(self.read_back(1, self.words(), "a transfer to the host")?);
        }
        Ok(samples)
    }

    pub fn upload(&mut self, min_samples: usize) -> Step<Samples> {
        self.pattern = Pattern::random();
        let (words, chunk) = (self.words(), (*self.chunk).as_mut());
        let (words, mut samples) = (words.min(UPLOADED_CHUNKS * chunk.len()), Samples::new());
        let repeats = min_samples.div_ceil(words.div_ceil(chunk.len()));
        for piece in pieces(0..words, chunk.len()) {
            let chunk = &mut chunk[..piece.len()];
            self.pattern.fill(piece.start, chunk);
            for _ in 0..repeats {
                let timing = self.bench.upload(&self.data[0], piece.start, chunk)?;
                samples.push((size_of_val(chunk), timing));
            }
        }
        // Or a download that did nothing would find the right words still here.
        chunk.fill(0);
        self.read_back(0, words, "a transfer to the device and back")?;
        Ok(samples)
    }

    fn read_back(&mut self, buffer: usize, words: usize, what: &str) -> Step<Samples> {
        let (chunk, mut samples) = ((*self.chunk).as_mut(), Samples::new());
        for piece in pieces(0..words, chunk.len()) {
            let chunk = &mut chunk[..piece.len()];
            let timing = (self.bench).download(&self.data[buffer], piece.start, chunk)?;
            samples.push((size_of_val(chunk), timing));
            if let Some(damage) = self.pattern.damage_in(piece.start, chunk) {
                return Err(ProbeOutcome::wrong_result(what, damage).into());
            }
        }
        Ok(samples)
    }

    fn region(&self, buffer: usize) -> Region<'_> {
        Region::new(self.bench, &self.data[buffer], 0..self.groups)
    }
}
