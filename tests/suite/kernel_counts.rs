//! The kernel's counts of a card's errors, and whose they are.

use crate::cards::one_run;
use crate::problems::{AGE, FIRST, SECOND};
use crate::rig::{Host, cases, gpu, platform};

const ROOT: &str = "0000:00:01.0";
const UPSTREAM: &str = "0000:00:01.0/0000:18:00.0";
const PORTS: [&str; 2] = [
    "0000:00:01.0/0000:18:00.0/0000:19:00.0",
    "0000:00:01.0/0000:18:00.0/0000:19:01.0",
];
const RADEON: &str = "0000:0c:00.0";

fn corrected(count: u64) -> String {
    format!("RxErr 0\nBadTLP 99999\nTOTAL_ERR_COR {count}")
}

/// The cards that are blamed when a file changes. Each card is behind a port of one switch.
fn blamed(cards: usize, chain: &str, file: &str, texts: [&str; 2]) -> Vec<String> {
    let host = Host::new();
    for bridge in [ROOT, UPSTREAM, PORTS[0], PORTS[1]] {
        host.plug(bridge, &[("class", "0x060400")]);
    }
    for (port, card) in PORTS.iter().zip([FIRST, SECOND]).take(cards) {
        host.plug(&format!("{port}/{card}"), &[("class", "0x030000")]);
        host.plug(
            &format!("{port}/{}", card.replace(".0", ".2")),
            &[("class", "0x0c0330")],
        );
    }
    host.install("nvidia", &gpu(cards));
    let [before, after] = texts.map(|text| {
        host.plug(chain, &[(file, text)]);
        one_run(&host, &[])
    });
    assert!(before.problems().is_empty());
    let found = after.select(&format!("{AGE}{{problem='hardware_errors'}}"));
    found
        .iter()
        .map(|it| it.label("device_id").into())
        .collect()
}

const NOBODY: [&str; 0] = [];

cases! {
    a_storm_on_a_cards_own_port_is_that_cards:
        assert_eq!(blamed(2, PORTS[1], "aer_dev_correctable", [&corrected(7), &corrected(507)]), [SECOND]);
    a_few_errors_are_nothing: assert_eq!(blamed(2, PORTS[1], "aer_dev_correctable", [&corrected(7), &corrected(506)]), NOBODY);
    a_cards_own_fatal_error_counts:
        assert_eq!(blamed(2, &format!("{}/{FIRST}", PORTS[0]), "aer_dev_fatal", ["TOTAL_ERR_FATAL 0", "TOTAL_ERR_FATAL 1"]), [FIRST]);
    a_root_port_with_one_card_tells_of_it: assert_eq!(blamed(1, ROOT, "aer_rootport_total_err_fatal", ["0", "1"]), [FIRST]);
    a_root_port_with_two_cards_blames_neither: assert_eq!(blamed(2, ROOT, "aer_rootport_total_err_fatal", ["0", "1"]), NOBODY);
    a_file_that_was_unreadable_shows_the_past: assert_eq!(blamed(1, ROOT, "aer_rootport_total_err_fatal", ["", "1"]), NOBODY);
}

#[test]
fn a_radeons_error_that_came_while_it_was_unwatched_is_read_once_it_is_awake_and_ends_by_clear() {
    let host = Host::new();
    host.install("amd", &platform("rocm-gfx1030"));
    let after = |status, counts| {
        host.plug(
            RADEON,
            &[
                ("power/runtime_status", status),
                ("ras/umc_err_count", counts),
            ],
        );
        one_run(&host, &[]).problems().join(" ")
    };
    assert_eq!(after("active", "ue: 2\nce: 7"), "");
    assert_eq!(after("active", "ue: 2\nce: 9000"), "");
    assert_eq!(after("suspended", "ue: 3\nce: 9000"), "");
    assert_eq!(after("active", "ue: 3\nce: 9000"), "hardware_errors");
    assert_eq!(after("active", "ue: 0\nce: 0"), "hardware_errors");
    assert!(!host.read("state/health.json").contains("hardware"));
    assert!(
        host.run(&["clear", RADEON])
            .success()
            .stdout
            .contains("Ended: hardware_errors")
    );
    assert_eq!(after("active", "ue: 0\nce: 0"), "");
}

#[test]
fn without_a_daemon_clear_ends_a_rise_that_only_commands_have_seen_and_no_later_one() {
    let host = Host::new();
    host.install("amd", &platform("rocm-gfx1030"));
    let counts = |text| host.plug(RADEON, &[("ras/umc_err_count", text)]);
    counts("ue: 0");
    one_run(&host, &[]);
    counts("ue: 1");
    host.run(&["check"]).expect_status(1);
    host.run(&["clear", RADEON]).success();
    host.run(&["check"]).success();
    counts("ue: 2");
    host.run(&["check"]).expect_status(1);
}
