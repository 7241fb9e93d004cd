//! `check`, `opencl_host_ready` and `fit_for_jobs` give one answer for the host.

use serde_json::Value;

use crate::rig::{Host, Metrics, Platform, cases, gpu};

/// After a first run with two cards, unless `now` has none.
fn answers(now: &Platform, command: &[&str], expected: (i32, f64, bool)) {
    let host = Host::new();
    if !now.devices().is_empty() {
        host.install("nvidia", &gpu(2));
        host.run(&["metrics", "--probe.disable"]).success();
    }
    host.install("nvidia", now);
    if !command.is_empty() {
        host.run(command).success();
    }
    let (status, ready, is_fit) = expected;
    let report = host.run(&["check", "--json"]).expect_status(status).json();
    let metrics = Metrics::parse(&host.run(&["metrics", "--probe.disable"]).success().stdout);
    assert_eq!(metrics.value("opencl_host_ready"), ready);
    assert_eq!(report["fit_for_jobs"] == Value::Bool(true), is_fit);
}

cases! {
    a_healthy_host_is_ready: answers(&gpu(2), &[], (0, 1.0, true));
    so_is_one_with_a_warning: answers(&gpu(2).set_devices("CL_DEVICE_GLOBAL_MEM_SIZE", 1 << 30), &[], (1, 1.0, true));
    a_missing_card_makes_it_unfit: answers(&gpu(1), &[], (2, 0.0, false));
    a_host_that_needs_no_device_is_fit_for_other_jobs: answers(&gpu(0), &[], (2, 0.0, true));
    during_a_driver_upgrade_nobody_can_tell: answers(&gpu(2), &["pause", "--all"], (3, 0.0, false));
}
