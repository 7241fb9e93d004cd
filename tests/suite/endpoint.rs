//! The routes, their encodings, and where the exporter listens.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;

use flate2::bufread::GzDecoder;
use serde_json::{Value, json};

use crate::rig::{
    EXPORTER, Exporter, Host, Metrics, Process, get, gpu, request, until, until_some,
};

const ROUTES: [&str; 5] = ["/metrics", "/", "/api/v1/devices", "/-/healthy", "/-/ready"];

#[test]
fn routes_answer_get_and_head_and_nothing_else() {
    let host = Host::new();
    let exporter = host.start(&[]);
    exporter.until_ready();
    for route in ROUTES {
        let url = exporter.url(&format!("{route}?unused=1"));
        assert_eq!(get(&url).status, 200, "{route}");
        let refusal = request("DELETE", &url, &[]);
        assert_eq!(
            (refusal.status, refusal.header("allow")),
            (405, Some("GET, HEAD"))
        );

        let (mut stream, mut answer) = (
            TcpStream::connect(&exporter.address).unwrap(),
            String::new(),
        );
        write!(stream, "HEAD {route} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(
            answer.contains(" 200 ") && answer.ends_with("\r\n\r\n"),
            "{answer}"
        );
        assert!(
            answer.contains("content-length: ") && !answer.contains("content-length: 0"),
            "{answer}"
        );
    }
    assert_eq!(exporter.get("/metrics/more").status, 404);
}

#[test]
fn it_is_healthy_before_a_driver_answers_and_ready_after() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&[]);
    driver.until_waiting();
    let statuses = ["/metrics", "/-/healthy", "/-/ready"].map(|route| exporter.get(route).status);
    assert_eq!(statuses, [200, 200, 503]);
    driver.open_gate();
    assert_eq!(exporter.until_ready().present().len(), 1);
}

#[test]
fn gzip_is_one_stream_that_follows_the_snapshot() {
    let host = Host::new();
    let exporter = host.start(&[]);
    let unpack = || {
        let response = request(
            "GET",
            &exporter.url("/metrics"),
            &[("Accept-Encoding", "gzip")],
        );
        // This decoder stops after one member, as browsers do, and verifies its checksum.
        let (mut decoder, mut text) = (GzDecoder::new(&response.body[..]), String::new());
        decoder.read_to_string(&mut text).unwrap();
        assert!(decoder.into_inner().is_empty() && response.body.len() < text.len() / 2);
        Metrics::parse(&text)
    };
    assert!(unpack().has("process_resident_memory_bytes"));
    host.install("nvidia", &gpu(10));
    until("the new devices are in it", || {
        unpack().present().len() == 10
    });
}

#[test]
fn gzip_is_sent_only_to_a_client_that_accepts_it() {
    let host = Host::new();
    let exporter = host.start(&[]);
    for (offer, accepted) in [
        ("gzip", true),
        ("br, GZIP;q=0.5", true),
        ("*", true),
        ("gzip;q=0", false),
        ("*, gzip ; q=0.000", false),
        ("*;q=0, identity", false),
        ("zstd, notgzip", false),
    ] {
        let response = request(
            "GET",
            &exporter.url("/metrics"),
            &[("Accept-Encoding", offer)],
        );
        assert_eq!(
            response.header("content-encoding"),
            accepted.then_some("gzip"),
            "{offer}"
        );
        assert_eq!(response.body.starts_with(b"# HELP"), !accepted, "{offer}");
        assert_eq!(response.header("vary"), Some("Accept-Encoding"));
    }
}

#[test]
fn process_series_move_while_the_snapshot_stands_still() {
    let host = Host::new();
    let exporter = host.start(&["--enumerate.interval=1h"]);
    let before = exporter.until_ready().sum("process_open_fds");
    let _open = [(); 20].map(|()| TcpStream::connect(&exporter.address).unwrap());
    exporter.until_counted("process_open_fds", before + 10.0);
}

