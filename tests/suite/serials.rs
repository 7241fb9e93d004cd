//! Serial numbers, and amdgpu's `unique_id` as a card's identity.

use serde_json::{Value, json};

use crate::cards::one_run;
use crate::problems::{FIRST, SECOND};
use crate::rig::{Host, Metrics, Platform, cases, gpu, platform};

const SERIAL: &str = "opencl_device_serial_info";

fn serials(metrics: &Metrics) -> Vec<&str> {
    metrics
        .select(SERIAL)
        .iter()
        .map(|it| it.label("serial"))
        .collect()
}

/// At these buses and functions.
pub fn radeons(places: &[(u8, u8)]) -> Platform {
    let cards = platform("rocm-gfx1030").only(&vec![0; places.len()]);
    (places.iter().enumerate()).fold(cards, |cards, (at, (bus, function))| {
        cards.set_device(at, "CL_DEVICE_TOPOLOGY_AMD", json!([bus, 0, function]))
    })
}

fn of_radeons(files: [&[(&str, &str)]; 2], expected: &[&str]) {
    let host = Host::new();
    host.plug("0000:0c:00.0", files[0]);
    host.plug("0000:0d:00.0", files[1]);
    host.install("amd", &radeons(&[(12, 0), (13, 0)]));
    assert_eq!(serials(&one_run(&host, &[])), expected);
}

cases! {
    a_radeons_serial_number_comes_before_its_unique_id:
        of_radeons([&[("unique_id", "1a"), ("serial_number", "692251001124")], &[("unique_id", "2b"), ("serial_number", "")]], &["692251001124", "2b"]);
    a_unique_id_that_two_cards_share_is_none: of_radeons([&[("unique_id", "1a")], &[("unique_id", "1a")]], &[]);
    nor_is_one_of_zeros: of_radeons([&[("unique_id", "0000000000000000")], &[("unique_id", "2b")]], &["2b"]);
}

#[test]
fn a_serial_number_shows_everywhere_as_text_and_stays_while_its_card_is_missing() {
    let (host, serial) = (Host::new(), "16541<b>23");
    let cards = [(FIRST, "0"), (SECOND, serial)]
        .map(|(address, serial)| json!({"pci_address": address, "serial": serial}));
    host.install_nvml(&json!({"devices": cards}));
    let uuid = "b2394fc3c4fb4e0f8a1e0123456789ab";
    host.install("nvidia", &gpu(2).set_device(1, "CL_DEVICE_UUID_KHR", uuid));
    let exporter = host.start(&[]);
    exporter.until("it is known", |it| it.has(SERIAL));
    assert!(host.run(&["list"]).stdout.contains(serial));
    assert!(exporter.get("/").text().contains("16541&#60;b&#62;23"));
    let of = |list: &Value| {
        Vec::from_iter(
            list.as_array()
                .unwrap()
                .iter()
                .map(|it| it["serial"].clone()),
        )
    };
    let both = [Value::Null, serial.into()];
    assert_eq!(of(&exporter.get("/api/v1/devices").json()["devices"]), both);
    assert_eq!(of(&exporter.get("/api/v1/events").json()["events"]), both);
    assert!(host.run(&["events", serial]).stdout.contains(SECOND));
    exporter.stop();

    host.install("nvidia", &gpu(1));
    let metrics = one_run(&host, &[]);
    assert_eq!(
        (metrics.missing(), serials(&metrics)),
        (vec![SECOND], vec![serial])
    );
}

#[test]
fn without_a_daemon_a_wrong_result_follows_a_radeon_to_another_slot() {
    let host = Host::new();
    let fit = |ids: [&str; 2]| {
        host.plug("0000:0c:00.0", &[("unique_id", ids[0])]);
        host.plug("0000:0d:00.0", &[("unique_id", ids[1])]);
    };
    fit(["1a", "2b"]);
    host.install(
        "amd",
        &radeons(&[(12, 0), (13, 0)]).device_fault(0, "corrupt", 1),
    );
    host.run(&["probe"]).expect_status(1);
    fit(["2b", "1a"]);
    let said = host.run(&["check"]).expect_status(2).stdout;
    assert!(
        said.contains("0000:0d:00.0") && !said.contains("0000:0c:00.0"),
        "{said}"
    );
    host.run(&["clear", "1A"]).success();
    host.run(&["check"]).success();
}

#[test]
fn what_is_wrong_with_a_card_in_partitions_is_one_problem() {
    let host = Host::new();
    let counts = |text| {
        host.plug(
            "0000:0c:00.0",
            &[("unique_id", "1a"), ("ras/umc_err_count", text)],
        )
    };
    let partitions = radeons(&[(12, 0), (12, 1), (12, 2)]);
    counts("ue: 0");
    host.install("amd", &partitions);
    one_run(&host, &[]);
    counts("ue: 1");
    assert_eq!(one_run(&host, &[]).problems(), ["hardware_errors"]);
    host.run(&["clear", "1a"]).success();

    host.install("amd", &partitions.device_fault(1, "corrupt", 1));
    host.run(&["probe", "0000:0c:00.1"]).expect_status(1);
    let metrics = one_run(&host, &[]);
    assert_eq!(metrics.problems(), ["wrong_result"]);
    assert_eq!(metrics.values("opencl_device_healthy"), [0.0; 3]);
}

#[test]
fn a_spare_without_a_unique_id_does_not_take_over_that_of_the_card_that_has_moved() {
    let host = Host::new();
    host.plug("0000:0c:00.0", &[("unique_id", "1a")]);
    host.install("amd", &radeons(&[(12, 0)]).device_fault(0, "corrupt", 1));
    host.run(&["metrics"]).success();
    host.plug("0000:0c:00.0", &[("unique_id", "0")]);
    host.plug("0000:0d:00.0", &[("unique_id", "1a")]);
    host.install("amd", &radeons(&[(12, 0), (13, 0)]));
    let metrics = one_run(&host, &[]);
    assert_eq!(
        metrics.one("opencl_device_serial_info").label("device_id"),
        "0000:0d:00.0"
    );
    assert_eq!(
        metrics.value("opencl_device_healthy{device_id='0000:0d:00.0'}"),
        0.0
    );
    assert_eq!(metrics.problems(), ["wrong_result"]);
}

#[test]
fn a_unique_id_that_turns_out_to_be_shared_passes_on_no_wrong_result() {
    let host = Host::new();
    host.plug("0000:0c:00.0", &[("unique_id", "1a")]);
    host.install("amd", &radeons(&[(12, 0)]).device_fault(0, "corrupt", 1));
    host.run(&["metrics"]).success();
    host.plug("0000:0d:00.0", &[("unique_id", "1a")]);
    host.install("amd", &radeons(&[(12, 0), (13, 0)]));
    assert_eq!(one_run(&host, &[]).problems(), ["wrong_result"]);
    host.unplug("0000:0c:00.0");
    host.install("amd", &radeons(&[(13, 0)]));
    host.run(&["forget", "--missing"]).success();
    assert!(one_run(&host, &[]).problems().is_empty());
}
