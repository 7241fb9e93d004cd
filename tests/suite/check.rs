//! The command `check`: one line and a Nagios status.

use std::sync::Once;

use crate::inventory::host_with_a_lost_card;
use crate::rig::{Host, Platform, cases, gpu, platform};

const NAMES: [&str; 4] = ["OK", "WARNING", "CRITICAL", "UNKNOWN"];

#[track_caller]
fn says(host: &Host, flags: &[&str], status: usize, words: &str) {
    // `check` gives a probe little time, which a first compilation on a loaded machine can use up.
    static WARM_CACHE: Once = Once::new();
    if flags.contains(&"--probe") {
        WARM_CACHE.call_once(|| drop(with(&gpu(1)).run(&["probe"])));
    }
    let outcome = host
        .run(&[&["check"], flags].concat())
        .expect_status(status as i32);
    let line = &outcome.stdout;
    assert!(
        line.starts_with(&format!("OPENCL {}: ", NAMES[status])),
        "{line}"
    );
    assert!(line.contains(words), "{line}");
    assert_eq!((line.lines().count(), &*outcome.stderr), (1, ""), "{line}");
}

fn with(platform: &Platform) -> Host {
    let host = Host::new();
    host.install("nvidia", platform);
    host
}

fn with_fault(name: &str, value: i32) -> Host {
    with(&gpu(1).device_fault(0, name, value))
}

cases! {
    a_healthy_host_is_ok: says(&with(&gpu(2)), &[], 0, "2 devices present");
    a_host_without_a_device_is_critical: says(&with(&gpu(0)), &[], 2, "no OpenCL device");
    a_lost_card_is_critical: says(&host_with_a_lost_card(), &[], 2, "(0000:1b:00.0) is missing");
    an_unavailable_card_is_critical: says(&with(&gpu(1).set_devices("CL_DEVICE_AVAILABLE", 0)), &[], 2, "is unavailable");
    fewer_cards_than_expected_are_critical: says(&with(&gpu(2)), &["--devices.expect=gpu=3"], 2, "2 of the 3");
    a_wrong_result_is_critical: says(&with_fault("corrupt", 1), &["--probe"], 2, "computed a wrong result");
    a_build_log_stays_on_the_line: says(&with_fault("build_error", 1), &["--probe"], 2, "(build)");
    a_card_in_exclusive_use_is_fine: says(&with_fault("context_error", -33), &["--probe"], 0, "0000:1a:00.0 not probed (busy)");
    a_card_with_full_memory_is_fine: says(&with_fault("buffer_error", -4), &["--probe"], 0, "1 device");
}

#[test]
fn only_probe_creates_a_context_and_it_does_where_periodic_probes_are_off() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    says(&host, &[], 0, "1 device");
    assert_eq!(driver.count("context"), 0);
    says(&host, &["--probe", "--probe.disable"], 0, "1 device");
    assert_eq!(driver.count("context"), 1);
}

#[test]
fn a_driver_that_is_down_warns_and_is_critical_once_it_costs_a_card() {
    let host = with(&gpu(1));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("old", &platform("gtx690").fault("crash_on_load", 1));
    says(&host, &[], 1, "driver old is down");
    host.install("nvidia", &gpu(1).fault("crash_on_list", 1));
    says(&host, &[], 2, "CRITICAL: driver nvidia is down");
}

#[test]
fn a_card_that_a_virtual_machine_holds_only_warns() {
    let host = host_with_a_lost_card();
    host.plug("0000:1b:00.0", &[("driver", "vfio-pci")]);
    says(&host, &[], 1, "vfio-pci");
}

#[test]
fn remembered_probe_failures_warn_once_and_are_critical_twice_until_a_probe_succeeds() {
    let host = with_fault("launch_error", -5);
    for status in [1, 2] {
        host.run(&["metrics"]).success();
        says(&host, &[], status, "failed its probe");
    }
    host.install("nvidia", &gpu(1));
    says(&host, &["--probe"], 0, "1 device");
}

#[test]
fn under_pause_all_the_status_is_unknown_and_no_driver_is_loaded() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    host.run(&["pause", "--all"]).success();
    says(&host, &[], 3, "pause --all");
    assert_eq!(driver.count("load"), 0);
}

#[test]
fn a_damaged_inventory_is_unknown_and_left_where_it_is() {
    let host = with(&gpu(1));
    host.write("state/inventory.json", "{");
    says(&host, &[], 3, "inventory.json");
    assert_eq!(host.read("state/inventory.json"), "{");
}

#[test]
fn what_it_lists_neither_makes_the_inventory_nor_changes_it() {
    let host = with(&gpu(2));
    says(&host, &[], 0, "2 devices");
    assert!(!host.path("state/inventory.json").exists());
    host.run(&["metrics", "--probe.disable"]).success();
    let stored = host.read("state/inventory.json");
    host.install("nvidia", &gpu(2).only(&[1]));
    says(&host, &[], 2, "(0000:1a:00.0) is missing");
    assert_eq!(host.read("state/inventory.json"), stored);
    says(&host, &["--probe"], 2, "(0000:1a:00.0) is missing");
    assert!(!host.read("state/inventory.json").contains("missing"));
}

#[test]
fn many_problems_and_odd_names_still_make_one_line_without_performance_data() {
    let cards = gpu(10).set_devices("CL_DEVICE_AVAILABLE", 0);
    let host = with(&cards.set_devices("CL_DEVICE_NAME", "one|two\nthree"));
    says(&host, &[], 2, "and 7 more");
    assert!(!host.run(&["check"]).stdout.contains('|'));
    host.install(
        "nvidia",
        &cards.set_devices("CL_DEVICE_NAME", "é".repeat(250)),
    );
    says(&host, &[], 2, "éé...; and 9 more");
    assert!(
        host.run(&["check"]).stdout.len() <= 200,
        "too long for a Slurm reason"
    );
}

#[test]
fn json_is_one_line_with_the_same_status() {
    let outcome = host_with_a_lost_card()
        .run(&["check", "--json"])
        .expect_status(2);
    let verdict = outcome.json();
    assert_eq!(outcome.stdout.lines().count(), 1);
    assert_eq!(verdict["status"], "critical");
    let text = verdict["problems"][0]["text"].as_str().unwrap();
    assert_eq!(verdict["summary"], format!("{text}; 1 not tested"));
    assert_eq!(verdict["devices"].as_array().unwrap().len(), 2);
}
