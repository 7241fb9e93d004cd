//! Finding drivers, and containing those that misbehave.

use serde_json::json;

use crate::rig::{Exporter, Signal, cases, gpu, machine, until};
use crate::wine::{Windows, finish, intel, to_windows, workers};

#[test]
#[ignore = "needs Wine"]
fn intels_runtime_is_listed_probed_and_burnt_in() {
    let host = Windows::new();
    host.register(&intel("intelocl64.dll"), 0);
    let listed = host.run(&["list"]).success().stdout;
    assert!(listed.contains("Intel(R) OpenCL"), "{listed}");

    let probed = &host.run(&["probe", "--force", "--json"]).success().json()["devices"][0];
    assert_eq!(probed["driver"], "intelocl64");
    assert!(
        probed["probe"]["operations_per_second"]["fp64"].as_f64() > Some(1e6),
        "{probed}"
    );

    let burn_in = ["burn-in", "--force", "--json", "--for=2s", "--memory=64MiB"];
    let burnt = &host.run(&burn_in).success().json()["devices"][0];
    assert_eq!(
        (&burnt["outcome"], &burnt["memory_tested_bytes"]),
        (&json!("passed"), &json!(64 << 20))
    );
}

cases! {
    #[ignore = "needs Wine"]
    three_vendors_replay: replays("windows-amd-nvidia-intelcpu", 2);
    #[ignore = "needs Wine"]
    two_versions_of_one_driver_replay: replays("windows-two-amd-driver-versions", 2);
    #[ignore = "needs Wine"]
    the_basic_render_driver_is_shown_and_is_no_gpu: replays("windows-openclon12-basic-render", 2);
}

/// Every driver has one name and a folder of its own, as in the driver store.
fn replays(name: &str, gpus: u8) {
    let (host, platforms) = (Windows::new(), machine(name));
    let install = |(at, platform)| host.install(&format!("store/{at}/vendor"), platform);
    let drivers: Vec<_> = platforms.iter().enumerate().map(install).collect();
    let devices = platforms
        .iter()
        .map(|platform| platform.devices().len())
        .sum();
    let exporter = host.start(&["--devices.expect=gpu=1"]);
    let metrics = exporter.until_present(devices, 0);
    metrics.lint();
    assert_eq!(metrics.problems(), [""; 0]);
    assert_eq!(metrics.value("opencl_devices_found"), f64::from(gpus));
    assert!(!metrics.has("opencl_device_on_bus"), "there is no sysfs");
    assert!(drivers.iter().all(|driver| driver.count("load") > 0));
}

cases! {
    #[ignore = "needs Wine"]
    a_crash_hides_no_other_driver: is_contained("crash_on_load", "crash");
    #[ignore = "needs Wine"]
    a_hang_hides_no_other_driver: is_contained("hang_on_list", "timeout");
}

fn is_contained(fault: &str, reason: &str) {
    let host = Windows::new();
    host.install("good", &gpu(2).only(&[0]));
    let other = gpu(2).only(&[1]);
    host.install("bad", &other);
    let exporter = host.start(&["--enumerate.timeout=10s"]);
    exporter.until_present(2, 0);

    host.install("bad", &other.fault(fault, 1));
    exporter.until_problems(&["driver_down"]);
    let failures = format!("opencl_driver_failures_total{{driver='bad',reason='{reason}'}}");
    let metrics = exporter.until_counted(&failures, 2.0);
    assert_eq!(metrics.present(), ["0000:1a:00.0"]);
    assert_eq!(
        metrics.sum("opencl_driver_failures_total{driver='good'}"),
        0.0
    );

    host.install("bad", &other);
    exporter.until_problems(&[]);
}

#[test]
#[ignore = "needs Wine"]
fn a_lost_card_outlasts_a_kill_and_a_hung_worker_does_not() {
    let host = Windows::new();
    host.install("nvopencl64", &gpu(2));
    let exporter = host.start(&["--enumerate.timeout=1h"]);
    exporter.until_present(2, 0);
    host.install("nvopencl64", &gpu(1));
    exporter.until_problems(&["device_missing"]);

    let driver = host.install("nvopencl64", &gpu(1).fault("hang_on_list", 1));
    until("a worker hangs", || driver.count("waiting") > 0);
    assert_eq!(workers(&driver).len(), 1);
    exporter.end(Signal::KILL);
    until("the worker is gone", || workers(&driver).is_empty());

    host.install("nvopencl64", &gpu(1));
    let metrics = host.start(&[]).until_present(1, 1);
    assert_eq!(metrics.problems(), ["device_missing"]);
}

