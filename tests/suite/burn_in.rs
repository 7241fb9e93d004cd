//! `burn-in`: what it covers, whom it keeps away from, and how it ends.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Driver, EXPORTER, Host, Platform, Process, cases, gpu, until};

const MIB: u64 = 1 << 20;

/// With 64 MiB of their own, in buffers of up to 16.
pub fn small_cards(count: usize) -> Platform {
    gpu(count)
        .set_devices("CL_DEVICE_GLOBAL_MEM_SIZE", 64 * MIB)
        .set_devices("CL_DEVICE_MAX_MEM_ALLOC_SIZE", 16 * MIB)
        .set_devices("CL_DEVICE_HOST_UNIFIED_MEMORY", 0)
}

/// The shortest one: its status and its devices.
pub fn burn_in(host: &Host, flags: &[&str]) -> (i32, Vec<Value>) {
    let outcome = host.run(&[&["burn-in", "--json", "--for=1ms"], flags].concat());
    let devices = outcome.json()["devices"].as_array().unwrap().clone();
    (outcome.status.unwrap(), devices)
}

fn host_with(cards: &Platform) -> (Host, Driver) {
    let host = Host::new();
    let driver = host.install("nvidia", cards);
    (host, driver)
}

fn tested(device: &Value) -> u64 {
    device["memory_tested_bytes"].as_u64().unwrap()
}

/// Returns once each of `workers` holds more than a probe does.
fn start(host: &Host, driver: &Driver, workers: usize, flags: &[&str]) -> Process {
    // The tests themselves may run under `nohup`.
    let mut command = host.program("/usr/bin/env");
    command.args([
        "--default-signal=HUP",
        EXPORTER,
        "burn-in",
        "--json",
        "--for=1h",
    ]);
    let process = Process::spawn(command.args(flags));
    until("the memory is claimed", || {
        let mut calls = driver.calls("held");
        calls.retain(|call| call.number > 50 * MIB);
        let holders: std::collections::BTreeSet<_> = calls.iter().map(|call| call.pid).collect();
        holders.len() == workers
    });
    process
}

#[test]
fn the_shortest_one_covers_nine_tenths_and_is_an_event() {
    let (host, _) = host_with(&small_cards(2));
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!((status, devices.len()), (0, 2));
    for device in &devices {
        assert_eq!(
            (&device["outcome"], &device["wrong_bits"]),
            (&json!("passed"), &Value::Null)
        );
        assert!((57 * MIB..58 * MIB).contains(&tested(device)), "{device}");
        assert!(device["memory_verified_bytes_per_second"].as_f64() > Some(1e5));
    }
    let events = host.run(&["events"]).success().stdout;
    assert_eq!(events.matches("passed a burn-in").count(), 2, "{events}");
}

#[test]
fn a_share_is_of_what_nvml_calls_free() {
    let mut host = Host::new();
    host.install("nvidia", &small_cards(1));
    host.install_nvml(
        &json!({ "devices": [{ "pci_address": "0000:1a:00.0", "total_bytes": 64 * MIB, "used_bytes": 32 * MIB }] }),
    );
    host.set_env("OPENCL_EXPORTER_PROBE_MAX_MEMORY", "4MiB");
    assert_eq!(tested(&burn_in(&host, &["--memory=50%"]).1[0]), 16 * MIB);
}

cases! {
    less_is_tested_where_a_buffer_is_refused: is_granted_less(-4, 0);
    less_is_tested_where_the_first_use_is_refused: is_granted_less(-5, 1);
}

fn is_granted_less(error: i32, at_launch: u8) {
    let cards = (small_cards(1).device_fault(0, "free_mib", 45))
        .device_fault(0, "full_error", error)
        .device_fault(0, "full_at_launch", at_launch);
    let (host, _) = host_with(&cards);
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!(status, 0, "{devices:?}");
    assert!((32 * MIB..45 * MIB).contains(&tested(&devices[0])));
    assert!(devices[0]["notes"].to_string().contains("granted only"));
    assert!(host.run(&["events"]).stdout.contains("granted only"));
}

#[test]
fn a_card_under_two_platforms_is_tested_once() {
    let (host, first) = host_with(&small_cards(1));
    let second = host.install("other", &small_cards(1).set("CL_PLATFORM_NAME", "Other"));
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!((status, devices.len()), (0, 1));
    assert_eq!(first.count("context") + second.count("context"), 1);
}

