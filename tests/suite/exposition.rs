//! The text at `/metrics`, as Prometheus sees it.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::rig::{
    Host, Metrics, Platform, Prometheus, Runtime, gpu, machine_names, platform, raw, repository,
};

/// Keeps the series whose values differ from run to run, but not the values.
fn without_the_variable(metrics: &Metrics) -> String {
    let variable = [
        "_timestamp_seconds",
        "_duration_seconds",
        "_build_seconds",
        "_latency_seconds",
        "_per_second",
        "probe_buffer_bytes",
    ];
    let steady = |line: &str| match line.split_once(['{', ' ']) {
        Some((name, _)) if variable.iter().any(|ending| name.ends_with(ending)) => {
            format!("{} VARIES\n", line.rsplit_once(' ').unwrap().0)
        }
        Some(("opencl_exporter_build_info", _)) => {
            line.replace(env!("CARGO_PKG_VERSION"), "VERSION") + "\n"
        }
        _ => format!("{line}\n"),
    };
    let own = |line: &&str| {
        line.split(' ')
            .take(3)
            .all(|word| !word.starts_with("process_"))
    };
    metrics.text.lines().filter(own).map(steady).collect()
}

/// After an intended change: `UPDATE_GOLDEN=1 cargo test --test suite golden`, and read the diff.
#[test]
fn a_scrape_equals_the_golden_one() {
    let host = Host::new();
    host.plug(
        "0000:1a:00.0",
        &[
            ("driver", "nvidia"),
            ("current_link_width", "8"),
            ("max_link_width", "16"),
        ],
    );
    host.install("nvidia", &gpu(2));
    let earlier = host.start(&[]);
    earlier.until_present(2, 0);
    earlier.stop();

    host.install("nvidia", &gpu(1));
    host.write("vendors/stale.icd", "libgone.so.1\n");
    let exporter = host.start_probing(&["--enumerate.interval=1h", "--devices.expect=gpu=2"]);
    exporter.until_ready();
    let metrics = exporter.until_probed(1);
    metrics.lint();
    assert!(metrics.value("process_resident_memory_bytes") > 0.0);

    let (path, scrape) = (
        repository("tests/suite/golden.prom"),
        without_the_variable(&metrics),
    );
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &scrape).unwrap();
    }
    let golden = fs::read_to_string(path).unwrap();
    let difference = scrape
        .lines()
        .zip(golden.lines())
        .find(|(found, wanted)| found != wanted);
    assert!(
        scrape == golden,
        "the first difference, as (found, golden): {difference:#?}"
    );
}

#[test]
fn a_real_prometheus_scrapes_it_and_answers_a_query() {
    let mut host = Host::new();
    host.install_runtime(Runtime::Pocl);
    let name = r#"a "quoted\" name"#;
    host.install("nvidia", &gpu(2).set_devices("CL_DEVICE_NAME", name));
    let exporter = host.start_probing(&["--probe.exclude=gpu", "--enumerate.interval=1h"]);
    let prometheus = Prometheus::scraping(&[&exporter.address]);

    let bandwidth = prometheus.until(
        "opencl_probe_bandwidth_bytes_per_second{operation='read'}
         * on (instance, platform, device_id) group_left (driver) opencl_device_info{device_type='cpu'}",
    );
    assert_eq!(bandwidth[0].label("driver"), "pocl");
    assert!(bandwidth[0].value > 1e6);
    let units =
        prometheus.until("sum by (device) (opencl_device_compute_units{platform='NVIDIA CUDA'})");
    assert_eq!((units[0].label("device"), units[0].value), (name, 136.0));
}

#[test]
fn text_from_a_driver_cannot_forge_a_series_or_steer_a_terminal() {
    let host = Host::new();
    let odd = gpu(2)
        .set_device(0, "CL_DEVICE_NAME", " x\"} 1\nopencl_up 0\r\x1b[2J")
        .set_device(0, "CL_DRIVER_VERSION", raw(b"1.0\0left over"))
        .set_device(1, "CL_DEVICE_NAME", raw(b"caf\xe9"))
        .set_device(1, "CL_DRIVER_VERSION", "  ");
    host.install("nvidia", &odd);
    let exporter = host.start(&["--log.level=debug"]);
    let metrics = exporter.until_present(2, 0);
    assert_eq!(metrics.value("opencl_up"), 1.0);
    assert!(
        metrics
            .one("opencl_device_info{driver_version='1.0'}")
            .label("device")
            .starts_with("x\"} 1")
    );
    assert!(
        metrics
            .one("opencl_device_info{driver_version='unknown'}")
            .label("device")
            .starts_with("caf")
    );
    assert!(
        !metrics.text.contains(['\r', '\x1b', '\0'])
            && !exporter.log().contains(['\r', '\x1b', '\0'])
    );
    metrics.lint();
}

fn nonsense(random: &mut Rng) -> Value {
    let length = random
        .choice([0, 1, 3, 4, 7, 8, 12, 16, 23, 24, 25, 300, 70_000])
        .unwrap();
    match random.u8(..6) {
        0 => json!({ "error": random.choice([-1, -5, -6, -30, -9999, 1, i32::MIN]) }),
        1 => json!({ "length": random.choice([1, 9, 1 << 20, 1 << 32, 1 << 62, u64::MAX]) }),
        2 => raw(&vec![
            random.choice([0, 0xff, b'"', b'\\', b'\n']).unwrap();
            length
        ]),
        _ => raw(&Vec::from_iter((0..length).map(|_| random.u8(..)))),
    }
}

fn garbled(mut platform: Platform, random: &mut Rng) -> Platform {
    let mut garble = |node: &mut Value| {
        for (name, value) in node.as_object_mut().unwrap() {
            // Without its extensions the loader drops a platform before the exporter sees it.
            if name.starts_with("CL_") && name != "CL_PLATFORM_EXTENSIONS" && random.u8(..3) == 0 {
                *value = nonsense(random);
            }
        }
    };
    platform.0["devices"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(&mut garble);
    garble(&mut platform.0);
    platform
}

#[test]
fn no_garbled_reply_breaks_the_exposition_or_takes_a_driver_down() {
    for seed in 0..3 {
        let (host, mut random) = (Host::new(), Rng::with_seed(seed));
        let platforms: Vec<_> = machine_names()
            .iter()
            .map(|name| garbled(platform(name), &mut random))
            .collect();
        host.install_all(&platforms);
        let exporter = host.start(&["--collector.capabilities", "--enumerate.interval=1h"]);
        let metrics = exporter.until_ready();
        assert_eq!(
            metrics.values("opencl_driver_up"),
            vec![1.0; platforms.len()],
            "seed {seed}"
        );
        let devices: usize = platforms
            .iter()
            .map(|platform| platform.devices().len())
            .sum();
        assert_eq!(metrics.present().len(), devices, "seed {seed}");
        let mut labels = metrics
            .samples
            .iter()
            .flat_map(|sample| sample.labels.values());
        assert_eq!(
            labels.find(|text| text.contains(char::is_control)),
            None,
            "seed {seed}"
        );
        metrics.lint();
        exporter.stop();

        let again = host.start(&["--enumerate.interval=1h"]).until_ready();
        assert_eq!(
            (again.present(), again.missing()),
            (metrics.present(), vec![]),
            "seed {seed}"
        );
    }
}
