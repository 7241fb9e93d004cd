//! NVML's word on a card that a job holds, and an NVML that gives none.

use serde_json::{Value, json};

use crate::cards::one_run;
use crate::problems::{AGE, FIRST, SECOND};
use crate::rig::{Driver, Host, cases, gpu, is_alive, platform, until};

const GIB: u64 = 1 << 30;

/// The first card is sound, and the second has these answers too.
fn busy_pair(host: &Host, answers: Value) -> Driver {
    let card = |address| json!({"pci_address": address, "processes": 1, "utilization_percent": 100, "max_megahertz": 2100});
    let mut second = card(SECOND);
    second
        .as_object_mut()
        .unwrap()
        .extend(answers.as_object().unwrap().clone());
    host.install_nvml(&json!({"devices": [card(FIRST), second]}))
}

fn condemns(answers: Value, advice: &str) {
    let host = Host::new();
    busy_pair(&host, json!({}));
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start_probing(&[]);
    exporter.until_present(2, 0);
    host.run(&["pause"]).success();
    busy_pair(&host, answers);
    let metrics = exporter.until_problems(&["device_unavailable"]);
    assert_eq!(
        metrics.value(&format!("opencl_device_available{{device_id='{SECOND}'}}")),
        0.0
    );
    assert_eq!(metrics.value("opencl_host_ready"), 0.0);
    assert_eq!(
        exporter.get("/api/v1/devices").json()["devices"][1]["available"],
        false
    );
    let said = host.run(&["doctor"]).expect_status(1).stdout;
    assert!(said.contains(advice), "{said}");
    busy_pair(&host, json!({"fields": {"145": 0, "230": 0}}));
    exporter.until_problems(&[]);
    assert_eq!(driver.count("context"), 0);
}

fn gives(answers: Value, problems: &[&str]) {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    busy_pair(&host, json!({"fields": {"4": 1, "6": 5}}));
    assert!(one_run(&host, &[]).problems().is_empty());
    busy_pair(&host, answers);
    one_run(&host, &[]);
    let metrics = one_run(&host, &[]);
    assert_eq!(
        Vec::from_iter(metrics.select(AGE).iter().map(|it| it.label("problem"))),
        problems
    );
}

/// The listings go on, the card is probed, and no worker is left behind.
fn costs_nothing_else(nvml: Value) {
    let host = Host::new();
    let nvml = host.install_nvml(&nvml);
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.timeout=20s"]);
    let metrics = exporter.until_probed(1);
    driver.until_rounds(3);
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    assert_eq!(metrics.sum("opencl_driver_failures_total"), 0.0);
    assert!(exporter.scrape().problems().is_empty());
    host.run(&["check"]).success();
    exporter.stop();
    until("no worker is left", || {
        nvml.calls("load").iter().all(|call| !is_alive(call.pid))
    });
}

fn refusing_memory(host: &Host, card: crate::rig::Platform, outcome: &str) {
    host.install("driver", &card.device_fault(0, "buffer_error", -4));
    assert_eq!(
        host.run(&["probe", "--json"]).json()["devices"][0]["outcome"],
        outcome
    );
}

fn nvidia_refusing_memory(memory: Value, outcome: &str) {
    let host = Host::new();
    host.install_nvml(&json!({"devices": [memory]}));
    refusing_memory(&host, gpu(1), outcome);
}

fn radeon_refusing_memory(used: u64, outcome: &str) {
    let (host, total, used) = (Host::new(), (16 * GIB).to_string(), used.to_string());
    host.plug(
        "0000:0c:00.0",
        &[
            ("mem_info_vram_total", &total),
            ("mem_info_vram_used", &used),
        ],
    );
    refusing_memory(&host, platform("rocm-gfx1030"), outcome);
}

