//! The command `doctor`: each problem with its remedy. Those that need root are in the slow tests.

use std::fs;
use std::os::unix::fs::symlink;

use crate::inventory::host_with_a_lost_card;
use crate::rig::{Host, Platform, Process, cases, gpu, machine, platform};

const NVIDIA_CARD: [(&str, &str); 2] = [("vendor", "0x10de"), ("class", "0x030200")];

/// Expects a line of this status that holds `what`, and `remedy` in the line below it.
#[track_caller]
fn finds(host: &Host, status: &str, what: &str, remedy: &str) -> String {
    let text = host
        .run(&["doctor"])
        .expect_status((status == "critical").into())
        .stdout;
    let mut lines = text
        .lines()
        .skip_while(|line| !(line.starts_with(status) && line.contains(what)));
    let below = lines
        .nth(1)
        .unwrap_or_else(|| panic!("no {status} with {what:?}:\n{text}"));
    assert!(
        below.contains("Remedy: ") && below.contains(remedy),
        "{text}"
    );
    below.split_once("Remedy: ").unwrap().1.into()
}

fn with(platform: &Platform) -> Host {
    let host = Host::new();
    host.install("nvidia", platform);
    host
}

/// Makes `library` the driver's file, and `libnvidia-opencl.so.1` a link to it.
fn with_nvidias_library(library: &str) -> Host {
    let host = with(&gpu(1));
    for (from, to) in [
        ("libnvidia.so", library),
        ("libnvidia.so.json", "libnvidia-opencl.so.1.json"),
    ] {
        fs::rename(host.path("lib").join(from), host.path("lib").join(to)).unwrap();
    }
    symlink(library, host.path("lib/libnvidia-opencl.so.1")).unwrap();
    host.write("vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
    host
}

#[test]
fn a_healthy_host_has_no_problem_and_gets_no_context_or_inventory() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    host.plug("0000:1a:00.0", &NVIDIA_CARD);
    host.plug(
        "0000:03:00.0",
        &[("vendor", "0x8086"), ("class", "0x020000")],
    );
    let text = host.run(&["doctor"]).success().stdout;
    let lines = Vec::from_iter(text.lines());
    assert_eq!(
        (lines.len(), lines[0], lines[5]),
        (
            6,
            "ok        Driver nvidia answers, with 1 device.",
            "No problem found."
        )
    );
    assert_eq!(driver.count("context"), 0);
    assert!(!host.path("state/inventory.json").exists());
}

#[test]
fn a_library_without_an_icd_file_gets_a_command_that_mends_it() {
    let host = with_nvidias_library("libnvidia-opencl.so.470.63.01");
    host.uninstall("nvidia");
    let what = "libnvidia-opencl.so.1 is installed, but no .icd file";
    let remedy = finds(&host, "critical", what, "nvidia.icd");
    Process::spawn(host.program("sh").args(["-c", &remedy]))
        .wait()
        .success();
    host.run(&["doctor"]).success();
}

#[test]
fn a_gpu_on_the_bus_without_a_driver_is_critical_unless_another_gpu_works() {
    let host = Host::new();
    host.plug("0000:65:00.0", &NVIDIA_CARD);
    finds(
        &host,
        "critical",
        "NVIDIA GPU at 0000:65:00.0",
        "nvidia.icd",
    );
    host.install("amdocl64", &platform("rocm-gfx1030"));
    finds(&host, "note", "NVIDIA GPU at 0000:65:00.0", "nvidia.icd");
}

cases! {
    an_icd_file_with_crlf_is_named: icd_file("libnvidia.so\r\n", "CRLF", "alone on one line");
    an_icd_file_with_a_byte_order_mark_is_named: icd_file("\u{feff}libnvidia.so\n", "byte order mark", "alone on one line");
    a_library_that_is_gone_is_named: icd_file("libgone.so.1\n", "libgone.so.1", "Install what is missing");
    a_crash_is_named: finds(&with(&gpu(1).fault("crash_on_load", 1)), "critical", "SIGSEGV", "dmesg");
    a_lost_card_is_named: finds(&host_with_a_lost_card(), "critical", "is missing", "forget 0000:1b:00.0");
    cuda_visible_devices_is_named: hides("CUDA_VISIBLE_DEVICES");
    rocr_visible_devices_is_named: hides("ROCR_VISIBLE_DEVICES");
    gpu_device_ordinal_is_named: hides("GPU_DEVICE_ORDINAL");
}

