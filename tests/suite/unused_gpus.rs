//! A GPU on the bus while no GPU is listed: whether that is a problem, and what `doctor` gives as the cause.

use serde_json::{Value, json};

use crate::problems::FIRST;
use crate::rig::{Host, cases, gpu, machine};

const NVIDIA: [(&str, &str); 3] = [
    ("vendor", "0x10de"),
    ("class", "0x030200"),
    ("driver", "nvidia"),
];
const AMD: [(&str, &str); 3] = [
    ("vendor", "0x1002"),
    ("class", "0x030000"),
    ("driver", "amdgpu"),
];

fn beside_a_cpu(card: &[(&str, &str)], more: &[(&str, &str)]) -> Host {
    let host = Host::new();
    host.plug(FIRST, card);
    host.plug(FIRST, more);
    host.install("cpu", &machine("windows-amd-nvidia-intelcpu")[2]);
    host
}

fn check_and_doctor_say(status: i32, host: Host) {
    let line = host.run(&["check"]).expect_status(status).stdout;
    assert_eq!(line.contains(FIRST), status == 1, "{line}");
    host.run(&["doctor"]).expect_status(status);
    host.run(&["check", "--devices.exclude", FIRST]).success();
}

fn doctor_names(cause: &str, nvml: Value, prepare: impl Fn(&Host)) {
    let host = Host::new();
    host.plug(FIRST, &NVIDIA);
    host.install_description("nvidia", &json!({"platforms": []}));
    host.install_nvml(&nvml);
    prepare(&host);
    let said = host.run(&["doctor"]).expect_status(1).stdout;
    let causes = [
        "fabric manager",
        "does not match",
        "nvidia_uvm",
        "leaves the card out",
    ];
    assert_eq!(
        causes.into_iter().find(|it| said.contains(it)),
        Some(cause),
        "{said}"
    );
    assert!(!said.to_lowercase().contains("install "), "{said}");
}

fn nvswitch(host: &Host) {
    host.plug("0000:05:00.0", &[("driver", "nvidia-nvswitch")]);
}

fn module(host: &Host) {
    host.write("sys/module/nvidia/refcnt", "0");
}

cases! {
    an_nvidia_card_beside_a_cpu_is_unlisted: check_and_doctor_say(1, beside_a_cpu(&NVIDIA, &[]));
    so_is_a_radeon_on_a_board_of_its_own: check_and_doctor_say(1, beside_a_cpu(&AMD, &[("board_info", "type : cem")]));
    an_apu_is_not: check_and_doctor_say(0, beside_a_cpu(&AMD, &[("mem_info_vram_vendor", "unknown")]));
    nor_is_a_card_under_nouveau: check_and_doctor_say(0, beside_a_cpu(&NVIDIA[..2], &[("driver", "nouveau")]));
    nor_is_a_virtual_function: check_and_doctor_say(0, beside_a_cpu(&NVIDIA, &[("physfn", "")]));

    nvml_tells_of_the_fabric: doctor_names("fabric manager", json!({"devices": [{"fabric_state": 2}]}), |_| ());
    so_does_a_switch_on_the_bus: doctor_names("fabric manager", json!({"devices": [{}]}), nvswitch);
    a_fabric_that_is_ready_is_not_blamed: doctor_names("leaves the card out", json!({"devices": [{"fabric_state": 3}]}), nvswitch);
    a_mismatch_is_the_cause_of_a_lacking_module: doctor_names("does not match", json!({"init_error": 18}), module);
    a_lacking_module_is_named: doctor_names("nvidia_uvm", json!({}), module);
}

#[test]
fn the_failure_of_its_vendors_driver_is_the_one_problem() {
    let host = beside_a_cpu(&NVIDIA, &[]);
    host.install("nvidia", &gpu(1).fault("crash_on_load", 1));
    assert_eq!(
        crate::cards::one_run(&host, &[]).problems(),
        ["driver_unusable"]
    );
}
