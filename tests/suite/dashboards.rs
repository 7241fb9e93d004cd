//! Every query of the dashboards, on a real Prometheus that scrapes a small fleet in trouble.

mod fleet;
mod grafana;
mod mixed;

use crate::rig::{Metrics, Sample};
use fleet::Fleet;
use grafana::{Dashboard, Row};

const RTX: &str = "NVIDIA GeForce RTX 2080 Ti";
const ROCM: &str = "AMD Accelerated Parallel Processing";
const RADEON: &str = "AMD Radeon RX 6800 XT";
const A: &str = "0000:1a:00.0";
const B: &str = "0000:1b:00.0";
const C: &str = "0000:1c:00.0";
const JOBS: [&str; 3] = ["cluster", "opencl", "site"];

/// One test, since the fleet takes most of the time.
#[test]
fn every_query_tells_the_truth_about_a_fleet_in_trouble() {
    let fleet = Fleet::stage();

    let mut board = Dashboard::open("fleet", &fleet);
    tells_which_hosts_can_take_jobs(&mut board);
    counts_the_trouble(&mut board);
    says_where_the_trouble_is(&mut board);
    shows_the_roll_out(&mut board);
    compares_bandwidth(&mut board, &fleet);
    compares_drivers(&mut board, &fleet);
    counts_namesakes_apart(&mut board);
    board.assert_every_query_was_checked();

    let mut board = Dashboard::open("device", &fleet);
    sums_up_each_host(&mut board);
    shows_each_devices_state(&mut board);
    shows_the_probes(&mut board, &fleet);
    shows_the_arithmetic(&mut board, &fleet);
    shows_the_hardware(&mut board);
    runs_on_through_a_driver_upgrade(&mut board);
    draws_namesakes_apart(&mut board);
    board.assert_every_query_was_checked();
}

#[test]
fn a_host_is_ready_only_on_its_own_fresh_word_and_is_otherwise_listed() {
    let fleet = mixed::stage();

    let mut board = Dashboard::open("fleet", &fleet);
    let not_ready: &[&[&str]] = &[
        &["asleep", "asleep"],
        &["broken", "device_missing"],
        &["old", "too_old"],
        &["old_broken", "device_missing"],
        &["old_paused", "paused"],
        &["paused", "paused"],
        &["podless", "no_pod"],
        &["silent", "silent"],
        &["stale", "stale"],
        &["starting", "unknown"],
    ];
    board.expect_merged("Hosts not ready", &["instance", "problem"], not_ready);
    for (query, count) in [
        // The two pods of `overdue` are one host.
        ("Hosts ready", 10),
        ("Hosts", 10 + not_ready.len()),
    ] {
        board.expect(query, &[], &[(&[], count as f64)]);
    }
    // Untested are one card of `overdue` and both of `never_tested`. Probes are off for the one card of
    // each broken host, and for both of `probes_off`, `worn` and each paused host.
    expect_untested(&mut board, 3, 2 + 4 * 2);
    board.expect_rows(
        "Open problems",
        &["status", "problem", "instance", "device_id"],
        &[
            &["critical", "device_missing", "broken", B],
            &["critical", "device_missing", "old_broken", B],
            &["warning", "capability_lost", "worn", A],
            &["warning", "hardware_errors", "worn", B],
        ],
    );

    let mut board = Dashboard::open("device", &fleet);
    for (host, is_ready) in [
        ("slow_clock", 1.0),
        ("stale", 0.0),
        ("paused", 0.0),
        ("worn", 1.0),
    ] {
        board.choose("instance", host);
        board.expect("Jobs", &[], &[(&[], is_ready)]);
    }
    board.expect_rows(
        "Problems",
        &["problem"],
        &[&["capability_lost"], &["hardware_errors"]],
    );
    board.choose("instance", "mig");
    board.expect_options("device", &[A, B]);
    for panel in ["State", "Devices"] {
        board.expect(panel, &["device_id"], &[(&[A], 1.0), (&[B], 3.0)]);
    }
    board.choose("instance", "old");
    board.expect("Jobs", &[], &[]);
}

#[track_caller]
fn expect_untested(board: &mut Dashboard, with_probes: u8, without: u8) {
    let rows: &[Row] = &[(&["1"], with_probes.into()), (&["0"], without.into())];
    board.expect("Cards untested for a day", &["on"], rows);
}

