//! One verdict: every surface names the same problems, and they outlast the process.

use std::fs;

use serde_json::Value;

use crate::inventory::host_with_a_lost_card;
use crate::rig::{Host, Metrics, Platform, Signal, cases, gpu, stored_just_now, until};

pub const FIRST: &str = "0000:1a:00.0";
pub const SECOND: &str = "0000:1b:00.0";
pub const AGE: &str = "opencl_problem_duration_seconds";

pub fn kinds(document: &Value) -> Vec<&str> {
    let entries = document["problems"].as_array().unwrap().iter();
    let kinds = entries.map(|entry| entry["problem"].as_str().unwrap_or("null"));
    // The cards share a processor with the other tests.
    kinds.filter(|&kind| kind != "slow").collect()
}

/// A stopped host whose only card has computed a wrong result, and is well since.
pub fn host_with_a_wrong_result() -> Host {
    let host = Host::new();
    for cards in [gpu(1).device_fault(0, "corrupt", 1), gpu(1)] {
        host.install("nvidia", &cards);
        host.run(&["metrics"]).success();
    }
    host
}

cases! {
    a_lost_card_is_named_everywhere: everywhere(&gpu(1), "device_missing", &[0.0, 1.0]);
    a_card_that_refuses_its_name_and_type_is_named_everywhere:
        everywhere(&gpu(2).set_device(1, "CL_DEVICE_NAME", refused()).set_device(1, "CL_DEVICE_TYPE", refused()), "device_unavailable", &[0.0, 1.0]);
    a_crashed_driver_is_named_everywhere: everywhere(&gpu(2).fault("crash_on_list", 1), "driver_down", &[0.0, 0.0]);
    a_wrong_result_is_named_everywhere: everywhere(&gpu(2).device_fault(1, "corrupt", 1), "wrong_result", &[0.0, 1.0]);
    a_broken_compiler_is_named_everywhere:
        everywhere(&gpu(2).device_fault(0, "build_error", 1).device_fault(1, "build_error", 1), "driver_probes_failing", &[0.0, 0.0]);
}

fn refused() -> Value {
    serde_json::json!({ "error": -33 })
}

fn everywhere(broken: &Platform, kind: &str, healthy: &[f64]) {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let exporter = host.start_probing(&["--probe.interval=500ms", "--devices.expect=gpu=2"]);
    assert_eq!(
        exporter.until_probed(2).values("opencl_device_healthy"),
        [1.0, 1.0]
    );
    host.install("nvidia", broken);
    let metrics = exporter.until_problems(&[kind]);
    assert_eq!(metrics.values("opencl_device_healthy"), healthy);
    metrics.lint();

    assert_eq!(kinds(&exporter.get("/api/v1/problems").json()), [kind]);
    assert!(
        exporter
            .get("/")
            .text()
            .contains(&format!("<code>{kind}</code>"))
    );
    until("the log names it", || {
        exporter.log().contains(&format!("problem={kind}"))
    });
    for check in [&["check", "--json"][..], &["check", "--json", "--cached"]] {
        assert_eq!(kinds(&host.run(check).expect_status(2).json()), [kind]);
    }
    assert!(host.run(&["doctor"]).expect_status(1).stdout.contains(kind));
    assert!(
        host.run(&["list"])
            .success()
            .stdout
            .contains(&format!("\n{kind}: "))
    );
    assert!(host.run(&["events"]).success().stdout.contains(kind));
}

#[test]
fn a_problem_has_every_key_and_its_series_reads_zero_afterwards() {
    let host = host_with_a_lost_card();
    let exporter = host.start(&[]);
    let problem = &exporter.get("/api/v1/problems").json()["problems"][0];
    for (key, words) in [
        ("status", "critical"),
        ("text", "is missing"),
        ("remedy", "forget"),
        ("device_id", SECOND),
        ("driver", "nvidia"),
    ] {
        assert!(problem[key].as_str().unwrap().contains(words), "{problem}");
    }
    assert!(problem["duration_seconds"].as_f64().unwrap() > 0.0);
    let labels = exporter.scrape().one(AGE).labels.clone();
    assert_eq!(
        Vec::from_iter(labels.keys()),
        ["device_id", "model", "pci_address", "problem"]
    );

    host.install("nvidia", &gpu(2));
    let metrics = exporter.until_values(AGE, &[0.0]);
    assert_eq!(metrics.one(AGE).labels, labels);
    assert_eq!(metrics.values("opencl_device_losses_total"), [0.0, 1.0]);
}

