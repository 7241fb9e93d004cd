//! Devices that take their time, and devices that stay busy.

use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

use crate::rig::{Host, Metrics, Process, Runtime, gpu};

#[test]
#[ignore = "slow"]
fn a_very_slow_device_reads_slow_and_still_meets_the_deadline() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    // Fills the kernel cache, since the fault would stretch a compilation too.
    host.run(&["probe", "--probe.max-memory=512MiB"]).success();
    host.install("nvidia", &gpu(2).device_fault(0, "slow", 200));
    let output = host
        .run(&[
            "metrics",
            "--probe.max-memory=512MiB",
            "--probe.timeout=30s",
        ])
        .success();
    let metrics = Metrics::parse(&output.stdout);
    assert_eq!(
        metrics.values("opencl_probe_success"),
        [1.0, 1.0],
        "{}",
        output.stderr
    );
    let read = |id| {
        metrics.value(&format!(
            "opencl_probe_bandwidth_bytes_per_second{{operation='read',device_id='{id}'}}"
        ))
    };
    assert!(
        read("0000:1a:00.0") < read("0000:1b:00.0") / 5.0,
        "{}",
        metrics.text
    );
}

#[test]
#[ignore = "slow"]
fn a_skipped_device_is_tried_again_long_before_the_interval_is_over() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "context_error", -33));
    let exporter = host.start_probing(&["--probe.interval=4m", "--enumerate.interval=5s"]);
    exporter.until_counted("opencl_probe_skips_total", 1.0);
    host.install("nvidia", &gpu(1));
    exporter.until_values("opencl_probe_success", &[1.0]);
}

/// Processes that each keep a core busy.
fn jobs(host: &Host, count: usize) -> Vec<Process> {
    let spin = |_| Process::spawn(host.program("sh").args(["-c", "while :; do :; done"]));
    (0..count).map(spin).collect()
}

#[test]
#[ignore = "loads the machine"]
fn a_loaded_host_skips_its_cpu_except_at_the_start_and_on_request() {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    let cores = std::thread::available_parallelism().unwrap().get();
    let _jobs = jobs(&host, cores);
    let exporter = host.start_probing(&["--probe.interval=500ms", "--enumerate.interval=1h"]);
    let metrics = exporter.until_counted("opencl_probe_skips_total{reason='busy'}", 2.0);
    assert_eq!(
        (
            metrics.value("opencl_probe_runs_total"),
            metrics.value("opencl_probe_success")
        ),
        (1.0, 1.0)
    );
    assert!(host.run(&["probe"]).success().stdout.contains("B/s"));
}

/// Mesa has a thread of the lowest priority, and a process ends only once each thread has run.
#[test]
#[ignore = "loads the machine"]
fn a_worker_that_is_slow_to_end_on_a_loaded_host_is_not_stuck() {
    let mut one_core = CpuSet::new();
    one_core.set(sched_getcpu());
    sched_setaffinity(None, &one_core).unwrap();
    let mut host = Host::new();
    host.install_runtime(Runtime::Rusticl);
    let _jobs = jobs(&host, 10);
    let exporter = host.start(&[]);
    let asked = "opencl_driver_enumeration_timestamp_seconds";
    for _ in 0..2 {
        let last = exporter.until_present(1, 0).value(asked);
        exporter.until("it is asked again", |metrics| {
            assert_eq!(metrics.value("opencl_exporter_stuck_workers"), 0.0);
            metrics.value(asked) != last
        });
    }
}
