//! A state folder on a disk that fills up.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use crate::rig::{EXPORTER, Exporter, Host, gpu, until};

#[test]
#[ignore = "needs root"]
fn a_full_disk_keeps_the_old_inventory_and_the_new_one_is_saved_once_there_is_room() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    // In a mount namespace of its own, the small disk goes away with the daemon.
    let script = "mount -t tmpfs -o size=256k tmpfs state && exec \"$0\" --probe.disable";
    let exporter = Exporter::start(
        host.program("unshare")
            .args(["--mount", "sh", "-c", script, EXPORTER]),
    );
    let state = PathBuf::from(format!("/proc/{}/cwd/state", exporter.process.pid()));
    let inventory = || fs::read_to_string(state.join("inventory.json")).unwrap_or_default();
    until("the inventory is saved", || {
        inventory().contains("0000:1b:00.0")
    });
    let saved = inventory();

    let filling = fs::write(state.join("filler"), vec![1; 1 << 20]);
    assert_eq!(filling.unwrap_err().kind(), ErrorKind::StorageFull);
    host.install("nvidia", &gpu(3));
    exporter.until_present(3, 0);
    exporter.until_values("opencl_exporter_state_ok", &[0.0]);
    assert_eq!(inventory(), saved);
    until("the log gives the cause", || {
        exporter.log().contains("No space left")
    });

    // The card that is lost is in no file, and the command's own look finds nothing amiss.
    host.install("nvidia", &gpu(2));
    exporter.until_present(2, 1);
    let line = host
        .run(&["check", "--state.directory", state.to_str().unwrap()])
        .expect_status(2)
        .stdout;
    assert!(line.contains("(0000:1c:00.0) is missing"), "{line}");

    fs::remove_file(state.join("filler")).unwrap();
    exporter.until_values("opencl_exporter_state_ok", &[1.0]);
    assert!(inventory().contains("0000:1c:00.0"));
}

#[test]
#[ignore = "needs root"]
fn a_commands_wrong_result_reaches_the_daemon_on_a_disk_that_is_full_of_files() {
    let host = Host::new();
    host.install("nvidia", &gpu(1).device_fault(0, "corrupt", 1));
    let script = "mount -t tmpfs -o nr_inodes=32 tmpfs state && exec \"$0\" --probe.disable";
    let exporter = Exporter::start(
        host.program("unshare")
            .args(["--mount", "sh", "-c", script, EXPORTER]),
    );
    exporter.until_present(1, 0);
    let state = format!("/proc/{}/cwd/state", exporter.process.pid());
    fs::remove_file(format!("{state}/reserve")).unwrap();
    let fillers = (0..).take_while(|number| fs::write(format!("{state}/{number}"), "").is_ok());
    assert!(fillers.count() < 32);

    host.run(&["probe", "--state.directory", &state])
        .expect_status(1);
    exporter.until_problems(&["state_not_saved", "wrong_result"]);
}
