//! SIGKILL at random moments.

use std::collections::BTreeSet;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use crate::rig::{Host, Signal, gpu, until};

#[test]
#[ignore = "slow"]
fn two_hundred_kills_while_devices_come_and_go_lose_no_known_device_and_no_problem() {
    let (host, mut random) = (Host::new(), Rng::with_seed(200));
    // Ten models, so that no card can be taken for another that has moved.
    let name = |cards: crate::rig::Platform, at: usize| {
        cards.set_device(
            at,
            "CL_DEVICE_NAME",
            format!("Card {}", char::from(b'A' + at as u8)),
        )
    };
    let cards = (0..10).fold(gpu(10), name);
    let driver = host.install("nvidia", &cards.only(&[0]).device_fault(0, "corrupt", 1));
    host.run(&["metrics"]).success();
    let (mut wrong_for, mut losses, mut events) = (0.0, 0.0, 0);
    let mut flapping = BTreeSet::new();
    let (mut known, mut inventories) = (BTreeSet::new(), BTreeSet::new());

    for kill in 0..200 {
        let exporter = host.start(&["--enumerate.interval=1ms"]);
        for _ in 0..random.usize(1..=4) {
            let mut present: Vec<_> = (0..=kill / 20).filter(|_| random.bool()).collect();
            random.shuffle(&mut present);
            host.install("nvidia", &cards.only(&present));
            sleep(Duration::from_micros(random.u64(..60_000)));
            let metrics = exporter.scrape();
            let ids = metrics.present().into_iter().chain(metrics.missing());
            let listed: BTreeSet<_> = ids.map(str::to_owned).collect();
            assert!(
                listed.is_superset(&known),
                "after kill {kill}, lost: {:?}",
                &known - &listed
            );
            assert_eq!(metrics.value("opencl_exporter_state_ok"), 1.0);
            known = listed;

            // A lost card or a flapping one must also have its problem, or its driver's.
            let healthy = |id: &&str| {
                metrics.value(&format!("opencl_device_healthy{{device_id='{id}'}}")) == 1.0
            };
            assert_eq!(
                metrics.missing().into_iter().find(healthy),
                None,
                "after kill {kill}"
            );
            has_grown(
                &mut wrong_for,
                metrics.value("opencl_problem_duration_seconds{problem='wrong_result'}"),
            );
            has_grown(&mut losses, metrics.sum("opencl_device_losses_total"));
            let open = metrics.select("opencl_problem_duration_seconds{problem='flapping'}");
            let open: BTreeSet<_> = open
                .iter()
                .filter(|it| it.value > 0.0)
                .map(|it| it.labels.clone())
                .collect();
            assert!(
                open.is_superset(&flapping),
                "after kill {kill}: {flapping:?}"
            );
            flapping = open;
            has_grown(
                &mut events,
                exporter.get("/api/v1/events").json()["events"]
                    .as_array()
                    .unwrap()
                    .len(),
            );
        }
        sleep(Duration::from_micros(random.u64(..10_000)));
        exporter.end(Signal::KILL);
        inventories.extend(fs::read(host.path("state/inventory.json")));
    }

    assert_eq!(known.len(), 10);
    assert!(
        flapping.len() > 5 && losses > 100.0,
        "{flapping:?} {losses}"
    );
    assert!(
        inventories.len() > 100,
        "only {} kills came after a write",
        inventories.len()
    );
    until("no worker is left", || driver.workers().is_empty());
    let files: Vec<_> = fs::read_dir(host.path("state"))
        .unwrap()
        .map(|file| file.unwrap().file_name())
        .collect();
    assert!(files.len() < 19, "files pile up: {files:?}");
}

#[track_caller]
fn has_grown<T: PartialOrd + std::fmt::Debug>(before: &mut T, now: T) {
    assert!(now >= *before, "{before:?} has fallen to {now:?}");
    *before = now;
}
