//! `metrics --output`, as the real node_exporter reads it.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::probe::BANDWIDTH;
use crate::rig::{EXPORTER, Host, Metrics, Process, get, gpu, tool};

const OUTPUT: &str = "--output=textfiles/opencl.prom";

fn host_with_two_cards() -> Host {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    fs::create_dir(host.path("textfiles")).unwrap();
    host
}

#[test]
fn node_exporter_serves_the_whole_file_and_a_card_stays_missing_from_run_to_run() {
    let host = host_with_two_cards();
    let node_exporter = Process::spawn(host.program(tool("node_exporter")).args([
        "--web.listen-address=127.0.0.1:0",
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory=textfiles",
    ]));
    let url = format!(
        "http://{}/metrics",
        node_exporter.until_listening("Listening on")
    );
    let run = |flag| {
        host.run(&["metrics", OUTPUT, flag]).success();
        let served = Metrics::parse(get(&url).text());
        assert_eq!(served.value("node_textfile_scrape_error"), 0.0);
        assert_eq!(served.sum("promhttp_metric_handler_errors_total"), 0.0);
        let written = Metrics::parse(&host.read("textfiles/opencl.prom")).samples;
        let ours = served
            .samples
            .iter()
            .filter(|sample| sample.name.starts_with("opencl_"));
        assert_eq!(ours.count(), written.len());
        served
    };

    let served = run("--collector.capabilities");
    assert_eq!(
        (served.present().len(), served.select(BANDWIDTH).len()),
        (2, 10)
    );
    host.install("nvidia", &gpu(1));
    for _ in 0..2 {
        assert_eq!(run("--probe.disable").missing(), ["0000:1b:00.0"]);
    }
    host.install("nvidia", &gpu(2));
    assert_eq!(run("--probe.disable").present().len(), 2);
}

#[test]
fn the_file_is_readable_by_others_under_any_mask() {
    let host = host_with_two_cards();
    let script = "umask 077 && exec \"$0\" metrics --probe.disable \"$1\"";
    Process::spawn(host.program("sh").args(["-c", script, EXPORTER, OUTPUT]))
        .wait()
        .success();
    let file = fs::metadata(host.path("textfiles/opencl.prom")).unwrap();
    assert_eq!(file.mode() & 0o777, 0o644);
}

#[test]
fn failures_in_a_row_add_up_from_run_to_run_as_the_alert_needs() {
    let host = host_with_two_cards();
    host.install("nvidia", &gpu(1).device_fault(0, "context_error", -5));
    for count in [1.0, 2.0] {
        host.run(&["metrics", OUTPUT]).success();
        let metrics = Metrics::parse(&host.read("textfiles/opencl.prom"));
        assert_eq!(metrics.sum("opencl_probe_consecutive_failures"), count);
    }
}
