//! The status page: trouble first, then each device and each driver.

mod device;
mod driver;
mod notice;

use std::io;

use askama::Template;
use strum::Display;

use crate::model::units::{counted, long_time};
use crate::model::{PauseScope, Snapshot, Text, Timestamp};
use device::DeviceRow;
use driver::DriverRow;
use notice::Notice;

pub const STYLESHEET: &str = include_str!("status.css");
/// No script and nothing from elsewhere, even if a driver's text did slip through as markup.
pub const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Inline,
    /// For a content security policy of the operator's own: most of them forbid inline styles.
    Linked,
}

/// Worst first. The names are the stylesheet's classes.
#[derive(Clone, Copy, Display, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "snake_case")]
enum Tone {
    Bad,
    Warn,
    Note,
    Good,
}

#[derive(Template)]
#[template(path = "status.html", config = "src/http/page/askama.toml")]
struct Page<'a> {
    host: Text,
    tone: Tone,
    headline: String,
    notices: Vec<Notice>,
    devices: Vec<DeviceRow<'a>>,
    drivers: Vec<DriverRow<'a>>,
    snapshot: &'a Snapshot,
    telemetry_path: &'a str,
    style: Style,
}

pub fn render(snapshot: &Snapshot, telemetry_path: &str, style: Style) -> io::Result<String> {
    let now = Timestamp::now();
    let notices = notice::all(snapshot, now);
    let (tone, headline) = headline(snapshot, &notices);
    let mut devices: Vec<_> = (snapshot.devices.iter().enumerate())
        .map(|(index, device)| DeviceRow::new(index, device, snapshot, now))
        .collect();
    devices.sort_by_key(|row| row.device.condition());
    let mut drivers: Vec<_> = (snapshot.drivers.iter())
        .map(|driver| DriverRow::new(driver, now))
        .collect();
    drivers.sort_by_key(|row| row.tone);
    let page = Page {
        host: Text::from_c_bytes(rustix::system::uname().nodename().to_bytes()),
        tone,
        headline,
        notices,
        devices,
        drivers,
        snapshot,
        telemetry_path,
        style,
    };
    page.render().map_err(askama::Error::into_io_error)
}

fn headline(snapshot: &Snapshot, notices: &[Notice]) -> (Tone, String) {
    let problems: Vec<_> = notices.iter().filter(|it| it.tone <= Tone::Warn).collect();
    let present = snapshot.devices.iter().filter(|it| it.is_present()).count();
    match problems.first() {
        Some(worst) => (worst.tone, counted(problems.len(), "problem")),
        None if snapshot.pause == Some(PauseScope::All) => (Tone::Note, "Paused".into()),
        None if !snapshot.ready => (Tone::Note, "Starting".into()),
        None if present == 0 => (Tone::Note, "No devices".into()),
        None => (
            Tone::Good,
            format!("{}, no problems", counted(present, "device")),
        ),
    }
}

fn ago(then: Timestamp, now: Timestamp) -> String {
    format!("{} ago", long_time(now.since(then)))
}

/// `wrong_result` as `wrong result`.
fn in_words(reason: impl ToString) -> String {
    reason.to_string().replace('_', " ")
}
