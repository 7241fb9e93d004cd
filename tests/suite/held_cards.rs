//! A hold on some cards, and the probes that follow its end.

use serde_json::json;

use crate::cards::one_run;
use crate::problems::{FIRST, SECOND};
use crate::rig::{Driver, EXPORTER, Host, Process, cases, gpu, machine};

/// The minor numbers are not in the order of the addresses.
fn two_known_cards() -> (Host, Driver) {
    let host = Host::new();
    host.install_nvml(&json!({"devices": [{"pci_address": FIRST, "minor": 1}, {"pci_address": SECOND, "minor": 0}]}));
    host.plug(
        SECOND,
        &[
            ("drm/renderD129/dev", "226:129"),
            ("drm/card1/dev", "226:1"),
        ],
    );
    let driver = host.install("nvidia", &gpu(2));
    one_run(&host, &[]);
    (host, driver)
}

fn outcomes(host: &Host) -> Vec<String> {
    let probed = host.run(&["probe", "--json"]).json();
    let devices = probed["devices"].as_array().unwrap().iter();
    devices
        .map(|it| it["reason"].as_str().unwrap_or("ok").into())
        .collect()
}

fn holds(arguments: &[&str], expected: [&str; 2]) {
    let (host, driver) = two_known_cards();
    let loads = driver.count("load");
    let paused = host.run(&[&["pause"], arguments].concat()).success();
    assert_eq!(driver.count("load"), loads);
    assert_eq!(outcomes(&host), expected);
    let holds_all = expected == ["paused"; 2];
    assert_eq!(paused.stderr.contains("every card is held"), holds_all);
    assert_eq!(
        one_run(&host, &[]).value("opencl_exporter_paused{scope='probe'}"),
        f64::from(holds_all)
    );
}

cases! {
    an_address_holds_one_card: holds(&[SECOND], ["ok", "paused"]);
    nvidias_file_is_by_the_minor_number: holds(&["/dev/nvidia1"], ["paused", "ok"]);
    a_render_node_holds_its_card: holds(&["/dev/dri/renderD129"], ["ok", "paused"]);
    so_does_a_card_node: holds(&["/dev/dri/card1"], ["ok", "paused"]);
    one_match_that_names_nothing_holds_every_card: holds(&[FIRST, "/dev/nvidia7"], ["paused"; 2]);
    so_does_cpu_on_a_host_without_one: holds(&["cpu"], ["paused"; 2]);
    but_not_for_a_job: holds(&["--job", "cpu"], ["ok"; 2]);
    all_takes_no_match: Host::new().run(&["pause", "--all", FIRST]).expect_status(2);
}

#[test]
fn a_hold_covers_a_platform_that_may_be_listing_the_same_card_and_no_other_maker() {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let unplaced = machine("gtx690")[0]
        .only(&[0])
        .set("CL_PLATFORM_NAME", "Clover");
    host.install("mesa", &unplaced.set_device(0, "CL_DEVICE_EXTENSIONS", ""));
    host.install("amd", &machine("rocm-gfx1030")[0]);
    one_run(&host, &[]);
    host.run(&["pause", FIRST]).success();
    assert_eq!(outcomes(&host), ["ok", "paused", "paused", "ok"]);
}

#[test]
fn pause_waits_only_for_a_probe_of_its_own_cards_and_each_surface_names_the_hold() {
    let (host, _) = two_known_cards();
    let driver = host.install("nvidia", &gpu(2).device_fault(0, "wait_in_kernel", 1));
    driver.close_gate();
    let exporter = host.start_probing(&[]);
    driver.until_waiting();
    host.run(&["pause", "--id=job-7", SECOND]).success();
    host.run(&["pause", "--timeout=100ms", FIRST])
        .expect_status(1);
    driver.open_gate();
    for said in [
        exporter.get("/").text().to_owned(),
        host.run(&["doctor"]).stdout,
        host.run(&["probe", SECOND]).stdout,
    ] {
        assert!(said.contains("job-7"), "{said}");
    }
}

#[test]
fn a_card_that_is_due_is_probed_before_resume_returns() {
    let (host, _) = two_known_cards();
    host.run(&["pause", SECOND]).success();
    let exporter = host.start_probing(&["--probe.interval=1h"]);
    exporter.until_counted(
        &format!("opencl_probe_skips_total{{reason='paused',device_id='{SECOND}'}}"),
        1.0,
    );
    host.run(&["resume", "--wait=1h"]).success();
    assert_eq!(
        exporter
            .scrape()
            .value(&format!("opencl_probe_success{{device_id='{SECOND}'}}")),
        1.0
    );
}

#[test]
fn a_jobs_hold_tells_of_its_own_cards_problems_and_is_short_where_probes_go_beside_jobs() {
    let (host, _) = two_known_cards();
    host.install("nvidia", &gpu(2).device_fault(1, "corrupt", 1));
    let exporter = host.start_probing(&["--probe.beside-jobs"]);
    exporter.until_problems(&["wrong_result"]);
    let problems = |card| {
        host.run(&["pause", "--job", "--for=7d", card])
            .success()
            .json()["problems"]
            .clone()
    };
    assert_eq!(problems(FIRST), json!([]));
    assert_eq!(problems(SECOND)[0]["problem"], "wrong_result");
    assert!(
        host.run(&["doctor"])
            .stdout
            .contains(&format!("{SECOND} for 5 min"))
    );
}

#[test]
fn a_minor_number_from_before_a_reboot_is_not_trusted() {
    let (host, _) = two_known_cards();
    let mut history: serde_json::Value =
        serde_json::from_str(&host.read("state/health.json")).unwrap();
    history["clock"]["boot_id"] = "an earlier one".into();
    host.write("state/health.json", history.to_string());
    host.run(&["pause", "/dev/nvidia1"]).success();
    assert_eq!(outcomes(&host), ["paused"; 2]);
}

#[test]
fn a_running_daemons_is_also_where_a_container_has_its_own_boot_id() {
    let (host, _) = two_known_cards();
    let exporter = host.start(&[]);
    exporter.until_ready();
    host.write("boot_id", "the container's");
    let script =
        r#"mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$0" pause /dev/nvidia1"#;
    let arguments = ["--map-root-user", "--mount", "sh", "-c", script, EXPORTER];
    Process::spawn(host.program("unshare").args(arguments))
        .wait()
        .success();
    assert_eq!(outcomes(&host), ["paused", "ok"]);
}
