//! A driver's row.

use crate::health::{Status, Verdict};
use crate::model::DriverStatus;

pub struct DriverRow<'a> {
    pub driver: &'a DriverStatus,
    pub status: Status,
    pub state: String,
}

impl<'a> DriverRow<'a> {
    pub fn new(driver: &'a DriverStatus, verdict: &Verdict) -> Self {
        let (status, state) = match (verdict.worst_of_driver(&driver.name), driver.up) {
            (Some(worst), _) => (worst.status(), worst.kind.in_words()),
            (None, Some(true)) => (Status::Ok, "up".into()),
            // Another problem explains it, or virtual machines have all of its cards.
            (None, Some(false)) => (Status::Unknown, "no answer".into()),
            (None, None) => (Status::Unknown, "no answer yet".into()),
        };
        Self {
            driver,
            status,
            state,
        }
    }
}
