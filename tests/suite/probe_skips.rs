//! The probe keeps out of a job's way.

use serde_json::{Value, json};

use crate::probe::BANDWIDTH;
use crate::rig::{Driver, Host, Metrics, Platform, cases, gpu, platform, until};

pub const CARD: &str = "0000:1a:00.0";

/// Installs the platform and expects its one device to be skipped, and nothing else.
pub fn is_skipped(host: &Host, platform: &Platform, reason: &str) -> Driver {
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

fn is_probed(host: &Host) {
    host.install("driver", &gpu(1));
    assert_eq!(
        host.start_probing(&[])
            .until_probed(1)
            .value("opencl_probe_success"),
        1.0
    );
}

pub fn with_nvml(description: Value) -> Host {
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
    an_unavailable_device_is_left_alone:
        is_left_alone(&Host::new(), &gpu(1).set_device(0, "CL_DEVICE_AVAILABLE", 0), "unavailable");
    a_big_endian_device_is_left_alone:
        is_left_alone(&Host::new(), &gpu(1).set_device(0, "CL_DEVICE_ENDIAN_LITTLE", 0), "discarded");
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
    the_load_of_nvmls_own_start_is_no_job:
        is_probed(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "first_utilization_percent": 100 }] })));
    an_idle_desktop_that_also_computes_is_no_job:
        is_probed(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "processes": 1, "drawing_processes": 1 }] })));
    a_desktop_at_work_is_left_alone:
        is_left_alone(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "processes": 1, "drawing_processes": 1, "utilization_percent": 60 }] })), &gpu(1), "busy");
    a_job_beside_a_desktop_is_left_alone:
        is_left_alone(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "processes": 2, "drawing_processes": 1 }] })), &gpu(1), "busy");
    nvml_that_does_not_start_is_no_error: is_probed(&with_nvml(json!({ "init_error": 9 })));
    nvml_that_cannot_tell_is_no_error:
        is_probed(&with_nvml(json!({ "devices": [{ "pci_address": CARD, "query_error": 3, "utilization_percent": 90 }] })));
}

#[test]
fn a_device_without_an_address_is_busy_when_a_card_of_its_maker_is() {
    let clover = crate::identity::clover_twins().only(&[0]);
    for (vendor, outcome) in [("0x1002", "skipped"), ("0x10de", "ok")] {
        let host = Host::new();
        host.plug(CARD, &[("gpu_busy_percent", "97"), ("vendor", vendor)]);
        host.install("mesa", &clover);
        let probed = host.run(&["probe", "--json"]).json();
        assert_eq!(probed["devices"][0]["outcome"], outcome, "{probed}");
    }
}

#[test]
fn force_probes_a_card_that_looks_busy() {
    let host = with_busy_percent("100");
    let driver = host.install("nvidia", &gpu(1));
    assert!(host.run(&["probe"]).success().stdout.contains("busy"));
    assert_eq!(driver.count("context"), 0);
    let forced = host.run(&["probe", "--force", "--json"]).success().json();
    assert_eq!(forced["devices"][0]["outcome"], "ok");
}

#[test]
fn a_card_in_exclusive_mode_is_probed_only_when_somebody_asks() {
    let host = with_nvml(json!({ "devices": [{ "pci_address": CARD, "compute_mode": 3 }] }));
    let driver = is_skipped(&host, &gpu(1), "exclusive_mode");
    let metrics = Metrics::parse(&host.run(&["metrics"]).success().stdout);
    assert_eq!(metrics.value("opencl_device_probe_enabled"), 0.0);
    assert_eq!(driver.count("context"), 0);

    let asking = [
        &["probe"][..],
        &["check", "--probe"],
        &["metrics", "--probe.exclusive-mode"],
    ];
    for (earlier, command) in asking.into_iter().enumerate() {
        host.run(command).success();
        assert_eq!(driver.count("context"), earlier + 1, "{command:?}");
    }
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
    // A command's pass shows in the daemon's series, perhaps before its own probe has ended.
    until("all five probes have ended", || {
        driver.count("context_released") >= 5
    });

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
