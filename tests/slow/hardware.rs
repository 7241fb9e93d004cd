//! The script behind `make test-hardware` passes a sound host, and can fail.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::rig::{EXPORTER, Host, Outcome, Process, Runtime, gpu, repository};

fn run(host: &Host, flags: &[&str]) -> Outcome {
    let mut script = host.program(repository("tests/hardware/run.py"));
    script.args([EXPORTER, "--output=report"]).args(flags);
    Process::spawn(&mut script).wait()
}

fn put_on_path(host: &mut Host, name: &str, script: &str) {
    let program = host.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = std::env::var("PATH").unwrap();
    host.set_env("PATH", format!("{}:{path}", host.path("bin").display()));
}

#[test]
#[ignore = "needs Python"]
fn its_recording_replays_as_the_same_device() {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    run(&host, &["--no-load"]).success();
    assert!(host.read("report/report.txt").contains("figures agree"));

    let recording: Value = serde_json::from_str(&host.read("report/machine.json")).unwrap();
    let replay = Host::new();
    replay.install_description("pocl", &recording);
    let units = |host: &Host| {
        let listing = host.run(&["list", "--json"]).success().json();
        let device = &listing["platforms"][0]["devices"][0];
        ["CL_DEVICE_NAME", "CL_DEVICE_MAX_COMPUTE_UNITS"].map(|name| device[name].to_string())
    };
    assert_eq!(units(&replay), units(&host));
}

#[test]
#[ignore = "needs Python"]
fn a_figure_that_clinfo_contradicts_fails() {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    let lie = r#"/usr/bin/clinfo "$@" | sed -E 's/(CL_DEVICE_MAX_COMPUTE_UNITS +)[0-9]+/\1999/'"#;
    put_on_path(&mut host, "clinfo", lie);
    let report = run(&host, &["--no-load"]).expect_status(1).stdout;
    assert!(report.contains("compute_units is"), "{report}");
}

#[test]
#[ignore = "needs Python"]
fn a_figure_that_nvidia_smi_contradicts_fails() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    put_on_path(&mut host, "nvidia-smi", "echo GPU-0, 1.0, 11264, 16, 3");
    let report = run(&host, &["--no-load"]).expect_status(1).stdout;
    assert!(report.contains(", not 1.0"), "{report}");
}

#[test]
#[ignore = "needs Python"]
fn nvmls_word_is_compared_with_nvidia_smis() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    let answers = r#"case $2 in *=serial) echo 1654;; *=gpu_recovery_action) echo Reset;; *) echo '[N/A]';; esac"#;
    put_on_path(&mut host, "nvidia-smi", answers);
    let line_for = |action| {
        let card =
            json!({"pci_address": "0000:1a:00.0", "serial": "1654", "fields": {"230": action}});
        host.install_nvml(&json!({"devices": [card]}));
        let report = run(&host, &["--no-load"]).stdout;
        report
            .lines()
            .find(|line| line.contains("NVML"))
            .unwrap()
            .to_owned()
    };
    assert!(line_for(1).contains("2 figures agree"));
    assert!(line_for(0).contains("device_unavailable is False, not True"));
}
