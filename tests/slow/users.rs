//! A daemon that runs as a service user, and commands that run as root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;

use crate::rig::{EXPORTER, Exporter, Host, Process, gpu};

const NOBODY: u32 = 65534;

/// Copies the program into the host, since the build folder may be closed to other users.
fn host_for_a_service_user() -> Host {
    let host = Host::new();
    Process::spawn(host.program("cp").args([EXPORTER, "opencl-exporter"]))
        .wait()
        .success();
    for folder in ["state", "tmp", "lib"] {
        chown(host.path(folder), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    host
}

fn start_as_the_service_user(host: &Host) -> Exporter {
    Exporter::start(
        host.program(host.path("opencl-exporter"))
            .uid(NOBODY)
            .gid(NOBODY),
    )
}

/// Runs a command as root, under a mask that would close its files to the service user.
fn administer(host: &Host, arguments: &[&str]) {
    let script = ["-c", "umask 077 && exec \"$0\" \"$@\"", EXPORTER];
    Process::spawn(host.program("sh").args(script).args(arguments))
        .wait()
        .success();
}

#[test]
#[ignore = "needs root"]
fn roots_commands_reach_the_service_and_leave_it_no_file_that_it_cannot_use() {
    let host = host_for_a_service_user();
    host.install("nvidia", &gpu(3));
    administer(&host, &["metrics"]);
    host.install("nvidia", &gpu(1));
    administer(&host, &["metrics", "--probe.disable"]);
    administer(&host, &["forget", "0000:1c:00.0"]);
    administer(&host, &["pause"]);

    let exporter = start_as_the_service_user(&host);
    let metrics = exporter.until_ready();
    assert_eq!(metrics.missing(), ["0000:1b:00.0"]);
    assert_eq!(metrics.values("opencl_exporter_paused"), [0.0, 1.0]);
    administer(&host, &["forget", "--missing"]);
    administer(&host, &["resume"]);
    let metrics = exporter.until_counted("opencl_probe_runs_total", 1.0);
    assert_eq!(metrics.values("opencl_device_present"), [1.0]);
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    assert_eq!(metrics.value("opencl_exporter_state_ok"), 1.0);
}

#[test]
#[ignore = "needs root"]
fn a_state_folder_that_the_service_may_only_read_still_gives_its_devices() {
    let host = host_for_a_service_user();
    host.install("nvidia", &gpu(2));
    administer(&host, &["metrics", "--probe.disable"]);
    chown(host.path("state"), Some(0), Some(0)).unwrap();
    let stored = fs::read(host.path("state/inventory.json")).unwrap();

    host.install("nvidia", &gpu(1));
    let exporter = start_as_the_service_user(&host);
    exporter.until_values("opencl_probe_success", &[1.0]);
    assert_eq!(
        exporter
            .until_present(1, 1)
            .value("opencl_exporter_state_ok"),
        0.0
    );
    assert_eq!(fs::read(host.path("state/inventory.json")).unwrap(), stored);

    // It cannot tell a command what it knows, and the command says so.
    host.install("nvidia", &gpu(2));
    assert!(
        host.run(&["check"])
            .expect_status(3)
            .stdout
            .contains("no socket")
    );
}

#[test]
#[ignore = "needs root"]
fn a_pause_that_the_service_cannot_see_fails() {
    let host = host_for_a_service_user();
    host.install("nvidia", &gpu(1));
    let exporter = start_as_the_service_user(&host);
    exporter.until_present(1, 0);
    // It can still write its files and answer on its socket, but not list the folder.
    fs::set_permissions(host.path("state"), Permissions::from_mode(0o300)).unwrap();
    let refused = host.run(&["pause"]).expect_status(1);
    assert!(
        refused.stderr.contains("does not see the hold"),
        "{refused:?}"
    );
}

#[test]
#[ignore = "needs root"]
fn a_user_who_may_not_write_the_state_can_neither_convict_a_card_nor_clear_it() {
    let host = host_for_a_service_user();
    host.install(
        "nvidia",
        &gpu(2).set_devices("faults", serde_json::json!({"corrupt": 1})),
    );
    chown(host.path("state"), Some(0), Some(0)).unwrap();
    let exporter = host.start(&[]);
    host.run(&["probe", "0000:1a:00.0"]).expect_status(1);
    let as_nobody = |arguments: &[&str]| {
        let mut command = host.program(host.path("opencl-exporter"));
        Process::spawn(command.args(arguments).uid(NOBODY).gid(NOBODY)).wait()
    };
    let probed = as_nobody(&["probe", "0000:1b:00.0"]).expect_status(1);
    assert!(probed.stderr.contains("will be forgotten"), "{probed:?}");
    as_nobody(&["clear", "--all"]).expect_status(1);
    let metrics = exporter.scrape();
    assert_eq!(
        metrics.value("opencl_device_healthy{device_id='0000:1a:00.0'}"),
        0.0
    );
    assert_eq!(
        metrics.value("opencl_device_healthy{device_id='0000:1b:00.0'}"),
        1.0
    );
}
