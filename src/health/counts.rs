//! Whether a card's counts of errors have risen. What a count shows when it is first seen is the
//! past, and so is a count that has fallen.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Moment;
use crate::model::{ErrorCount, Errors, KernelCounts, Text};

const RISE_STANDS_FOR: Duration = Duration::from_secs(24 * 3600);
/// A sound link has a corrected error now and then.
pub const CORRECTED_IN_AN_HOUR: u64 = 500;
const HOUR: Duration = Duration::from_secs(3600);
/// Rises within so long are kept as one, so that an hour of them stays small.
const STEP: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// By source.
    memory: BTreeMap<Text, u64>,
    link: BTreeMap<Text, LinkCount>,
    link_boot_id: Text,
    link_read_at: Uptime,
    /// The latest of each sort within a day, with its source.
    rises: BTreeMap<Errors, (Moment, Text)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LinkCount {
    count: u64,
    /// Its rises within the last hour, by uptime.
    recent: Vec<(Duration, u64)>,
}

/// It moves on with every reading, which alone is no reason to save.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Uptime(Duration);

impl PartialEq for Uptime {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Counts {
    pub fn follow_memory(&mut self, counts: &[ErrorCount], now: Moment) {
        for new in counts.iter().filter(|it| it.of == Errors::Uncorrectable) {
            let old = self.memory.insert(new.source.clone(), new.count);
            if old.is_some_and(|old| new.count > old) {
                self.rises.insert(new.of, (now, new.source.clone()));
            }
        }
    }

    /// A count that is no longer read is dropped: its port may now lead to another card too.
    pub fn follow_link(&mut self, counts: &KernelCounts, boot_id: &Text, now: Moment) {
        let mut earlier = std::mem::take(&mut self.link);
        // A link has errors while it comes up.
        if self.link_boot_id != *boot_id {
            earlier.clear();
        }
        let unwatched = counts.uptime.saturating_sub(self.link_read_at.0);
        (self.link_boot_id, self.link_read_at) = (boot_id.clone(), Uptime(counts.uptime));
        let is_of_the_link = |it: &&ErrorCount| it.of != Errors::Uncorrectable;
        for new in counts.all.iter().filter(is_of_the_link) {
            let old = earlier.remove(&new.source);
            let mut kept = old.filter(|it| it.count <= new.count).unwrap_or(LinkCount {
                count: new.count,
                recent: Vec::new(),
            });
            let in_an_hour = kept.rise_to(new.count, counts.uptime, unwatched);
            let is_too_much = |rise| new.of == Errors::FatalLink || rise >= CORRECTED_IN_AN_HOUR;
            if in_an_hour.is_some_and(is_too_much) {
                self.rises.insert(new.of, (now, new.source.clone()));
            }
            self.link.insert(new.source.clone(), kept);
        }
    }

    pub fn forget_link(&mut self) {
        self.link.clear();
    }

    pub fn end_old_rises(&mut self, now: Moment) {
        self.rises
            .retain(|_, (at, _)| now.since(*at) < RISE_STANDS_FOR);
    }

    /// Worst first, each with its source.
    pub fn rises(&self) -> impl Iterator<Item = (Errors, &Text)> {
        self.rises.iter().map(|(&of, (_, source))| (of, source))
    }

    pub fn clear(&mut self) {
        self.rises.clear();
        self.link
            .values_mut()
            .for_each(|count| count.recent.clear());
    }
}

impl LinkCount {
    /// If it has risen, by how much within the last hour. A rise in a longer time is spread evenly.
    fn rise_to(&mut self, count: u64, uptime: Duration, unwatched: Duration) -> Option<u64> {
        let rise = Some(count - std::mem::replace(&mut self.count, count)).filter(|&it| it > 0)?;
        let rise = (rise as f64 * HOUR.div_duration_f64(unwatched.max(HOUR))) as u64;
        self.recent
            .retain(|&(at, _)| uptime.saturating_sub(at) < HOUR);
        match self.recent.last_mut() {
            Some((at, sum)) if uptime.saturating_sub(*at) < STEP => *sum = sum.saturating_add(rise),
            _ => self.recent.push((uptime, rise)),
        }
        let rises = self.recent.iter().map(|&(_, rise)| rise);
        rises.reduce(u64::saturating_add)
    }
}
