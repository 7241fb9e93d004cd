//! The probe and the burn-in on a real runtime, shared by the runtimes of `make test` and `make test-slow`.

use std::fs;

use serde_json::json;

use super::{Host, Metrics, Platform, Runtime, gpu};

pub fn passes_as_itself(runtime: Runtime) {
    let mut host = Host::new();
    host.install_runtime(runtime);
    passes(host, runtime);
}

pub fn passes_as_a_gpu(runtime: Runtime) {
    passes_behind(&gpu(1), runtime);
}

pub fn passes_as_a_cpu(runtime: Runtime) {
    passes_behind(
        &gpu(1)
            .set_device(0, "CL_DEVICE_TYPE", 2)
            .set_device(0, "CL_DEVICE_MAX_COMPUTE_UNITS", 2),
        runtime,
    );
}

/// The probe picks its layout by the device's type, which the test driver supplies.
fn passes_behind(platform: &Platform, runtime: Runtime) {
    let mut host = Host::new();
    host.enable(runtime);
    host.install_description(
        "front",
        &json!({ "platforms": [platform.0], "runtime": runtime.library() }),
    );
    passes(host, runtime);
}

fn passes(mut host: Host, runtime: Runtime) {
    // Mesa fills its kernel cache only on an idle processor, and until then compiles at every launch.
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    host.set_env("OCLGRIND_LOG", host.path("oclgrind.log"));
    // Oclgrind's race check keeps a record for every byte.
    let memory = if runtime == Runtime::Oclgrind {
        "1MiB"
    } else {
        "16MiB"
    };
    let output = host
        .run(&["metrics", "--probe.max-memory", memory])
        .success();
    let metrics = Metrics::parse(&output.stdout);
    assert_eq!(
        metrics.values("opencl_probe_success"),
        [1.0],
        "{}",
        output.stderr
    );
    let speeds = metrics.values("opencl_probe_bandwidth_bytes_per_second");
    assert!(
        speeds.len() == 5 && speeds.iter().all(|speed| (1e3..2e12).contains(speed)),
        "{speeds:?}"
    );
    let has_doubles = metrics.has("opencl_probe_operations_per_second{type='fp64'}");
    let rates = metrics.values("opencl_probe_operations_per_second");
    assert_eq!(rates.len(), 2 + usize::from(has_doubles));
    assert_no_complaint(&host, runtime);

    let sizes = ["--probe.max-memory", memory, "--memory", memory];
    let burnt = host.run(&[&["burn-in", "--json", "--force", "--for=1ms"], &sizes[..]].concat());
    let device = &burnt.success().json()["devices"][0];
    let left_out = device["notes"][0]
        .as_str()
        .map(|note| note.split(' ').next().unwrap());
    let expected = match runtime {
        // Its compiler crashes on the atomics that it offers.
        Runtime::Clover => Some("atomics"),
        // The card that is presented offers doubles, and llvmpipe under rusticl has none.
        Runtime::Rusticl if device["driver"] == "front" => Some("fp64"),
        _ => None,
    };
    assert_eq!(left_out, expected, "{device}");
    assert_no_complaint(&host, runtime);
}

fn assert_no_complaint(host: &Host, runtime: Runtime) {
    if runtime == Runtime::Oclgrind {
        assert_eq!(fs::read_to_string(host.path("oclgrind.log")).unwrap(), "");
    }
}
