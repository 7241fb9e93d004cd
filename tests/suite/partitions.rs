//! AMD's partitions and NVIDIA's MIG.

use serde_json::{Value, json};

use crate::cards::one_run;
use crate::problems::{FIRST, SECOND};
use crate::rig::{Host, Platform, cases, gpu, until};
use crate::serials::radeons;

fn instinct(count: u8) -> Platform {
    let partitions = radeons(&Vec::from_iter((0..count).map(|number| (12, number))));
    (partitions.set_devices(
        "CL_DEVICE_GLOBAL_MEM_SIZE",
        (192_u64 << 30) / u64::from(count),
    ))
    .set_devices("CL_DEVICE_MAX_COMPUTE_UNITS", 304 / u64::from(count))
}

fn set_mode(host: &Host, mode: &str) {
    host.plug("0000:0c:00.0", &[("current_compute_partition", mode)]);
}

fn kinds_of_events(host: &Host) -> Vec<String> {
    let events = host.run(&["events", "--json"]).json()["events"].clone();
    events
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["event"].as_str().unwrap().into())
        .collect()
}

fn mig(host: &Host, modes: [u32; 2], second: Value) {
    let card = |address, mode| {
        host.plug(
            address,
            &[
                ("vendor", "0x10de"),
                ("device", "0x2330"),
                ("driver", "nvidia"),
            ],
        );
        json!({"pci_address": address, "mig_mode": mode})
    };
    let mut cards = [card(FIRST, modes[0]), card(SECOND, modes[1])];
    cards[1]["fields"] = second;
    host.install_nvml(&json!({"devices": cards}));
}

/// Of the second card.
fn instances(count: usize) -> Platform {
    let instances = gpu(2)
        .only(&vec![1; count])
        .set_devices("CL_DEVICE_NAME", "NVIDIA H100 MIG 1g.10gb");
    (0..count).fold(instances, |all, at| {
        all.set_device(
            at,
            "CL_DEVICE_UUID_KHR",
            format!("b2394fc3c4fb4e0f8a1e01234567890{at}"),
        )
    })
}

#[test]
fn a_new_partitioning_is_one_event_also_when_the_list_follows_later() {
    let host = Host::new();
    for (mode, count) in [
        ("SPX", 1),
        ("CPX", 1),
        ("CPX", 8),
        ("DPX", 8),
        ("DPX", 2),
        ("SPX", 1),
    ] {
        set_mode(&host, mode);
        host.install("amd", &instinct(count));
        let metrics = one_run(&host, &[]);
        assert_eq!(
            (
                metrics.problems(),
                metrics.present().len(),
                metrics.missing()
            ),
            (vec![], count.into(), vec![])
        );
    }
    assert_eq!(
        kinds_of_events(&host),
        [
            "device_found",
            "repartitioned",
            "repartitioned",
            "repartitioned"
        ]
    );
}

#[test]
fn a_partition_that_its_mode_should_have_is_missing() {
    let host = Host::new();
    set_mode(&host, "QPX");
    host.install("amd", &instinct(4));
    one_run(&host, &[]);
    host.install("amd", &instinct(4).only(&[0, 1, 2]));
    assert_eq!(one_run(&host, &[]).problems(), ["device_missing"]);
}

#[test]
fn a_partitions_wrong_result_stays_with_its_card() {
    let host = Host::new();
    set_mode(&host, "DPX");
    host.install("amd", &instinct(2).device_fault(1, "corrupt", 1));
    host.run(&["metrics"]).success();
    set_mode(&host, "SPX");
    host.install("amd", &instinct(1));
    assert_eq!(one_run(&host, &[]).problems(), ["wrong_result"]);
    host.run(&["clear", "0000:0c:00.0"]).success();
    host.run(&["check"]).success();
}

#[test]
fn a_card_goes_into_mig_mode_and_back_with_no_problem_and_is_still_watched() {
    let host = Host::new();
    mig(&host, [0, 0], json!({}));
    let driver = host.install("nvidia", &gpu(2));
    let exporter = host.start(&["--devices.expect=gpu=2"]);
    exporter.until_ready();
    for (mode, listed) in [(1, 1), (0, 2)] {
        // Each change comes between two listings, as a real one does.
        host.run(&["pause", "--all"]).success();
        mig(&host, [0, mode], json!({}));
        host.install("nvidia", &gpu(listed));
        host.run(&["resume"]).success();
        exporter.until_present(listed, 0);
        driver.until_rounds(3);
        assert_eq!(exporter.scrape().value("opencl_devices_found"), 2.0);
    }
    assert_eq!(
        kinds_of_events(&host),
        [
            "device_found",
            "device_found",
            "repartitioned",
            "repartitioned"
        ]
    );
    mig(&host, [0, 1], json!({"230": 1}));
    host.install("nvidia", &gpu(1));
    exporter.until_problems(&["device_unavailable"]);
}

