//! Hosts in states that take a day, another release or a hung exporter to reach.
//!
//! Each serves what a real exporter printed, with a few samples changed. Their Prometheus has no rules.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::json;

use super::fleet::Fleet;
use super::{A, B};
use crate::rig::{Host, Prometheus, gpu};

const HOUR: f64 = 3600.0;
const LISTED_AT: &str = "opencl_driver_enumeration_timestamp_seconds";
const PASSED_AT: &str = "opencl_probe_last_success_timestamp_seconds";
/// So that a text stays fresh for as long as the test runs.
const HOURLY: &str = "--enumerate.interval=1h";
/// What the rules would record of it.
const OF_A_NODE_WITHOUT_POD: &str = "opencl:node_watched_at{instance=\"podless\"} 1\n";

pub fn stage() -> Fleet {
    let texts = texts();
    let names = Vec::from_iter(texts.keys().copied());
    let address = serve(texts);
    let target = |name: &str, (label, value): (&str, &str)| {
        let labels =
            json!({ "instance": name, "__metrics_path__": format!("/{name}"), label: value });
        json!({ "targets": [address], "labels": labels })
    };
    let mut targets = Vec::from_iter(names.iter().map(|name| target(name, ("pod", "first"))));
    targets.extend([
        target("overdue", ("pod", "second")),
        target("silent", ("pod", "first")),
        target("asleep", ("sleeps", "true")),
    ]);
    let count = targets.len();
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"][0]["static_configs"] = targets.into();
    config["scrape_configs"][0]["honor_labels"] = true.into();
    let prometheus = Prometheus::start(&config);
    prometheus.until(&format!("count(up) == {count} and sum(up) == {count} - 2"));
    prometheus.until(&format!("changes({LISTED_AT}[1m]) > 0"));
    Fleet::at_one_moment(prometheus)
}

fn texts() -> BTreeMap<&'static str, String> {
    let metrics = |host: &Host, flags: &[&str]| {
        let arguments = [&["metrics", HOURLY], flags].concat();
        host.run(&arguments).success().stdout
    };
    let unprobed = |host: &Host| metrics(host, &["--probe.disable"]);
    let [host, worn] = [(); 2].map(|()| Host::new());

    worn.install("nvidia", &gpu(2));
    unprobed(&worn);
    worn.install(
        "nvidia",
        &gpu(2).set_device(0, "CL_DEVICE_IMAGE_SUPPORT", 0),
    );
    worn.install_nvml(&json!({ "devices": [{ "pci_address": B, "fields": { "144": 1 } }] }));

    host.install("nvidia", &gpu(2));
    let probes_off = unprobed(&host);
    let fine = metrics(&host, &[]);
    host.install("nvidia", &gpu(1));
    let broken = unprobed(&host);
    host.install("nvidia", &gpu(2));
    unprobed(&host);
    host.run(&["pause", "--all"]).success();
    let paused = unprobed(&host);

    let earlier = |text: &str, series: &[&str], hours: f64| {
        edit(text, series, |time| Some(time - hours * HOUR))
    };
    let without = |text: &str, series: &[&str]| edit(text, series, |_| None);
    let old = |text: &str| without(text, &["opencl_host_ready"]);
    let never_tested = without(&fine, &[PASSED_AT]);
    let beside_fine = |text: &str| {
        let devices = text.lines().filter(|line| line.contains("device_id="));
        let devices = Vec::from_iter(devices).join("\n");
        format!("{fine}{}\n", devices.replace("NVIDIA CUDA", "rusticl"))
    };
    let overdue = earlier(
        &earlier(&fine, &[PASSED_AT, A], 25.0),
        &[PASSED_AT, B],
        23.0,
    );
    BTreeMap::from([
        ("overdue", overdue),
        ("tested_twice", beside_fine(&fine)),
        ("tested_once", beside_fine(&never_tested)),
        ("probed_once", beside_fine(&probes_off)),
        ("never_tested", never_tested + OF_A_NODE_WITHOUT_POD),
        ("mig", without(&fine, &["opencl_device_present", B])),
        ("probes_off", probes_off),
        ("worn", unprobed(&worn)),
        ("slow_clock", earlier(&fine, &[LISTED_AT], 4.0)),
        ("seldom_listed", earlier(&fine, &[LISTED_AT], 2.0)),
        ("stale", earlier(&fine, &[LISTED_AT], 4.0)),
        (
            "starting",
            edit(&fine, &["opencl_host_ready"], |_| Some(0.0)),
        ),
        ("old", old(&fine)),
        ("old_broken", old(&broken)),
        ("old_paused", old(&paused)),
        ("broken", broken),
        ("paused", earlier(&paused, &[LISTED_AT], 4.0)),
    ])
}

/// Changes or drops each sample whose line has all of `parts`.
fn edit(text: &str, parts: &[&str], change: impl Fn(f64) -> Option<f64>) -> String {
    let line = |line: &str| {
        if line.starts_with('#') || !parts.iter().all(|part| line.contains(part)) {
            return Some(format!("{line}\n"));
        }
        let (series, value) = line.rsplit_once(' ').unwrap();
        Some(format!("{series} {}\n", change(value.parse().unwrap())?))
    };
    text.lines().filter_map(line).collect()
}

/// Each text at `/NAME`. Returns the `host:port`.
fn serve(mut texts: BTreeMap<&'static str, String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = String::from_iter(lines.take_while(|line| !line.is_empty()));
            let name = request.split(['/', ' ']).nth(2).unwrap_or_default();
            let Some(text) = texts.get_mut(name) else {
                continue;
            };
            // Its clock is hours behind, but it runs.
            if name == "slow_clock" {
                *text = edit(text, &[LISTED_AT], |time| Some(time + 1.0));
            }
            let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4";
            // Prometheus may have ended.
            let _ = stream.write_all(format!("{head}\r\n\r\n{text}").as_bytes());
        }
    });
    address
}
