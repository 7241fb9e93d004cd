//! A token bucket.

use std::cell::Cell;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Rate {
    /// The time in which one token comes back.
    pub interval: Duration,
    pub burst: u32,
}

/// The tokens that were out at an instant. It starts full, and outlasts a change of the rate.
#[derive(Default)]
pub struct Bucket(Cell<Option<(Instant, f64)>>);

impl Bucket {
    /// Takes a token, or says how long it is until the next.
    pub fn take(&self, rate: Rate, now: Instant) -> Result<(), Duration> {
        let burst = f64::from(rate.burst);
        let (then, out) = self.0.get().unwrap_or((now, 0.0));
        let returned = now.duration_since(then).div_duration_f64(rate.interval);
        let out = (out.min(burst) - returned).max(0.0) + 1.0;
        if out > burst {
            let wait = rate.interval.as_secs_f64() * (out - burst);
            return Err(Duration::try_from_secs_f64(wait).unwrap_or(Duration::MAX));
        }
        self.0.set(Some((now, out)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_refills_at_its_rate_and_no_higher_than_its_burst() {
        let interval = Duration::from_secs(4);
        let (bucket, start) = (Bucket::default(), Instant::now());
        let take = |second| {
            let now = start + Duration::from_secs(second);
            let taken = bucket.take(Rate { interval, burst: 2 }, now);
            taken.err().map(|wait| wait.as_secs())
        };
        assert_eq!([0, 0, 0, 3].map(take), [None, None, Some(4), Some(1)]);
        assert_eq!([4, 4].map(take), [None, Some(4)]);
        assert_eq!([400, 400, 400].map(take), [None, None, Some(4)]);
    }
}
