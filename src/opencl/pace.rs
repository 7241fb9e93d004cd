//! How much work one launch gets, found by trying: what a driver says of its speed is no guide.

use std::time::{Duration, Instant};

use super::session::Timing;
use super::stop::Step;

/// Far below the two seconds after which a display watchdog resets a GPU.
pub const MAX_LAUNCH_TIME: Duration = Duration::from_millis(100);
/// An idle GPU needs about this long to raise its clocks.
pub const GPU_WARM_UP: Duration = Duration::from_millis(100);
const MAX_GROWTH: f64 = 8.0;
const MIN_GROWTH: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Pace {
    /// How long a launch may work.
    pub longest: Duration,
    pub launch_latency: Duration,
    /// A first launch pays for compiling and page faults, and the host may delay any. So only this
    /// many slow launches in a row stop the growth.
    pub slow_launches: usize,
}

impl Pace {
    /// For a test whose smallest launch does next to no work. What that takes is the host's delay,
    /// which must not keep the size at 1.
    pub fn with_latency_of(self, mut smallest: impl FnMut() -> Step<Timing>) -> Step<Self> {
        let delay = smallest()?.wall.min(smallest()?.wall);
        Ok(Self {
            launch_latency: self.launch_latency.max(delay),
            ..self
        })
    }

    /// Works up from a size of 1 to `most`, or to as much as the device gets through in time.
    /// Gives that size, and the launches that were made at it.
    pub fn fit(
        self,
        most: usize,
        mut launch: impl FnMut(usize) -> Step<Timing>,
    ) -> Step<(usize, Vec<Timing>)> {
        let (mut size, mut timings) = (1, Vec::new());
        loop {
            let timing = launch(size)?;
            timings.push(timing);
            let at_work = timing.wall.saturating_sub(self.launch_latency);
            let room = self.longest.as_secs_f64() / at_work.as_secs_f64().max(1e-9);
            let larger = most.min((size as f64 * room.min(MAX_GROWTH)) as usize);
            if room >= MIN_GROWTH && larger > size {
                size = larger;
                timings.clear();
            } else if size >= most || timings.len() >= self.slow_launches {
                return Ok((size, timings));
            }
        }
    }
}

/// At least `times` times, and for at least `time`.
pub fn repeat(times: usize, time: Duration, mut work: impl FnMut() -> Step<()>) -> Step<()> {
    let (began, mut runs) = (Instant::now(), 0);
    while runs < times || began.elapsed() < time {
        work()?;
        runs += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size that is found on a device that takes a microsecond for each unit.
    fn fitted(most: usize, delayed_launches: &[usize]) -> usize {
        let pace = Pace {
            longest: Duration::from_millis(5),
            launch_latency: Duration::ZERO,
            slow_launches: 3,
        };
        let mut launches = 0;
        let mut launch = |size: usize| {
            launches += 1;
            let delay = 50_000 * u64::from(delayed_launches.contains(&launches));
            let wall = Duration::from_micros(size as u64 + delay);
            Ok(Timing { wall, device: None })
        };
        let pace = pace.with_latency_of(|| launch(1)).ok().unwrap();
        pace.fit(most, launch).ok().unwrap().0
    }

    #[test]
    fn growth_stops_at_the_time_or_the_limit_and_not_at_a_delay() {
        assert_eq!(fitted(1000, &[]), 1000);
        assert_eq!(fitted(1 << 30, &[]), 4096);
        assert_eq!(fitted(1 << 30, &[1, 3, 4, 6, 7]), 4096);
        assert_eq!(fitted(1 << 30, &Vec::from_iter(1..100)), 4096);
    }
}