fn icd_file(content: &str, what: &str, remedy: &str) {
    let host = with(&gpu(1));
    host.write("vendors/nvidia.icd", content);
    finds(&host, "critical", what, remedy);
}

/// A batch job is given some of the cards on purpose, so that is no problem.
fn hides(variable: &str) {
    let mut host = with(&gpu(1));
    for (value, status) in [("0", "note"), ("", "critical"), ("-1", "critical")] {
        host.set_env(variable, value);
        finds(&host, status, variable, &format!("unset {variable}"));
    }
}

#[test]
fn a_dependency_that_a_library_lacks_is_named() {
    let host = Host::new();
    let script = "cc -shared -xc /dev/null -o libneeded.so \
        && cc -shared -xc /dev/null -o lib/libvendor.so -L. -Wl,--no-as-needed -lneeded";
    Process::spawn(host.program("sh").args(["-c", script]))
        .wait()
        .success();
    host.write("vendors/vendor.icd", "libvendor.so\n");
    finds(&host, "critical", "libneeded.so", "Install what is missing");
}

#[test]
fn a_hang_is_named() {
    let mut host = with(&gpu(1).fault("hang_on_list", 1));
    host.set_env("OPENCL_EXPORTER_ENUMERATE_TIMEOUT", "500ms");
    finds(&host, "critical", "driver nvidia is down", "hung card");
}

#[test]
fn nvidias_module_and_library_must_be_of_one_version() {
    let host = with_nvidias_library("libnvidia-opencl.so.550.54.14");
    host.write("sys/module/nvidia/version", "535.183.01\n");
    finds(
        &host,
        "critical",
        "550.54.14, which does not match its kernel module, 535.183.01",
        "Reboot",
    );
    host.write("sys/module/nvidia/version", "550.54.14\n");
    host.run(&["doctor"]).success();
}

#[test]
fn an_empty_rusticl_is_critical_only_where_nothing_else_works() {
    let (host, platforms) = (Host::new(), machine("intel-neo-hd630"));
    host.install("rusticl", &platforms[1]);
    finds(&host, "critical", "RUSTICL_ENABLE is not set", "radeonsi");
    host.install("intel", &platforms[0]);
    finds(&host, "note", "RUSTICL_ENABLE is not set", "radeonsi");
}

#[test]
fn a_cache_or_state_folder_that_cannot_be_made_is_named() {
    for (variable, what, remedy) in [
        ("XDG_CACHE_HOME", "no writable cache", "XDG_CACHE_HOME"),
        (
            "OPENCL_EXPORTER_STATE_DIRECTORY",
            "cannot be saved",
            "--state.directory",
        ),
    ] {
        let mut host = with(&gpu(1));
        host.set_env(variable, host.write("file", "").join("folder"));
        finds(&host, "critical", what, remedy);
    }
}

#[test]
fn a_damaged_inventory_is_named() {
    let host = with(&gpu(1));
    host.write("state/inventory.json", "{");
    finds(&host, "critical", "inventory.json", "damaged");
}

#[test]
fn pause_all_is_named_and_kept() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    host.run(&["pause", "--all"]).success();
    finds(&host, "note", "pause --all", "resume");
    let text = host.run(&["doctor"]).success().stdout;
    assert!(text.ends_with("but no driver was asked.\n"), "{text}");
    assert_eq!(driver.count("load"), 0);
}

#[test]
fn it_says_when_no_daemon_runs_and_never_advises_itself() {
    let host = Host::new();
    host.install("nvidia", &gpu(0));
    let alone = host.run(&["doctor"]).expect_status(1).stdout;
    assert!(
        alone.contains("No daemon") && !alone.contains("exporter doctor"),
        "{alone}"
    );
    let exporter = host.start(&[]);
    exporter.until_ready();
    assert!(!host.run(&["doctor"]).stdout.contains("No daemon"));
}
