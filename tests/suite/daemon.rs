//! Flags, variables, signals, readiness and logs.

use std::net::TcpListener;

use crate::rig::{EXPORTER, Exporter, Host, Signal, cases, gpu, until};

#[test]
fn a_bad_value_ends_with_status_2_and_names_its_flag() {
    let host = Host::new();
    for flag in [
        "--enumerate.interval=soon",
        "--enumerate.interval=0s",
        "--enumerate.timeout=-1s",
        "--probe.interval=0s",
        "--probe.timeout=",
        "--probe.max-memory=lots",
        "--probe.max-memory=0",
        "--probe.exclude=",
        "--devices.expect=gpu",
        "--devices.expect=gpu=-1",
        "--log.level=loud",
        "--log.format=xml",
        "--web.listen-address=1:2:3",
        "--web.listen-address=127.0.0.1:65536",
        "--no.such-flag=1",
    ] {
        let refusal = host.run(&[flag]).expect_status(2);
        assert!(
            refusal.stderr.contains(flag.split('=').next().unwrap()),
            "{refusal:?}"
        );
    }
}

#[test]
fn a_bad_variable_is_refused_too() {
    let mut host = Host::new();
    host.set_env("OPENCL_EXPORTER_PROBE_INTERVAL", "often");
    assert!(host.run(&[]).expect_status(2).stderr.contains("often"));
}

#[test]
fn a_misspelt_variable_is_named_in_the_log() {
    let mut host = Host::new();
    host.set_env("OPENCL_EXPORTER_PROBE_INTERVALL", "1h");
    host.set_env("OPENCL_EXPORTER_PROBE_TIMEOUT", "1h");
    let log = host.start(&[]).log();
    assert!(
        log.contains("PROBE_INTERVALL") && !log.contains("PROBE_TIMEOUT"),
        "{log}"
    );
}

#[test]
fn a_variable_sets_a_flag_and_the_flag_wins() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    host.set_env("OPENCL_EXPORTER_PROBE_INTERVAL", "1h30m");
    host.set_env("OPENCL_EXPORTER_PROBE_DISABLE", "true");
    host.set_env("OPENCL_EXPORTER_ENUMERATE_INTERVAL", "14d");
    let metrics = host
        .start_probing(&["--enumerate.interval=300ms"])
        .until_present(1, 0);
    assert_eq!(
        metrics.value("opencl_exporter_probe_interval_seconds"),
        5400.0
    );
    assert_eq!(
        metrics.value("opencl_exporter_enumerate_interval_seconds"),
        0.3
    );
    assert_eq!(metrics.value("opencl_device_probe_enabled"), 0.0);
}

#[test]
fn the_help_names_the_variable_of_every_flag() {
    let help = Host::new().run(&["--help"]).success().stdout;
    let flags = help
        .lines()
        .filter_map(|line| line.strip_prefix("      --")?.split([' ', '[']).next());
    let flags: Vec<_> = flags.filter(|flag| flag.contains('.')).collect();
    assert!(flags.contains(&"probe.max-memory"), "{help}");
    for flag in flags {
        let variable = format!(
            "OPENCL_EXPORTER_{}",
            flag.to_uppercase().replace(['.', '-'], "_")
        );
        assert!(help.contains(&variable), "{variable}");
    }
}

#[test]
fn the_longest_durations_do_not_overflow_a_clock() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    for flag in [
        "enumerate.interval",
        "enumerate.timeout",
        "probe.interval",
        "probe.timeout",
    ] {
        let outcome = host.run(&[
            "metrics",
            "--probe.disable",
            &format!("--{flag}={}s", u64::MAX),
        ]);
        assert!(matches!(outcome.status, Some(0 | 2)), "{flag}: {outcome:?}");
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let refusal = Host::new()
        .run(&["--web.listen-address", &address])
        .expect_status(1);
    assert!(
        refusal.stderr.contains(&address) && refusal.stderr.contains("in use"),
        "{refusal:?}"
    );
}