#[test]
fn a_problem_ages_between_two_rounds_across_a_kill_and_from_one_run_of_metrics_to_the_next() {
    let host = host_with_a_lost_card();
    let exporter = host.start(&["--enumerate.interval=1h"]);
    let first = exporter.until_ready().value(AGE);
    let second = exporter.until_counted(AGE, first + 1.0).value(AGE);
    exporter.end(Signal::KILL);
    let ages = [(); 2]
        .map(|()| Metrics::parse(&host.run(&["metrics", "--probe.disable"]).stdout).value(AGE));
    assert!(second < ages[0] && ages[0] < ages[1], "{second} {ages:?}");
}

#[test]
fn a_wrong_result_that_release_0_1_0_stored_stands_and_the_inventory_stays_readable_by_it() {
    let host = Host::new();
    let sample = stored_just_now("state-v1/inventory.json").to_string();
    host.write("state/inventory.json", &sample);
    host.install("nvidia", &gpu(3));
    host.install("amd", &crate::rig::platform("rocm-gfx1030"));
    let exporter = host.start_probing(&[]);
    exporter.until_values("opencl_probe_success", &[1.0; 4]);
    assert_eq!(exporter.scrape().problems(), ["wrong_result"]);
    let keys = |text: &str| {
        let inventory: Value = serde_json::from_str(text).unwrap();
        let device = inventory["devices"][0].as_object().unwrap();
        (
            inventory["version"].clone(),
            Vec::from_iter(device.keys().cloned()),
        )
    };
    assert_eq!(keys(&host.read("state/inventory.json")), keys(&sample));
}

#[test]
fn a_clone_of_an_image_has_none_of_the_originals_past() {
    let host = host_with_a_wrong_result();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    host.run(&["probe"]).expect_status(1);
    fs::remove_file(host.path("state/inventory.json")).unwrap();
    host.run(&["check"]).success();
    assert_eq!(host.run(&["events"]).stdout, "No events.\n");
    let exporter = host.start(&[]);
    assert!(!exporter.until_ready().has(AGE));
    assert!(!exporter.get("/api/v1/events").text().contains("wrong"));
}

#[test]
fn a_damaged_inventory_acquits_no_card() {
    let host = host_with_a_wrong_result();
    host.write("state/inventory.json", "{");
    let metrics = host.start(&[]).until_ready();
    assert_eq!(
        (metrics.problems(), metrics.present()),
        (vec!["wrong_result"], vec![FIRST])
    );
}

#[test]
fn a_damaged_health_record_is_unknown_until_the_daemon_sets_it_aside() {
    let host = host_with_a_lost_card();
    host.write("state/health.json", "{\"version\": 1, \"clo");
    assert_eq!(
        kinds(&host.run(&["check", "--json"]).json()),
        ["device_missing", "null"]
    );
    let exporter = host.start(&[]);
    assert_eq!(exporter.until_ready().problems(), ["device_missing"]);
    assert!(exporter.log().contains("health.json.damaged-"));
}

#[test]
fn a_health_record_of_a_newer_release_is_left_alone_and_the_inventory_is_still_kept() {
    let host = host_with_a_lost_card();
    let newer = "{\"version\": 2}";
    host.write("state/health.json", newer);
    host.install("nvidia", &gpu(3));
    let exporter = host.start(&[]);
    exporter.until_problems(&["state_not_saved"]);
    exporter.stop();
    assert_eq!(host.read("state/health.json"), newer);
    assert!(host.read("state/inventory.json").contains("0000:1c:00.0"));
}

#[test]
fn a_worker_that_an_earlier_daemon_left_stuck_is_a_problem_until_it_ends() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    host.run(&["metrics", "--probe.disable"]).success();
    let worker = crate::rig::Process::spawn(host.program("sleep").arg("600"));
    let stat = fs::read_to_string(format!("/proc/{}/stat", worker.pid())).unwrap();
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let identity = format!("{}/{}", boot.trim(), stat.split(' ').nth(21).unwrap());
    let record = serde_json::json!({ "version": 1, "driver": "nvidia", "process": worker.pid(), "birthmark": identity });
    host.write("state/stuck-1.json", record.to_string());

    assert_eq!(
        kinds(&host.run(&["check", "--json"]).json()),
        ["worker_stuck"]
    );
    let exporter = host.start(&[]);
    assert_eq!(exporter.until_ready().problems(), ["worker_stuck"]);
    drop(worker);
    exporter.until_problems(&[]);
}
