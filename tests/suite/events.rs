//! The command `events`, and `/api/v1/events`.

use serde_json::Value;

use crate::inventory::host_with_a_lost_card;
use crate::problems::SECOND;
use crate::rig::{Host, Signal, gpu};

const SECOND_UUID: &str = "ae773fab-f072-05b2-af9a-a63d749e8cb1";

fn story(host: &Host, arguments: &[&str]) -> Vec<String> {
    let document = host
        .run(&[&["events", "--json"], arguments].concat())
        .success()
        .json();
    let name = |event: &Value| event["event"].as_str().unwrap().to_owned();
    document["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(name)
        .collect()
}

#[test]
fn a_cards_story_outlasts_a_kill_and_its_replacement() {
    let host = host_with_a_lost_card();
    let swapped = gpu(2).set_device(1, "CL_DEVICE_UUID_KHR", "5a".repeat(16));
    host.install("nvidia", &swapped.set_devices("CL_DRIVER_VERSION", "99.1"));
    let exporter = host.start(&[]);
    exporter.until_problems(&[]);
    until_replaced(&host);
    let served = exporter.get("/api/v1/events").json();
    exporter.end(Signal::KILL);

    assert_eq!(host.run(&["events", "--json"]).json(), served);
    let of_old_card = story(&host, &[SECOND_UUID]);
    for event in [
        "device_found",
        "problem_began",
        "problem_ended",
        "card_replaced",
    ] {
        assert!(of_old_card.contains(&event.into()), "{of_old_card:?}");
    }
    assert_eq!(
        story(&host, &["0000:1a:00.0"]),
        ["device_found", "driver_changed"]
    );
    assert!(host.run(&["events", SECOND]).stdout.contains(SECOND_UUID));
    assert_eq!(story(&host, &["--since=1ms"]), [""; 0]);
    assert_eq!(story(&host, &["--since=1d", "nvidia"]), story(&host, &[]));
}

fn until_replaced(host: &Host) {
    crate::rig::until("the card is known to be another", || {
        story(host, &[]).contains(&"card_replaced".into())
    });
}

#[test]
fn a_torn_file_is_named_loses_no_event_and_takes_new_ones() {
    let host = host_with_a_lost_card();
    let text = host.read("state/events.jsonl");
    host.write("state/events.jsonl", &text[..text.len() - 40]);
    assert!(
        host.run(&["events"])
            .stderr
            .contains("events.jsonl is damaged (1 line")
    );
    host.run(&["forget", SECOND]).success();
    host.run(&["metrics", "--probe.disable"]).success();
    assert_eq!(
        story(&host, &[SECOND]),
        [
            "device_found",
            "problem_began",
            "device_forgotten",
            "problem_ended"
        ]
    );
}

#[test]
fn a_match_that_names_nothing_is_a_warning() {
    let host = host_with_a_lost_card();
    let warning = |typed: &str| host.run(&["events", typed, "--since=1ms"]).success().stderr;
    assert!(warning("0000:99:00.0").contains("no device or driver matches 0000:99:00.0"));
    assert_eq!(warning(SECOND), "");
}
