//! `make demo`, and the Compose file beside it.

use std::fs;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, kill_process_group};

use crate::rig::{EXPORTER, Host, Metrics, Process, Signal, get, repository, tool, until};

/// Ends the script's servers too when a test fails.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = kill_process_group(self.0, Signal::KILL);
        }
    }
}

fn start(host: &Host) -> (Process, Group) {
    let driver = std::env::current_exe()
        .unwrap()
        .with_file_name("libopencl_test_driver.so");
    // Under a make in the background SIGINT is ignored, and a script cannot undo that.
    let mut command = Command::new("env");
    command
        .arg("--default-signal=INT")
        .arg(repository("packaging/demo/run.sh"));
    command.arg(EXPORTER).arg(driver).arg(tool("prometheus"));
    command
        .env("DEMO_PORT", "0")
        .env("TMPDIR", host.path("tmp"));
    let demo = Process::spawn(command.process_group(0));
    let group = Group(Pid::from_raw(demo.pid() as i32).unwrap());
    (demo, group)
}

/// Returns the `host:port` of each address that it has printed by then.
fn until_it_says(demo: &Process, words: &str) -> Vec<String> {
    until(&format!("the demo says {words:?}"), || {
        assert!(demo.is_running(), "{}", demo.stdout());
        demo.stdout().contains(words)
    });
    let text = demo.stdout();
    let addresses = text.split("http://").skip(1);
    addresses
        .map(|rest| rest.split('/').next().unwrap().into())
        .collect()
}

fn leaves_nothing(host: &Host, demo: Process, addresses: &[String]) {
    assert_eq!(demo.wait().success().stderr, "");
    for address in addresses {
        assert!(
            TcpStream::connect(address).is_err(),
            "{address} still answers"
        );
    }
    assert_eq!(fs::read_dir(host.path("tmp")).unwrap().count(), 0);
}

#[test]
#[ignore = "takes a minute"]
fn the_demo_pulls_a_card_fires_its_alert_alone_and_ends_on_sigterm() {
    let host = Host::new();
    let (demo, _group) = start(&host);
    let addresses = until_it_says(&demo, "OpenCLDeviceMissing is firing");
    assert!(
        addresses
            .iter()
            .all(|address| address.starts_with("127.0.0.1:"))
    );
    let counts = Vec::from_iter(addresses[..3].iter().map(|address| {
        let metrics = Metrics::parse(get(&format!("http://{address}/metrics")).text());
        (metrics.present().len(), metrics.missing().len())
    }));
    assert_eq!(counts, [(3, 1), (1, 0), (3, 0)]);

    let answer = get(&format!("http://{}/api/v1/alerts", addresses[3])).json();
    let [alert] = &answer["data"]["alerts"].as_array().unwrap()[..] else {
        panic!("not one alert: {answer}");
    };
    assert_eq!(alert["state"], "firing");
    assert_eq!(alert["labels"]["instance"], "render-1");
    assert_eq!(alert["labels"]["device_id"], "0000:1b:00.0");
    demo.signal(Signal::TERM);
    leaves_nothing(&host, demo, &addresses);
}

#[test]
#[ignore = "belongs with the test above"]
fn ctrl_c_ends_the_demo() {
    let host = Host::new();
    let (demo, group) = start(&host);
    let addresses = until_it_says(&demo, "Ctrl-C");
    kill_process_group(group.0, Signal::INT).unwrap();
    leaves_nothing(&host, demo, &addresses);
}

#[test]
#[ignore = "needs a large download"]
fn compose_accepts_the_file_and_finds_what_it_mounts() {
    let mut compose = Command::new(repository("target/tools/compose/bin/docker-compose"));
    compose
        .arg("--file")
        .arg(repository("packaging/demo/compose.yml"));
    compose
        .args(["config", "--format=json"])
        .env("DEMO_PORT", "9123");
    let project = Process::spawn(&mut compose).wait().success().json();
    let grafana = &project["services"]["grafana"];
    assert_eq!(
        grafana["environment"]["PROMETHEUS_URL"],
        "http://127.0.0.1:9123"
    );
    let volumes = grafana["volumes"].as_array().unwrap();
    assert_eq!(volumes.len(), 3);
    for volume in volumes {
        assert!(
            fs::exists(volume["source"].as_str().unwrap()).unwrap(),
            "{volume}"
        );
    }
}
