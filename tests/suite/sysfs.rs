//! What the PCI tree says of a device.

use crate::rig::{Host, gpu, platform};

const CARD: &str = "0000:1a:00.0";

fn link<'a>(
    width: &'a str,
    most: &'a str,
    vendor: &'a str,
    class: &'a str,
) -> [(&'a str, &'a str); 4] {
    [
        ("current_link_width", width),
        ("max_link_width", most),
        ("vendor", vendor),
        ("class", class),
    ]
}

/// The published width and maximum of the one card's link.
fn widths(host: &Host) -> (Vec<f64>, Vec<f64>) {
    host.install("nvidia", &gpu(1));
    let metrics = host.start(&[]).until_ready();
    assert_eq!(metrics.value("opencl_device_on_bus"), 1.0);
    (
        metrics.values("opencl_device_pcie_link_width"),
        metrics.values("opencl_device_pcie_max_link_width"),
    )
}

#[test]
fn without_a_pci_tree_nothing_is_said_of_the_bus() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    assert!(
        !host
            .start(&[])
            .until_present(1, 0)
            .has("opencl_device_on_bus")
    );
}

#[test]
fn a_missing_card_is_followed_from_its_driver_to_vfio_and_off_the_bus() {
    let host = Host::new();
    host.plug(CARD, &[("driver", "nvidia"), ("current_link_width", "16")]);
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&[]);
    exporter.until_values(
        "opencl_device_kernel_driver_info{kernel_driver='nvidia'}",
        &[1.0],
    );

    host.install("nvidia", &gpu(0));
    host.plug(CARD, &[("driver", "vfio-pci")]);
    exporter.until_present(0, 1);
    let metrics = exporter.until_values(
        "opencl_device_kernel_driver_info{kernel_driver='vfio-pci'}",
        &[1.0],
    );
    assert_eq!(metrics.value("opencl_device_on_bus"), 1.0);
    assert!(!metrics.has("opencl_device_pcie_link_width"));

    host.unplug(CARD);
    let metrics = exporter.until_values("opencl_device_on_bus", &[0.0]);
    assert!(!metrics.has("opencl_device_kernel_driver_info"));
}

#[test]
fn the_bus_is_still_watched_once_the_driver_is_uninstalled() {
    let host = Host::new();
    host.plug(CARD, &[]);
    host.install("nvidia", &gpu(1));
    let exporter = host.start(&[]);
    exporter.until_present(1, 0);
    host.uninstall("nvidia");
    assert_eq!(
        exporter.until_present(0, 1).value("opencl_device_on_bus"),
        1.0
    );
    host.unplug(CARD);
    exporter.until_values("opencl_device_on_bus", &[0.0]);
}

#[test]
fn a_wide_card_in_a_narrow_slot_is_at_its_maximum() {
    let host = Host::new();
    host.plug("0000:00:01.0", &link("8", "8", "0x8086", "0x060400"));
    host.plug(
        "0000:00:01.0/0000:1a:00.0",
        &link("8", "16", "0x10de", "0x030000"),
    );
    assert_eq!(widths(&host), (vec![8.0], vec![8.0]));
}

#[test]
fn the_link_is_read_at_the_slot_above_the_cards_own_bridges() {
    let host = Host::new();
    let mut chain = "0000:00:01.0".to_owned();
    host.plug(&chain, &link("4", "16", "0x1022", "0x060400"));
    for (address, width, class) in [
        ("0000:18:00.0", "4", "0x060400"),
        ("0000:19:00.0", "16", "0x060400"),
        (CARD, "16", "0x030000"),
    ] {
        chain = format!("{chain}/{address}");
        host.plug(&chain, &link(width, "16", "0x1002", class));
    }
    assert_eq!(widths(&host), (vec![4.0], vec![16.0]));
}

#[test]
fn a_width_that_means_unknown_gives_no_series() {
    for (width, most) in [("0", "255"), ("Unknown", ""), ("-1", "1e9")] {
        let host = Host::new();
        host.plug(CARD, &link(width, most, "0x10de", "0x030000"));
        assert_eq!(widths(&host), (vec![], vec![]), "{width}");
    }
}

#[test]
fn a_card_whose_driver_gives_no_domain_is_found_in_its_own() {
    let host = Host::new();
    host.plug(
        "0001:0c:00.0",
        &[("class", "0x030000"), ("gpu_busy_percent", "100")],
    );
    host.plug("0000:0c:00.0", &[("class", "0x020000")]);
    let driver = host.install("amd", &platform("rocm-gfx1030"));
    let table = host.run(&["probe"]).success().stdout;
    assert!(
        table.contains("0001:0c:00.0") && table.contains("busy"),
        "{table}"
    );
    assert_eq!(driver.count("context"), 0);
}