#[test]
fn a_failure_opens_a_wrong_result_that_a_pass_does_not_clear() {
    let damage = json!({ "kind": "stuck_high", "at_mib": 40 });
    let (host, _) = host_with(&small_cards(2).device_fault(1, "damage", damage));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!((status, &devices[0]["outcome"]), (1, &json!("passed")));
    let fields = ["outcome", "wrong_bits", "wrong_offset_bytes", "wrong_words"];
    assert_eq!(
        json!(fields.map(|field| &devices[1][field])),
        json!(["failed", "0x00000200", 40 * MIB + 4096, 1])
    );
    exporter.until_problems(&["wrong_result"]);
    assert!(
        exporter
            .get("/api/v1/events")
            .text()
            .contains("failed a burn-in")
    );

    host.install("nvidia", &small_cards(2));
    let table = host.run(&["burn-in", "--for=1ms"]).success().stdout;
    assert!(table.contains("wrong_result: "), "{table}");
    host.run(&["check", "--cached"]).expect_status(2);
}

#[test]
fn a_busy_card_is_not_tested_unless_that_is_forced() {
    let (host, driver) = host_with(&small_cards(1));
    host.install_nvml(&json!({ "devices": [{ "pci_address": "0000:1a:00.0", "processes": 1 }] }));
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!((status, &devices[0]["outcome"]), (3, &json!("not_tested")));
    assert_eq!(
        (&devices[0]["reason"], driver.count("context")),
        (&json!("busy"), 0)
    );
    assert_eq!(burn_in(&host, &["--force"]).0, 0);
}

#[test]
fn a_missing_card_and_a_match_that_finds_none_are_no_pass() {
    let (host, _) = host_with(&small_cards(2));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("nvidia", &small_cards(1));
    let (status, devices) = burn_in(&host, &[]);
    assert_eq!(
        (status, &devices[1]["detail"]),
        (3, &json!("it is missing"))
    );
    let refused = host.run(&["burn-in", "radeon"]).expect_status(3);
    assert!(refused.stderr.contains("matches radeon"), "{refused:?}");
}

cases! {
    a_hung_driver_is_a_timeout: fails("hang_in_kernel", "timeout");
    a_crash_is_named: fails("crash_in_kernel", "crash");
}

fn fails(fault: &str, reason: &str) {
    let (host, driver) = host_with(&small_cards(1).device_fault(0, fault, 1));
    let timeout = if reason == "timeout" { "3s" } else { "1h" };
    let (status, devices) = burn_in(&host, &["--probe.timeout", timeout]);
    assert_eq!((status, &devices[0]["reason"]), (1, &json!(reason)));
    assert!(driver.workers().is_empty());
}

cases! {
    ctrl_c_ends_it: is_ended_by(|_, process| process.signal(Signal::INT), "interrupted");
    a_lost_terminal_ends_it: is_ended_by(|_, process| process.signal(Signal::HUP), "interrupted");
    a_pause_ends_it: is_ended_by(|host, _| drop(host.run(&["pause"]).success()), " is in force");
}

fn is_ended_by(end: fn(&Host, &Process), cause: &str) {
    let (host, driver) = host_with(&small_cards(2));
    let process = start(&host, &driver, 2, &[]);
    end(&host, &process);
    let outcome = process.wait().expect_status(3);
    assert_eq!(outcome.stdout.matches(cause).count(), 2, "{outcome:?}");
    assert!(driver.workers().is_empty());
    assert_eq!(
        driver.count("context_released"),
        2,
        "each worker left by itself"
    );
}

cases! {
    an_early_ctrl_c_is_an_event: leaves_an_event(|_, process| process.signal(Signal::INT));
    an_early_pause_is_an_event: leaves_an_event(|host, _| drop(host.run(&["pause"])));
}

fn leaves_an_event(end: fn(&Host, &Process)) {
    let (host, driver) = host_with(&small_cards(1).device_fault(0, "wait_in_kernel", 1));
    driver.close_gate();
    let process = host.spawn(&["burn-in"]);
    driver.until_waiting();
    end(&host, &process);
    process.wait().expect_status(3);
    assert_eq!(host.events("burn_in").len(), 1);
}

#[test]
fn probes_and_other_burn_ins_keep_off_its_card_alone() {
    let (host, driver) = host_with(&small_cards(2));
    let _running = start(&host, &driver, 1, &["0000:1a:00.0"]);
    let exporter = host.start_probing(&[]);
    exporter.until_counted(
        "opencl_probe_skips_total{device_id='0000:1a:00.0',reason='busy'}",
        1.0,
    );
    let metrics = exporter.until_probed(1);
    assert_eq!(
        metrics.one("opencl_probe_success").label("device_id"),
        "0000:1b:00.0"
    );
    let (status, devices) = burn_in(&host, &["--force"]);
    let outcomes = [&devices[0]["outcome"], &devices[1]["outcome"]];
    assert_eq!(
        (status, json!(outcomes)),
        (3, json!(["not_tested", "passed"]))
    );
}
