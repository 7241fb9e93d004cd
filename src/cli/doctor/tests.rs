use super::checks::problems;
use crate::fixtures::{machine, round};
use crate::health::Status;
use crate::model::facts::{BarredNode, Facts, GpuOnBus, UnregisteredLibrary};
use crate::model::{GpuVendor, Settings};
use crate::state::State;

fn sound() -> Facts {
    Facts {
        has_loader: true,
        ..Facts::default()
    }
}

/// Each problem on a recorded machine, with its text and remedy as one line.
fn on(name: &str, facts: Facts) -> Vec<(Status, String)> {
    let mut state = State::new(Settings {
        probe_disabled: true,
        ..Settings::default()
    });
    round(&mut state, &[("driver", &machine(name))]);
    let found = problems(&facts, &state.snapshot(), Default::default()).into_iter();
    found
        .map(|problem| {
            (
                problem.status,
                format!("{} {}", problem.text, problem.remedy),
            )
        })
        .collect()
}

fn assert_only(found: &[(Status, String)], status: Status, words: &str) {
    assert!(
        matches!(found, [(own, text)] if *own == status && text.contains(words)),
        "{found:?}"
    );
}

#[test]
fn a_vendors_library_matters_only_while_none_of_its_cards_is_listed() {
    let library = UnregisteredLibrary {
        path: "/lib/libnvidia-opencl.so.1".into(),
        icd_name: "nvidia",
        vendor: Some(GpuVendor::Nvidia),
    };
    let facts = Facts {
        unregistered: vec![library],
        ..sound()
    };
    assert_eq!(on("gtx690", facts.clone()), []);
    assert_only(&on("rocm-gfx1030", facts), Status::Critical, "nvidia.icd");
}

#[test]
fn an_unused_integrated_gpu_beside_a_working_device_is_no_fault() {
    let gpu = GpuOnBus {
        address: "0000:00:02.0".to_owned().try_into().unwrap(),
        vendor: GpuVendor::Intel,
        kernel_driver: None,
    };
    let facts = Facts {
        gpus: vec![gpu],
        ..sound()
    };
    assert_only(&on("gtx690", facts.clone()), Status::Ok, "0000:00:02.0");
    assert_only(
        &on("intel-fpga-and-emulator", facts),
        Status::Ok,
        "intel-opencl-icd",
    );
}

#[test]
fn a_barred_node_names_the_group_to_join() {
    let node = BarredNode {
        path: "/dev/kfd".into(),
        group: "render".into(),
    };
    assert_only(
        &on(
            "gtx690",
            Facts {
                barred_nodes: vec![node],
                ..sound()
            },
        ),
        Status::Critical,
        "usermod -aG render",
    );
}

#[test]
fn nvidias_versions_must_agree() {
    let with_library = |version: &str| Facts {
        nvidia_module_version: Some("550.54.14".into()),
        nvidia_library_version: Some(version.into()),
        ..sound()
    };
    assert_eq!(on("gtx690", with_library("550.54.14")), []);
    assert_only(
        &on("gtx690", with_library("550.90.07")),
        Status::Critical,
        "550.90.07",
    );
}
