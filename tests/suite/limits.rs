//! Clients that are too many, too slow or too large.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::rig::{EXPORTER, Exporter, Host, gpu, until};

const MOST_CONNECTIONS: usize = 512;

/// A connection that has sent `bytes`.
pub fn client(address: &str, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    // The exporter may have closed it already.
    let _ = stream.write_all(bytes);
    stream
}

/// Reads all that has come, without waiting.
pub fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let end = stream.read_to_end(&mut Vec::new());
    !end.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

fn status_line(mut stream: &TcpStream) -> String {
    let mut start = [0; 12];
    stream.set_nonblocking(false).unwrap();
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start).into()
}

fn descriptors(exporter: &Exporter) -> usize {
    let folder = format!("/proc/{}/fd", exporter.process.pid());
    fs::read_dir(folder).unwrap().count()
}

fn heap_kibibytes(exporter: &Exporter) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", exporter.process.pid())).unwrap();
    let (_, rest) = status.split_once("RssAnon:").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// The usual 1024 are too few for a flood, on either side.
fn allow_many_descriptors() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = maximum.map(|most| most.min(16_384));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
}

#[test]
fn a_flood_of_idle_and_slow_clients_neither_starves_a_scrape_nor_grows_memory() {
    allow_many_descriptors();
    let host = Host::new();
    host.install("nvidia", &gpu(10));
    let exporter = host.start(&["--enumerate.interval=1h"]);
    exporter.until_present(10, 0);
    let at_rest = heap_kibibytes(&exporter);
    let unfinished = format!("GET /metrics HTTP/1.1\r\nPadding: {}", "x".repeat(15_000));
    let kinds = [
        "",
        "GET /metr",
        &unfinished,
        "GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n",
    ];
    let mut flood = Vec::new();
    for _wave in 0..4 {
        let wave = kinds.iter().cycle().take(600);
        flood.extend(wave.map(|kind| client(&exporter.address, kind.as_bytes())));
        assert_eq!(exporter.scrape().present().len(), 10);
        assert!(descriptors(&exporter) < MOST_CONNECTIONS + 32);
        let growth = heap_kibibytes(&exporter).saturating_sub(at_rest);
        assert!(growth < 12 * 1024, "grew by {growth} KiB");
    }
    assert!(flood[..600].iter().all(is_closed));
}

#[test]
fn a_flood_from_one_host_costs_another_host_nothing() {
    allow_many_descriptors();
    let host = Host::new();
    let exporter = host.start(&[]);
    let address = |text: &str| text.parse::<SocketAddr>().unwrap().into();
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&address("127.0.0.2:0")).unwrap();
    socket.connect(&address(&exporter.address)).unwrap();
    let mut scraper = TcpStream::from(socket);

    let flood = Vec::from_iter((0..600).map(|_| client(&exporter.address, b"")));
    until("the flood's first is closed", || is_closed(&flood[0]));
    scraper
        .write_all(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
        .unwrap();
    assert_eq!(status_line(&scraper), "HTTP/1.1 200");
}

#[test]
fn a_request_that_is_too_large_or_no_http_is_refused() {
    let host = Host::new();
    let exporter = host.start(&[]);
    let padded = |size| {
        format!(
            "GET /metrics HTTP/1.1\r\nCookie: {}\r\n\r\n",
            "x".repeat(size)
        )
    };
    let many_headers = format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(101));
    for (request, status) in [
        (padded(16_000), "HTTP/1.1 200"),
        (padded(16_400), "HTTP/1.1 431"),
        (padded(500_000), "HTTP/1.1 431"),
        (many_headers, "HTTP/1.1 431"),
        ("\0\u{1}\r\n\r\n".into(), "HTTP/1.1 400"),
        (
            "POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n".into(),
            "HTTP/1.1 405",
        ),
    ] {
        let stream = client(&exporter.address, request.as_bytes());
        assert_eq!(
            status_line(&stream),
            status,
            "{request:.40}, {} bytes",
            request.len()
        );
    }
}

#[test]
fn a_slow_request_is_cut_off_while_an_idle_scraper_keeps_its_connection() {
    const REQUEST: &[u8] = b"HEAD /-/healthy HTTP/1.1\r\nHost: a\r\n\r\n";
    let host = Host::new();
    let exporter = host.start(&["--enumerate.interval=1h"]);
    let [idle, mut slow_later] = [(); 2].map(|()| client(&exporter.address, REQUEST));
    assert_eq!([&idle, &slow_later].map(status_line), ["HTTP/1.1 200"; 2]);
    let silent = client(&exporter.address, b"");
    let mut slow = client(&exporter.address, b"GET /");
    slow_later.write_all(b"GET /").unwrap();
    until("the slow clients are cut off", || {
        let _ = (slow.write_all(b"x"), slow_later.write_all(b"x"));
        [&silent, &slow, &slow_later].into_iter().all(is_closed)
    });
    assert!(!is_closed(&idle));
}

#[test]
fn a_flood_leaves_descriptors_for_the_workers() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1));
    let script = r#"ulimit -n 64 && exec "$0" --probe.disable"#;
    let exporter = Exporter::start(host.program("sh").args(["-c", script, EXPORTER]));
    let _flood = Vec::from_iter((0..200).map(|_| client(&exporter.address, b"GET /")));
    driver.until_rounds(3);
    let metrics = exporter.until_present(1, 0);
    assert_eq!(metrics.values("opencl_driver_failures_total"), [0.0; 5]);
}

#[test]
fn running_out_of_descriptors_is_survived() {
    let host = Host::new();
    let exporter = host.start(&["--enumerate.interval=1h", "--log.level=debug"]);
    exporter.until_ready();
    let few = Some(descriptors(&exporter) as u64 + 20);
    let pid = Pid::from_raw(exporter.process.pid() as i32);
    prlimit(
        pid,
        Resource::Nofile,
        Rlimit {
            current: few,
            maximum: few,
        },
    )
    .unwrap();
    let _flood = Vec::from_iter((0..200).map(|_| client(&exporter.address, b"GET /")));
    assert!(exporter.scrape().has("opencl_exporter_build_info"));
    assert!(exporter.log().contains("Too many open files"));
}
