//! This release, then the real program of 0.2.0, then this release again, on one state directory.

use serde_json::{Value, json};

use crate::rig::{Exporter, Host, Metrics, Outcome, Process, gpu, tool};

const CARDS: [&str; 3] = ["0000:1a:00.0", "0000:1b:00.0", "0000:1c:00.0"];

fn released(host: &Host, arguments: &[&str]) -> Outcome {
    Process::spawn(host.program(tool("opencl-exporter-0.2.0")).args(arguments)).wait()
}

fn wrong_cards(metrics: &Metrics) -> Vec<&str> {
    let wrong = metrics.select("opencl_problem_duration_seconds{problem='wrong_result'}");
    let open = wrong.into_iter().filter(|sample| sample.value > 0.0);
    open.map(|sample| sample.label("device_id")).collect()
}

fn events(host: &Host) -> Vec<Value> {
    let document = host.run(&["events", "--json"]).success().json();
    document["events"].as_array().unwrap().clone()
}

#[test]
#[ignore = "builds release 0.2.0"]
fn release_0_2_0_sees_each_wrong_result_destroys_nothing_and_what_it_finds_counts() {
    let host = Host::new();
    host.install("nvidia", &gpu(4));
    host.run(&["metrics"]).success();
    host.install(
        "nvidia",
        &gpu(4).set_devices("faults", json!({"corrupt": 1})),
    );
    for card in [CARDS[0], CARDS[1], "0000:1d:00.0"] {
        host.run(&["probe", card]).expect_status(1);
    }
    // The third has a problem that 0.2.0 does not know.
    for count in ["TOTAL_ERR_FATAL 0", "TOTAL_ERR_FATAL 1"] {
        host.plug(CARDS[2], &[("aer_dev_fatal", count)]);
        host.run(&["metrics", "--probe.disable"]).success();
    }
    // The fourth card is away during the rollback.
    host.install("nvidia", &gpu(3));
    host.run(&["forget", "--missing"]).success();
    let before = events(&host);

    let old = Exporter::start(
        host.program(tool("opencl-exporter-0.2.0"))
            .arg("--probe.disable"),
    );
    let metrics = old.until_ready();
    assert_eq!(wrong_cards(&metrics), CARDS[..2]);
    assert_eq!(metrics.value("opencl_exporter_state_ok"), 1.0);
    released(&host, &["clear", CARDS[0]]).success();
    host.install("nvidia", &gpu(3).device_fault(2, "corrupt", 1));
    released(&host, &["probe", CARDS[2]]).expect_status(1);
    old.until("it has taken both in", |metrics| {
        wrong_cards(metrics) == CARDS[1..]
    });
    host.run(&["pause", CARDS[0]]).success();
    old.until_values("opencl_exporter_paused{scope='probe'}", &[1.0]);
    old.stop();

    host.install("nvidia", &gpu(4));
    let exporter = host.start(&[]);
    assert_eq!(
        wrong_cards(&exporter.until_ready()),
        [CARDS[1], CARDS[2], "0000:1d:00.0"]
    );
    assert_eq!(events(&host)[..before.len()], before);
    assert_eq!(host.events("cleared").len(), 1);
    assert!(host.read("state/hardware.json").contains("fatal_link"));
    let mut files = std::fs::read_dir(host.path("state")).unwrap();
    assert!(!files.any(|file| {
        file.unwrap()
            .path()
            .display()
            .to_string()
            .contains("damaged")
    }));
}
