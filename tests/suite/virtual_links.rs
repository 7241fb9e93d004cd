//! Links that are not a slot's: in a virtual machine, on a built-in GPU, and with no known maximum.

use serde_json::json;

use crate::cards::one_run;
use crate::problems::FIRST;
use crate::rig::{Host, Platform, cases, gpu};

/// The problems after a load on a link of eight lanes of sixteen, and then after one on two lanes.
fn narrowing(card: Platform, max_width: &str, prepare: impl Fn(&Host)) -> [usize; 2] {
    let host = Host::new();
    host.install("nvidia", &card);
    host.plug("0000:00:02.0", &[("max_link_width", "16")]);
    prepare(&host);
    ["8", "2"].map(|width| {
        let files = [
            ("current_link_width", width),
            ("max_link_width", max_width),
            ("gpu_busy_percent", "100"),
        ];
        host.plug(&format!("0000:00:02.0/{FIRST}"), &files);
        one_run(&host, &[]).problems().len()
    })
}

fn on(vendor: &str, product: &str) -> impl Fn(&Host) {
    move |host| {
        host.write("sys/class/dmi/id/sys_vendor", vendor);
        host.write("sys/class/dmi/id/product_name", product);
    }
}

fn nvml_says(mode: u32) -> impl Fn(&Host) {
    move |host| {
        _ = host.install_nvml(
            &json!({"devices": [{"pci_address": FIRST, "virtualization_mode": mode}]}),
        )
    }
}

fn nvml_tells_of_a_guest_once(host: &Host) {
    nvml_says(1)(host);
    one_run(host, &[]);
    host.install_nvml(&json!({"devices": [{"pci_address": FIRST, "query_error": 999}]}));
}

cases! {
    a_guests_link_is_held_to_its_own_past: assert_eq!(narrowing(gpu(1), "16", on("Microsoft Corporation", "Virtual Machine")), [0, 1]);
    so_is_a_clouds: assert_eq!(narrowing(gpu(1), "16", on("Amazon EC2", "g5.xlarge")), [0, 1]);
    but_not_a_clouds_whole_machines: assert_eq!(narrowing(gpu(1), "16", on("Amazon EC2", "g4dn.metal")), [1, 1]);
    nor_a_laptops_of_a_hypervisors_maker: assert_eq!(narrowing(gpu(1), "16", on("Microsoft Corporation", "Surface Book 3")), [1, 1]);
    nvml_may_tell_of_the_guest: assert_eq!(narrowing(gpu(1), "16", nvml_says(1)), [0, 1]);
    and_a_refusal_does_not_take_that_back: assert_eq!(narrowing(gpu(1), "16", nvml_tells_of_a_guest_once), [0, 1]);
    the_host_of_a_vgpu_is_none: assert_eq!(narrowing(gpu(1), "16", nvml_says(3)), [1, 1]);
    a_built_in_gpus_link_is_not_judged: assert_eq!(narrowing(gpu(1).set_device(0, "CL_DEVICE_HOST_UNIFIED_MEMORY", 1), "16", |_| ()), [0, 0]);
    nor_is_that_of_a_card_that_tells_no_maximum: assert_eq!(narrowing(gpu(1), "255", |_| ()), [0, 0]);
}
