//! The test driver against an independent client, so that it and the exporter cannot share a mistake.

use crate::rig::{Host, Process, machine, platform};

fn clinfo(host: &Host, arguments: &[&str]) -> String {
    Process::spawn(host.program("clinfo").args(arguments))
        .wait()
        .success()
        .stdout
}

#[test]
fn clinfo_lists_every_platform_of_a_description() {
    let host = Host::new();
    let platforms: Vec<_> = machine("hybrid-laptop")
        .into_iter()
        .map(|platform| platform.0)
        .collect();
    host.install_description("laptop", &serde_json::json!({ "platforms": platforms }));
    let list = clinfo(&host, &["--list"]);
    assert_eq!(
        (
            list.matches("Platform #").count(),
            list.matches("Device #").count()
        ),
        (2, 3),
        "{list}"
    );
}

#[test]
fn clinfo_reads_the_recorded_values() {
    let host = Host::new();
    host.install("amd", &platform("rocm-gfx1030"));
    for (property, value) in [
        ("CL_DEVICE_GLOBAL_MEM_SIZE", "17163091968"),
        ("CL_DEVICE_MAX_COMPUTE_UNITS", "36"),
        ("CL_DEVICE_MAX_WORK_ITEM_SIZES", "1024 1024 1024"),
        ("CL_DEVICE_TOPOLOGY_AMD", "0c:00.0"),
    ] {
        let line = clinfo(&host, &["--raw", "-d", "0:0", "--prop", property]);
        assert!(line.contains(value), "{property}: {line}");
    }
}