fn tells_which_hosts_can_take_jobs(board: &mut Dashboard) {
    board.expect("Hosts ready", &[], &[(&[], 1.0)]);
    board.expect("Hosts", &[], &[(&[], 5.0)]);
    // Of `failing`, one card computes wrongly and one has always been busy.
    expect_untested(board, 2, 1);
    board.expect_merged(
        "Hosts not ready",
        &["instance", "problem"],
        &[
            &["failing", "too_few_devices"],
            &["failing", "wrong_result"],
            &["hypervisor", "device_unavailable"],
            &["lost", "device_missing"],
            &["silent", "silent"],
        ],
    );
}

fn counts_the_trouble(board: &mut Dashboard) {
    board.expect_options("job", &JOBS);
    for (query, count) in [
        ("Critical problems", 4),
        ("Warnings", 2),
        ("Passed through", 1),
    ] {
        board.expect(query, &[], &[(&[], count.into())]);
    }
    board.expect(
        "Trouble over time",
        &["problem"],
        &[
            (&["device_missing"], 1.0),
            (&["device_unavailable"], 1.0),
            (&["wrong_result"], 1.0),
            (&["too_few_devices"], 1.0),
            (&["driver_unusable"], 1.0),
            (&["link_narrowed"], 1.0),
        ],
    );
}

fn says_where_the_trouble_is(board: &mut Dashboard) {
    board.expect_rows(
        "Open problems",
        &["status", "problem", "instance", "device_id"],
        &[
            &["critical", "device_missing", "lost", B],
            &["critical", "device_unavailable", "hypervisor", B],
            &["critical", "too_few_devices", "failing", ""],
            &["critical", "wrong_result", "failing", B],
            &["warning", "driver_unusable", "hypervisor", ""],
            &["warning", "link_narrowed", "lost", A],
        ],
    );
    board.expect_rows(
        "Open problems/B",
        &["problem", "subject"],
        &[
            &["device_missing", RTX],
            &["device_unavailable", RTX],
            &["driver_unusable", "leftover"],
            &["link_narrowed", RTX],
            &["too_few_devices", "gpu"],
            &["wrong_result", RTX],
        ],
    );
    // The other alerts wait for minutes.
    board.expect_rows(
        "Firing alerts",
        &["alertname", "severity", "instance", "subject"],
        &[&["OpenCLWrongResult", "page", "failing", B]],
    );
}

fn shows_the_roll_out(board: &mut Dashboard) {
    board.expect(
        "Models and driver versions",
        &["model", "driver_version"],
        &[(&[RTX, "470.63.01"], 6.0), (&[RADEON, fleet::UPGRADE], 1.0)],
    );
}

fn bandwidth(metrics: &Metrics, id: &str, operation: &str) -> f64 {
    metrics.value(&format!(
        "opencl_probe_bandwidth_bytes_per_second{{device_id='{id}',operation='{operation}'}}"
    ))
}

fn compares_bandwidth(board: &mut Dashboard, fleet: &Fleet) {
    for operation in board.choices("operation") {
        board.choose("operation", &operation);
        let of = |host, id| bandwidth(&fleet.scrape(host), id, &operation);
        let rtx = [of("lost", A), of("lost", C), of("failing", A)];
        let radeon = of("upgraded", fleet::RADEON_ID);
        let mut ranked = rtx;
        ranked.sort_by(f64::total_cmp);
        let [_, median, _] = ranked;
        board.expect(
            "Slowest against their model",
            &["instance", "device_id", "model"],
            &[
                (&["lost", A, RTX], rtx[0]),
                (&["lost", C, RTX], rtx[1]),
                (&["failing", A, RTX], rtx[2]),
                (&["upgraded", fleet::RADEON_ID, RADEON], radeon),
            ],
        );
        board.expect(
            "Slowest against their model/B",
            &["model"],
            &[(&[RTX], median), (&[RADEON], radeon)],
        );
    }
}

fn compares_drivers(board: &mut Dashboard, fleet: &Fleet) {
    let range = format!("{}s", fleet.end - fleet.before_upgrade);
    board.choose("__range", &range);
    for operation in board.choices("operation") {
        board.choose("operation", &operation);
        let earlier = fleet.prometheus.query(&format!(
            "opencl_probe_bandwidth_bytes_per_second{{instance='upgraded',operation='{operation}'}} @ {}",
            fleet.before_upgrade
        ));
        let before = earlier[0].value;
        let after = bandwidth(&fleet.scrape("upgraded"), fleet::RADEON_ID, &operation);
        // The other hosts have figures at both times, and keep their drivers.
        board.expect(
            "Before and after a driver change",
            &["platform", "driver_version", "new"],
            &[(
                &[ROCM, "3635.0 (HSA1.1,LC)", fleet::UPGRADE],
                after / before,
            )],
        );
    }
}