#[test]
#[ignore = "needs Wine"]
fn a_driver_keeps_its_name_in_a_new_folder_and_one_that_is_turned_off_is_not_loaded() {
    let host = Windows::new();
    let old = host.install("nv_dispi.inf_amd64_01/NvOpenCL64", &gpu(1));
    let exporter = host.start(&[]);
    exporter.until_present(1, 0);

    let upgraded = gpu(1).set_devices("CL_DRIVER_VERSION", "591.44");
    host.unregister(&old.library);
    host.install("nv_dispi.inf_amd64_02/nvopencl64", &upgraded);
    host.register(&old.library, 1);
    // While no driver is registered, the loader may stand in for a round.
    let metrics = exporter.until("the new version answers under the old name", |metrics| {
        metrics.has("opencl_device_info{driver='nvopencl64',driver_version='591.44'}")
    });
    assert_eq!(metrics.values("opencl_driver_up"), [1.0]);
    assert_eq!((metrics.missing().len(), metrics.problems().len()), (0, 0));
}

#[test]
#[ignore = "needs Wine"]
fn a_card_that_nvml_calls_busy_is_left_alone() {
    let host = Windows::new();
    let driver = host.install("nvopencl64", &gpu(1));
    host.install_nvml(&json!({ "devices": [{ "pci_address": "0000:1a:00.0", "processes": 1 }] }));
    let exporter = Exporter::start(&mut host.command(&[]));
    exporter.until_counted("opencl_probe_skips_total{reason='busy'}", 1.0);
    assert_eq!(driver.count("context"), 0);
}

#[test]
#[ignore = "needs Wine"]
fn nvmls_word_condemns_a_busy_card_and_gives_its_serial_number() {
    let host = Windows::new();
    let driver = host.install("nvopencl64", &gpu(1));
    let with_fields = |fields| {
        let card = json!({ "pci_address": "0000:1a:00.0", "processes": 1, "serial": "1324", "fields": fields });
        host.install_nvml(&json!({ "devices": [card] }));
    };
    with_fields(json!({ "4": 2, "145": 0 }));
    let exporter = host.start(&[]);
    let metrics = exporter.until("NVML has answered", |metrics| {
        metrics.has("opencl_device_serial_info{serial='1324'}")
    });
    assert_eq!(metrics.problems(), [""; 0]);

    with_fields(json!({ "4": 3, "145": 0 }));
    exporter.until_problems(&["hardware_errors"]);
    with_fields(json!({ "4": 3, "145": 1 }));
    let metrics = exporter.until_problems(&["device_unavailable"]);
    assert_eq!(metrics.value("opencl_host_ready"), 0.0);
    let line = host.run(&["check"]).expect_status(2).stdout;
    assert!(line.contains("could not be remapped"), "{line}");
    assert_eq!(driver.count("context"), 0);
}

/// Wine calls every process elevated.
#[test]
#[ignore = "needs Wine"]
fn an_elevated_process_ignores_the_variable_that_names_drivers_and_says_so() {
    let host = Windows::new();
    host.install("registered", &gpu(2).only(&[0]));
    let named = host.install("named", &gpu(2).only(&[1]));
    host.unregister(&named.library);
    let mut doctor = host.command(&["doctor"]);
    let said = finish(doctor.env("OCL_ICD_FILENAMES", to_windows(&named.library))).stdout;
    assert!(said.contains("Driver registered answers"), "{said}");
    assert!(said.contains("no effect in an elevated process"), "{said}");
    assert_eq!(named.count("load"), 0);
}

#[test]
#[ignore = "needs Wine"]
fn a_hold_on_one_card_leaves_the_other_to_be_probed_and_its_wrong_result_follows_it() {
    let host = Windows::new();
    host.install("nvopencl64", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    host.run(&["pause", "0000:1a:00.0"]).success();
    host.install("nvopencl64", &gpu(2).device_fault(1, "corrupt", 1));
    let probed = host.run(&["probe", "--json"]).expect_status(1).json();
    let reasons = [0, 1].map(|at| &probed["devices"][at]["reason"]);
    assert_eq!(reasons, ["paused", "wrong_result"]);

    host.install("nvopencl64", &gpu(1));
    exporter.until_present(1, 1);
    host.run(&["forget", "--missing"]).success();
    exporter.until_problems(&[]);
    host.install("nvopencl64", &gpu(2));
    exporter.until_problems(&["wrong_result"]);
}
