//! What a driver answers is what the series say.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::rig::{Host, Metrics, Platform, gpu, machine, machine_names, platform, raw};

/// Series, property, and the series' units in one of the property's.
pub const GAUGES: [(&str, &str, f64); 9] = [
    (
        "opencl_device_compute_units",
        "CL_DEVICE_MAX_COMPUTE_UNITS",
        1.0,
    ),
    (
        "opencl_device_global_memory_bytes",
        "CL_DEVICE_GLOBAL_MEM_SIZE",
        1.0,
    ),
    (
        "opencl_device_local_memory_bytes",
        "CL_DEVICE_LOCAL_MEM_SIZE",
        1.0,
    ),
    (
        "opencl_device_max_clock_hertz",
        "CL_DEVICE_MAX_CLOCK_FREQUENCY",
        1e6,
    ),
    (
        "opencl_device_max_allocation_bytes",
        "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
        1.0,
    ),
    (
        "opencl_device_global_memory_cache_bytes",
        "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE",
        1.0,
    ),
    (
        "opencl_device_constant_buffer_bytes",
        "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE",
        1.0,
    ),
    (
        "opencl_device_error_correction",
        "CL_DEVICE_ERROR_CORRECTION_SUPPORT",
        1.0,
    ),
    (
        "opencl_device_free_memory_bytes",
        "CL_DEVICE_GLOBAL_FREE_MEMORY_AMD",
        1024.0,
    ),
];

type Reading = ([String; 3], u64);

fn recorded(platforms: &[Platform], property: &str, unit: f64) -> Vec<Reading> {
    let text = |value: &Value| value.as_str().map_or("unknown", str::trim).to_owned();
    let mut readings = Vec::new();
    for platform in platforms {
        for device in platform.devices() {
            let number = device[property].as_f64().or(device[property][0].as_f64());
            let answered = |number: &f64| *number != 0.0 || !property.ends_with("CLOCK_FREQUENCY");
            let labels = [
                &platform.0["CL_PLATFORM_NAME"],
                &device["CL_DEVICE_NAME"],
                &device["CL_DRIVER_VERSION"],
            ];
            readings.extend(
                number
                    .filter(answered)
                    .map(|number| (labels.map(text), (number * unit) as u64)),
            );
        }
    }
    readings.sort();
    readings
}

fn published(metrics: &Metrics, series: &str) -> Vec<Reading> {
    let mut readings = Vec::new();
    for sample in metrics.select(series) {
        let labels =
            ["platform", "device", "driver_version"].map(|label| sample.label(label).to_owned());
        readings.push((labels, sample.value as u64));
    }
    readings.sort();
    readings
}

fn keys(metrics: &Metrics) -> BTreeSet<[&str; 3]> {
    let devices = metrics.select("opencl_device_info").into_iter();
    devices
        .map(|device| ["platform", "device_id", "driver"].map(|label| device.label(label)))
        .collect()
}

#[test]
fn every_recorded_machine_is_published_as_recorded() {
    for name in machine_names() {
        let (host, platforms) = (Host::new(), machine(&name));
        let devices: usize = platforms
            .iter()
            .map(|platform| platform.devices().len())
            .sum();
        host.install_all(&platforms);
        let exporter = host.start(&["--collector.capabilities"]);
        let metrics = exporter.until_ready();

        assert_eq!(
            metrics.values("opencl_driver_up"),
            vec![1.0; platforms.len()],
            "{name}"
        );
        assert_eq!(
            metrics.values("opencl_device_available"),
            vec![1.0; devices],
            "{name}"
        );
        assert_eq!(
            metrics.sum("opencl_platform_devices"),
            devices as f64,
            "{name}"
        );
        for (series, property, unit) in GAUGES {
            assert_eq!(
                published(&metrics, series),
                recorded(&platforms, property, unit),
                "{name}: {series}"
            );
        }
        let unique: BTreeSet<_> = keys(&metrics)
            .into_iter()
            .map(|[platform, id, _]| (platform, id))
            .collect();
        assert_eq!(
            unique.len(),
            devices,
            "{name}: a platform and device_id stand twice"
        );
        metrics.lint();
    }
}

#[test]
fn ids_do_not_depend_on_which_driver_answers_first() {
    let platforms = machine("amd-same-platform-name-clover-twins");
    let scrapes = [0, 1, 2].map(|last| {
        let host = Host::new();
        host.install_all(&platforms);
        let late = host.install(
            &format!("driver{last}"),
            &platforms[last].fault("wait_on_list", 1),
        );
        late.close_gate();
        let exporter = host.start(&[]);
        exporter.until_counted("opencl_driver_up", 2.0);
        late.open_gate();
        exporter.until_present(4, 0)
    });
    assert_eq!(keys(&scrapes[0]), keys(&scrapes[1]));
    assert_eq!(keys(&scrapes[0]), keys(&scrapes[2]));
}

