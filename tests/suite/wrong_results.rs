//! A wrong result belongs to its card. `src/monitor/tests` tries every order of such steps.

use std::fs;

use crate::problems::{FIRST, SECOND};
use crate::rig::{Host, Platform, gpu};

const UUID: &str = "CL_DEVICE_UUID_KHR";

/// The card in the second slot has passed, and then computed a wrong result. No daemon has run.
fn convicted(cards: &Platform) -> Host {
    let host = Host::new();
    host.install("nvidia", cards);
    host.run(&["probe", SECOND]).success();
    host.install("nvidia", &cards.device_fault(1, "corrupt", 1));
    host.run(&["probe", SECOND]).expect_status(1);
    host.install("nvidia", cards);
    host
}

fn swapped() -> Platform {
    let uuid = |position: usize| gpu(2).devices()[position][UUID].clone();
    gpu(2)
        .set_device(0, UUID, uuid(1))
        .set_device(1, UUID, uuid(0))
}

#[track_caller]
fn assert_wrong_at(host: &Host, address: &str) {
    let line = host.run(&["check"]).expect_status(2).stdout;
    assert!(
        line.contains(&format!("({address}) computed a wrong result")),
        "{line}"
    );
}

#[test]
fn it_follows_its_card_past_a_spare_and_into_another_slot_until_it_is_cleared() {
    let host = convicted(&gpu(2));
    host.install("nvidia", &gpu(2).set_device(1, UUID, "5a".repeat(16)));
    host.run(&["metrics", "--probe.disable"]).success();
    host.run(&["check"]).success();

    host.install("nvidia", &swapped());
    assert_wrong_at(&host, FIRST);
    host.run(&["clear", FIRST]).success();
    host.run(&["check"]).success();
}

#[test]
fn its_event_tells_the_last_pass_and_is_found_by_the_cards_new_address() {
    let host = convicted(&gpu(2));
    host.install("nvidia", &swapped());
    host.run(&["metrics", "--probe.disable"]).success();
    let document = host.run(&["events", "--json", FIRST]).success().json();
    let events = document["events"].as_array().unwrap();
    let wrong = events
        .iter()
        .find(|it| it["problem"] == "wrong_result")
        .unwrap();
    let time = |key: &str| wrong[key].as_f64().unwrap();
    assert_eq!(wrong["device_id"], SECOND);
    assert!(time("last_pass_timestamp_seconds") < time("timestamp_seconds"));
    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert_eq!(wrong["host"], hostname.trim());
}

#[test]
fn a_uuid_that_is_only_the_address_does_not_leave_it_behind_in_the_old_slot() {
    let of_mesa = |bus: &str| format!("00000000{bus}000000{}", "00".repeat(8));
    let cards = gpu(3)
        .set_device(0, UUID, of_mesa("1a"))
        .set_device(1, UUID, of_mesa("1b"));
    let host = convicted(&cards.only(&[0, 1]));
    host.install("nvidia", &cards.only(&[0]));
    host.run(&["check"]).success();
    assert!(
        host.run(&["clear", "--all"])
            .success()
            .stdout
            .contains("Not cleared")
    );
    host.install(
        "nvidia",
        &cards.set_device(2, UUID, of_mesa("1c")).only(&[0, 2]),
    );
    assert_wrong_at(&host, "0000:1c:00.0");
}

#[test]
fn a_forgotten_card_has_it_again_when_it_returns() {
    let host = convicted(&gpu(2));
    host.run(&["metrics", "--probe.disable"]).success();
    host.install("nvidia", &gpu(1));
    host.run(&["forget", "00000000:1B:00.0"]).success();
    host.run(&["check"]).success();
    host.install("nvidia", &gpu(2));
    assert_wrong_at(&host, SECOND);
}

#[test]
fn a_slot_that_two_bad_cards_have_left_clears_neither() {
    let host = convicted(&gpu(2));
    let spare = gpu(2).set_device(1, UUID, "5a".repeat(16));
    host.install("nvidia", &spare.device_fault(1, "corrupt", 1));
    host.run(&["metrics"]).success();
    host.install("nvidia", &gpu(1));
    host.run(&["forget", SECOND]).success();
    let spares = "5a5a5a5a-5a5a-5a5a-5a5a-5a5a5a5a5a5a";
    assert!(
        host.run(&["clear", SECOND])
            .expect_status(1)
            .stderr
            .contains(spares)
    );
    host.run(&["clear", spares]).success();
    host.install("nvidia", &gpu(2));
    assert_wrong_at(&host, SECOND);
}

#[test]
fn a_request_that_cannot_be_read_leaves_check_in_doubt_and_doctor_names_it() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let name = "request-0000000001-00000000.json";
    host.write(&format!("state/{name}"), "{\"version\": 1, \"at_");
    assert!(host.run(&["check", "--json"]).expect_status(3).json()["fit_for_jobs"].is_null());
    assert!(host.run(&["doctor"]).expect_status(1).stdout.contains(name));
}
