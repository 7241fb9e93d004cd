//! The status page: the problems first, then each device, each driver and the latest events.

mod device;
mod driver;

use std::io;

use askama::Template;
use itertools::Itertools;

use crate::health::{Event, EventLog, Problem, Status, Verdict};
use crate::model::units::{ago, counted, in_words, long_time, short_time};
use crate::model::{Snapshot, Text, Timestamp};
use crate::properties::platform_name;
use device::DeviceRow;
use driver::DriverRow;

const EVENTS_SHOWN: usize = 8;
pub const STYLESHEET: &str = include_str!("status.css");
/// No script and nothing from elsewhere, even if a driver's text did slip through as markup.
pub const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Style {
    Inline,
    /// For a content security policy of the operator's own: most of them forbid inline styles.
    Linked,
}

#[derive(Template)]
#[template(path = "status.html", config = "src/http/page/askama.toml")]
struct Page<'a> {
    host: Text,
    status: Status,
    headline: String,
    devices: Vec<DeviceRow<'a>>,
    drivers: Vec<DriverRow<'a>>,
    problems: &'a [Problem],
    doubts: Vec<Text>,
    /// Newest first.
    events: Vec<&'a Event>,
    snapshot: &'a Snapshot,
    now: Timestamp,
    telemetry_path: &'a str,
    style: Style,
}

impl Page<'_> {
    /// The index of the problem's device, to link to its row.
    fn row_of(&self, problem: &Problem) -> Option<usize> {
        let card = problem.subject.labels()?;
        let mut devices = self.snapshot.devices.iter();
        devices.position(|device| card.place() == device.place())
    }

    /// Each part, and whether it stands between backticks.
    fn parts<'t>(&self, text: &'t str) -> impl Iterator<Item = (&'t str, bool)> {
        text.split('`').zip([false, true].into_iter().cycle())
    }
}

pub fn render(
    verdict: &Verdict,
    events: &EventLog,
    telemetry_path: &str,
    style: Style,
) -> io::Result<String> {
    let (now, snapshot) = (Timestamp::now(), &verdict.snapshot);
    let (status, headline) = headline(verdict);
    let devices = (snapshot.devices.iter().enumerate())
        .map(|(index, device)| DeviceRow::new(index, device, verdict, now));
    let drivers = (snapshot.drivers.iter()).map(|driver| DriverRow::new(driver, verdict));
    let page = Page {
        host: crate::os::host_name(),
        status,
        headline,
        devices: devices.sorted_by_key(|row| row.status).collect(),
        drivers: drivers.sorted_by_key(|row| row.status).collect(),
        problems: &verdict.problems,
        doubts: verdict.readiness().doubts(),
        events: events.all().iter().rev().take(EVENTS_SHOWN).collect(),
        snapshot,
        now,
        telemetry_path,
        style,
    };
    page.render().map_err(askama::Error::into_io_error)
}

fn headline(verdict: &Verdict) -> (Status, String) {
    let (host, snapshot) = (verdict.readiness(), &verdict.snapshot);
    match host.problems.first() {
        Some(worst) => (worst.status(), counted(host.problems.len(), "problem")),
        None if host.pause().is_some() => (Status::Unknown, "Paused".into()),
        None if !host.all_asked => (Status::Unknown, "Starting".into()),
        None if host.status() == Status::Unknown => (Status::Unknown, "Cannot tell".into()),
        None => {
            let state = match snapshot.untested().count() {
                0 => "no problems".into(),
                count => format!("{count} not tested"),
            };
            let devices = counted(snapshot.devices.len(), "device");
            (Status::Ok, format!("{devices}, {state}"))
        }
    }
}
