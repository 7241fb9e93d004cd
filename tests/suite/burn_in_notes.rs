//! What `burn-in` says below its table.

use serde_json::{Value, json};

use crate::burn_in::small_cards;
use crate::problems::FIRST;
use crate::rig::{Host, Platform, until};

fn notes(host: &Host, length: &str) -> Vec<String> {
    let burnt = host.run(&["burn-in", "--json", "--for", length]).success();
    let own = |device: &Value| device["notes"].to_string();
    burnt.json()["devices"]
        .as_array()
        .unwrap()
        .iter()
        .map(own)
        .collect()
}

fn unequal_cards() -> Platform {
    small_cards(2).device_fault(1, "slow", 10)
}

#[test]
fn a_card_that_is_slower_than_its_twin_has_a_note_which_its_event_repeats() {
    let host = Host::new();
    host.install("nvidia", &unequal_cards());
    assert!(notes(&host, "3s")[1].contains("slower than its twins"));
    let events = host.run(&["events", "0000:1b:00.0"]).stdout;
    assert!(events.contains("slower than its twins"), "{events}");
}

#[test]
fn a_card_with_other_memory_is_no_twin() {
    let host = Host::new();
    let cards = unequal_cards().set_device(1, "CL_DEVICE_GLOBAL_MEM_SIZE", 70 << 20);
    host.install("nvidia", &cards);
    assert!(!notes(&host, "3s").concat().contains("twins"));
}

#[test]
fn what_nvml_reports_meanwhile_is_a_note() {
    let host = Host::new();
    let nvml =
        |fields| host.install_nvml(&json!({"devices": [{"pci_address": FIRST, "fields": fields}]}));
    nvml(json!({}));
    let driver = host.install(
        "nvidia",
        &small_cards(1).device_fault(0, "wait_in_kernel", 1),
    );
    driver.close_gate();
    let process = host.spawn(&["burn-in", "--for=1ms"]);
    until("the test has begun", || driver.count("waiting") > 0);
    nvml(json!({"230": 1}));
    driver.open_gate();
    let table = process.wait().stdout;
    assert!(table.contains("meanwhile, "), "{table}");
}