#[test]
fn a_host_whose_cards_were_always_in_mig_mode_is_fine_until_one_leaves_the_bus() {
    let host = Host::new();
    mig(&host, [1, 1], json!({}));
    host.install_description("nvidia", &json!({"platforms": []}));
    host.run(&["check", "--devices.expect=gpu=2"]).success();
    host.run(&["doctor"]).success();
    assert!(one_run(&host, &[]).problems().is_empty());
    host.unplug(SECOND);
    assert_eq!(one_run(&host, &[]).problems(), ["device_missing"]);
}

#[test]
fn a_card_stays_in_mig_mode_while_nvml_refuses_to_tell() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    host.install("nvidia", &gpu(1));
    one_run(&host, &[]);
    let first = json!({"pci_address": FIRST, "mig_mode": 0});
    let refusing = |error| json!({"pci_address": SECOND, "mig_mode": 1, "query_error": error});
    for (second, problems) in [
        (refusing(999), vec![]),
        (refusing(16), vec!["device_unavailable"]),
        (refusing(0), vec![]),
        (first.clone(), vec!["device_missing"]),
    ] {
        host.install_nvml(&json!({"devices": [first, second]}));
        assert_eq!(one_run(&host, &[]).problems(), problems, "{second}");
    }
}

#[test]
fn clear_ends_a_hidden_cards_fault_that_nvml_no_longer_tells() {
    let host = Host::new();
    mig(&host, [0, 1], json!({"145": 1}));
    host.install("nvidia", &gpu(1));
    one_run(&host, &[]);
    assert!(!host.run(&["clear", SECOND]).stdout.contains("Ended"));
    let exporter = host.start(&[]);
    exporter.until_problems(&["device_unavailable"]);
    assert!(host.run(&["clear", SECOND]).stdout.contains("Still open"));
    host.install_nvml(&json!({"crash_on_init": true}));
    until("it ends", || {
        host.run(&["clear", SECOND]).success();
        exporter.scrape().problems().is_empty()
    });
}

/// Puts the first three recorded cards, by their numbers, into the two slots in MIG mode.
fn fit_in_mig_mode(host: &Host, numbers: [usize; 2]) {
    mig(host, [1, 1], json!({}));
    let card = |(address, number): (_, usize)| {
        let uuid = &gpu(3).devices()[number]["CL_DEVICE_UUID_KHR"].clone();
        json!({"pci_address": address, "mig_mode": 1, "uuid": uuid})
    };
    let cards = Vec::from_iter([FIRST, SECOND].into_iter().zip(numbers).map(card));
    host.install_nvml(&json!({"devices": cards}));
    host.install_description("nvidia", &json!({"platforms": []}));
}

#[test]
fn a_wrong_result_follows_a_card_that_mig_hides() {
    let host = Host::new();
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2).device_fault(1, "corrupt", 1));
    // No daemon has run, and none ever lists these cards.
    host.run(&["probe"]).expect_status(1);
    for (numbers, slot) in [
        ([0, 1], Some(SECOND)),
        ([1, 0], Some(FIRST)),
        ([2, 0], None),
        ([2, 1], Some(SECOND)),
        ([1, 0], Some(FIRST)),
    ] {
        fit_in_mig_mode(&host, numbers);
        host.run(&["forget", "--missing"]).success();
        assert_eq!(wrong_cards(&host), Vec::from_iter(slot), "{numbers:?}");
    }
}

#[test]
fn a_wrong_result_that_only_a_command_has_seen_stands_while_its_card_is_on_the_bus() {
    let host = Host::new();
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2).device_fault(1, "corrupt", 1));
    host.run(&["probe"]).expect_status(1);
    host.install("nvidia", &gpu(1));
    assert_eq!(
        one_run(&host, &[]).problems(),
        ["device_unlisted", "wrong_result"]
    );
    host.run(&["clear", "--all"]).success();
    assert_eq!(one_run(&host, &[]).problems(), ["device_unlisted"]);
}

#[test]
fn a_card_that_was_always_in_mig_mode_is_never_unlisted_beside_its_twin() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    let driver = host.install("nvidia", &gpu(1));
    let _exporter = host.start(&[]);
    driver.until_rounds(3);
    assert_eq!(kinds_of_events(&host), ["device_found", "device_found"]);
}

#[test]
fn an_nvml_that_refuses_to_start_beside_a_working_driver_changes_nothing() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    host.install("nvidia", &gpu(1));
    one_run(&host, &[]);
    host.install_nvml(&json!({"init_error": 4}));
    assert!(one_run(&host, &[]).problems().is_empty());
}

#[test]
fn instances_come_and_go_and_their_wrong_result_stays_with_the_card() {
    let host = Host::new();
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2));
    one_run(&host, &[]);
    mig(&host, [0, 1], json!({}));
    for count in [1, 3, 2] {
        host.install("nvidia", &instances(count));
        let metrics = one_run(&host, &[]);
        assert_eq!(
            (metrics.problems(), metrics.present().len()),
            (vec![], count)
        );
    }
    host.install("nvidia", &instances(2).device_fault(1, "corrupt", 1));
    host.run(&["metrics"]).success();
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2));
    let metrics = one_run(&host, &[]);
    assert_eq!(metrics.problems(), ["wrong_result"]);
    assert_eq!(
        metrics.value(&format!("opencl_device_healthy{{device_id='{SECOND}'}}")),
        0.0
    );
}