cases! {
    sigterm_stops_it_cleanly: stops_cleanly(Signal::TERM);
    sigint_stops_it_cleanly: stops_cleanly(Signal::INT);
}

fn stops_cleanly(signal: Signal) {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&[]);
    exporter.until_present(1, 0);
    let log = exporter.end(signal).success().stderr;
    assert!(
        !log.contains("level=warn") && !log.contains("level=error"),
        "{log}"
    );
}

#[test]
fn it_outlives_a_hangup_and_the_reader_of_its_log() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    // `sed` passes the log on up to the address, and ends.
    let script = "mkfifo log; sed /listening/q <log >&2 & exec \"$0\" --probe.disable 2>log";
    let exporter = Exporter::start(host.program("sh").args(["-c", script, EXPORTER]));
    exporter.until_present(2, 0);
    exporter.process.signal(Signal::HUP);
    host.install("nvidia", &gpu(1));
    exporter.until_present(1, 1);
    exporter.stop();
}

#[test]
fn it_serves_before_a_driver_answers_and_is_ready_after() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&[]);
    driver.until_waiting();
    assert_eq!(
        (
            exporter.get("/-/healthy").status,
            exporter.get("/-/ready").status
        ),
        (200, 503)
    );
    let early = exporter.scrape();
    assert!(!early.has("opencl_up") && !early.has("opencl_driver_up"));
    driver.open_gate();
    assert_eq!(exporter.until_ready().value("opencl_up"), 1.0);
}

#[test]
fn with_no_driver_it_stays_up_and_finds_one_installed_later() {
    let host = Host::new();
    let exporter = host.start(&[]);
    let metrics = exporter.until_ready();
    assert_eq!(metrics.value("opencl_up"), 0.0);
    assert!(!metrics.has("opencl_driver_up"));
    host.install("nvidia", &gpu(2));
    assert_eq!(exporter.until_present(2, 0).value("opencl_up"), 1.0);
}

#[test]
fn with_a_broken_loader_it_stays_up_says_why_and_recovers() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let loaders =
        ["lib/libOpenCL.so.1", "lib/libOpenCL.so"].map(|path| host.write(path, "not a library"));
    let exporter = host.start(&[]);
    assert_eq!(exporter.until_ready().value("opencl_up"), 0.0);
    until("the log names the loader", || {
        exporter.log().contains("libOpenCL")
    });
    loaders
        .iter()
        .for_each(|path| std::fs::remove_file(path).unwrap());
    assert_eq!(exporter.until_present(1, 0).value("opencl_up"), 1.0);
}

#[test]
fn a_change_is_logged_once_and_a_quiet_round_not_at_all() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    host.write("vendors/stale.icd", "libgone.so.1\n");
    let exporter = host.start(&[]);
    exporter.until_ready();
    driver.until_rounds(1);
    let before = exporter.log();
    driver.until_rounds(4);
    assert_eq!(exporter.log(), before);

    host.install("nvidia", &gpu(1));
    driver.until_rounds(4);
    let log = exporter.log();
    let news: Vec<_> = log[before.len()..].lines().collect();
    assert!(
        matches!(news[..], [line] if line.contains("0000:1b:00.0") && line.contains("missing")),
        "{news:#?}"
    );
}

#[test]
fn every_line_of_a_json_log_is_json_whatever_a_driver_prints() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).fault("noise", 1));
    let exporter = host.start(&["--log.format=json", "--log.level=debug"]);
    exporter.until_present(1, 0);
    let outcome = exporter.end(Signal::TERM).success();
    assert_eq!(outcome.stdout, "");
    for line in outcome.stderr.lines() {
        assert!(
            serde_json::from_str::<serde_json::Value>(line).is_ok_and(|entry| entry.is_object()),
            "{line}"
        );
    }
}
