//! The label for Node Feature Discovery.

use std::time::{Duration, SystemTime};

use crate::rig::{Host, gpu, until};

const FLAG: &str = "--nfd.feature-file=home/opencl";

fn until_label(host: &Host, value: bool) -> String {
    let read = || std::fs::read_to_string(host.path("home/opencl")).unwrap_or_default();
    let line = format!("\nfeature.node.kubernetes.io/opencl-healthy={value}\n");
    until(&line, || read().ends_with(&line));
    read()
}

#[test]
fn it_follows_a_lost_card_and_expires_within_minutes() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let _exporter = host.start(&[FLAG]);
    let text = until_label(&host, true);
    let expiry = text
        .lines()
        .next()
        .unwrap()
        .strip_prefix("# +expiry-time=")
        .unwrap();
    let left = humantime::parse_rfc3339(expiry)
        .unwrap()
        .duration_since(SystemTime::now());
    assert!(left.unwrap() <= Duration::from_secs(300));
    host.install("nvidia", &gpu(1));
    until_label(&host, false);
    host.install("nvidia", &gpu(2));
    until_label(&host, true);
}

#[test]
fn a_node_without_opencl_is_healthy() {
    let host = Host::new();
    let exporter = host.start(&[FLAG]);
    exporter.until_problems(&["no_opencl"]);
    until_label(&host, true);
}

#[test]
fn a_node_that_should_have_a_device_and_lacks_its_driver_is_not() {
    let host = Host::new();
    let _exporter = host.start(&[FLAG, "--devices.expect=gpu=1"]);
    until_label(&host, false);
}

#[test]
fn nothing_is_said_before_the_drivers_have_answered() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&[FLAG]);
    driver.until_waiting();
    exporter.scrape();
    assert!(!host.path("home/opencl").exists());
    driver.open_gate();
    until_label(&host, true);
}

#[test]
fn a_folder_that_does_not_exist_is_logged_and_stops_nothing() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&["--nfd.feature-file=absent/opencl"]);
    exporter.until_present(1, 0);
    until("it is logged", || {
        exporter.log().contains("its folder does not exist")
    });
}