#[test]
fn the_pci_address_is_read_in_all_three_forms() {
    let host = Host::new();
    let nvidia = gpu(1)
        .set_device(0, "CL_DEVICE_PCI_DOMAIN_ID_NV", 2)
        .set_device(0, "CL_DEVICE_PCI_SLOT_ID_NV", 3 << 3 | 1);
    let amd = platform("rocm-gfx1030").set_device(0, "CL_DEVICE_TOPOLOGY_AMD", [0xc3, 0, 0]);
    host.install_all(&[nvidia, amd, platform("intel-neo-hd630")]);
    let metrics = host.start(&[]).until_present(3, 0);
    assert_eq!(
        metrics.present(),
        ["0000:00:02.0", "0000:c3:00.0", "0002:1a:03.1"]
    );
    let amd = metrics.one("opencl_device_info{pci_address='0000:c3:00.0'}");
    assert_eq!(
        [amd.label("device"), amd.label("model")],
        ["gfx1030", "AMD Radeon RX 6800 XT"]
    );
}

#[test]
fn a_uuid_keeps_its_leading_zeros() {
    let host = Host::new();
    host.install(
        "nvidia",
        &gpu(1).set_device(0, "CL_DEVICE_UUID_KHR", "000102030405060708090a0b0c0d0e0f"),
    );
    let metrics = host.start(&[]).until_present(1, 0);
    assert_eq!(
        metrics.one("opencl_device_info").label("uuid"),
        "00010203-0405-0607-0809-0a0b0c0d0e0f"
    );
}

#[test]
fn an_address_that_two_devices_claim_is_the_id_of_neither() {
    let host = Host::new();
    host.install(
        "nvidia",
        &gpu(2).set_devices("CL_DEVICE_PCI_BUS_ID_NV", 0x1a),
    );
    let metrics = host.start(&[]).until_present(2, 0);
    let ids = metrics.present();
    assert!(
        ids[0] != ids[1] && !ids.contains(&"0000:1a:00.0"),
        "{ids:?}"
    );
}

#[test]
fn every_type_of_device_is_listed_custom_ones_too() {
    let host = Host::new();
    let types = [("gpu", 5), ("cpu", 2), ("accelerator", 8), ("custom", 16)];
    let mut mixed = gpu(4);
    for (position, (_, bits)) in types.iter().enumerate() {
        mixed = mixed.set_device(position, "CL_DEVICE_TYPE", *bits);
    }
    host.install("mixed", &mixed);
    let metrics = host.start(&[]).until_present(4, 0);
    for (name, _) in types {
        metrics.one(&format!("opencl_device_info{{device_type='{name}'}}"));
    }
}

#[test]
fn one_driver_may_have_two_platforms_of_one_name() {
    let host = Host::new();
    let twin = platform("gtx690").0;
    host.install_description("twins", &json!({ "platforms": [twin, twin] }));
    let metrics = host.start(&[]).until_present(4, 0);
    assert_eq!(BTreeSet::from_iter(metrics.present()).len(), 4);
    assert_eq!(metrics.sum("opencl_platform_devices"), 4.0);
}

#[test]
fn a_hundred_identical_devices_get_a_hundred_ids() {
    let host = Host::new();
    host.install("nvidia", &platform("four-m2090").only(&[0; 100]));
    let metrics = host.start(&[]).until_present(100, 0);
    assert_eq!(BTreeSet::from_iter(metrics.present()).len(), 100);
}

#[test]
fn a_refused_or_garbled_property_costs_only_its_own_series() {
    let host = Host::new();
    let garbled = gpu(2)
        .set_device(0, "CL_DEVICE_MAX_COMPUTE_UNITS", json!({ "error": -5 }))
        .set_device(0, "CL_DEVICE_LOCAL_MEM_SIZE", raw(b""))
        .set_device(0, "CL_DEVICE_GLOBAL_MEM_SIZE", raw(b"\x01\x02\x03"))
        .set_device(
            0,
            "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
            json!({ "length": 1u64 << 60 }),
        )
        .set_device(0, "CL_DEVICE_MAX_CLOCK_FREQUENCY", 0);
    host.install("nvidia", &garbled);
    let metrics = host.start(&[]).until_present(2, 0);
    let names = |id: &str| -> BTreeSet<_> {
        let own = metrics
            .samples
            .iter()
            .filter(|sample| sample.label("device_id") == id);
        own.map(|sample| sample.name.trim_start_matches("opencl_device_"))
            .collect()
    };
    let lost = &names("0000:1b:00.0") - &names("0000:1a:00.0");
    let expected = [
        "compute_units",
        "global_memory_bytes",
        "local_memory_bytes",
        "max_allocation_bytes",
        "max_clock_hertz",
    ];
    assert_eq!(lost, BTreeSet::from(expected));
}

#[test]
fn an_unavailable_device_is_still_present() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    host.install("nvidia", &gpu(2).set_device(1, "CL_DEVICE_AVAILABLE", 0));
    let metrics =
        exporter.until_values("opencl_device_available{device_id='0000:1b:00.0'}", &[0.0]);
    assert_eq!(metrics.values("opencl_device_present"), [1.0, 1.0]);
    assert_eq!(metrics.values("opencl_device_compute_units"), [68.0, 68.0]);
}