fn counts_namesakes_apart(board: &mut Dashboard) {
    for label in fleet::NAMESAKES {
        board.choose("job", label);
        for (query, count) in [
            ("Critical problems", 3),
            ("Hosts", 2),
            // A count with nothing to count is 0, and not "No data".
            ("Hosts ready", 0),
            ("Passed through", 0),
        ] {
            board.expect(query, &[], &[(&[], count.into())]);
        }
        board.expect_rows(
            "Open problems",
            &[label, "device_id"],
            &[&["east", A], &["east", B], &["west", ""], &["west", B]],
        );
        board.expect_rows(
            "Slowest against their model",
            &[label, "device_id"],
            &[&["east", A], &["east", C], &["west", A]],
        );
        board.expect_merged(
            "Hosts not ready",
            &[label],
            &[&["east"], &["west"], &["west"]],
        );
        expect_untested(board, 2, 0);
        board.expect_rows("Before and after a driver change", &[], &[]);
        board.expect_rows("Firing alerts", &[label], &[&["west"]]);
        board.expect("Models and driver versions", &[], &[(&[], 5.0)]);
    }
}

fn sums_up_each_host(board: &mut Dashboard) {
    board.expect_options("job", &JOBS);
    board.expect_options(
        "instance",
        &["failing", "hypervisor", "lost", "silent", "upgraded"],
    );
    let figures = [
        "Exporter",
        "Jobs",
        "Pause",
        "Present",
        "Unhealthy",
        "Critical",
        "Warnings",
    ];
    for (host, values) in [
        ("lost", [1, 0, 0, 2, 1, 1, 1]),
        ("upgraded", [1, 1, 0, 1, 0, 0, 0]),
        ("hypervisor", [1, 0, 1, 1, 1, 1, 1]),
    ] {
        board.choose("instance", host);
        for (query, value) in figures.into_iter().zip(values) {
            board.expect(query, &[], &[(&[], value.into())]);
        }
    }
    board.expect(
        "Drivers",
        &["driver"],
        &[(&["nvidia"], 1.0), (&["leftover"], 0.0)],
    );
    // A driver's problem shows whichever device is chosen.
    board.choose("device", B);
    board.expect_rows(
        "Problems",
        &["problem", "device_id", "driver"],
        &[
            &["device_unavailable", B, ""],
            &["driver_unusable", "", "leftover"],
        ],
    );
    board.choose("device", ".+");

    board.choose("instance", "silent");
    board.expect("Exporter", &[], &[(&[], 0.0)]);
    board.expect("Jobs", &[], &[]);
    board.expect("Unhealthy", &[], &[]);
}

fn shows_each_devices_state(board: &mut Dashboard) {
    let [unhealthy, healthy, passed_through] = [0.0, 1.0, 2.0];
    let one_bad: &[Row] = &[(&[A], healthy), (&[B], unhealthy), (&[C], healthy)];
    let states: [(_, &[Row]); 3] = [
        ("hypervisor", &[(&[A], passed_through), (&[B], unhealthy)]),
        ("failing", one_bad),
        ("lost", one_bad),
    ];
    for (host, rows) in states {
        board.choose("instance", host);
        board.expect("State", &["device_id"], rows);
        board.expect("Devices", &["device_id"], rows);
    }
    board.expect(
        "Losses",
        &["device_id"],
        &[(&[A], 0.0), (&[B], 1.0), (&[C], 0.0)],
    );
    board.expect_options("device", &[A, B, C]);
    board.choose("device", B);
    board.expect_rows(
        "Devices",
        &["model", "driver_version"],
        &[&[RTX, "470.63.01"]],
    );
    board.expect_rows("Devices/B", &["serial"], &[&[fleet::SERIAL]]);
    board.expect_rows(
        "Identity",
        &["device_type", "driver"],
        &[&["gpu", "nvidia"]],
    );
    board.choose("device", ".+");
}