#[test]
fn the_metrics_move_with_the_telemetry_path() {
    let host = Host::new();
    let exporter = host.start(&["--web.telemetry-path=/gpu/stats"]);
    assert!(
        exporter
            .get("/gpu/stats")
            .text()
            .contains("opencl_exporter_build_info")
    );
    assert_eq!(exporter.get("/metrics").status, 404);
    assert!(exporter.get("/").text().contains(r#"href="./gpu/stats""#));
}

#[test]
fn the_device_list_gives_base_units_and_keeps_its_keys_for_a_missing_device() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let exporter = host.start_probing(&[]);
    exporter.until_probed(2);
    host.install("nvidia", &gpu(1));
    let metrics = exporter.until_present(1, 1);
    let response = exporter.get("/api/v1/devices");
    assert_eq!(response.header("content-type"), Some("application/json"));
    let [present, missing] = [0, 1].map(|index| response.json()["devices"][index].take());

    let info = metrics.one("opencl_device_info{device_id='0000:1a:00.0'}");
    for (label, text) in info.labels.iter().filter(|(_, text)| !text.is_empty()) {
        assert_eq!(present[label], json!(text), "{label}");
    }
    for key in ["compute_units", "max_clock_hertz", "global_memory_bytes"] {
        let gauge = metrics.one(&format!("opencl_device_{key}"));
        assert_eq!(present[key].as_f64(), Some(gauge.value), "{key}");
        assert_eq!(missing.get(key), Some(&Value::Null), "{key}");
    }
    let read = metrics
        .one("opencl_probe_bandwidth_bytes_per_second{operation='read',device_id='0000:1a:00.0'}");
    let listed = present["probe"]["bandwidth_bytes_per_second"]["read"].as_f64();
    assert!((listed.unwrap() / read.value - 1.0).abs() < 1e-9);
    assert_eq!(
        [&present["condition"], &missing["condition"]],
        ["ok", "missing"]
    );
}

#[test]
fn it_listens_on_every_address_given() {
    let host = Host::new();
    // Many containers have no IPv6, not even on loopback.
    let third = TcpListener::bind("[::1]:0").map_or("127.0.0.2", |_| "[::1]");
    let again = format!("--web.listen-address={third}:0");
    let exporter = host.start(&["--web.listen-address=127.0.0.1:0,localhost:0", &again]);
    let all = || Some(exporter.process.addresses("listening")).filter(|found| found.len() == 3);
    let addresses = until_some("three listeners are logged", all);
    assert!(addresses[2].starts_with(third), "{addresses:?}");
    for address in addresses {
        assert_eq!(get(&format!("http://{address}/-/healthy")).status, 200);
    }
}

#[test]
fn a_port_in_use_is_a_clear_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let outcome = Host::new().run(&[&format!("--web.listen-address={address}")]);
    let error = outcome.expect_status(1).stderr;
    assert!(
        error.contains(&address.to_string()) && error.contains("in use"),
        "{error}"
    );
}

#[test]
fn a_bad_web_flag_is_named() {
    let host = Host::new();
    for (flag, values) in [
        (
            "--web.listen-address",
            ["10146", "1:2:3", ":65536", "http://localhost:1"],
        ),
        (
            "--web.telemetry-path",
            ["metrics", "/a b", "/a?b", "/-/ready"],
        ),
    ] {
        for value in values {
            let outcome = host.run(&[&format!("{flag}={value}")]).expect_status(2);
            assert!(outcome.stderr.contains(flag), "{outcome:?}");
        }
    }
}

/// Starts the daemon as systemd does, with `socket` as descriptor 3.
fn activated(host: &Host, socket: impl Into<OwnedFd>, flags: &[&str]) -> Process {
    let script = r#"LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null"#;
    let mut command = host.program("sh");
    command
        .args(["-c", script, "sh", EXPORTER, "--probe.disable"])
        .args(flags);
    Process::spawn_reading(&mut command, socket.into())
}

#[test]
fn a_systemd_socket_is_served_and_no_socket_reaches_a_worker() {
    for flags in [&["--web.systemd-socket"][..], &[]] {
        let host = Host::new();
        let driver = host.install("nvidia", &gpu(1).fault("hang_on_list", 1));
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let passed = socket.local_addr().unwrap().to_string();
        let daemon = activated(&host, socket, flags);
        let address = daemon.until_listening("listening");
        assert_eq!(address == passed, !flags.is_empty());
        assert_eq!(get(&format!("http://{address}/-/healthy")).status, 200);

        let worker = driver.until_waiting();
        let table = fs::read_to_string("/proc/net/tcp").unwrap();
        let inodes = table
            .lines()
            .filter_map(|line| line.split_whitespace().nth(9));
        let sockets: Vec<_> = inodes.map(|inode| format!("socket:[{inode}]")).collect();
        for descriptor in fs::read_dir(format!("/proc/{worker}/fd")).unwrap() {
            let target = fs::read_link(descriptor.unwrap().path()).unwrap();
            assert!(
                !sockets.contains(&target.display().to_string()),
                "{target:?}"
            );
        }
    }
}

#[test]
fn the_systemd_flag_needs_a_listening_tcp_socket() {
    let host = Host::new();
    let without = host.run(&["--web.systemd-socket"]).expect_status(1);
    assert!(without.stderr.contains("passed no socket"), "{without:?}");
    let wrong = activated(
        &host,
        UnixDatagram::unbound().unwrap(),
        &["--web.systemd-socket"],
    );
    assert!(
        wrong
            .wait()
            .expect_status(1)
            .stderr
            .contains("ListenStream")
    );
}

#[test]
fn systemd_hears_of_readiness_even_while_a_driver_hangs() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).fault("hang_on_list", 1));
    let systemd = UnixDatagram::bind(host.path("notify")).unwrap();
    systemd.set_nonblocking(true).unwrap();
    let exporter = Exporter::start(host.command(&[]).env("NOTIFY_SOCKET", host.path("notify")));
    let mut message = [0; 256];
    let length = until_some("systemd is notified", || systemd.recv(&mut message).ok());
    assert!(String::from_utf8_lossy(&message[..length]).contains("READY=1"));
    assert_eq!(exporter.get("/-/healthy").status, 200);
}
