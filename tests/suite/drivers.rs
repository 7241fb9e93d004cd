//! Drivers that crash, hang, err or are badly installed.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::rig::{Host, Process, cases, gpu, platform, until};

/// Short enough to wait for, and long enough for a healthy driver on a loaded machine.
const TIMEOUT: &str = "--enumerate.timeout=2s";

cases! {
    a_crash_on_load_takes_one_driver_down: goes_down_alone_and_recovers("crash_on_load", 1, "crash");
    a_crash_on_listing_takes_one_driver_down: goes_down_alone_and_recovers("crash_on_list", 1, "crash");
    an_exit_with_status_0_takes_one_driver_down: goes_down_alone_and_recovers("exit_on_load", 1, "crash");
    a_hang_on_load_takes_one_driver_down: goes_down_alone_and_recovers("hang_on_load", 1, "timeout");
    a_hang_on_listing_takes_one_driver_down: goes_down_alone_and_recovers("hang_on_list", 1, "timeout");
    an_error_on_listing_takes_one_driver_down: goes_down_alone_and_recovers("list_error", -5, "error");
}

fn goes_down_alone_and_recovers(fault: &str, number: i32, reason: &str) {
    let host = Host::new();
    host.install("bad", &gpu(2));
    host.install("good", &platform("rocm-gfx1030"));
    let exporter = host.start(if reason == "timeout" { &[TIMEOUT] } else { &[] });
    let healthy = exporter.until_present(3, 0);
    assert_eq!(
        healthy
            .select("opencl_driver_failures_total{driver='bad'}")
            .len(),
        5
    );

    host.install("bad", &gpu(2).fault(fault, number));
    exporter.until_counted(
        &format!("opencl_driver_failures_total{{driver='bad',reason='{reason}'}}"),
        1.0,
    );
    let metrics = exporter.until_present(1, 2);
    assert_eq!(metrics.value("opencl_driver_up{driver='bad'}"), 0.0);
    assert_eq!(metrics.value("opencl_driver_up{driver='good'}"), 1.0);
    assert_eq!(metrics.value("opencl_up"), 1.0);

    host.install("bad", &gpu(2));
    assert_eq!(
        exporter.until_present(3, 0).values("opencl_driver_up"),
        [1.0, 1.0]
    );
}

cases! {
    a_driver_that_prints_is_up: answers_and_is_up("noise");
    a_driver_that_crashes_at_exit_is_up: answers_and_is_up("crash_at_exit");
    a_driver_that_hangs_at_exit_is_up: answers_and_is_up("hang_at_exit");
}

fn answers_and_is_up(fault: &str) {
    let host = Host::new();
    let driver = host.install("rude", &gpu(2).fault(fault, 1));
    let exporter = host.start(&["--enumerate.timeout=1h"]);
    driver.until_rounds(2);
    let metrics = exporter.until_present(2, 0);
    assert_eq!(metrics.value("opencl_driver_up"), 1.0);
    assert_eq!(metrics.sum("opencl_driver_failures_total"), 0.0);
}

#[test]
fn a_driver_is_published_and_asked_again_while_another_hangs() {
    let host = Host::new();
    let hung = host.install("a-hung", &platform("gtx690").fault("hang_on_load", 1));
    let good = host.install("good", &gpu(1));
    let exporter = host.start(&["--enumerate.timeout=1h"]);
    hung.until_waiting();
    good.until_rounds(2);
    assert_eq!(exporter.until_present(1, 0).value("opencl_up"), 1.0);
    assert_eq!(hung.count("load"), 1);
}

#[test]
fn a_driver_with_no_platform_or_no_device_is_up() {
    let host = Host::new();
    host.install_description("bare", &json!({ "platforms": [] }));
    let exporter = host.start(&[]);
    let metrics = exporter.until_ready();
    assert_eq!(
        (
            metrics.value("opencl_driver_up"),
            metrics.value("opencl_up")
        ),
        (1.0, 0.0)
    );
    host.install("empty", &gpu(0));
    let metrics = exporter.until_values("opencl_driver_up", &[1.0, 1.0]);
    assert_eq!(
        (
            metrics.value("opencl_platform_devices"),
            metrics.value("opencl_up")
        ),
        (0.0, 1.0)
    );
}

