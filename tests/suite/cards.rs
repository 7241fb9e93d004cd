//! Cards that never started, shrink, sleep, or sit at another socket.

use std::collections::BTreeSet;
use std::fs;

use crate::problems::{AGE, FIRST, SECOND};
use crate::rig::{Host, Metrics, cases, gpu, machine, platform};

const GEFORCE: [(&str, &str); 3] = [
    ("vendor", "0x10de"),
    ("device", "0x1e04"),
    ("class", "0x030000"),
];

pub fn one_run(host: &Host, flags: &[&str]) -> Metrics {
    let command = [&["metrics", "--probe.disable"], flags].concat();
    Metrics::parse(&host.run(&command).success().stdout)
}

/// Two like cards on the bus, of which the driver lists the first. The second has these files too.
fn host_with_a_twin(files: &[(&str, &str)]) -> Host {
    let host = Host::new();
    host.plug(FIRST, &GEFORCE);
    host.plug(FIRST, &[("driver", "nvidia")]);
    host.plug(SECOND, &GEFORCE);
    host.plug(SECOND, files);
    host.install("nvidia", &gpu(1));
    host
}

fn is_unlisted(files: &[(&str, &str)]) {
    let host = host_with_a_twin(files);
    let metrics = one_run(&host, &[]);
    assert_eq!(metrics.problems(), ["device_unlisted"]);
    assert_eq!(metrics.one(AGE).label("pci_address"), SECOND);
    assert!(
        host.run(&["check"])
            .expect_status(1)
            .stdout
            .contains(SECOND)
    );
    assert!(
        host.run(&["doctor"])
            .expect_status(1)
            .stdout
            .contains(SECOND)
    );
    assert!(
        one_run(&host, &["--devices.exclude", SECOND])
            .problems()
            .is_empty()
    );
}

fn is_not_unlisted(files: &[(&str, &str)]) {
    assert!(one_run(&host_with_a_twin(files), &[]).problems().is_empty());
}

fn is_hidden_by(variable: &str) {
    let mut host = host_with_a_twin(&[("driver", "nvidia")]);
    host.set_env(variable, "0");
    assert!(one_run(&host, &[]).problems().is_empty());
}

cases! {
    a_twin_that_its_kernel_driver_holds_is_unlisted: is_unlisted(&[("driver", "nvidia")]);
    a_twin_without_a_kernel_driver_is_unlisted: is_unlisted(&[("driver_override", "(null)")]);
    another_model_is_not_unlisted: is_not_unlisted(&[("driver", "nvidia"), ("device", "0x128b")]);
    a_twin_with_another_kernel_driver_is_not_unlisted: is_not_unlisted(&[("driver", "pci-stub")]);
    a_twin_that_is_kept_from_its_driver_is_not_unlisted: is_not_unlisted(&[("driver_override", "none")]);
    a_virtual_function_is_not_unlisted: is_not_unlisted(&[("physfn", "")]);
    a_twin_whose_device_file_is_absent_is_not_unlisted: is_not_unlisted(&[("driver", "nvidia"), ("drm/renderD9999", "")]);
    a_twin_that_a_job_was_not_given_is_not_unlisted: is_hidden_by("CUDA_VISIBLE_DEVICES");
    a_twin_that_a_container_was_not_given_is_not_unlisted: is_hidden_by("NVIDIA_VISIBLE_DEVICES");
}

#[test]
fn only_memory_of_a_cards_own_can_shrink() {
    for (device_type, is_unified, problems) in
        [(4, 0, &["memory_shrunk"][..]), (4, 1, &[]), (2, 0, &[])]
    {
        let host = Host::new();
        let card = platform("intel-neo-hd630")
            .set_device(0, "CL_DEVICE_TYPE", device_type)
            .set_device(0, "CL_DEVICE_HOST_UNIFIED_MEMORY", is_unified);
        let offering = |bytes: u64| {
            host.install(
                "intel",
                &card.set_device(0, "CL_DEVICE_GLOBAL_MEM_SIZE", bytes),
            );
            one_run(&host, &[])
        };
        offering(16 << 30);
        assert_eq!(offering(243 << 20).problems(), problems);
        host.run(&["clear", "--all"]).success();
        assert!(offering(243 << 20).problems().is_empty());
    }
}

#[test]
fn a_generic_board_name_is_told_apart_by_its_chip() {
    let host = Host::new();
    host.install("amd", &machine("windows-two-amd-driver-versions")[1]);
    let metrics = one_run(&host, &[]);
    let models = metrics
        .select("opencl_device_info")
        .into_iter()
        .map(|device| device.label("model"));
    assert_eq!(
        BTreeSet::from_iter(models),
        [
            "AMD Radeon RX 7900 XTX",
            "AMD Radeon(TM) Graphics (gfx1036)"
        ]
        .into()
    );
}

#[test]
fn a_sleeping_card_is_not_asked_and_is_missed_at_once_when_it_leaves_the_bus() {
    let host = Host::new();
    let asleep = [
        ("driver", "nvidia"),
        ("power/runtime_status", "suspended"),
        ("current_link_width", "1"),
    ];
    host.plug(FIRST, &asleep);
    let sleeper = host.install("nvidia", &gpu(1));
    let other = host.install("intel", &platform("intel-neo-hd630"));
    let exporter = host.start(&["--enumerate.asleep-interval=1h"]);
    assert!(
        !exporter
            .until_present(2, 0)
            .has("opencl_device_pcie_link_width")
    );
    other.until_rounds(5);
    assert_eq!(sleeper.count("load"), 1);

    host.plug(FIRST, &[("power/runtime_status", "active")]);
    sleeper.until_rounds(2);
    exporter.until_values("opencl_device_pcie_link_width", &[1.0]);

    host.plug(FIRST, &asleep);
    exporter.until_values("opencl_device_pcie_link_width", &[]);
    host.install("nvidia", &gpu(0));
    host.unplug(FIRST);
    exporter.until_problems(&["device_missing"]);
}

fn allowed_processors(process: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    line.unwrap().trim().into()
}

#[test]
fn a_probe_runs_on_its_cards_numa_node_where_it_may() {
    let all = allowed_processors("self");
    let last = all.rsplit([',', '-']).next().unwrap();
    for (near, expected) in [(last, last), ("1000-1023", &all)] {
        let host = Host::new();
        host.plug(FIRST, &[("local_cpulist", near)]);
        let driver = host.install("nvidia", &gpu(1).device_fault(0, "wait_in_kernel", 1));
        driver.close_gate();
        let probe = host.spawn(&["probe"]);
        assert_eq!(
            allowed_processors(&driver.until_waiting().to_string()),
            expected
        );
        driver.open_gate();
        probe.wait().success();
    }
}

#[test]
fn a_loss_shows_also_where_the_new_driver_comes_before_the_old_one_goes() {
    let host = Host::new();
    host.install("old", &gpu(1));
    one_run(&host, &[]);
    let halved = gpu(1).set_devices("CL_DEVICE_MAX_COMPUTE_UNITS", 34);
    host.install("new", &halved.set_devices("CL_DRIVER_VERSION", "580.1"));
    one_run(&host, &[]);
    host.uninstall("old");
    assert_eq!(one_run(&host, &[]).problems(), ["capability_lost"]);
    let events = host.run(&["events"]).stdout;
    assert!(
        events.contains("to 580.1: its compute units went from 68 to 34"),
        "{events}"
    );
}
