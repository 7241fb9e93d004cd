//! Five hosts that start well, and a Prometheus that watches each get into its own trouble.

use std::collections::BTreeMap;
use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::{A, B, C};
use crate::rig::{Exporter, Host, Metrics, Prometheus, gpu, platform, repository};

pub const UPGRADE: &str = "3649.0 (HSA1.1,LC)";
pub const SERIAL: &str = "0324218045871";
pub const RADEON_ID: &str = "0000:0c:00.0";
const NAMES: [&str; 5] = ["lost", "failing", "upgraded", "hypervisor", "silent"];
/// Each is a job that scrapes `lost` and `failing` under one name, and the label that tells them apart.
pub const NAMESAKES: [&str; 2] = ["cluster", "site"];

/// The times are Unix seconds.
pub struct Fleet {
    pub prometheus: Prometheus,
    /// All is well, and no probe has ended.
    pub start: u64,
    /// The probes have ended, and the old driver is still there.
    pub before_upgrade: u64,
    pub end: u64,
    last_scrapes: BTreeMap<&'static str, String>,
}

impl Fleet {
    pub fn stage() -> Self {
        let hosts = NAMES.map(|_| Host::new());
        let [lost, failing, upgraded, hypervisor, silent] = &hosts;
        // A host probes its devices in turn, so a gate on the first holds back all.
        let three = gpu(3).device_fault(0, "wait_in_kernel", 1);
        let faulty = (three.device_fault(1, "corrupt", 1)).device_fault(2, "context_error", -33);
        let radeon = platform("rocm-gfx1030")
            .set_devices(
                "CL_DEVICE_GLOBAL_FREE_MEMORY_AMD",
                json!([1 << 20, 1 << 20]),
            )
            .device_fault(0, "wait_in_kernel", 1);
        let gated = [
            lost.install("nvidia", &three),
            failing.install("nvidia", &faulty),
            upgraded.install("amdocl64", &radeon),
        ];
        gated.iter().for_each(|driver| driver.close_gate());
        for (host, card, lanes, speed) in [
            (lost, A, "8", "8.0 GT/s PCIe"),
            (lost, B, "16", "16.0 GT/s PCIe"),
            (lost, C, "16", "16.0 GT/s PCIe"),
            (upgraded, RADEON_ID, "16", "16.0 GT/s PCIe"),
        ] {
            host.plug(
                card,
                &[
                    ("current_link_width", lanes),
                    ("max_link_width", "16"),
                    ("current_link_speed", speed),
                    ("max_link_speed", "16.0 GT/s PCIe"),
                ],
            );
        }
        lost.install_nvml(&json!({ "devices": [{ "pci_address": B, "serial": SERIAL }] }));
        hypervisor.install("nvidia", &gpu(2));
        silent.install("nvidia", &gpu(1));

        let rounds = "--enumerate.interval=500ms";
        let mut exporters = vec![
            lost.start_probing(&[rounds]),
            failing.start_probing(&[rounds, "--devices.expect=gpu=4"]),
            upgraded.start_probing(&[rounds]),
            hypervisor.start(&[rounds]),
            silent.start(&[]),
        ];
        let prometheus = watch(&exporters, lost);
        prometheus.until("sum(opencl_device_present) == 10 + 2 * 6");
        prometheus.until("count(opencl:exporter) == 5 + 2 * 2");
        prometheus.until("opencl_device_serial_info{instance='lost'}");
        let start = next_second(&prometheus);

        exporters.pop().unwrap().stop();
        lost.install("nvidia", &three.only(&[0, 2]));
        lost.unplug(B);
        let unavailable = gpu(2).only(&[1]).set_devices("CL_DEVICE_AVAILABLE", 0);
        hypervisor.install("nvidia", &unavailable);
        hypervisor.plug(A, &[("driver", "vfio-pci")]);
        hypervisor.plug(B, &[("driver", "nvidia")]);
        hypervisor.write("vendors/leftover.icd", "libgone.so.1\n");
        hypervisor.run(&["pause"]).success();
        exporters[0].until_present(2, 1);
        gated.iter().for_each(|driver| driver.open_gate());
        prometheus.until("count(opencl_probe_success) == 5 + 2 * 4");
        let before_upgrade = next_second(&prometheus);

        upgraded.install(
            "amdocl64",
            &radeon.set_devices("CL_DRIVER_VERSION", UPGRADE),
        );
        for sign in [
            &format!("opencl_device_info{{driver_version='{UPGRADE}'}}"),
            "opencl_probe_runs_total{instance='upgraded'} == 2",
            "count(opencl_probe_skips_total{reason='busy'} > 0) == 3",
            "opencl_device_on_bus{instance='lost'} == 0",
            "opencl_device_present{instance='hypervisor'} == 0",
            "opencl_device_kernel_driver_info{kernel_driver='vfio-pci'}",
            "opencl_driver_up == 0",
            "opencl_exporter_paused == 1",
            "opencl:exporter == 0",
            "count(ALERTS{alertstate='firing'}) == 3",
            "count(opencl_problem_duration_seconds > 0) == 7 + 2 * 4",
        ] {
            prometheus.until(sign);
        }
        let end = next_second(&prometheus);
        let scrapes = exporters.iter().map(|exporter| exporter.scrape().text);
        Self {
            prometheus,
            start,
            before_upgrade,
            end,
            last_scrapes: NAMES.into_iter().zip(scrapes).collect(),
        }
    }

    /// For queries that do not look back.
    pub fn at_one_moment(prometheus: Prometheus) -> Self {
        let end = next_second(&prometheus);
        Self {
            prometheus,
            start: end,
            before_upgrade: end,
            end,
            last_scrapes: BTreeMap::new(),
        }
    }

    /// What this host's exporter said at the end.
    pub fn scrape(&self, host: &str) -> Metrics {
        Metrics::parse(&self.last_scrapes[host])
    }
}

/// The shipped rules, of which only the pace is changed.
fn watch(exporters: &[Exporter], scratch: &Host) -> Prometheus {
    let rules = fs::read_to_string(repository("packaging/prometheus/opencl.rules.yml")).unwrap();
    let rules = scratch.write(
        "rules.yml",
        rules
            .replace("interval: 30s", "interval: 1s")
            .replace("interval: 1m", "interval: 1s"),
    );
    let targets = exporters.iter().zip(NAMES).map(
        |(exporter, name)| json!({ "targets": [exporter.address], "labels": { "instance": name } }),
    );
    let mut config = Prometheus::config(&[]);
    config["rule_files"] = json!([rules]);
    config["scrape_configs"][0]["static_configs"] = targets.collect();
    for label in NAMESAKES {
        let targets = exporters.iter().zip(["east", "west"]).map(|(exporter, place)| {
            json!({ "targets": [exporter.address], "labels": { "instance": "node", label: place } })
        });
        let job = json!({ "job_name": label, "static_configs": Vec::from_iter(targets) });
        config["scrape_configs"].as_array_mut().unwrap().push(job);
    }
    Prometheus::start(&config)
}

/// Waits for a whole second that is later than all that Prometheus has by now.
fn next_second(prometheus: &Prometheus) -> u64 {
    let second = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs()
        + 1;
    prometheus.until(&format!("vector(time()) > {second}"));
    second
}
