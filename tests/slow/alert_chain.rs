//! From a card's fault to a webhook and back, with the rules as they are shipped.

mod receiver;

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::rig::{Host, Process, Prometheus, Signal, gpu, repository, tool, until, until_within};
use receiver::Receiver;

const RULES: &str = "packaging/prometheus/opencl.rules.yml";
/// Twice the rules' interval, and vmalert's lag behind them.
const TWO_EVALUATIONS: &str = "90";

#[test]
#[ignore = "takes about ten minutes"]
fn under_prometheus_and_vmalert_each_fault_fires_once_outlasts_a_restart_and_resolves() {
    let host = Host::new();
    host.install("nvidia", &gpu(3));
    let flags = ["--enumerate.interval=1s", "--devices.expect=gpu=3"];
    let exporter = host.start_probing(&flags);
    let address = exporter.address.clone();
    let mut receivers = ["prometheus", "vmalert"].map(|name| Receiver::start(&host, name));
    let prometheus = prometheus(&address, &repository(RULES), &receivers[0]);
    let _victoria = vmalert(&host, &address, &receivers[1]);
    exporter.until_probed(3);

    let faulty = gpu(3).device_fault(0, "corrupt", 1);
    for _ in 0..3 {
        host.install("nvidia", &faulty.only(&[0]));
        exporter.until_present(1, 2);
        host.install("nvidia", &faulty.only(&[0, 2]));
        exporter.until_present(2, 1);
    }
    host.run(&["probe", "0000:1a:00.0"]).expect_status(1);
    host.install("nvidia", &gpu(3).only(&[0, 2]));
    let pages = [
        "OpenCLDeviceMissing 0000:1b:00.0",
        "OpenCLFlapping 0000:1c:00.0",
        "OpenCLWrongResult 0000:1a:00.0",
    ];
    receivers
        .iter_mut()
        .for_each(|receiver| receiver.until("firing", &pages));

    exporter.end(Signal::KILL);
    for_two_evaluations(&prometheus, "up == 0");
    let _exporter = host.start_probing(&[flags[0], flags[1], "--web.listen-address", &address]);
    for_two_evaluations(&prometheus, "up == 1");
    receivers
        .iter_mut()
        .for_each(|receiver| receiver.until("resolved", &[]));

    host.install("nvidia", &gpu(3));
    host.run(&["clear", "--all"]).success();
    for receiver in &mut receivers {
        receiver.until("resolved", &pages);
        receiver.until("firing", &pages);
        assert_eq!(receiver.groups(), 1, "a host's pages are one notification");
    }
}

#[test]
#[ignore = "takes about six minutes"]
fn the_rules_of_earlier_releases_still_page_for_a_lost_card_and_a_wrong_result() {
    let host = Host::new();
    host.install("nvidia", &gpu(3).device_fault(0, "corrupt", 1));
    let exporter = host.start_probing(&["--enumerate.interval=1s"]);
    exporter.until_probed(3);
    host.install("nvidia", &gpu(2).device_fault(0, "corrupt", 1));
    let mut chains = ["0.1.0", "0.2.0"].map(|release| {
        let receiver = Receiver::start(&host, release);
        let rules = repository(&format!(
            "tests/fixtures/release-{release}/opencl.rules.yml"
        ));
        (prometheus(&exporter.address, &rules, &receiver), receiver)
    });
    let pages = [
        "OpenCLDeviceMissing 0000:1c:00.0",
        "OpenCLWrongResult 0000:1a:00.0",
    ];
    for (_, receiver) in &mut chains {
        receiver.until("firing", &pages);
    }
}

fn prometheus(target: &str, rules: &Path, receiver: &Receiver) -> Prometheus {
    let mut config = Prometheus::config(&[target]);
    config["rule_files"] = json!([rules]);
    config["alerting"] = json!({ "alertmanagers": [{ "static_configs": [{ "targets": [receiver.alertmanager] }] }] });
    Prometheus::start(&config)
}

/// VictoriaMetrics scrapes and stores, and vmalert evaluates the rules on it.
fn vmalert(host: &Host, target: &str, receiver: &Receiver) -> [Process; 2] {
    // It does not tell which port it was given, so a free one is looked for first.
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut config = Prometheus::config(&[target]);
    config["global"] = json!({ "scrape_interval": "1s" });
    let storage = Process::spawn(Command::new(tool("victoria-metrics")).args([
        format!("-httpListenAddr={address}"),
        format!("-storageDataPath={}", host.path("victoria").display()),
        format!(
            "-promscrape.config={}",
            host.write("victoria.yml", config.to_string()).display()
        ),
    ]));
    until("VictoriaMetrics listens", || {
        std::net::TcpStream::connect(address).is_ok()
    });
    let rules = Process::spawn(Command::new(tool("vmalert")).args([
        "-httpListenAddr=127.0.0.1:0".into(),
        format!("-rule={}", repository(RULES).display()),
        format!("-datasource.url=http://{address}"),
        format!("-remoteWrite.url=http://{address}"),
        format!("-notifier.url=http://{}", receiver.alertmanager),
    ]));
    [storage, rules]
}

fn for_two_evaluations(prometheus: &Prometheus, condition: &str) {
    let held =
        format!("count_over_time(({condition})[{TWO_EVALUATIONS}s:1s]) >= {TWO_EVALUATIONS}");
    until_within(Duration::from_secs(300), &held, || {
        prometheus.query(&held).pop()
    });
}
