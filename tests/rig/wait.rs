//! Waiting for a condition.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it allows for a loaded machine and a cold kernel cache.
pub const TIMEOUT: Duration = Duration::from_secs(90);

#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    until_some(what, || condition().then_some(()));
}

#[track_caller]
pub fn until_some<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    until_within(TIMEOUT, what, attempt)
}

#[track_caller]
pub fn until_within<T>(limit: Duration, what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(
            started.elapsed() < limit,
            "waited {limit:?} in vain until {what}"
        );
        // Short waits end promptly, and long ones leave the processor to what they wait for.
        sleep((started.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(250)));
    }
}
