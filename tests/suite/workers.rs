//! Drivers live in short-lived workers, and workers leave nothing behind.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, kill_process};

use crate::rig::{EXPORTER, Exporter, Host, Runtime, Signal, cases, gpu, is_alive, until};

#[test]
fn neither_the_daemon_nor_a_scrape_touches_a_driver() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_present(2, 0);
    until("the worker is gone", || driver.workers().is_empty());
    for _ in 0..50 {
        exporter.scrape();
    }
    assert_eq!((driver.count("load"), driver.count("context")), (1, 0));
    let maps = fs::read_to_string(format!("/proc/{}/maps", exporter.process.pid())).unwrap();
    assert!(
        !maps.contains("libOpenCL") && !maps.contains("libnvidia"),
        "{maps}"
    );
}

cases! {
    no_worker_outlives_a_stop: ends_with_the_daemon(Signal::TERM);
    no_worker_outlives_a_kill: ends_with_the_daemon(Signal::KILL);
}

fn ends_with_the_daemon(signal: Signal) {
    let host = Host::new();
    let deaf = gpu(1).fault("ignore_sigterm", 1);
    let listing = host.install("listing", &deaf.fault("hang_on_list", 1));
    let probing = host.install("probing", &deaf.device_fault(0, "hang_in_kernel", 1));
    let exporter = host.start_probing(&["--enumerate.timeout=1h", "--probe.timeout=1h"]);
    let workers = [listing.until_waiting(), probing.until_waiting()];
    let outcome = exporter.end(signal);
    assert_eq!(outcome.status, (signal == Signal::TERM).then_some(0));
    until("the workers are gone", || {
        !workers.into_iter().any(is_alive)
    });
}

#[test]
fn a_worker_that_ignores_sigterm_is_killed_before_the_next_starts() {
    let host = Host::new();
    let driver = host.install(
        "deaf",
        &gpu(1).fault("ignore_sigterm", 1).fault("hang_on_list", 1),
    );
    let exporter = host.start(&["--enumerate.timeout=1s"]);
    let first = driver.until_waiting();
    until("a second worker starts", || {
        driver.calls("load").last().unwrap().pid != first
    });
    assert!(!is_alive(first));
    let metrics = exporter.scrape();
    assert!(metrics.value("opencl_driver_failures_total{reason='timeout'}") >= 1.0);
    assert_eq!(metrics.value("opencl_exporter_stuck_workers"), 0.0);
}

#[test]
fn a_drivers_own_child_neither_hides_a_crash_nor_outlives_the_round() {
    let host = Host::new();
    let forking = gpu(1).fault("fork_on_load", 1).fault("wait_on_list", 1);
    let driver = host.install("forking", &forking);
    driver.close_gate();
    let exporter = host.start(&["--enumerate.interval=1h", "--enumerate.timeout=1h"]);
    until("the worker and its child wait", || {
        driver.count("waiting") == 2
    });
    let worker = Pid::from_raw(driver.calls("load")[0].pid as i32).unwrap();
    let waiting = driver.calls("waiting");
    host.install("forking", &gpu(1));
    kill_process(worker, Signal::ABORT).unwrap();
    exporter.until_counted("opencl_driver_failures_total{reason='crash'}", 1.0);
    until("the child is gone", || {
        !waiting.iter().any(|call| is_alive(call.pid))
    });
}

#[test]
fn rounds_leave_no_zombie_and_no_open_file() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    host.install("crashing", &gpu(1).fault("crash_on_list", 1));
    let exporter = host.start(&["--enumerate.interval=20ms"]);
    driver.until_rounds(40);
    let pid = exporter.process.pid();
    let open_files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    assert!(open_files < 40, "{open_files} open files");
    let early = &driver.calls("load")[..35];
    assert!(
        early
            .iter()
            .all(|call| !Path::new(&format!("/proc/{}", call.pid)).exists())
    );
}

#[test]
fn workers_still_start_after_an_upgrade_replaces_the_program() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    // A link, since a fresh copy can still be open for writing in another test's child.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join("opencl-exporter");
    fs::hard_link(EXPORTER, &program).unwrap();
    let exporter = Exporter::start(host.program(&program).arg("--probe.disable"));
    exporter.until_present(1, 0);
    fs::remove_file(&program).unwrap();
    host.install("nvidia", &gpu(2));
    exporter.until_present(2, 0);
}

fn files_under(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| 1 + files_under(&entry.path())).sum()
}

#[test]
fn pocl_works_without_a_home() {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    host.unset_env("XDG_CACHE_HOME");
    host.unset_env("HOME");
    assert_eq!(host.start(&[]).until_ready().present().len(), 1);
}

cases! {
    pocl_works_with_a_home_that_cannot_be_written: pocl_works_and_nothing_piles_up("/dev/null/home");
    pocl_leaves_nothing_to_pile_up_in_a_home: pocl_works_and_nothing_piles_up("home");
}

fn pocl_works_and_nothing_piles_up(home: &str) {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    host.unset_env("XDG_CACHE_HOME");
    host.set_env("HOME", host.path(home));
    let exporter = host.start(&["--enumerate.interval=20ms"]);
    assert_eq!(exporter.until_ready().present().len(), 1);
    let (before, asked) = (
        files_under(&host.path("")),
        "opencl_driver_enumeration_timestamp_seconds",
    );
    for _ in 0..10 {
        let last = exporter.scrape().value(asked);
        exporter.until("PoCL is asked again", |metrics| {
            metrics.value(asked) != last
        });
    }
    let after = files_under(&host.path(""));
    assert!(
        after < before + 5,
        "{before} files grew to {after} in ten rounds"
    );
}