cases! {
    a_recovery_action_condemns_a_card: condemns(json!({"fields": {"230": 4}}), "pause --all");
    a_failed_remapping_condemns_a_card: condemns(json!({"fields": {"145": 1, "230": 1}}), "replace the card");
    a_card_that_cannot_be_looked_up_for_being_lost_is_condemned: condemns(json!({"lookup_error": 15}), "reboot");
    a_card_whose_fields_ask_for_a_reset_is_condemned: condemns(json!({"fields_error": 16}), "--gpu-reset");

    a_pending_remapping_warns: gives(json!({"fields": {"144": 1}}), &["hardware_errors"]);
    a_pending_retirement_warns: gives(json!({"fields": {"31": 1}}), &["hardware_errors"]);
    an_error_before_a_reload_of_the_driver_warns: gives(json!({"fields": {"4": 0, "6": 6}}), &["hardware_errors"]);
    a_reload_alone_does_not: gives(json!({"fields": {"4": 0, "6": 5}}), &[]);
    a_refusal_is_no_sign: gives(json!({"fields": {"230": 1}, "fields_error": 4}), &[]);
    heat_makes_a_card_slow: gives(json!({"clock_reasons": 0x48, "megahertz": 1200}), &["slow"]);
    so_does_a_low_clock_with_no_reason: gives(json!({"clock_reasons": 0, "megahertz": 600}), &["slow"]);
    a_power_cap_does_not: gives(json!({"clock_reasons": 0x4, "megahertz": 600}), &[]);
    nor_does_a_reason_that_is_new: gives(json!({"clock_reasons": 0x4000, "megahertz": 600}), &[]);
    nor_a_card_that_tells_no_reasons: gives(json!({"megahertz": 600}), &[]);
    nor_an_empty_card_that_nvml_wakes: gives(json!({"clock_reasons": 0, "megahertz": 300, "processes": 0, "total_bytes": GIB}), &[]);

    nvml_may_crash_as_it_starts: costs_nothing_else(json!({"crash_on_init": true}));
    nvml_may_hang: costs_nothing_else(json!({"hang_on_init": true}));
    nvml_may_crash_in_a_query: costs_nothing_else(json!({"devices": [{"pci_address": FIRST, "crash_on_fields": true}]}));

    a_card_that_refuses_free_memory_is_broken: nvidia_refusing_memory(json!({"pci_address": FIRST, "total_bytes": 11 * GIB}), "failed");
    also_under_an_old_driver: nvidia_refusing_memory(json!({"pci_address": FIRST, "total_bytes": 11 * GIB, "has_only_old_memory_call": true}), "failed");
    a_full_share_of_a_larger_card_is_busy: nvidia_refusing_memory(json!({"pci_address": FIRST, "total_bytes": 80 * GIB, "used_bytes": 11 * GIB}), "skipped");
    so_is_a_card_whose_memory_nobody_tells: nvidia_refusing_memory(json!({"pci_address": FIRST}), "skipped");
    a_radeon_that_refuses_free_memory_is_broken: radeon_refusing_memory(GIB, "failed");
    a_full_radeon_is_busy: radeon_refusing_memory(16 * GIB - 1, "skipped");
}

#[test]
fn a_listing_starts_nvml_once_in_a_process_without_the_driver_and_not_for_sleeping_cards() {
    let host = Host::new();
    let (nvml, driver) = (busy_pair(&host, json!({})), host.install("nvidia", &gpu(8)));
    one_run(&host, &[]);
    assert_eq!((nvml.count("load"), driver.count("load")), (1, 1));
    assert_ne!(nvml.calls("load")[0].pid, driver.calls("load")[0].pid);

    host.install("nvidia", &gpu(1));
    host.plug(FIRST, &[("power/runtime_status", "suspended")]);
    one_run(&host, &[]);
    assert_eq!(nvml.count("load"), 1);
}

#[test]
fn pause_all_keeps_the_exporter_out_of_nvml() {
    let host = Host::new();
    let nvml = busy_pair(&host, json!({}));
    host.install("nvidia", &gpu(2));
    host.plug(
        FIRST,
        &[
            ("vendor", "0x10de"),
            ("class", "0x030000"),
            ("driver", "nvidia"),
        ],
    );
    host.run(&["pause", "--all"]).success();
    for command in ["metrics", "check", "doctor"] {
        host.run(&[command]);
    }
    assert_eq!(nvml.count("load"), 0);
}

#[test]
fn only_force_tests_a_condemned_card_and_the_daemon_probes_it_when_it_is_back() {
    let host = Host::new();
    let says = |action| {
        host.install_nvml(&json!({"devices": [{"pci_address": FIRST, "fields": {"230": action}}]}))
    };
    says(1);
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.interval=1h"]);
    exporter.until_counted("opencl_probe_skips_total{reason='unavailable'}", 1.0);
    let burn_in = ["burn-in", "--for=1ms", "--memory=8MiB"];
    host.run(&burn_in).expect_status(3);
    assert_eq!(driver.count("context"), 0);
    host.run(&[&burn_in[..], &["--force"]].concat()).success();
    says(0);
    exporter.until("the daemon has probed it", |it| {
        it.has("opencl_probe_duration_seconds")
    });
}

#[test]
fn a_card_in_prohibited_mode_is_not_probed() {
    let host = Host::new();
    host.install_nvml(&json!({"devices": [{"pci_address": FIRST, "compute_mode": 2}]}));
    assert_eq!(
        crate::probe_skips::is_skipped(&host, &gpu(1), "unavailable").count("context"),
        0
    );
}

