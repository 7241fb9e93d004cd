//! How much of the host's processor is in use now. The load average would lag a job by a
//! minute, and count the probes themselves.

use std::time::Duration;

use super::read_text;

const SAMPLE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    pub busy_cores: f64,
    pub cores: usize,
}

impl Load {
    pub fn sample() -> Option<Self> {
        let before = read_text("/proc/stat")?;
        std::thread::sleep(SAMPLE);
        Self::between(&before, &read_text("/proc/stat")?)
    }

    /// A quarter of the cores, and on a small host about one whole core.
    pub fn is_high(self) -> bool {
        self.busy_cores > (self.cores as f64 / 4.0).max(0.9)
    }

    fn between(before: &str, after: &str) -> Option<Self> {
        let (before, (busy, idle)) = (ticks(before)?, ticks(after)?);
        let (busy, idle) = (busy.checked_sub(before.0)?, idle.saturating_sub(before.1));
        let cores = after
            .lines()
            .skip(1)
            .filter(|line| line.starts_with("cpu"))
            .count();
        let busy_cores = cores as f64 * busy as f64 / (busy + idle).max(1) as f64;
        Some(Self { busy_cores, cores })
    }
}

/// Busy and idle ticks of all cores together.
fn ticks(stat: &str) -> Option<(u64, u64)> {
    let fields = stat.lines().next()?.split_whitespace().skip(1);
    match fields
        .map_while(|field| field.parse().ok())
        .collect::<Vec<u64>>()[..]
    {
        [user, nice, system, idle, waiting, ..] => Some((user + nice + system, idle + waiting)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_busy_core_loads_a_small_host_and_not_a_large_one() {
        let load = |cores: usize| {
            let after = format!(
                "cpu 20 0 5 {} 0 0\n{}",
                (cores - 1) * 25,
                "cpuN\n".repeat(cores)
            );
            Load::between("cpu 0 0 0 0 0 0\n", &after).unwrap()
        };
        assert_eq!(
            load(2),
            Load {
                busy_cores: 1.0,
                cores: 2
            }
        );
        assert!(load(2).is_high() && !load(64).is_high());
    }
}
