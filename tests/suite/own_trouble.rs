//! The exporter's own trouble never passes for a verdict on a card.

use std::fs;
use std::os::unix::net::UnixDatagram;

use rustix::process::{Pid, kill_process};

use crate::inventory::host_with_a_lost_card;
use crate::rig::{Host, Signal, gpu, until};

#[test]
fn a_wedged_cards_sysfs_does_not_stop_the_watch_on_the_others() {
    let mut host = Host::new();
    host.allow_stalls();
    for address in ["0000:1a:00.0", "0000:1b:00.0"] {
        host.plug(
            address,
            &[("current_link_width", "16"), ("driver", "nvidia")],
        );
    }
    host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_values("opencl_device_pcie_link_width", &[16.0, 16.0]);

    host.write("stall", "0000:1a:00.0/current_link_width");
    until("the log tells of it", || {
        exporter.log().contains("do not answer")
    });
    host.unplug("0000:1b:00.0");
    host.install("nvidia", &gpu(1));
    exporter.until_present(1, 1);
    exporter.until_values("opencl_device_on_bus", &[0.0, 1.0]);
    assert_eq!(exporter.get("/-/healthy").status, 200);
    assert!(
        host.run(&["check"])
            .expect_status(2)
            .stdout
            .contains("0000:1b:00.0")
    );

    host.plug("0000:1a:00.0", &[("current_link_width", "8")]);
    fs::remove_file(host.path("stall")).unwrap();
    exporter.until_values("opencl_device_pcie_link_width", &[8.0]);
}

#[test]
fn the_loop_feeds_systemds_watchdog() {
    let mut host = Host::new();
    let socket = UnixDatagram::bind(host.path("notify")).unwrap();
    socket.set_nonblocking(true).unwrap();
    host.set_env("NOTIFY_SOCKET", host.path("notify"));
    let _exporter = host.start(&[]);
    let (mut message, mut notices) = ([0; 64], 0);
    until("two notices have come", || {
        let length = socket.recv(&mut message).unwrap_or(0);
        notices += usize::from(message[..length].starts_with(b"WATCHDOG=1"));
        notices == 2
    });
}

#[test]
fn the_time_in_which_daemon_and_worker_are_frozen_is_no_drivers_timeout() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(1).fault("wait_on_list", 1));
    driver.close_gate();
    let exporter = host.start(&["--enumerate.timeout=3s"]);
    let worker = Pid::from_raw(driver.until_waiting() as i32).unwrap();
    exporter.process.signal(Signal::STOP);
    kill_process(worker, Signal::STOP).unwrap();
    // The freeze itself is what is tested.
    std::thread::sleep(std::time::Duration::from_millis(3500));
    exporter.process.signal(Signal::CONT);
    exporter.scrape();
    driver.open_gate();
    kill_process(worker, Signal::CONT).unwrap();
    assert_eq!(
        exporter
            .until_present(1, 0)
            .sum("opencl_driver_failures_total"),
        0.0
    );
}

#[test]
fn what_was_learnt_while_the_inventory_was_unreadable_is_merged_with_it() {
    let host = host_with_a_lost_card();
    let inventory = host.path("state/inventory.json");
    fs::rename(&inventory, host.path("kept")).unwrap();
    fs::create_dir(&inventory).unwrap();
    let cards = gpu(3)
        .set_device(2, "CL_DEVICE_NAME", "Another")
        .only(&[0, 2])
        .device_fault(0, "corrupt", 1);
    host.install("nvidia", &cards);
    let exporter = host.start_probing(&[]);
    exporter.until_probed(2);
    host.install("nvidia", &gpu(1));
    exporter.until_problems(&["device_missing", "state_not_saved", "wrong_result"]);

    // In one step, since a directory without an inventory is that of a new host.
    let (folder, flags) = (rustix::fs::CWD, rustix::fs::RenameFlags::EXCHANGE);
    rustix::fs::renameat_with(folder, host.path("kept"), folder, &inventory, flags).unwrap();
    let expected = ["device_missing", "device_missing", "wrong_result"];
    assert_eq!(
        exporter.until_problems(&expected).missing(),
        ["0000:1b:00.0", "0000:1c:00.0"]
    );
    exporter.end(Signal::KILL);
    assert_eq!(host.start(&[]).until_ready().problems(), expected);
    assert!(!host.run(&["events"]).stdout.contains("wrong_again"));
}

#[test]
fn forget_knows_the_loss_that_the_daemon_could_not_save() {
    let host = Host::new();
    host.write("state/inventory.json", r#"{"version": 99}"#);
    host.install("nvidia", &gpu(2));
    let exporter = host.start(&[]);
    exporter.until_present(2, 0);
    host.install("nvidia", &gpu(1));
    exporter.until_present(1, 1);
    host.run(&["forget", "--missing"]).success();
    exporter.until_present(1, 0);
}

#[test]
fn pause_warns_unless_a_daemon_has_seen_the_hold() {
    let host = Host::new();
    assert!(
        host.run(&["pause"])
            .success()
            .stderr
            .contains("no daemon is running")
    );
    let exporter = host.start(&[]);
    assert_eq!(host.run(&["pause"]).success().stderr, "");
    exporter.process.signal(Signal::STOP);
    assert!(
        host.run(&["pause"])
            .success()
            .stderr
            .contains("may not see the hold")
    );
}
