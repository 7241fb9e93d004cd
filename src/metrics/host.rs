//! The series of the host, its drivers and their platforms.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use strum::VariantArray;

use super::catalog::*;
use super::exposition::{Exposition, Series};
use crate::health::{Status, Verdict};
use crate::model::{Device, DriverFailureReason, DriverStatus, PauseScope};
use crate::properties::{self, Property, platform_name};

pub fn add(exposition: &mut Exposition, verdict: &Verdict) {
    let series = &mut exposition.with_labels(&[]);
    let (snapshot, settings) = (&verdict.snapshot, &verdict.snapshot.settings);
    let is_ready = verdict.readiness().status() >= Status::Warning;
    series.add(HOST_READY, &[], is_ready);
    series.add(UP, &[], snapshot.opencl_up);
    series.add(STATE_OK, &[], snapshot.state_error.is_none());
    series.add(PAUSED, &["probe"], snapshot.pause().is_some());
    series.add(PAUSED, &["all"], snapshot.pause() == Some(PauseScope::All));
    // The rules tell stale readings by this.
    let interval = match snapshot.all_devices().any(Device::is_asleep) {
        true => settings.enumerate_interval.max(settings.asleep_interval),
        false => settings.enumerate_interval,
    };
    series.add(ENUMERATE_INTERVAL, &[], interval);
    series.add(PROBE_INTERVAL, &[], settings.probe_interval);
    series.add(BUILD_INFO, &[env!("CARGO_PKG_VERSION")], true);
    for count in &snapshot.counts {
        let selector = count.expectation.selector.to_string();
        series.add(EXPECTED, &[&selector], count.expectation.count);
        series.add(FOUND, &[&selector], count.found);
    }
    for driver in &snapshot.drivers {
        add_driver(series, driver);
        add_platforms(series, driver, settings.capabilities);
    }
}

fn add_driver(series: &mut Series, driver: &DriverStatus) {
    let name = &*driver.name;
    series.add(DRIVER_UP, &[name], driver.up);
    series.add(STUCK_WORKERS, &[name], driver.stuck_workers);
    for &reason in DriverFailureReason::VARIANTS {
        let labels = [name, &reason.to_string()];
        series.add(DRIVER_FAILURES, &labels, driver.failures.of(reason));
    }
    if let Some(attempt) = driver.last_attempt {
        series.add(ENUMERATED_AT, &[name], attempt.ended);
        series.add(ENUMERATION_TIME, &[name], attempt.duration);
    }
}

/// One driver may have two platforms of one name, and no series may stand twice.
fn add_platforms(series: &mut Series, driver: &DriverStatus, capabilities: bool) {
    let by_name = (driver.platforms.iter()).into_group_map_by(|it| platform_name(&it.properties));
    for (name, platforms) in BTreeMap::from_iter(by_name) {
        let devices = platforms.iter().map(|platform| platform.devices.len());
        let labels = [&*name, &*driver.name];
        series.add(PLATFORM_DEVICES, &labels, devices.sum::<usize>());
        let (mut infos, mut extensions) = (BTreeSet::new(), BTreeSet::new());
        for answers in platforms.iter().map(|platform| &platform.properties) {
            let text = |row: Property| row.text(answers).map_or("", |text| &**text);
            infos.insert([
                &*name,
                &*driver.name,
                text(properties::PLATFORM_VENDOR),
                text(properties::PLATFORM_VERSION),
                text(properties::PLATFORM_PROFILE),
            ]);
            extensions.extend(properties::PLATFORM_EXTENSIONS.words(answers));
        }
        for info in infos {
            series.add(PLATFORM_INFO, &info, true);
        }
        for extension in extensions.into_iter().filter(|_| capabilities) {
            series.add(PLATFORM_EXTENSION, &[&name, &driver.name, extension], true);
        }
    }
}
