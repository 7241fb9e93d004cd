//! The commands and the daemon tell each other what they know.

use std::fs;

use crate::problems::{FIRST, SECOND, kinds};
use crate::rig::{Host, Signal, gpu};

#[test]
fn check_knows_what_the_daemon_could_not_save() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    fs::create_dir(host.path("state/inventory.json")).unwrap();
    let exporter = host.start_probing(&[]);
    let problems = ["wrong_result", "state_not_saved"];
    exporter.until_problems(&problems);
    host.install("nvidia", &gpu(1));
    for flag in ["--cached", "--probe"] {
        assert_eq!(
            kinds(&host.run(&["check", "--json", flag]).expect_status(2).json()),
            problems
        );
    }
    assert!(
        host.run(&["events"])
            .success()
            .stdout
            .contains("wrong result")
    );
}

#[test]
fn check_takes_the_daemons_word_for_a_driver_that_fails_only_there_and_for_its_settings() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(2));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&["--devices.exclude", SECOND]);
    exporter.until_ready();
    host.run(&["check"]).success();

    fs::rename(host.path("vendors"), host.path("elsewhere")).unwrap();
    exporter.until_problems(&["driver_down"]);
    host.set_env("OCL_ICD_VENDORS", host.path("elsewhere/"));
    assert_eq!(
        kinds(&host.run(&["check", "--json"]).json()),
        ["driver_down"]
    );
}

#[test]
fn check_calls_no_driver_dead_that_the_daemon_waits_longer_for() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&["--enumerate.interval=1h"]);
    let hasty = ["check", "--enumerate.timeout=300ms"];
    assert!(
        host.run(&hasty)
            .expect_status(3)
            .stdout
            .contains("has yet to")
    );
    host.run(&["check", "--cached"]).expect_status(3);

    driver.open_gate();
    exporter.until_ready();
    driver.close_gate();
    let loads = driver.count("load");
    host.run(&hasty).success();
    assert_eq!(
        driver.count("load"),
        loads,
        "it was started only to be killed"
    );
    let line = host
        .run(&[hasty[0], hasty[1], "--probe"])
        .expect_status(1)
        .stdout;
    assert!(line.contains("not probed (out of time)"), "{line}");

    exporter.stop();
    host.run(&hasty).expect_status(2);
}

#[test]
fn cached_loads_no_driver_and_never_guesses() {
    let mut host = Host::new();
    // Longer than a socket's path may be.
    host.set_env(
        "OPENCL_EXPORTER_STATE_DIRECTORY",
        host.path(&"long".repeat(40)),
    );
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_ready();
    let cached = || host.run(&["check", "--cached"]);
    assert_eq!(cached().success().stdout, "OPENCL OK: 2 devices present\n");
    host.run(&["pause", "--all"]).success();
    assert!(cached().expect_status(3).stdout.contains("pause --all"));

    exporter.process.signal(Signal::STOP);
    assert!(cached().expect_status(3).stdout.contains("does not answer"));
    exporter.end(Signal::KILL);
    assert!(cached().expect_status(3).stdout.contains("no daemon"));
    assert_eq!(driver.count("load"), 1);
}

#[test]
fn a_daemon_that_does_not_answer_makes_check_unknown() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_ready();
    fs::remove_file(host.path("state/daemon.sock")).unwrap();
    assert!(
        host.run(&["check"])
            .expect_status(3)
            .stdout
            .contains("no socket")
    );
}

#[test]
fn a_wrong_result_that_probe_finds_reaches_the_daemon_even_with_its_probes_off() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_ready();
    host.run(&["probe"]).expect_status(1);
    assert_eq!(exporter.scrape().problems(), ["wrong_result"]);
}

#[test]
fn with_no_daemon_it_is_saved_and_no_request_piles_up() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    host.run(&["probe"]).expect_status(1);
    host.install("nvidia", &gpu(1));
    for _ in 0..2 {
        assert!(
            host.run(&["check", "--probe"])
                .expect_status(2)
                .stdout
                .contains("wrong result")
        );
    }
    assert!(host.run(&["events", FIRST]).stdout.contains("wrong result"));
    let requests = || {
        let names = fs::read_dir(host.path("state"))
            .unwrap()
            .map(|file| file.unwrap().file_name());
        names
            .filter(|name| name.to_string_lossy().starts_with("request-"))
            .count()
    };
    assert_eq!(requests(), 0);

    let exporter = host.start(&[]);
    exporter.until_problems(&["wrong_result"]);
    exporter.end(Signal::KILL);
    host.run(&["check"]).expect_status(2);
}

#[test]
fn a_pass_that_probe_finds_ends_the_daemons_failures_and_gives_it_no_figures() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "build_error", 1));
    host.run(&["metrics"]).success();
    let exporter = host.start_probing(&["--probe.interval=1h"]);
    exporter.until_problems(&["probe_failing"]);
    host.install("nvidia", &gpu(1));
    host.run(&["probe"]).success();
    let metrics = exporter.until_problems(&[]);
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    assert!(!metrics.has("opencl_probe_bandwidth_bytes_per_second"));
}

#[test]
fn a_failure_in_one_shell_only_makes_the_daemon_probe_at_once() {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&["--probe.interval=1h"]);
    exporter.until_probed(1);
    host.set_env("OPENCL_EXPORTER_PROBE_TIMEOUT", "1ms");
    host.run(&["probe"]).expect_status(1);
    let metrics = exporter.until_counted("opencl_probe_runs_total", 2.0);
    assert_eq!(metrics.sum("opencl_probe_failures_total"), 0.0);
    assert!(!metrics.has(crate::problems::AGE));
}

#[test]
fn check_names_each_device_that_it_did_not_probe_and_doctor_names_the_hold() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    host.run(&["pause", "--id=job-4711"]).success();
    let verdict = host
        .run(&["check", "--probe", "--json", "--probe.exclude", SECOND])
        .success()
        .json();
    let reasons = verdict["not_probed"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["reason"].as_str().unwrap());
    assert_eq!(Vec::from_iter(reasons), ["paused", "excluded"]);
    assert_eq!(
        verdict["summary"],
        format!(
            "2 devices present; {SECOND} not probed (excluded); {FIRST} not probed (paused); 1 not tested"
        )
    );
    assert!(
        host.run(&["doctor"])
            .success()
            .stdout
            .contains("\"job-4711\" pauses probes")
    );
}

#[test]
fn a_wrong_result_of_a_card_that_the_daemon_has_yet_to_list_counts() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_ready();
    host.install(
        "nvidia",
        &gpu(3)
            .device_fault(1, "corrupt", 1)
            .device_fault(2, "corrupt", 1),
    );
    host.run(&["probe"]).expect_status(1);
    host.run(&["clear", "0000:1c:00.0"]).success();
    assert_eq!(
        kinds(&host.run(&["check", "--json"]).json()),
        ["wrong_result"]
    );
    exporter.stop();
    let metrics = host.start(&[]).until_problems(&["wrong_result"]);
    assert_eq!(
        metrics.value(&format!("opencl_device_healthy{{device_id='{SECOND}'}}")),
        0.0
    );
}

#[test]
fn a_commands_own_exclusion_also_leaves_out_what_the_daemon_knows() {
    let host = crate::inventory::host_with_a_lost_card();
    let exporter = host.start(&[]);
    exporter.until_ready();
    host.run(&["check", "--devices.exclude", SECOND]).success();
    host.run(&["check", "--probe.exclude", SECOND])
        .expect_status(2);
}
