//! `check` ends by itself, however long the flags would let a driver take.

use crate::rig::{Host, Platform, cases, gpu, until};

cases! {
    #[ignore = "takes 25 s"]
    check_outlasts_drivers_that_hang_on_load: ends(&gpu(1).fault("hang_on_load", 1), "is down");
    #[ignore = "takes 25 s"]
    check_outlasts_drivers_that_hang_on_listing: ends(&gpu(1).fault("hang_on_list", 1), "is down");
    #[ignore = "takes 30 s"]
    check_outlasts_probes_that_all_hang: ends(&hanging_in_kernels(), "failed its probe (timeout)");
}

fn hanging_in_kernels() -> Platform {
    (0..8).fold(gpu(8), |cards, at| {
        cards.device_fault(at, "hang_in_kernel", 1)
    })
}

/// Had it taken 29 s, its last resort would have ended it with status 3.
fn ends(platform: &Platform, cause: &str) {
    let host = Host::new();
    let copies = if platform.devices().len() == 1 { 6 } else { 1 };
    let drivers = host.install_all(&vec![platform.fault("ignore_sigterm", 1); copies]);
    let arguments = [
        "check",
        "--probe",
        "--enumerate.timeout=1h",
        "--probe.timeout=1h",
    ];
    let line = host.run(&arguments).expect_status(2).stdout;
    assert!(line.contains(cause) && line.lines().count() == 1, "{line}");
    until("no worker is left", || {
        drivers.iter().all(|driver| driver.workers().is_empty())
    });
}