#[test]
fn a_card_that_crashes_nvml_hides_no_other_cards_fault() {
    let host = Host::new();
    let cards = [
        json!({"pci_address": FIRST, "crash_on_fields": true}),
        json!({"pci_address": SECOND, "fields": {"145": 1}}),
    ];
    host.install_nvml(&json!({"devices": cards}));
    host.install("nvidia", &gpu(2));
    assert!(
        host.run(&["check"])
            .expect_status(2)
            .stdout
            .contains(SECOND)
    );
}

#[test]
fn each_flag_stands_until_its_own_field_lowers_it() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let after = |fields| {
        busy_pair(&host, json!({"fields": fields}));
        one_run(&host, &[]).problems().join(" ")
    };
    assert_eq!(after(json!({"145": 1})), "device_unavailable");
    assert_eq!(after(json!({"144": 1})), "device_unavailable");
    assert_eq!(after(json!({"145": 0})), "hardware_errors");
}

#[test]
fn pause_all_does_not_wait_for_an_nvml_that_hangs() {
    let host = Host::new();
    let nvml = host.install_nvml(&json!({"hang_on_init": true}));
    host.install("nvidia", &gpu(1));
    let _exporter = host.start(&["--enumerate.timeout=1h"]);
    let worker = nvml.until_waiting();
    host.run(&["pause", "--all"]).success();
    assert!(!is_alive(worker));
}

#[test]
fn a_card_needs_its_reset_until_it_answers_again() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    for (error, problems) in [(16, 1), (999, 1), (0, 0)] {
        busy_pair(&host, json!({"query_error": error}));
        assert_eq!(one_run(&host, &[]).problems().len(), problems, "{error}");
    }
}

#[test]
fn a_job_is_left_alone_when_nvml_dies_under_it() {
    let host = Host::new();
    busy_pair(&host, json!({}));
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.interval=1s"]);
    let skips = || {
        exporter
            .scrape()
            .sum("opencl_probe_skips_total{reason='busy'}")
    };
    until("it has been skipped", || skips() >= 2.0);
    host.install_nvml(&json!({"crash_on_init": true}));
    let before = skips();
    until("it has been skipped again", || skips() >= before + 3.0);
    assert_eq!(driver.count("context"), 0);
    host.install_nvml(&json!({"devices": [{"pci_address": FIRST}]}));
    exporter.until_probed(1);
}

#[test]
fn so_is_one_that_only_a_listing_has_seen() {
    let host = Host::new();
    let card = json!({"devices": [{"pci_address": FIRST, "processes": 1, "utilization_percent": 100, "clock_reasons": 0}]});
    let nvml = host.install_nvml(&card);
    let driver = host.install("nvidia", &gpu(1));
    host.run(&["pause"]).success();
    let exporter = host.start_probing(&["--probe.interval=1s"]);
    until("NVML has answered", || nvml.count("load") >= 2);
    host.install_nvml(&json!({"crash_on_init": true}));
    host.run(&["resume"]).success();
    until("it has been skipped", || {
        exporter
            .scrape()
            .sum("opencl_probe_skips_total{reason='busy'}")
            >= 1.0
    });
    assert_eq!(driver.count("context"), 0);
}

#[test]
fn clear_ends_only_what_nvml_no_longer_tells() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    busy_pair(&host, json!({"fields": {"230": 1}}));
    one_run(&host, &[]);
    let said = host.run(&["clear", SECOND]).success().stdout;
    assert!(
        said.contains("Still open") && !said.contains("Ended"),
        "{said}"
    );
    assert!(!host.run(&["events"]).stdout.contains("problem_ended"));

    host.install_nvml(&json!({"init_error": 18}));
    let exporter = host.start(&[]);
    exporter.until_ready();
    let said = host.run(&["clear", SECOND]).success().stdout;
    assert!(
        said.contains("Ended") && !said.contains("Still open"),
        "{said}"
    );
    exporter.until_problems(&[]);
}

#[test]
fn a_spare_does_not_answer_for_the_flags_of_a_card_that_was_listed_only_once() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    busy_pair(&host, json!({"fields": {"145": 1}}));
    assert_eq!(one_run(&host, &[]).problems(), ["device_unavailable"]);
    let spare = "b2394fc3c4fb4e0f8a1e0123456789ab";
    host.install("nvidia", &gpu(2).set_device(1, "CL_DEVICE_UUID_KHR", spare));
    busy_pair(&host, json!({}));
    host.run(&["check"]).success();
}
