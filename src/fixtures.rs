//! Recorded machines and rounds on them, for unit tests.

use std::path::{Path, PathBuf};
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

use crate::health::{self, History, Now, Verdict};
use crate::model::{
    Attempt, Device, DeviceReport, Driver, Enumeration, Measurement, Operation, PlatformReport,
    ProbeOutcome, Prober, Properties, Source, Timestamp, Update,
};
use crate::properties::describe;
use crate::state::State;
use strum::VariantArray;

pub fn path(below_tests: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(below_tests)
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(10146),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Every platform of a recorded machine, as one driver's answer.
pub fn machine(name: &str) -> Vec<PlatformReport> {
    let file = std::fs::read(path(&format!("machines/{name}.json"))).unwrap();
    let recorded: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let answers = |node: &serde_json::Value| {
        let fields = node
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| key.starts_with("CL_"));
        Properties(
            fields
                .map(|(key, value)| (key.clone(), serde_json::from_value(value.clone()).unwrap()))
                .collect(),
        )
    };
    let platform = |node: &serde_json::Value| {
        let devices = node["devices"].as_array().unwrap().iter().map(answers);
        report(answers(node), devices)
    };
    recorded["platforms"]
        .as_array()
        .unwrap()
        .iter()
        .map(platform)
        .collect()
}

pub fn report(platform: Properties, devices: impl Iterator<Item = Properties>) -> PlatformReport {
    let device = |properties| DeviceReport {
        description: describe(&platform, &properties),
        properties,
    };
    PlatformReport {
        devices: devices.map(device).collect(),
        properties: platform,
    }
}

pub fn install(state: &mut State, names: &[&str]) {
    let driver = |&name: &&str| Driver {
        name: name.into(),
        source: Source::Library {
            library: name.into(),
            icd_file: None,
        },
    };
    state.apply(Update::Discovered(names.iter().map(driver).collect()));
}

/// Each answer comes a second after the last that had a device.
pub fn answer(state: &mut State, driver: &str, result: Enumeration) {
    let last = state.devices().iter().map(|device| device.last_seen).max();
    let duration = Duration::from_secs(1);
    let attempt = Attempt {
        ended: last.unwrap_or(Timestamp(0)).plus(duration),
        duration,
    };
    state.apply(Update::Enumerated {
        driver: driver.into(),
        attempt,
        result,
    });
}

/// These drivers are installed, and answer in this order.
pub fn round(state: &mut State, drivers: &[(&str, &[PlatformReport])]) {
    install(
        state,
        &drivers.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
    );
    for (name, platforms) in drivers {
        answer(state, name, Ok(platforms.to_vec()));
    }
}

pub fn first_verdict(state: &State) -> Verdict {
    let now = Now {
        time: Timestamp(0),
        boot_id: "boot".into(),
        uptime: Duration::ZERO,
        watching_since: Duration::ZERO,
    };
    let mut history = History::default();
    history.take_over(state.devices(), &[]);
    health::judge(state.snapshot(), &mut history, &now).0
}

/// A probe in which every operation ran at this speed.
pub fn measured(bytes_per_second: f64) -> ProbeOutcome {
    let operations = Operation::VARIANTS.iter();
    ProbeOutcome::Measured(Measurement {
        bytes_per_second: operations
            .map(|&operation| (operation, bytes_per_second))
            .collect(),
        buffer_bytes: 1 << 20,
        ..Measurement::default()
    })
}

pub fn probed_now(device: &Device, at: Timestamp, by: Prober, outcome: ProbeOutcome) -> Update {
    Update::Probed {
        device: device.live.handle,
        labels: Box::new(device.into()),
        other_uuid: None,
        at,
        by,
        outcome,
    }
}
