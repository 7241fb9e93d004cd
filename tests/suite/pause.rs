//! `pause` and `resume`.

use crate::rig::{Host, Signal, gpu, is_alive, until};

const PAUSED: &str = "opencl_exporter_paused{scope='probe'}";
const ALL_PAUSED: &str = "opencl_exporter_paused{scope='all'}";
const OFTEN: &str = "--probe.interval=200ms";

#[test]
fn probes_rest_until_every_hold_is_resumed() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&[OFTEN]);
    exporter.until_probed(1);
    host.run(&["pause"]).success();
    let contexts = driver.count("context");
    host.run(&["pause", "--id=job-1"]).success();
    host.run(&["pause", "--id=job-2"]).success();
    host.run(&["resume", "--id=job-1"]).success();
    host.run(&["resume"]).success();

    driver.until_rounds(3);
    let metrics = exporter.until_counted("opencl_probe_skips_total{reason='paused'}", 1.0);
    assert_eq!(
        (metrics.value(PAUSED), metrics.value(ALL_PAUSED)),
        (1.0, 0.0)
    );
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    assert_eq!(driver.count("context"), contexts);

    host.run(&["resume", "--id=job-2"]).success();
    exporter.until_values(PAUSED, &[0.0]);
    until("probes go on", || driver.count("context") > contexts);
}

#[test]
fn pause_returns_only_once_no_worker_is_on_a_device() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).device_fault(0, "wait_in_kernel", 1));
    driver.close_gate();
    let exporter = host.start_probing(&[]);
    let worker = driver.until_waiting();
    let pause = host.spawn(&["pause", "--timeout=1h"]);
    exporter.until_values(PAUSED, &[1.0]);
    driver.until_rounds(2);
    assert!(pause.is_running() || !is_alive(worker));
    driver.open_gate();
    pause.wait().success();
    assert!(!driver.is_mapped_by(worker));
    assert_eq!(exporter.scrape().sum("opencl_probe_failures_total"), 0.0);
}

#[test]
fn pause_gives_up_at_its_timeout_and_the_hold_stays() {
    let host = Host::new();
    let driver = host.install(
        "nvidia",
        &gpu(1)
            .fault("ignore_sigterm", 1)
            .device_fault(0, "hang_in_kernel", 1),
    );
    let exporter = host.start_probing(&[]);
    driver.until_waiting();
    host.run(&["pause", "--timeout=100ms"]).expect_status(1);
    exporter.until_values(PAUSED, &[1.0]);
}

#[test]
fn a_hold_outlasts_a_restart() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    let exporter = host.start(&[]);
    host.run(&["pause"]).success();
    exporter.end(Signal::KILL);
    let exporter = host.start_probing(&[]);
    assert_eq!(exporter.scrape().value(PAUSED), 1.0);
    driver.until_rounds(2);
    assert_eq!(driver.count("context"), 0);
}

#[test]
fn a_hold_expires_by_itself() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let exporter = host.start_probing(&[OFTEN]);
    host.run(&["pause", "--for=1h"]).success();
    exporter.until_values(PAUSED, &[1.0]);
    host.run(&["pause", "--for=1s"]).success();
    let runs = exporter
        .until_values(PAUSED, &[0.0])
        .sum("opencl_probe_runs_total");
    exporter.until_counted("opencl_probe_runs_total", runs + 1.0);
}

#[test]
fn under_pause_all_a_driver_can_be_replaced_and_nothing_goes_missing() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&["--enumerate.interval=20ms"]);
    exporter.until_present(2, 0);
    host.run(&["pause", "--all"]).success();
    assert!(driver.workers().is_empty());
    let loads = driver.count("load");
    host.uninstall("nvidia");
    // There is no round to wait for: this is time for fifteen that must not happen.
    std::thread::sleep(std::time::Duration::from_millis(300));
    let metrics = exporter.until_values(ALL_PAUSED, &[1.0]);
    assert_eq!((metrics.value(PAUSED), metrics.present().len()), (1.0, 2));
    exporter.stop();

    let exporter = host.start(&[]);
    assert_eq!(exporter.until_ready().present().len(), 2);
    host.install("nvidia", &gpu(2).set_devices("CL_DRIVER_VERSION", "999"));
    host.run(&["metrics"]);
    host.run(&["probe"]);
    assert_eq!(driver.count("load"), loads);

    host.run(&["resume"]).success();
    exporter.until_values("opencl_device_present{driver_version='999'}", &[1.0, 1.0]);
    assert!(!exporter.log().contains("missing"));
}

#[test]
fn a_hold_binds_the_commands_with_no_daemon_running() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    host.run(&["pause"]).success();
    let output = host.run(&["probe"]);
    assert!(format!("{output:?}").contains("paused"), "{output:?}");
    let metrics = crate::rig::Metrics::parse(&host.run(&["metrics"]).success().stdout);
    assert_eq!((metrics.value(PAUSED), metrics.present().len()), (1.0, 1));
    assert_eq!(driver.count("context"), 0);
}

#[test]
fn a_holds_name_is_never_a_path() {
    let host = Host::new();
    let outside = host.write("precious", "kept");
    for name in [
        "../precious",
        "../../precious",
        outside.to_str().unwrap(),
        "..",
        "inventory.json",
        "",
    ] {
        for command in ["pause", "resume"] {
            let outcome = host.run(&[command, "--id", name]);
            assert!(matches!(outcome.status, Some(0 | 2)), "{name}: {outcome:?}");
            assert_eq!(host.read("precious"), "kept");
        }
    }
    assert_eq!(host.start(&[]).until_ready().value(PAUSED), 0.0);
}

#[test]
fn resuming_a_hold_that_is_not_there_does_not_fail_an_epilog() {
    Host::new().run(&["resume", "--id=job-9"]).success();
}
