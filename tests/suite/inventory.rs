//! `inventory.json`: what is remembered, and what happens when it cannot be.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use crate::rig::{Host, Signal, gpu, until};

const INVENTORY: &str = "state/inventory.json";

/// A stopped host that has had two cards and has lost `0000:1b:00.0`.
pub fn host_with_a_lost_card() -> Host {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    host.install("nvidia", &gpu(1));
    exporter.until_present(1, 1);
    exporter.stop();
    assert!(driver.workers().is_empty());
    host
}

#[test]
fn a_card_lost_while_the_daemon_was_down_is_missing_until_it_returns() {
    let host = Host::new();
    host.install("nvidia", &gpu(3));
    let exporter = host.start(&[]);
    exporter.until_present(3, 0);
    until("the inventory is saved", || {
        fs::read_to_string(host.path(INVENTORY)).is_ok_and(|text| text.contains("0000:1c:00.0"))
    });
    exporter.end(Signal::KILL);

    host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    assert_eq!(exporter.until_ready().missing(), ["0000:1c:00.0"]);
    host.install("nvidia", &gpu(3));
    exporter.until_present(3, 0);
}

#[test]
fn after_a_restart_each_device_has_its_stored_state_until_its_driver_answers() {
    let host = host_with_a_lost_card();
    let driver = host.install("nvidia", &gpu(2).only(&[1]).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&[]);
    for metrics in [exporter.scrape(), {
        driver.until_waiting();
        exporter.scrape()
    }] {
        assert_eq!(
            (metrics.present(), metrics.missing()),
            (vec!["0000:1a:00.0"], vec!["0000:1b:00.0"])
        );
        assert_eq!(metrics.values("opencl_device_available"), [0.0, 1.0]);
    }
    driver.open_gate();
    assert_eq!(exporter.until_ready().missing(), ["0000:1a:00.0"]);
}

#[test]
fn a_quiet_round_writes_nothing() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&["--enumerate.interval=50ms"]);
    exporter.until_present(2, 0);
    let version = || {
        fs::metadata(host.path(INVENTORY))
            .map(|file| (file.ino(), file.modified().unwrap()))
            .ok()
    };
    until("the inventory is saved", || {
        fs::read_to_string(host.path(INVENTORY)).is_ok_and(|text| text.contains("0000:1b:00.0"))
    });
    let saved = version();
    driver.until_rounds(10);
    assert_eq!(version(), saved);
    host.install("nvidia", &gpu(1));
    until("a change is saved", || version() != saved);
}

#[test]
fn each_damaged_inventory_is_set_aside_and_none_is_lost() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let damages: [&[u8]; 4] = [
        b"{\"version\": 1, \"dev",
        b"\0\0\xff\0",
        b"[]",
        b"{\"version\": 1, \"devices\": 7}",
    ];
    for damage in damages {
        host.write(INVENTORY, damage);
        let exporter = host.start(&[]);
        assert_eq!(
            exporter
                .until_present(1, 0)
                .value("opencl_exporter_state_ok"),
            1.0
        );
        assert!(exporter.log().contains("inventory.json"));
        exporter.stop();
        assert!(host.read(INVENTORY).contains("0000:1a:00.0"));
    }
    let files = fs::read_dir(host.path("state")).unwrap();
    let kept: Vec<_> = files
        .filter_map(|file| fs::read(file.unwrap().path()).ok())
        .collect();
    for damage in damages {
        assert!(kept.contains(&damage.to_vec()), "{damage:?} is gone");
    }
}

#[test]
fn an_inventory_from_a_newer_version_is_never_overwritten() {
    let host = host_with_a_lost_card();
    let mut inventory: Value = serde_json::from_str(&host.read(INVENTORY)).unwrap();
    inventory["version"] = (inventory["version"].as_u64().unwrap() + 1).into();
    inventory["devices"] = "in a form not yet invented".into();
    let newer = inventory.to_string();
    host.write(INVENTORY, &newer);

    let exporter = host.start(&[]);
    exporter.until_present(1, 0);
    exporter.until_values("opencl_exporter_state_ok", &[0.0]);
    exporter.stop();
    host.run(&["metrics", "--probe.disable"]);
    host.run(&["forget", "--missing"]).expect_status(1);
    assert_eq!(host.read(INVENTORY), newer);
}

#[test]
fn a_state_folder_that_cannot_be_made_is_reported_and_used_once_it_can() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let obstacle = host.write("obstacle", "");
    let exporter = host.start_probing(&["--state.directory=obstacle/state"]);
    exporter.until_values("opencl_probe_success", &[1.0, 1.0]);
    host.install("nvidia", &gpu(1));
    assert_eq!(
        exporter
            .until_present(1, 1)
            .value("opencl_exporter_state_ok"),
        0.0
    );

    fs::remove_file(obstacle).unwrap();
    exporter.until_values("opencl_exporter_state_ok", &[1.0]);
    assert!(
        host.read("obstacle/state/inventory.json")
            .contains("0000:1b:00.0")
    );
}

#[test]
fn a_state_folder_that_is_deleted_is_made_again() {
    let host = host_with_a_lost_card();
    let exporter = host.start(&[]);
    exporter.until_ready();
    fs::rename(host.path("state"), host.path("deleted")).unwrap();
    until("the inventory is back", || host.path(INVENTORY).exists());
    assert!(host.read(INVENTORY).contains("0000:1b:00.0"));
    host.run(&["forget", "--missing"]).success();
    exporter.until_present(1, 0);
}

#[test]
fn a_second_daemon_on_one_state_folder_is_refused() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let first = host.start(&[]);
    let refusal = host.run(&["--probe.disable"]).expect_status(1);
    assert!(
        refusal
            .stderr
            .contains(host.path("state").to_str().unwrap()),
        "{refusal:?}"
    );
    assert_eq!(
        first.until_present(1, 0).value("opencl_exporter_state_ok"),
        1.0
    );
}

#[test]
fn the_state_folder_is_the_one_that_systemd_names() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    host.unset_env("OPENCL_EXPORTER_STATE_DIRECTORY");
    host.set_env("STATE_DIRECTORY", host.path("unit"));
    let exporter = host.start(&[]);
    exporter.until_present(1, 0);
    exporter.stop();
    assert!(host.read("unit/inventory.json").contains("0000:1a:00.0"));
}
