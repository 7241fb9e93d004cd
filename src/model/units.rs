//! Time, and quantities as people read them.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Wall-clock milliseconds since 1970. Never used to schedule: the clock may step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

impl Timestamp {
    pub fn now() -> Self {
        Self(0).plus(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    pub fn plus(self, duration: Duration) -> Self {
        let milliseconds = u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(milliseconds))
    }

    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e3
    }
}

/// `2026-03-01T04:05:06Z`.
impl std::fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // The format has no year after 9999.
        let seconds = Duration::from_secs((self.0 / 1000).min(253_402_300_799));
        humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + seconds).fmt(formatter)
    }
}

/// Memory in binary units: `11.7 GiB`, `48 KiB`.
pub fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// Bandwidth in decimal units, as on a data sheet: `616 GB/s`.
pub fn speed(bytes_per_second: f64) -> String {
    let units = ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"];
    scaled(bytes_per_second, 1e3, &units)
}

/// Arithmetic: `13.4 Top/s`.
pub fn rate(operations_per_second: f64) -> String {
    let units = ["op/s", "kop/s", "Mop/s", "Gop/s", "Top/s"];
    scaled(operations_per_second, 1e3, &units)
}

pub fn ago(then: Timestamp, now: Timestamp) -> String {
    format!("{} ago", long_time(now.since(then)))
}

/// A short time, such as a launch: `12.5 µs`.
pub fn short_time(duration: Duration) -> String {
    scaled(duration.as_nanos() as f64, 1e3, &["ns", "µs", "ms", "s"])
}

/// A long time in its largest whole unit: `3 min`, `2 d`.
pub fn long_time(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} d", seconds / 86_400),
    }
}

/// `1 device`, `2 devices`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `wrong_result` as `wrong result`.
pub fn in_words(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    let rounded: f64 = format!("{value:.decimals$}").parse().unwrap_or(value);
    format!("{rounded} {}", units[unit])
}

pub fn median(mut figures: Vec<f64>) -> Option<f64> {
    figures.sort_by(f64::total_cmp);
    let upper = *figures.get(figures.len() / 2)?;
    Some(upper.midpoint(figures[(figures.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_keep_three_digits() {
        assert_eq!(bytes(49_152), "48 KiB");
        assert_eq!(bytes(11_554_717_696), "10.8 GiB");
        assert_eq!(speed(3.352e12), "3.35 TB/s");
        assert_eq!(short_time(Duration::from_nanos(412_345)), "412 µs");
        assert_eq!(long_time(Duration::from_secs(200)), "3 min");
    }
}