#[test]
fn an_uninstalled_driver_is_down_only_while_its_devices_are_remembered() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    host.install("empty", &gpu(0));
    let exporter = host.start(&[]);
    exporter.until_values("opencl_driver_up", &[1.0, 1.0]);
    host.uninstall("nvidia");
    host.uninstall("empty");
    let metrics = exporter.until_values("opencl_driver_up", &[0.0]);
    assert_eq!(metrics.one("opencl_driver_up").label("driver"), "nvidia");
    assert_eq!(metrics.missing().len(), 2);
    host.run(&["forget", "--missing"]).success();
    exporter.until_values("opencl_driver_up", &[]);
}

#[test]
fn an_icd_file_that_the_loader_skips_is_down_with_its_cause() {
    let host = Host::new();
    let library = host
        .install("nvidia", &gpu(1))
        .library
        .display()
        .to_string();
    host.uninstall("nvidia");
    let not_a_library = host.write("lib/libtext.so", "text").display().to_string();
    let files = [
        ("crlf", format!("{library}\r\n"), "icd_file"),
        ("bom", format!("\u{feff}{library}\n"), "icd_file"),
        ("space", format!("{library} \n"), "icd_file"),
        ("blank", format!("\n{library}\n"), "icd_file"),
        ("empty", String::new(), "icd_file"),
        ("dangling", "libgone.so.1\n".into(), "load"),
        ("text", format!("{not_a_library}\n"), "load"),
        ("foreign", "libm.so.6\n".into(), "load"),
    ];
    for (name, content, _) in &files {
        host.write(&format!("vendors/{name}.icd"), content);
    }
    let seen_by_jobs = Process::spawn(host.program("clinfo").arg("--list"))
        .wait()
        .stdout;
    assert!(!seen_by_jobs.contains("NVIDIA"), "{seen_by_jobs}");

    let exporter = host.start(&["--enumerate.interval=1h"]);
    let metrics = exporter.until_ready();
    for (name, _, reason) in files {
        assert_eq!(
            metrics.value(&format!("opencl_driver_up{{driver='{name}'}}")),
            0.0,
            "{name}"
        );
        let failures = format!("opencl_driver_failures_total{{driver='{name}',reason='{reason}'}}");
        assert_eq!(metrics.value(&failures), 1.0, "{name}");
    }
    assert!(metrics.present().is_empty());
    until("the log names the library", || {
        exporter.log().contains("libgone.so.1")
    });
}

#[test]
fn oddities_in_the_vendors_folder_hide_no_driver() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    fs::create_dir(host.path("vendors/folder.icd")).unwrap();
    symlink("loop.icd", host.path("vendors/loop.icd")).unwrap();
    Process::spawn(host.program("mkfifo").arg("vendors/fifo.icd"))
        .wait()
        .success();
    host.write("vendors/binary.icd", [0xff, 0, 0xfe].repeat(400_000));
    host.write("vendors/old.icd.dpkg-old", "libgone.so.1\n");
    let metrics = host.start(&[]).until_ready();
    assert_eq!(metrics.present().len(), 1);
    assert_eq!(metrics.sum("opencl_driver_up"), 1.0);
    assert!(!metrics.text.contains("driver=\"old"));
}

#[test]
fn files_that_name_one_library_are_one_driver_named_after_the_first() {
    let host = Host::new();
    let driver = host.install("b", &platform("gtx690"));
    symlink(&driver.library, host.path("lib/libalias.so")).unwrap();
    host.write("vendors/a.icd", host.read("vendors/b.icd"));
    host.write(
        "vendors/c.icd",
        format!("{}\n", host.path("lib/libalias.so").display()),
    );
    host.write("vendors/d.icd", "libb.so\n");
    let metrics = host.start(&[]).until_ready();
    assert_eq!(metrics.one("opencl_driver_up").label("driver"), "a");
    assert_eq!(metrics.present().len(), 2);
}

#[test]
fn drivers_are_found_through_each_of_the_loaders_variables() {
    for (variable, path) in [
        ("OCL_ICD_VENDORS", "vendors"),
        ("OCL_ICD_VENDORS", "vendors/nvidia.icd"),
        ("OCL_ICD_VENDORS", "lib/libnvidia.so"),
        ("OCL_ICD_FILENAMES", "lib/libnvidia.so"),
        ("OPENCL_VENDOR_PATH", "vendors"),
    ] {
        let mut host = Host::new();
        host.install("nvidia", &gpu(1));
        host.unset_env("OCL_ICD_VENDORS");
        host.set_env("OPENCL_VENDOR_PATH", host.path("home"));
        host.set_env(variable, host.path(path));
        assert_eq!(
            host.start(&[]).until_ready().present(),
            ["0000:1a:00.0"],
            "{variable}={path}"
        );
    }
}