fn shows_the_probes(board: &mut Dashboard, fleet: &Fleet) {
    board.choose("instance", "failing");
    let metrics = fleet.scrape("failing");
    for panel in ["Read", "Write", "Copy", "Host to device", "Device to host"] {
        let operation = panel.to_lowercase().replace(' ', "_");
        board.expect(
            panel,
            &["device_id"],
            &[(&[A], bandwidth(&metrics, A, &operation))],
        );
    }
    board.expect_totals("Probe outcomes", "reason", &[("", 1.0)]);
    board.expect_totals("Probe outcomes/B", "reason", &[("wrong_result", 1.0)]);
    board.expect_totals("Probe outcomes/C", "reason", &[("busy", 1.0)]);

    board.choose("device", A);
    let of = |name| metrics.value(&format!("opencl_probe_{name}_seconds{{device_id='{A}'}}"));
    for (query, value) in [
        (
            "Age of the last good probe",
            fleet.end as f64 - of("last_success_timestamp"),
        ),
        ("Probe duration", of("duration")),
        ("Build time", of("build")),
        ("Launch latency", of("launch_latency")),
    ] {
        board.expect(query, &["device_id"], &[(&[A], value)]);
    }
    board.choose("device", ".+");
}

fn shows_the_arithmetic(board: &mut Dashboard, fleet: &Fleet) {
    board.choose("instance", "failing");
    for kind in ["int32", "fp32", "fp64"] {
        let series = format!("opencl_probe_operations_per_second{{device_id='{A}',type='{kind}'}}");
        let rate = fleet.scrape("failing").value(&series);
        board.expect(kind, &["device_id"], &[(&[A], rate)]);
    }
}

fn shows_the_hardware(board: &mut Dashboard) {
    board.choose("instance", "lost");
    for (query, a, c) in [
        ("Memory", 11554717696.0, 11554717696.0),
        ("PCIe link width", 8.0, 16.0),
        ("PCIe link width/B", 16.0, 16.0),
        ("PCIe link speed", 8.0, 16.0),
        ("PCIe link speed/B", 16.0, 16.0),
        ("Compute units", 68.0, 68.0),
        ("Maximum clock", 1545e6, 1545e6),
    ] {
        board.expect(query, &["device_id"], &[(&[A], a), (&[C], c)]);
    }
    board.choose("instance", "upgraded");
    board.expect("Memory/B", &["platform"], &[(&[ROCM], 1073741824.0)]);
}

fn runs_on_through_a_driver_upgrade(board: &mut Dashboard) {
    board.choose("instance", "upgraded");
    for query in board.queries_with_a_line_per_device() {
        let lines = board.lines(&query);
        assert_eq!(lines.len(), 1, "{query}: {lines:?}");
        assert!(
            lines[0].is_unbroken_across_the_upgrade,
            "{query}: {lines:?}"
        );
    }
    // One probe before the upgrade, and one after it.
    board.expect_totals("Probe outcomes", "reason", &[("", 2.0)]);

    let marks = board.lines("Driver changes");
    let text = |mark: &Sample| [mark.label("platform"), mark.label("driver_version")].join(" ");
    let marks = Vec::from_iter(
        marks
            .iter()
            .map(|mark| (text(&mark.last), mark.values.len())),
    );
    assert_eq!(marks, [(format!("{ROCM} {}", fleet::UPGRADE), 1)]);
    board.choose("instance", "lost");
    assert_eq!(board.lines("Driver changes").len(), 0);
}

fn draws_namesakes_apart(board: &mut Dashboard) {
    board.choose("instance", "node");
    board.choose("device", A);
    for label in fleet::NAMESAKES {
        board.choose("job", label);
        board.expect("Present", &[label], &[(&["east"], 2.0), (&["west"], 3.0)]);
        for query in [
            "Exporter",
            "Unhealthy",
            "Jobs",
            "Critical",
            "Warnings",
            "State",
            "Drivers",
            "Devices",
            "Read",
            "Losses",
        ] {
            board.expect_rows(query, &[label], &[&["east"], &["west"]]);
        }
        board.expect_totals("Probe outcomes", label, &[("east", 1.0), ("west", 1.0)]);
    }
    board.choose("job", "cluster");
    board.expect_options("cluster", &["east", "west"]);
    board.choose("cluster", "west");
    board.expect_rows("State", &["cluster"], &[&["west"]]);
}
