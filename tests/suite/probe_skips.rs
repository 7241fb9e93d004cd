//! The probe keeps out of a job's way.

use serde_json::{Value, json};

use crate::probe::BANDWIDTH;
use crate::rig::{Driver, Host, Platform, cases, gpu, platform, until};

const CARD: &str = "0000:1a:00.0";

/// Installs the platform and expects its one device to be skipped, and nothing else.
fn is_skipped(host: &Host, platform: &Platform, reason: &str) -> Driver {
    let driver = host.install("driver", platform);
    let exporter = host.start_probing(&[]);
    let metrics = exporter.until("it is skipped or probed", |metrics| {
        metrics.sum("opencl_probe_skips_total") + metrics.sum("opencl_probe_runs_total") > 0.0
    });
    assert!(metrics.value(&format!("opencl_probe_skips_total{{reason='{reason}'}}")) >= 1.0);
    assert_eq!(
        metrics.value("opencl_probe_runs_total") + metrics.sum("opencl_probe_failures_total"),
        0.0
    );
    assert!(!metrics.has("opencl_probe_success"));
    driver
}

fn is_left_alone(host: &Host, platform: &Platform, reason: &str) {
    assert_eq!(is_skipped(host, platform, reason).count("context"), 0);
}

fn is_busy_on(fault: &str, status: i32) {
    is_skipped(&Host::new(), &gpu(1).device_fault(0, fault, status), "busy");
}

fn is_probed(host: &Host) {
    host.install("driver", &gpu(1));
    assert_eq!(
        host.start_probing(&[])
            .until_probed(1)
            .value("opencl_probe_success"),
        1.0
    );
}

fn with_nvml(description: Value) -> Host {
    let host = Host::new();
    host.install_nvml(&description);
    host
}

fn with_busy_percent(percent: &str) -> Host {
    let host = Host::new();
    host.plug(CARD, &[("gpu_busy_percent", percent)]);
    host
}

cases! {
    exclusive_mode_is_busy: is_busy_on("context_error", -33);
    a_context_refused_as_not_available_is_busy: is_busy_on("context_error", -2);
    full_memory_is_busy: is_busy_on("buffer_error", -4);
    memory_found_full_at_first_use_is_busy: is_busy_on("launch_error", -4);
    memory_found_full_during_a_launch_is_busy: is_busy_on("execution_error", -4);
    an_unavailable_device_is_left_alone:
        is_left_alone(&Host::new(), &gpu(1).set_device(0, "CL_DEVICE_AVAILABLE", 0), "unavailable");
    an_fpga_without_a_compiler_is_left_alone:
        is_left_alone(&Host::new(), &platform("intel-fpga-and-emulator"), "no_compiler");
    a_card_that_sysfs_calls_busy_is_left_alone: is_left_alone(&with_busy_percent("97"), &gpu(1), "busy");
    a_card_that_sysfs_calls_idle_is_probed: is_probed(&with_busy_percent("1"));
    a_card_that_nvml_calls_busy_is_left_alone:
        is_left_alone(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "utilization_percent": 90 }] })), &gpu(1), "busy");
    a_card_with_a_compute_process_is_left_alone:
        is_left_alone(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "processes": 1 }] })), &gpu(1), "busy");
    a_card_whose_memory_nvml_calls_full_is_left_alone:
        is_left_alone(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "total_bytes": 1 << 30, "used_bytes": 1 << 30 }] })), &gpu(1), "busy");
    a_card_is_probed_though_its_neighbour_is_busy:
        is_probed(&with_nvml(json!({ "devices": [{ "pci_address": "0000:1b:00.0", "processes": 3 }, { "pci_address": CARD }] })));
    nvml_that_does_not_start_is_no_error: is_probed(&with_nvml(json!({ "init_error": 9 })));
    nvml_that_cannot_tell_is_no_error:
        is_probed(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "query_error": 3, "utilization_percent": 90 }] })));
}

#[test]
fn nvml_finds_a_card_without_an_address_by_its_uuid() {
    let uuid = "0123456789abcdef".repeat(2);
    let host = with_nvml(json!({ "devices": [{ "uuid": uuid, "processes": 1 }] }));
    let card = gpu(1).set_device(0, "CL_DEVICE_UUID_KHR", uuid).set_device(
        0,
        "CL_DEVICE_PCI_BUS_ID_NV",
        Value::Null,
    );
    is_left_alone(&host, &card, "busy");
}

#[test]
fn nvml_is_loaded_by_the_probes_worker_alone() {
    let host = Host::new();
    let nvml = host.install_nvml(&json!({ "devices": [{ "pci_address": CARD }] }));
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&[]);
    exporter.until_probed(1);
    let pids =
        |driver: &Driver, event| Vec::from_iter(driver.calls(event).iter().map(|call| call.pid));
    assert_eq!(pids(&nvml, "load"), pids(&driver, "context"));
}

#[test]
fn a_skip_keeps_the_last_figures() {
    let host = with_busy_percent("0");
    host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.interval=200ms"]);
    exporter.until_probed(1);
    host.plug(CARD, &[("gpu_busy_percent", "100")]);
    let first = exporter.until_counted("opencl_probe_skips_total", 1.0);
    let later = exporter.until_counted(
        "opencl_probe_skips_total",
        first.sum("opencl_probe_skips_total") + 1.0,
    );
    assert_eq!(later.select(BANDWIDTH).len(), 5);
    for series in [BANDWIDTH, "opencl_probe_success", "opencl_probe_runs_total"] {
        assert_eq!(later.select(series), first.select(series));
    }
}

#[test]
fn an_excluded_device_is_listed_but_never_probed() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start_probing(&["--probe.exclude", CARD, "--probe.interval=200ms"]);
    let metrics = exporter.until_counted("opencl_probe_runs_total", 2.0);
    assert_eq!(
        metrics.value(&format!(
            "opencl_device_probe_enabled{{device_id='{CARD}'}}"
        )),
        0.0
    );
    assert_eq!(metrics.values("opencl_device_probe_enabled"), [0.0, 1.0]);
    assert!(driver.calls("context").iter().all(|call| call.number == 1));
}

#[test]
fn one_probe_runs_at_a_time_across_the_daemon_and_the_commands() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2).device_fault(0, "wait_in_kernel", 1));
    driver.close_gate();
    let exporter = host.start_probing(&["--enumerate.interval=1h"]);
    driver.until_waiting();
    let (loads, contexts) = (driver.count("load"), driver.count("context"));
    let commands = [host.spawn(&["probe", CARD]), host.spawn(&["metrics"])];
    until("both commands have listed the devices", || {
        driver.count("load") >= loads + 2
    });
    assert_eq!(driver.count("context"), contexts);
    driver.open_gate();
    for command in commands {
        command.wait().success();
    }
    exporter.until_probed(2);

    let events = driver.events();
    let contexts: Vec<_> = events
        .iter()
        .filter(|(event, _)| event.starts_with("context"))
        .collect();
    assert_eq!(contexts.len(), 2 * 5);
    assert!(
        contexts.chunks(2).all(|pair| pair[0].1 == pair[1].1),
        "probes overlap: {contexts:?}"
    );
}
