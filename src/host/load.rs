//! How much of the host's processor is in use now. The load average would lag a job by a
//! minute, and count the probes themselves.

use std::time::Duration;

use crate::os::{self, Ticks};

const SAMPLE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display("{busy_cores:.1} of the host's {cores} cores are in use")]
pub struct Load {
    pub busy_cores: f64,
    pub cores: usize,
}

impl Load {
    pub fn sample() -> Option<Self> {
        let before = os::processor_ticks()?;
        std::thread::sleep(SAMPLE);
        Self::between(before, os::processor_ticks()?)
    }

    /// A quarter of the cores, and on a small host about one whole core.
    pub fn is_high(self) -> bool {
        self.busy_cores > (self.cores as f64 / 4.0).max(0.9)
    }

    fn between(before: Ticks, after: Ticks) -> Option<Self> {
        let busy = after.busy.checked_sub(before.busy)?;
        let idle = after.idle.saturating_sub(before.idle);
        Some(Self {
            busy_cores: after.cores as f64 * busy as f64 / (busy + idle).max(1) as f64,
            cores: after.cores,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_busy_core_loads_a_small_host_and_not_a_large_one() {
        let load = |cores: usize| {
            let ticks = |busy, idle| Ticks { busy, idle, cores };
            Load::between(ticks(0, 0), ticks(25, (cores as u64 - 1) * 25)).unwrap()
        };
        assert_eq!(load(2).busy_cores, 1.0);
        assert!(load(2).is_high() && !load(64).is_high());
    }
}