#[test]
fn a_new_instance_does_not_acquit_its_card() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    host.install("nvidia", &instances(1).device_fault(0, "corrupt", 1));
    host.run(&["metrics"]).success();
    let anew = instances(1).set_devices("CL_DEVICE_UUID_KHR", "b2394fc3c4fb4e0f8a1e0123456789ff");
    host.install("nvidia", &anew);
    for _ in 0..3 {
        assert_eq!(one_run(&host, &[]).problems(), ["wrong_result"]);
    }
    assert!(!kinds_of_events(&host).contains(&"card_replaced".into()));
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2));
    assert_eq!(one_run(&host, &[]).problems(), ["wrong_result"]);
}

#[test]
fn instances_stand_for_their_card_and_hide_the_whole_one_beside_it() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    host.install("nvidia", &instances(2));
    let metrics = one_run(&host, &["--devices.expect=gpu=3"]);
    assert!(metrics.problems().is_empty());
    assert_eq!(metrics.value("opencl_devices_found"), 3.0);
}

#[test]
fn mig_is_no_excuse_for_a_dead_driver_nor_for_a_card_that_was_listed_beside_an_instance() {
    let host = Host::new();
    mig(&host, [0, 1], json!({}));
    let both = gpu(2).set_device(1, "CL_DEVICE_NAME", "NVIDIA H100 MIG 1g.10gb");
    host.install("nvidia", &both);
    assert!(one_run(&host, &[]).problems().is_empty());
    host.install("nvidia", &both.only(&[1]));
    assert_eq!(one_run(&host, &[]).problems(), ["device_missing"]);

    let host = Host::new();
    mig(&host, [1, 1], json!({}));
    host.install_description("nvidia", &json!({"platforms": []}));
    host.run(&["check"]).success();
    assert!(one_run(&host, &[]).problems().is_empty());
    host.install_nvml(&json!({"init_error": 9}));
    assert_eq!(one_run(&host, &[]).problems(), ["driver_down"]);
}

fn wrong_cards(host: &Host) -> Vec<String> {
    let metrics = one_run(host, &[]);
    let all = metrics.select("opencl_device_healthy");
    let unhealthy = all.iter().filter(|it| it.value == 0.0);
    unhealthy.map(|it| it.label("device_id").into()).collect()
}

/// A card in slot 0c computes a wrong result in its second partition. Then both slots have whole cards.
fn after_a_partitions_wrong_result(unique_ids: [&str; 2], wrong: &[&str]) {
    let host = Host::new();
    let fit = |mode, unique_ids: [&str; 2]| {
        for (slot, id) in ["0000:0c:00.0", "0000:0d:00.0"].into_iter().zip(unique_ids) {
            host.plug(
                slot,
                &[("unique_id", id), ("current_compute_partition", mode)],
            );
        }
    };
    fit("DPX", ["1a", "2b"]);
    let partitions = radeons(&[(12, 0), (12, 1), (13, 0), (13, 1)]);
    host.install("amd", &partitions.device_fault(1, "corrupt", 1));
    host.run(&["metrics"]).success();
    fit("SPX", unique_ids);
    host.install("amd", &radeons(&[(12, 0), (13, 0)]));
    assert_eq!(wrong_cards(&host), wrong);
}

cases! {
    a_partitions_wrong_result_moves_with_its_card: after_a_partitions_wrong_result(["2b", "1a"], &["0000:0d:00.0"]);
    a_partitions_wrong_result_leaves_with_its_card: after_a_partitions_wrong_result(["3c", "2b"], &[]);
}

#[test]
fn an_instances_wrong_result_moves_with_its_card() {
    let host = Host::new();
    fit_in_mig_mode(&host, [0, 1]);
    host.install("nvidia", &instances(1).device_fault(0, "corrupt", 1));
    host.run(&["metrics"]).success();
    fit_in_mig_mode(&host, [1, 0]);
    assert_eq!(wrong_cards(&host), [FIRST]);
}

#[test]
fn a_card_that_returns_from_vfio_is_not_said_to_be_in_mig_mode() {
    let host = Host::new();
    mig(&host, [0, 0], json!({}));
    host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_ready();
    for (holder, listed, problems) in [("vfio-pci", 1, &["passed_through"][..]), ("nvidia", 2, &[])]
    {
        host.plug(SECOND, &[("driver", holder)]);
        host.install("nvidia", &gpu(listed));
        exporter.until_problems(problems);
    }
    let events = host.run(&["events"]).stdout;
    assert!(events.contains("is back from vfio-pci"), "{events}");
}
