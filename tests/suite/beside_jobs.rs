//! The small probe beside a job, the signs of a job on AMD and Intel, and cards that are not tested.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use crate::probe_skips::{CARD, with_nvml};
use crate::rig::{Host, Platform, cases, gpu, platform};

const GIB: u64 = 1 << 30;
const RADEON: &str = "0000:0c:00.0";
const INTEL: &str = "0000:00:02.0";

fn under_a_job(used: u64, mode: u32) -> Host {
    with_nvml(
        json!({"devices": [{"pci_address": CARD, "processes": 1, "compute_mode": mode, "total_bytes": 11 * GIB, "used_bytes": used}]}),
    )
}

/// Its reason, or `ok`.
fn probed(host: &Host, card: &Platform, flags: &[&str]) -> String {
    host.install("driver", card);
    let probed = host.run(&[&["probe", "--json"], flags].concat()).json();
    probed["devices"][0]["reason"]
        .as_str()
        .unwrap_or("ok")
        .into()
}

fn beside(host: Host, fault: &str, value: impl Into<Value>) -> String {
    probed(
        &host,
        &gpu(1).device_fault(0, fault, value),
        &["--probe.beside-jobs"],
    )
}

fn radeon(percent: &str, used: u64, queue_on: Option<&str>, flags: &[&str]) -> String {
    let (host, total, used) = (Host::new(), (16 * GIB).to_string(), used.to_string());
    host.plug(
        RADEON,
        &[
            ("gpu_busy_percent", percent),
            ("mem_info_vram_total", &total),
            ("mem_info_vram_used", &used),
        ],
    );
    host.write("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "52011\n");
    host.write(
        "sys/class/kfd/kfd/topology/nodes/1/properties",
        "location_id 3072\ndomain 0\n",
    );
    queue_on.map(|id| host.write("sys/class/kfd/kfd/proc/77/queues/0/gpuid", id));
    probed(&host, &platform("rocm-gfx1030"), flags)
}

fn intel_card() -> Platform {
    let card =
        platform("intel-neo-hd630").set_device(0, "CL_DEVICE_EXTENSIONS", "cl_khr_pci_bus_info");
    card.set_device(0, "CL_DEVICE_PCI_BUS_INFO_KHR", json!([0, 0, 2, 0]))
}

fn intel(files: &[(&str, &str)]) -> String {
    let host = Host::new();
    host.plug(INTEL, files);
    probed(&host, &intel_card(), &[])
}

const I915: (&str, &str) = ("drm/card0/gt/gt0/rc6_residency_ms", "5000");

cases! {
    a_small_probe_finds_a_wrong_result: assert_eq!(beside(under_a_job(GIB, 0), "corrupt", 1), "wrong_result");
    a_refusal_beside_a_job_is_busy: assert_eq!(beside(under_a_job(GIB, 0), "context_error", -2), "busy");
    a_crash_is_not: assert_eq!(beside(under_a_job(GIB, 0), "crash_in_kernel", 1), "crash");
    a_job_with_little_memory_to_spare_is_left_alone: assert_eq!(beside(under_a_job(10 * GIB + 1, 0), "corrupt", 1), "busy");
    so_is_one_in_exclusive_mode: assert_eq!(beside(under_a_job(GIB, 3), "corrupt", 1), "busy");
    and_one_whose_memory_is_not_known: assert_eq!(beside(with_nvml(json!({"devices": [{"pci_address": CARD, "processes": 1}]})), "corrupt", 1), "busy");
    a_timeout_beside_a_job_is_busy:
        assert_eq!(probed(&under_a_job(GIB, 0), &gpu(1).device_fault(0, "hang_in_kernel", 1), &["--probe.beside-jobs", "--probe.timeout=8s"]), "busy");

    a_radeon_with_a_queue_is_busy: assert_eq!(radeon("0", 0, Some("52011"), &[]), "busy");
    and_gets_a_small_probe: assert_eq!(radeon("0", GIB, Some("52011"), &["--probe.beside-jobs"]), "ok");
    a_queue_on_another_card_is_no_sign: assert_eq!(radeon("0", 0, Some("4711"), &[]), "ok");
    a_counter_that_sticks_on_an_empty_radeon_is_no_job: assert_eq!(radeon("100", 17 << 20, None, &[]), "ok");
    with_memory_in_use_it_is_one: assert_eq!(radeon("100", 64 << 20, None, &[]), "busy");
    nor_is_a_counter_that_sticks_on_an_empty_nvidia_card:
        assert_eq!(probed(&with_nvml(json!({"devices": [{"pci_address": CARD, "utilization_percent": 100, "total_bytes": 11 * GIB}]})), &gpu(1), &[]), "ok");

    an_i915_that_never_rests_is_busy: assert_eq!(intel(&[I915]), "busy");
    so_is_such_a_xe: assert_eq!(intel(&[("tile0/gt0/gtidle/idle_residency_ms", "5000")]), "busy");
    where_resting_is_off_it_is_no_sign: assert_eq!(intel(&[I915, ("drm/card0/gt/gt0/rc6_enable", "0")]), "ok");
    nor_while_it_sleeps: assert_eq!(intel(&[I915, ("power/runtime_status", "suspended")]), "ok");
}

#[test]
fn an_intel_gpu_that_rests_is_probed() {
    let (host, is_over) = (Host::new(), AtomicBool::new(false));
    host.plug(INTEL, &[I915]);
    let counter = host.path(&format!("sys/bus/pci/devices/{INTEL}/{}", I915.0));
    let count = || {
        for seconds in (6..).take_while(|_| !is_over.load(Relaxed)) {
            std::fs::rename(host.write("count", format!("{seconds}000")), &counter).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    };
    let outcome = std::thread::scope(|scope| {
        scope.spawn(count);
        let outcome = probed(&host, &intel_card(), &[]);
        is_over.store(true, Relaxed);
        outcome
    });
    assert_eq!(outcome, "ok");
}

#[test]
fn a_busy_card_is_not_tested_until_a_small_probe_passes_and_that_gives_no_figures() {
    let host = under_a_job(GIB, 0);
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&[]);
    exporter.until_counted("opencl_probe_skips_total{reason='busy'}", 1.0);
    assert!(host.run(&["probe"]).stdout.contains("--force"));
    let surfaces = || {
        let said = [
            &["check"][..],
            &["check", "--cached"],
            &["list"],
            &["doctor"],
        ]
        .map(|command| host.run(command).success().stdout);
        Vec::from_iter(
            said.iter()
                .chain([&exporter.get("/").text().to_owned()])
                .map(|it| it.to_lowercase().contains("not tested")),
        )
    };
    assert_eq!(surfaces(), [true; 5]);
    assert!(host.run(&["check"]).stdout.ends_with("; 1 not tested\n"));
    host.run(&["probe", "--probe.beside-jobs", "--probe.max-memory=1GiB"])
        .success();
    assert_eq!(surfaces(), [false; 5]);
    assert!(
        driver
            .calls("held")
            .iter()
            .all(|call| call.number <= 16 << 20)
    );
    exporter.stop();

    let metrics = host
        .start_probing(&["--probe.beside-jobs"])
        .until_counted("opencl_probe_runs_total", 1.0);
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    assert!(
        !metrics.has("opencl_probe_bandwidth_bytes_per_second")
            && !metrics.has("opencl_probe_operations_per_second")
    );
}
