//! Each way a probe fails has its name, and stays with its device.

use crate::probe::BANDWIDTH;
use crate::rig::{Host, Metrics, cases, gpu, until};

const FAULTY: &str = "device_id='0000:1a:00.0'";

cases! {
    a_refused_context_is_named: fails("context_error", -5, "context", "CL_OUT_OF_RESOURCES");
    a_failed_build_is_named_with_its_log: fails("build_error", 1, "build", "compiler is broken");
    a_refused_launch_is_named: fails("launch_error", -36, "kernel", "CL_INVALID_COMMAND_QUEUE");
    a_launch_that_fails_later_is_named: fails("execution_error", -5, "kernel", "CL_OUT_OF_RESOURCES");
    a_failed_read_with_a_vendors_own_code_is_named: fails("read_error", -9999, "kernel", "-9999");
    a_crash_in_a_kernel_is_named: fails("crash_in_kernel", 1, "crash", "SIGSEGV");
    a_kernel_that_does_nothing_is_a_wrong_result: fails("skip_kernel", 1, "wrong_result", "wrong_result");
    an_upload_that_does_nothing_is_a_wrong_result: fails("skip_write", 1, "wrong_result", "wrong_result");
    a_flipped_bit_is_a_wrong_result: fails("corrupt", 1, "wrong_result", "wrong_result");
}

fn fails(fault: &str, number: i32, reason: &str, logged: &str) {
    let host = Host::new();
    host.install("nvidia", &gpu(2).device_fault(0, fault, number));
    let exporter = host.start_probing(&[]);
    let metrics = exporter.until_probed(2);
    assert_eq!(
        metrics.value(&format!("opencl_probe_success{{{FAULTY}}}")),
        0.0
    );
    for counter in [
        "opencl_probe_failures_total",
        "opencl_probe_consecutive_failures",
    ] {
        assert_eq!(
            metrics.value(&format!("{counter}{{{FAULTY},reason='{reason}'}}")),
            1.0
        );
        assert_eq!(metrics.sum(counter), 1.0);
    }
    assert!(!metrics.has(&format!("{BANDWIDTH}{{{FAULTY}}}")));
    assert_eq!(
        metrics.select(BANDWIDTH).len(),
        5,
        "the neighbour has its figures"
    );
    assert_eq!(
        (metrics.present().len(), metrics.value("opencl_driver_up")),
        (2, 1.0)
    );
    until(&format!("the log has {logged}"), || {
        exporter.log().contains(logged)
    });
}

#[test]
fn a_hang_in_a_kernel_is_a_timeout_and_the_next_device_gets_its_turn() {
    let host = Host::new();
    let driver = host.install(
        "nvidia",
        &gpu(2)
            .device_fault(0, "hang_in_kernel", 1)
            .device_fault(1, "context_error", -5),
    );
    let exporter = host.start_probing(&["--probe.timeout=3s"]);
    let metrics = exporter.until_probed(2);
    assert_eq!(
        metrics.value(&format!(
            "opencl_probe_failures_total{{{FAULTY},reason='timeout'}}"
        )),
        1.0
    );
    assert_eq!(
        metrics.sum("opencl_probe_failures_total{reason='context'}"),
        1.0
    );
    assert!(
        driver
            .calls("waiting")
            .iter()
            .all(|call| !crate::rig::is_alive(call.pid))
    );
}

/// Probes once on a fresh host; returns whether the result was wrong, and what the driver saw.
fn probe_once(fault: &str, setting: usize) -> (bool, Vec<String>) {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).device_fault(0, fault, setting));
    let metrics = Metrics::parse(&host.run(&["metrics", "--probe.max-memory=4MiB"]).stdout);
    let wrong = metrics.value("opencl_probe_failures_total{reason='wrong_result'}") == 1.0;
    (
        wrong,
        driver
            .events()
            .into_iter()
            .map(|(event, _)| event)
            .collect(),
    )
}

/// A probe's length depends on the clock, so a fault late in one may lie beyond the next.
fn is_noticed_part_way(fault: &str, event: &str, unharmed: usize) {
    let count = |events: &[String]| events.iter().filter(|own| *own == event).count();
    let (wrong, events) = probe_once(fault, 0);
    assert!(!wrong && count(&events) > 8);
    for setting in (1..count(&events)).step_by(count(&events) / 6) {
        let (wrong, events) = probe_once(fault, setting);
        assert_eq!(
            wrong,
            count(&events) >= setting + unharmed,
            "{fault}={setting}"
        );
    }
}

cases! {
    one_flipped_bit_part_way_is_noticed: is_noticed_part_way("corrupt_read", "read", 0);
    kernels_that_stop_working_part_way_are_noticed: is_noticed_part_way("skip_kernel_after", "launch", 1);
}

#[test]
fn one_flipped_bit_is_noticed_in_each_chunk_that_is_read_back() {
    let (_, events) = probe_once("corrupt", 0);
    let reads = |run: &[String]| run.iter().filter(|event| *event == "read").count();
    let chunks = events
        .split(|event| event == "launch")
        .map(reads)
        .max()
        .unwrap();
    assert!(chunks > 2);
    for chunk in 1..=chunks {
        assert!(
            probe_once("corrupt_read_after_launch", chunk).0,
            "chunk {chunk} of {chunks}"
        );
    }
}

#[test]
fn a_failure_withdraws_the_figures_and_a_success_clears_the_count() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.interval=200ms"]);
    exporter.until_values("opencl_probe_success", &[1.0]);

    host.install("nvidia", &gpu(1).device_fault(0, "context_error", -5));
    let failing =
        exporter.until_counted("opencl_probe_consecutive_failures{reason='context'}", 2.0);
    assert!(!failing.has(BANDWIDTH));
    let last_success = failing.value("opencl_probe_last_success_timestamp_seconds");

    host.install("nvidia", &gpu(1));
    let recovered = exporter.until_values("opencl_probe_success", &[1.0]);
    assert_eq!(recovered.sum("opencl_probe_consecutive_failures"), 0.0);
    assert!(recovered.sum("opencl_probe_failures_total") >= 2.0 && recovered.has(BANDWIDTH));
    assert!(recovered.value("opencl_probe_last_success_timestamp_seconds") > last_success);
}

#[test]
fn neither_a_restart_nor_a_skip_clears_a_failure() {
    let host = Host::new();
    host.install("nvidia", &gpu(2).device_fault(0, "context_error", -5));
    let exporter = host.start_probing(&[]);
    let before = exporter.until_probed(2);
    exporter.stop();

    host.install(
        "nvidia",
        &gpu(2)
            .device_fault(0, "context_error", -33)
            .device_fault(1, "context_error", -33),
    );
    let exporter = host.start_probing(&[]);
    for after in [
        exporter.scrape(),
        exporter.until_counted("opencl_probe_skips_total{reason='busy'}", 2.0),
    ] {
        for series in [
            "opencl_probe_success",
            "opencl_probe_consecutive_failures",
            "opencl_probe_last_success_timestamp_seconds",
        ] {
            assert_eq!(after.select(series), before.select(series));
        }
    }
}

#[test]
fn a_probe_cut_short_by_a_stop_is_no_failure() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).device_fault(0, "hang_in_kernel", 1));
    let exporter = host.start_probing(&[]);
    driver.until_waiting();
    exporter.stop();
    let metrics = host.start_probing(&[]).scrape();
    assert_eq!(metrics.present().len(), 1);
    assert!(!metrics.has("opencl_probe_success"));
}
