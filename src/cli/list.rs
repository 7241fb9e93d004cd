//! `list`: this host's platforms and devices.

use clap::Args;
use serde::Serialize;

use super::flags::Flags;
use super::terminal::{self, BOLD, or_dash, paint, style_of};
use super::testing;
use crate::health::Verdict;
use crate::model::{Detail, Device, DriverFailure, PlatformStatus, Properties, Snapshot, Text};
use crate::monitor::Purpose;
use crate::properties::{self, Property};
use crate::round::RoundSettings;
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
        let detail = if self.all || self.json {
            Detail::Everything
        } else {
            Detail::Basic
        };
        let rounds = RoundSettings {
            detail,
            ..flags.rounds(Access::Read)
        };
        let mut monitor = flags.monitor(rounds, Purpose::Look).await?;
        testing::list(&mut monitor).await?;
        let verdict = monitor.verdict().await;
        if self.json {
            return Ok(terminal::print_json(&json(&verdict.snapshot))?);
        }
        let listing = if self.all {
            every_property(&verdict)
        } else {
            overview(&verdict)
        };
        Ok(terminal::print(
            &(listing + &terminal::problems(&verdict.problems)),
        )?)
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
            row.number(answers)
                .filter(|&number| number > 0)
                .and(row.brief(answers))
        };
        let (status, state) = verdict.state_of(device);
        let mut cells = vec![
            device.id.to_string(),
            description.model.to_string(),
            or_dash(description.device_type.map(|kind| kind.to_string())),
            paint(style_of(status), state),
        ];
        cells.extend(figures.iter().map(figure).map(or_dash));
        cells.extend([&description.driver_version, &description.platform].map(Text::to_string));
        cells.extend(has_serials.then(|| or_dash(device.serial().map(Text::to_string))));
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
    for (driver, platform) in
        platforms(snapshot).filter(|(_, platform)| platform.devices.is_empty())
    {
        let name = properties::platform_name(&platform.properties);
        text += &format!("Platform {name} (driver {driver}) has no device.\n");
    }
    text
}

fn every_property(verdict: &Verdict) -> String {
    let snapshot = &verdict.snapshot;
    let section = |title: String, rows: &[Property], answers: &Properties| {
        let line = |row: &Property| Some(vec![format!("  {}", row.name), row.decoded(answers)?]);
        format!(
            "{}\n{}\n",
            paint(BOLD, title),
            terminal::table(&[], rows.iter().filter_map(line))
        )
    };
    let mut text = String::new();
    for (driver, platform) in platforms(snapshot) {
        let title = format!(
            "Platform {} (driver {driver})",
            properties::platform_name(&platform.properties)
        );
        text += &section(title, properties::PLATFORM, &platform.properties);
        for (device, answers) in listed(snapshot, platform) {
            let serial = device.serial().map(|it| format!(" (serial number {it})"));
            text += &section(
                format!("Device {}{}", device.id, serial.unwrap_or_default()),
                properties::DEVICE,
                answers,
            );
        }
    }
    for device in snapshot
        .devices
        .iter()
        .filter(|device| !device.is_present())
    {
        text += &format!(
            "Device {} ({}) is not listed.\n",
            device.id, device.description.model
        );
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
    struct Platform<'a> {
        driver: &'a Text,
        #[serde(flatten)]
        answers: &'a Properties,
        devices: Vec<Listed<'a>>,
    }
    #[derive(Serialize)]
    struct Listed<'a> {
        device_id: &'a Text,
        serial: Option<&'a Text>,
        #[serde(flatten)]
        answers: &'a Properties,
    }
    #[derive(Serialize)]
    struct FailedDriver<'a> {
        driver: &'a Text,
        #[serde(flatten)]
        failure: &'a DriverFailure,
    }
    let platforms = platforms(snapshot).map(|(driver, platform)| Platform {
        driver,
        answers: &platform.properties,
        devices: (listed(snapshot, platform))
            .map(|(device, answers)| Listed {
                device_id: &device.id,
                serial: device.serial(),
                answers,
            })
            .collect(),
    });
    let failed = (snapshot.drivers.iter()).filter_map(|status| {
        Some(FailedDriver {
            driver: &status.name,
            failure: status.failure()?,
        })
    });
    Listing {
        platforms: platforms.collect(),
        failed_drivers: failed.collect(),
    }
}

fn platforms(snapshot: &Snapshot) -> impl Iterator<Item = (&Text, &PlatformStatus)> {
    let drivers = snapshot.drivers.iter();
    drivers.flat_map(|driver| {
        driver
            .platforms
            .iter()
            .map(|platform| (&driver.name, platform))
    })
}

/// In the driver's order.
fn listed<'a>(
    snapshot: &'a Snapshot,
    platform: &'a PlatformStatus,
) -> impl Iterator<Item = (&'a Device, &'a Properties)> {
    platform.devices.iter().filter_map(|&handle| {
        let device = snapshot
            .devices
            .iter()
            .find(|device| device.live.handle == handle)?;
        Some((device, &*device.live.reading.as_ref()?.properties))
    })
}
