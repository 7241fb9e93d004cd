//! The command `clear`.

use crate::problems::{FIRST, SECOND, host_with_a_wrong_result};
use crate::rig::{Host, cases, gpu};

cases! {
    by_id: clears_without_a_daemon(FIRST);
    by_address_as_lspci_prints_it: clears_without_a_daemon("1a:00.0");
    by_uuid_as_nvidia_smi_prints_it: clears_without_a_daemon("GPU-b2394fc3-c4fb-d2f3-e4b5-69e777473709");
    all: clears_without_a_daemon("--all");
}

fn clears_without_a_daemon(what: &str) {
    let host = host_with_a_wrong_result();
    host.run(&["check"]).expect_status(2);
    assert!(
        host.run(&["clear", what])
            .success()
            .stdout
            .starts_with("Ended: ")
    );
    host.run(&["check"]).success();
    assert_eq!(host.start(&[]).scrape().problems(), [""; 0]);
}

#[test]
fn a_card_that_is_cleared_and_still_wrong_is_found_again_at_once() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    let exporter = host.start_probing(&["--probe.interval=1h"]);
    exporter.until_problems(&["wrong_result"]);
    host.run(&["clear", FIRST]).success();
    let metrics = exporter.until_counted("opencl_probe_runs_total", 2.0);
    assert_eq!(metrics.problems(), ["wrong_result"]);
    assert!(host.run(&["events"]).stdout.contains("was cleared"));
}

#[test]
fn a_flapping_driver_is_cleared_by_name_and_its_cards_are_not_acquitted() {
    let host = host_with_a_wrong_result();
    // The driver's name also matches its card's platform.
    let cards = gpu(1).set("CL_PLATFORM_NAME", "nvidia");
    host.install("nvidia", &cards);
    let exporter = host.start(&[]);
    exporter.until_ready();
    for _ in 0..3 {
        host.install("nvidia", &cards.fault("crash_on_list", 1));
        exporter.until_present(0, 1);
        host.install("nvidia", &cards);
        exporter.until_present(1, 0);
    }
    assert_eq!(exporter.scrape().problems(), ["flapping", "wrong_result"]);
    let said = host.run(&["clear", "nvidia"]).success().stdout;
    assert!(said.contains("no longer counts as flapping"), "{said}");
    assert!(said.contains("Still open"), "{said}");
    host.run(&["clear", "nvidia"]).success();
    assert_eq!(exporter.scrape().problems(), ["wrong_result"]);
}

#[test]
fn the_id_in_an_alert_still_names_a_card_that_has_moved() {
    let host = host_with_a_wrong_result();
    host.install(
        "nvidia",
        &gpu(1).set_device(0, "CL_DEVICE_PCI_BUS_ID_NV", 0x65),
    );
    host.run(&["metrics", "--probe.disable"]).success();
    host.run(&["clear", FIRST]).success();
    host.run(&["check"]).success();
}

#[test]
fn a_match_that_fits_nothing_is_an_error_and_clears_nothing() {
    let host = host_with_a_wrong_result();
    assert!(
        host.run(&["clear", SECOND])
            .expect_status(1)
            .stderr
            .contains(SECOND)
    );
    host.run(&["clear"]).expect_status(2);
    host.run(&["check"]).expect_status(2);
}

#[test]
fn a_request_that_could_not_be_removed_is_not_carried_out_again() {
    let host = host_with_a_wrong_result();
    host.write("state/events.jsonl", "{\"version\": 2}");
    let exporter = host.start_probing(&["--probe.interval=200ms"]);
    exporter.until_ready();
    host.run(&["clear", "--all"]).success();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    let problems = ["wrong_result", "state_not_saved"];
    exporter.until_problems(&problems);
    exporter.stop();
    assert!(host.start(&[]).scrape().problems().contains(&problems[0]));
}
