//! Many timings to one speed.

use std::time::Duration;

use super::session::Timing;

/// The timings of one operation, each with the bytes or operations that it counts.
#[derive(Default)]
pub struct Samples(Vec<(usize, Timing)>);

impl Samples {
    pub fn push(&mut self, amount: usize, timing: Timing) {
        self.0.push((amount, timing));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The top decile, but never the one best run: other work on the host only ever slows a run
    /// down, and a fluke must not decide.
    pub fn per_second(&self, launch_latency: Duration) -> f64 {
        let believed = self
            .0
            .iter()
            .filter(|(_, timing)| is_plausible(timing, launch_latency));
        let use_timer = believed.count() * 2 > self.0.len();
        let speed = |&(amount, timing): &(usize, Timing)| {
            let by_timer = timing
                .device
                .filter(|_| use_timer && is_plausible(&timing, launch_latency));
            amount as f64 / by_timer.unwrap_or(timing.wall).as_secs_f64().max(1e-9)
        };
        let mut speeds: Vec<f64> = self.0.iter().map(speed).collect();
        speeds.sort_by(|a, b| b.total_cmp(a));
        speeds
            .get((speeds.len() / 10).max(1))
            .or(speeds.first())
            .copied()
            .unwrap_or_default()
    }
}

/// The device's time fits inside the wall clock's, and leaves little of it unexplained
/// beyond the cost of a launch.
fn is_plausible(timing: &Timing, launch_latency: Duration) -> bool {
    let at_work = timing.wall.saturating_sub(launch_latency * 2);
    let least = at_work.mul_f64(0.6).max(timing.wall / 10);
    timing
        .device
        .is_some_and(|device| (least..=timing.wall.mul_f64(1.05)).contains(&device))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The speed of moving 1 MB, in GB/s, from pairs of wall and device microseconds.
    fn speed(runs: &[(u64, u64)]) -> f64 {
        let mut samples = Samples::default();
        for &(wall, device) in runs {
            let wall = Duration::from_micros(wall);
            let device = Some(Duration::from_micros(device));
            samples.push(1_000_000, Timing { wall, device });
        }
        (samples.per_second(Duration::from_micros(20)) / 1e9).round()
    }

    #[test]
    fn a_plausible_timer_takes_the_launch_out() {
        assert_eq!(speed(&[(125, 100); 5]), 10.0);
    }

    #[test]
    fn a_timer_that_lies_either_way_gives_way_to_the_wall_clock() {
        for lie in [0, 1, 500, 2000] {
            assert_eq!(speed(&[(1000, lie); 5]), 1.0, "{lie}");
        }
    }

    #[test]
    fn neither_a_stall_nor_a_fluke_moves_the_figure() {
        assert_eq!(speed(&[(100, 100), (9000, 9000), (10, 10)]), 10.0);
    }
}
