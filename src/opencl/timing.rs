//! Many timings to one speed.

use std::time::Duration;

use super::session::Timing;

/// The timings of one operation, each with the bytes or operations that it counts.
pub type Samples = Vec<(usize, Timing)>;

/// The top decile, but never the one best run: other work on the host only ever slows a run down,
/// and a fluke must not decide.
pub fn per_second(samples: &Samples, launch_latency: Duration) -> f64 {
    let by_timer = |timing| plausible_time(timing, launch_latency);
    let believed = samples.iter().filter_map(|&(_, timing)| by_timer(timing));
    let use_timer = believed.count() * 2 > samples.len();
    let speed = |&(amount, timing): &(usize, Timing)| {
        let time = by_timer(timing).filter(|_| use_timer);
        amount as f64 / time.unwrap_or(timing.wall).as_secs_f64().max(1e-9)
    };
    let mut speeds: Vec<f64> = samples.iter().map(speed).collect();
    speeds.sort_by(|a, b| b.total_cmp(a));
    let top_decile = speeds.get((speeds.len() / 10).max(1));
    top_decile.or(speeds.first()).copied().unwrap_or_default()
}

/// The device's time, if it fits inside the wall clock's, and leaves little of it unexplained
/// beyond the cost of a launch.
fn plausible_time(timing: Timing, launch_latency: Duration) -> Option<Duration> {
    let at_work = timing.wall.saturating_sub(launch_latency * 2);
    let least = at_work.mul_f64(0.6).max(timing.wall / 10);
    let plausible = least..=timing.wall.mul_f64(1.05);
    timing.device.filter(|time| plausible.contains(time))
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
            samples.push((1_000_000, Timing { wall, device }));
        }
        (per_second(&samples, Duration::from_micros(20)) / 1e9).round()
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
