//! `list`: this host's platforms and devices.

use clap::Args;
use serde::Serialize;

use super::flags::Flags;
use super::terminal::{self, BOLD, or_dash, paint, style_of};
use super::testing;
use crate::health::Verdict;
use crate::model::{Detail, Device, DriverFailure, Handle, Properties, Snapshot, Text};
use crate::monitor::Purpose;
use crate::properties::{self, Property};
use crate::store::Access;

/// Show the platforms and devices
///
/// It asks the drivers now and creates no context. Devices that the inventory remembers and no
/// driver lists are shown as missing.
#[derive(Args)]
pub struct List {
    /// Show every property, decoded
    #[arg(long)]
    all: bool,
    /// Print every property's raw value under its CL_ name, as JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let mut rounds = flags.rounds(Access::Read);
        rounds.detail = match self.all || self.json {
            true => Detail::Everything,
            false => Detail::Basic,
        };
        let mut monitor = flags.monitor(rounds, Purpose::Look).await?;
        testing::list(&mut monitor).await?;
        let verdict = monitor.verdict().await;
        if self.json {
            return Ok(terminal::print_json(&json(&verdict.snapshot))?);
        }
        let listing = if self.all {
            every_property(&verdict.snapshot)
        } else {
            overview(&verdict)
        };
        let problems = terminal::problems(&verdict.problems);
        Ok(terminal::print(&(listing + &problems))?)
    }
}

fn overview(verdict: &Verdict) -> String {
    let snapshot = &verdict.snapshot;
    let figures = [
        properties::COMPUTE_UNITS,
        properties::GLOBAL_MEM_SIZE,
        properties::LOCAL_MEM_SIZE,
        properties::MAX_CLOCK,
    ];
    let has_serials = snapshot.devices.iter().any(|it| it.serial().is_some());
    let row = |device: &Device| {
        let description = &device.description;
        let figure = |row: &Property| {
            let answers = &device.live.reading.as_ref()?.properties;
            row.number(answers).filter(|&number| number > 0)?;
            row.brief(answers)
        };
        let (status, state) = verdict.state_of(device);
        let mut cells = vec![
            device.id.to_string(),
            description.model.to_string(),
            or_dash(description.device_type),
            paint(style_of(status), state),
        ];
        cells.extend(figures.iter().map(figure).map(or_dash));
        cells.extend([&description.driver_version, &description.platform].map(Text::to_string));
        cells.extend(has_serials.then(|| or_dash(device.serial())));
        cells
    };
    let mut heading = vec![
        "ID", "DEVICE", "TYPE", "STATE", "UNITS", "MEMORY", "LOCAL", "CLOCK", "DRIVER", "PLATFORM",
    ];
    heading.extend(has_serials.then_some("SERIAL"));
    let mut text = String::new();
    if !snapshot.devices.is_empty() {
        text = terminal::table(&heading, snapshot.devices.iter().map(row));
    }
    for driver in &snapshot.drivers {
        for platform in driver.platforms.iter().filter(|it| it.devices.is_empty()) {
            let name = properties::platform_name(&platform.properties);
            text += &format!("Platform {name} (driver {}) has no device.\n", driver.name);
        }
    }
    text
}

fn every_property(snapshot: &Snapshot) -> String {
    let section = |title: String, rows: &[Property], answers: &Properties| {
        let line = |row: &Property| Some(vec![format!("  {}", row.name), row.decoded(answers)?]);
        let table = terminal::table(&[], rows.iter().filter_map(line));
        format!("{}\n{table}\n", paint(BOLD, title))
    };
    let mut text = String::new();
    for platform in platforms(snapshot) {
        let name = properties::platform_name(platform.answers);
        let title = format!("Platform {name} (driver {})", platform.driver);
        text += &section(title, properties::PLATFORM, platform.answers);
        for device in platform.devices {
            let mut title = format!("Device {}", device.device_id);
            title.extend(device.serial.map(|it| format!(" (serial number {it})")));
            text += &section(title, properties::DEVICE, device.answers);
        }
    }
    for device in snapshot.devices.iter().filter(|it| !it.is_present()) {
        let (id, model) = (&device.id, &device.description.model);
        text += &format!("Device {id} ({model}) is not listed.\n");
    }
    text
}

fn json(snapshot: &Snapshot) -> impl Serialize {
    #[derive(Serialize)]
    struct Listing<'a> {
        platforms: Vec<Platform<'a>>,
        failed_drivers: Vec<FailedDriver<'a>>,
    }
    #[derive(Serialize)]
    struct FailedDriver<'a> {
        driver: &'a Text,
        #[serde(flatten)]
        failure: &'a DriverFailure,
    }
    let failed = snapshot.drivers.iter().filter_map(|status| {
        let (driver, failure) = (&status.name, status.failure()?);
        Some(FailedDriver { driver, failure })
    });
    Listing {
        platforms: platforms(snapshot).collect(),
        failed_drivers: failed.collect(),
    }
}

#[derive(Serialize)]
struct Platform<'a> {
    driver: &'a Text,
    #[serde(flatten)]
    answers: &'a Properties,
    /// In the driver's order.
    devices: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Listed<'a> {
    device_id: &'a Text,
    serial: Option<&'a Text>,
    #[serde(flatten)]
    answers: &'a Properties,
}

fn platforms(snapshot: &Snapshot) -> impl Iterator<Item = Platform<'_>> {
    let devices = &snapshot.devices;
    let listed = move |&handle: &Handle| {
        let device = devices.iter().find(|it| it.live.handle == handle)?;
        Some(Listed {
            device_id: &device.id,
            serial: device.serial(),
            answers: &device.live.reading.as_ref()?.properties,
        })
    };
    snapshot.drivers.iter().flat_map(move |driver| {
        driver.platforms.iter().map(move |platform| Platform {
            driver: &driver.name,
            answers: &platform.properties,
            devices: platform.devices.iter().filter_map(listed).collect(),
        })
    })
}
