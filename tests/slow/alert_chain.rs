//! From a lost card to a webhook and back, with the shipped rules unchanged.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::rig::{Host, Process, Prometheus, gpu, repository, tool};

/// The rule's own delay is five minutes.
const LONGEST_DELAY: Duration = Duration::from_secs(10 * 60);

/// Returns the webhook's address, and each alert that it is sent.
fn webhook() -> (String, Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, alerts)) = (listener.local_addr().unwrap(), channel());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty());
            let length = head
                .filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())
                .last();
            let message: Value =
                serde_json::from_reader(stream.by_ref().take(length.unwrap())).unwrap();
            stream
                .get_mut()
                .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
                .unwrap();
            for alert in message["alerts"].as_array().unwrap() {
                let _ = sender.send(alert.clone());
            }
        }
    });
    (format!("http://{address}/"), alerts)
}

fn alertmanager(host: &Host, webhook: &str) -> Process {
    let config = json!({
        "route": { "receiver": "webhook", "group_by": ["..."], "group_wait": "1s", "group_interval": "1s" },
        "receivers": [{ "name": "webhook", "webhook_configs": [{ "url": webhook }] }],
    });
    host.write("alertmanager/alertmanager.yml", config.to_string());
    Process::spawn(
        Command::new(tool("alertmanager"))
            .current_dir(host.path("alertmanager"))
            .args([
                "--config.file=alertmanager.yml",
                "--storage.path=data",
                "--web.listen-address=127.0.0.1:0",
                "--cluster.listen-address=",
            ]),
    )
}

#[test]
#[ignore = "takes about eight minutes"]
fn a_lost_card_pages_through_a_restart_until_it_is_back() {
    let host = Host::new();
    host.install("nvidia", &gpu(3));
    let flags = ["--enumerate.interval=5s", "--devices.expect=gpu=3"];
    let exporter = host.start(&flags);
    let address = exporter.address.clone();
    let (url, alerts) = webhook();
    let alertmanager = alertmanager(&host, &url);
    let mut config = Prometheus::config(&[&address]);
    config["rule_files"] = json!([repository("packaging/prometheus/opencl.rules.yml")]);
    let target = json!({ "targets": [alertmanager.until_listening("Listening on")] });
    config["alerting"] = json!({ "alertmanagers": [{ "static_configs": [target] }] });
    let prometheus = Prometheus::start(&config);
    prometheus.until("sum(opencl_device_present) == 3");

    host.install("nvidia", &gpu(3).only(&[0, 2]));
    let page = alerts.recv_timeout(LONGEST_DELAY).expect("a page");
    assert_eq!(page["status"], "firing");
    assert_eq!(page["labels"]["alertname"], "OpenCLDeviceMissing");
    assert_eq!(page["labels"]["severity"], "page");
    let summary = page["annotations"]["summary"].as_str().unwrap();
    assert!(
        ["RTX 2080 Ti", "0000:1b:00.0", &address]
            .iter()
            .all(|part| summary.contains(part)),
        "{summary}"
    );

    // The rules are evaluated at least once without the exporter, and once with the new one.
    exporter.stop();
    prometheus.until("opencl:exporter == 0");
    let _exporter = host.start(&[flags[0], flags[1], "--web.listen-address", &address]);
    prometheus.until("timestamp(ALERTS{alertstate='firing'}) >= on () timestamp(opencl:exporter) and on () opencl:exporter == 1");
    assert_eq!(
        alerts.recv_timeout(Duration::from_secs(5)).ok(),
        None,
        "the restart was news"
    );

    host.install("nvidia", &gpu(3));
    let all_clear = alerts.recv_timeout(LONGEST_DELAY).expect("an all-clear");
    assert_eq!(all_clear["status"], "resolved");
    assert_eq!(
        (&all_clear["labels"], &all_clear["startsAt"]),
        (&page["labels"], &page["startsAt"])
    );
    assert_eq!(prometheus.query("ALERTS{alertstate='firing'}"), []);
}
