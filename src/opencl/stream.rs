//! Launches that follow each other on the device, which never waits for the host.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::bench::Bench;
use super::session::{Argument, Command, Kernel, Shape};
use super::stop::Step;

/// So much work is queued at most. An interrupt has to wait for it.
const QUEUED_TIME: Duration = Duration::from_millis(600);
const FIRST_WINDOW: usize = 8;
/// Even if each of them suddenly takes the longest time of a launch, an interrupt is in time.
const MAX_WINDOW: usize = 24;

pub struct Stream<'a> {
    bench: &'a Bench<'a>,
    /// Each with the account that its time goes to.
    queued: VecDeque<(Command, Option<usize>)>,
    /// The launches that take about `QUEUED_TIME`.
    window: usize,
    /// When the device began with the first of them.
    since: Instant,
    /// By account, on the device's timer.
    pub times: BTreeMap<usize, Duration>,
}

impl<'a> Stream<'a> {
    pub fn new(bench: &'a Bench<'a>) -> Self {
        Self {
            bench,
            queued: VecDeque::new(),
            window: FIRST_WINDOW,
            since: Instant::now(),
            times: BTreeMap::new(),
        }
    }

    /// When the queue is full, this waits for one half of it, while the other keeps the device at work.
    pub fn push(
        &mut self,
        kernel: &Kernel,
        arguments: &[Argument],
        shape: Shape,
        account: Option<usize>,
    ) -> Step<()> {
        if self.queued.is_empty() {
            self.since = Instant::now();
        } else if self.queued.len() >= self.window {
            let count = self.queued.len() - self.window / 2;
            self.retire(count)?;
            let each = std::mem::replace(&mut self.since, Instant::now()).elapsed() / count as u32;
            self.window = (QUEUED_TIME.div_duration_f64(each) as usize).clamp(2, MAX_WINDOW);
        }
        let command = self.bench.start(kernel, arguments, shape)?;
        self.queued.push_back((command, account));
        Ok(())
    }

    pub fn drain(&mut self) -> Step<()> {
        self.retire(self.queued.len())
    }

    fn retire(&mut self, count: usize) -> Step<()> {
        let ended: Vec<_> = self.queued.drain(..count).collect();
        let waited = ended.last().map_or(Ok(()), |(last, _)| last.wait());
        for (command, account) in ended {
            let time = command.outcome()?;
            if let Some((account, time)) = account.zip(time) {
                let total = self.times.entry(account).or_default();
                *total = total.saturating_add(time);
            }
        }
        waited
    }
}

impl Drop for Stream<'_> {
    /// Leaves the driver at rest.
    fn drop(&mut self) {
        let _ = self.drain();
    }
}
