//! A real Alertmanager with the shipped example route, and the webhook that it calls.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::rig::{Host, Process, repository, tool, until_within};

/// The longest of the rules' own delays here is five minutes.
const TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub struct Receiver {
    /// `host:port`
    pub alertmanager: String,
    _process: Process,
    incoming: mpsc::Receiver<Value>,
    notifications: Vec<Value>,
}

impl Receiver {
    pub fn start(host: &Host, name: &str) -> Self {
        let (webhook, incoming) = webhook();
        let example =
            std::fs::read_to_string(repository("packaging/prometheus/alertmanager.yml")).unwrap();
        let hurried = example.replace(": 1m", ": 1s").replace(": 5m", ": 1s");
        host.write(
            &format!("{name}/alertmanager.yml"),
            hurried.replace("localhost:5001", &webhook),
        );
        let process = Process::spawn(
            Command::new(tool("alertmanager"))
                .current_dir(host.path(name))
                .args([
                    "--config.file=alertmanager.yml",
                    "--storage.path=data",
                    "--web.listen-address=127.0.0.1:0",
                    "--cluster.listen-address=",
                ]),
        );
        Self {
            alertmanager: process.until_listening("Listening on"),
            _process: process,
            incoming,
            notifications: Vec::new(),
        }
    }

    /// Waits until so many alerts have been sent with this status, and expects exactly these. One
    /// that has fired a second time has a second start, and stands twice.
    #[track_caller]
    pub fn until(&mut self, status: &str, expected: &[&str]) {
        let sent = until_within(TIMEOUT, &format!("{expected:?} are {status}"), || {
            self.notifications.extend(self.incoming.try_iter());
            let alerts = self
                .notifications
                .iter()
                .flat_map(|it| it["alerts"].as_array().unwrap());
            let sent: BTreeSet<_> = (alerts.filter(|alert| alert["status"] == status))
                .map(|alert| (name(alert), alert["startsAt"].to_string()))
                .collect();
            (sent.len() >= expected.len()).then_some(sent)
        });
        assert_eq!(
            Vec::from_iter(sent.iter().map(|(name, _)| name)),
            expected,
            "{status}: {sent:?}"
        );
    }

    pub fn groups(&self) -> usize {
        BTreeSet::from_iter(self.notifications.iter().map(|it| it["groupKey"].as_str())).len()
    }
}

fn name(alert: &Value) -> String {
    let label = |name: &str| alert["labels"][name].as_str().unwrap_or_default();
    let summary = alert["annotations"]["summary"].as_str().unwrap();
    assert!(
        label("severity") == "page"
            && summary.contains("RTX 2080 Ti")
            && summary.contains(label("instance")),
        "{alert}"
    );
    format!("{} {}", label("alertname"), label("device_id"))
}

/// Returns its `host:port`, and each notification that it is sent.
fn webhook() -> (String, mpsc::Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, notifications)) = (listener.local_addr().unwrap(), mpsc::channel());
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
            let notification =
                serde_json::from_reader(stream.by_ref().take(length.unwrap())).unwrap();
            stream
                .get_mut()
                .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
                .unwrap();
            let _ = sender.send(notification);
        }
    });
    (address.to_string(), notifications)
}
