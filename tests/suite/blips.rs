//! What passes in a moment, or is not the card's doing, drains no node.

use rustix::process::{Pid, kill_process};

use crate::problems::{FIRST, SECOND};
use crate::rig::{Driver, Host, Signal, gpu, until, until_some};

#[test]
fn a_listing_that_fails_once_is_counted_and_told_but_is_no_problem_until_it_flaps() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    for blips in [1.0, 2.0, 3.0] {
        assert!(exporter.scrape().problems().is_empty());
        driver.blip();
        exporter.until_counted("opencl_driver_failures_total", blips);
        driver.until_rounds(1);
    }
    exporter.until_problems(&["flapping"]);
    assert_eq!(host.events("driver_down"), [""; 0]);
    assert!(host.events("episode")[0].contains("answered the second try"));
}

#[test]
fn a_command_also_lists_a_second_time() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    host.run(&["metrics", "--probe.disable"]).success();
    driver.blip();
    host.run(&["check"]).success();
    assert_eq!(driver.count("load"), 3);
}

#[test]
fn a_driver_that_is_down_or_has_lost_a_card_from_the_bus_gets_no_second_try() {
    let host = Host::new();
    host.plug(FIRST, &[("driver", "nvidia")]);
    let driver = host.install("nvidia", &gpu(1));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("nvidia", &gpu(1).fault("crash_on_list", 1));
    host.unplug(FIRST);
    host.run(&["metrics", "--probe.disable"]).success();
    host.plug(FIRST, &[("driver", "nvidia")]);
    host.run(&["check"]).expect_status(2);
    assert_eq!(driver.count("load"), 3);
}

#[test]
fn a_card_that_vfio_gives_back_is_not_missing_in_a_listing_that_began_before() {
    let host = Host::new();
    host.plug(SECOND, &[("driver", "nvidia")]);
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    host.plug(SECOND, &[("driver", "vfio-pci")]);
    host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    exporter.until_problems(&["passed_through"]);

    driver.close_gate();
    driver.until_waiting();
    host.install("nvidia", &gpu(2));
    host.plug(SECOND, &[("driver", "nvidia")]);
    driver.open_gate();
    let metrics = exporter.until_present(2, 0);
    assert_eq!(metrics.sum("opencl_device_losses_total"), 0.0);
    assert_eq!(host.events("device_missing"), [""; 0]);
}

fn kill_next_probe(driver: &Driver, earlier: usize) {
    let worker = until_some("a probe runs", || {
        driver.calls("waiting").get(earlier).copied()
    });
    kill_process(Pid::from_raw(worker.pid as i32).unwrap(), Signal::KILL).unwrap();
}

#[test]
fn only_the_third_worker_in_a_row_that_something_else_kills_is_a_crash() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).device_fault(0, "hang_in_kernel", 1));
    let exporter = host.start_probing(&["--probe.interval=200ms"]);
    for kills in 1..=2 {
        kill_next_probe(&driver, kills - 1);
        let discarded = "opencl_probe_skips_total{reason='discarded'}";
        assert!(
            exporter
                .until_counted(discarded, kills as f64)
                .problems()
                .is_empty()
        );
    }
    until("the log has the likely cause", || {
        exporter.log().contains("memory")
    });
    kill_next_probe(&driver, 2);
    exporter.until_problems(&["probe_failed"]);
}

#[test]
fn failed_probes_end_when_the_card_goes_into_exclusive_mode() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "launch_error", -5));
    let exporter = host.start_probing(&["--probe.interval=200ms"]);
    exporter.until_problems(&["probe_failing"]);
    host.install_nvml(&serde_json::json!({"devices": [{"pci_address": FIRST, "compute_mode": 3}]}));
    exporter.until_problems(&[]);
    assert!(host.events("probe_failing")[1].contains("is no longer probed, after"));
}
