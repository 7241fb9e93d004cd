//! A driver's row.

use crate::health::{Status, Verdict};
use crate::model::units::{ago, counted, in_words, short_time};
use crate::model::{DriverStatus, Text, Timestamp};
use crate::properties::platform_name;

pub struct DriverRow<'a> {
    pub name: &'a Text,
    pub status: Status,
    pub state: String,
    pub platforms: Vec<String>,
    /// When, and how long it took.
    pub asked: Option<(String, String)>,
    /// What kind and when, and the message.
    pub last_error: Option<(String, &'a Text)>,
}

impl<'a> DriverRow<'a> {
    pub fn new(driver: &'a DriverStatus, verdict: &Verdict, now: Timestamp) -> Self {
        let (status, state) = match (verdict.worst_of_driver(&driver.name), driver.up) {
            (Some(worst), _) => (worst.status(), worst.kind.in_words()),
            (None, Some(true)) => (Status::Ok, "up".into()),
            // Another problem explains it, or virtual machines have all of its cards.
            (None, Some(false)) => (Status::Unknown, "no answer".into()),
            (None, None) => (Status::Unknown, "no answer yet".into()),
        };
        let platforms = driver.platforms.iter().map(|platform| {
            let devices = counted(platform.devices.len(), "device");
            format!("{}, {devices}", platform_name(&platform.properties))
        });
        Self {
            name: &driver.name,
            status,
            state,
            platforms: platforms.collect(),
            asked: (driver.last_attempt).map(|it| (ago(it.ended, now), short_time(it.duration))),
            last_error: driver.last_failure.as_ref().map(|(at, failure)| {
                let heading = format!("{}, {}", in_words(failure.reason), ago(*at, now));
                (heading, &failure.detail)
            }),
        }
    }
}
