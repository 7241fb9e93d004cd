//! The commands `probe` and `metrics`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::inventory::host_with_a_lost_card;
use crate::probe::BANDWIDTH;
use crate::rig::{Host, Metrics, gpu};

#[test]
fn probe_prints_a_plain_table_and_fails_when_one_device_does() {
    let host = Host::new();
    host.install("nvidia", &gpu(2).device_fault(1, "corrupt", 1));
    let output = host.run(&["probe"]).expect_status(1);
    for word in [
        "0000:1a:00.0",
        "0000:1b:00.0",
        "RTX 2080 Ti",
        "B/s",
        "wrong",
    ] {
        assert!(output.stdout.contains(word), "{word}: {output:?}");
    }
    assert!(
        !format!("{}{}", output.stdout, output.stderr).contains(['\x1b', '\r']),
        "{output:?}"
    );
}

#[test]
fn probe_takes_a_match_and_refuses_one_that_fits_nothing() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2).device_fault(0, "corrupt", 1));
    let report = host
        .run(&["probe", "--json", "0000:1B:00.0"])
        .success()
        .json()
        .to_string();
    assert!(
        report.contains("0000:1b:00.0")
            && report.contains("device_to_host")
            && !report.contains("0000:1a:00.0")
    );
    let refusal = host.run(&["probe", "radeon*"]);
    assert!(
        refusal.status != Some(0) && refusal.stderr.contains("radeon*"),
        "{refusal:?}"
    );
    assert_eq!(
        Vec::from_iter(driver.calls("context").iter().map(|call| call.number)),
        [1]
    );
}

#[test]
fn probe_does_not_call_a_busy_device_failed() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "context_error", -33));
    assert!(host.run(&["probe"]).success().stdout.contains("busy"));
}

#[test]
fn metrics_prints_one_round_with_a_probe_and_no_process_series() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let metrics = Metrics::parse(&host.run(&["metrics"]).success().stdout);
    assert_eq!(metrics.select(BANDWIDTH).len(), 5);
    assert!(
        metrics
            .samples
            .iter()
            .all(|sample| sample.name.starts_with("opencl_"))
    );
    metrics.lint();
}

#[test]
fn metrics_alone_remembers_a_lost_card() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("nvidia", &gpu(1));
    let metrics = Metrics::parse(&host.run(&["metrics", "--probe.disable"]).success().stdout);
    assert_eq!(metrics.missing(), ["0000:1b:00.0"]);
    assert_eq!(driver.count("context"), 0);
}

#[test]
fn metrics_beside_a_daemon_only_reads_the_inventory() {
    let host = host_with_a_lost_card();
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_ready();
    host.install(
        "nvidia",
        &gpu(3)
            .only(&[0, 2])
            .set_device(1, "CL_DEVICE_NAME", "NVIDIA A100"),
    );
    let metrics = Metrics::parse(&host.run(&["metrics", "--probe.disable"]).success().stdout);
    assert_eq!((metrics.present().len(), metrics.missing().len()), (2, 1));
    assert_eq!(metrics.value("opencl_exporter_state_ok"), 1.0);
    assert!(!host.read("state/inventory.json").contains("A100"));
}

#[test]
fn metrics_replaces_its_file_whole_and_readable_by_node_exporter() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let path = host.write("textfiles/opencl.prom", "old");
    let old = fs::metadata(&path).unwrap();
    let output = host
        .run(&[
            "metrics",
            "--probe.disable",
            "--output=textfiles/opencl.prom",
        ])
        .success();
    assert_eq!(output.stdout, "");
    assert_eq!(
        Metrics::parse(&host.read("textfiles/opencl.prom"))
            .present()
            .len(),
        1
    );
    let new = fs::metadata(&path).unwrap();
    assert_ne!(new.ino(), old.ino());
    assert_eq!(new.mode() & old.mode(), old.mode());
    assert_eq!(fs::read_dir(host.path("textfiles")).unwrap().count(), 1);
}

#[test]
fn metrics_names_a_file_that_it_cannot_write() {
    let refusal = Host::new()
        .run(&["metrics", "--output=no/such/opencl.prom"])
        .expect_status(1);
    assert!(refusal.stderr.contains("no/such"), "{refusal:?}");
}
