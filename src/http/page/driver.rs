//! A driver's row.

use super::{Tone, ago, in_words};
use crate::model::units::{counted, short_time};
use crate::model::{DriverStatus, Text, Timestamp};
use crate::properties::platform_name;

pub struct DriverRow<'a> {
    pub name: &'a Text,
    pub tone: Tone,
    pub state: &'static str,
    pub platforms: Vec<String>,
    /// When, and how long it took.
    pub asked: Option<(String, String)>,
    /// What kind and when, and the message.
    pub last_error: Option<(String, &'a Text)>,
}

impl<'a> DriverRow<'a> {
    pub fn new(driver: &'a DriverStatus, now: Timestamp) -> Self {
        let (tone, state) = match driver.up {
            _ if driver.stuck_workers > 0 => (Tone::Bad, "Stuck"),
            Some(false) if !driver.installed => (Tone::Bad, "Uninstalled"),
            Some(false) => (Tone::Bad, "Down"),
            None => (Tone::Note, "No answer yet"),
            Some(true) => (Tone::Good, "Up"),
        };
        let platforms = driver.platforms.iter().map(|platform| {
            let devices = counted(platform.devices.len(), "device");
            format!("{}, {devices}", platform_name(&platform.properties))
        });
        Self {
            name: &driver.name,
            tone,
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
