//! What holds for every story, for the event log, and between the kinds and the shipped rules.

use std::collections::BTreeSet;

use proptest::prelude::*;
use strum::VariantArray;

use super::host::Host;
use super::step::Step::{self, *};
use crate::fixtures::{path, seeded};
use crate::health::{EventKind, EventLog, Kind, Status};
use crate::model::FailureReason::{Crash, WrongResult};

#[rustfmt::skip]
const STEPS: &[Step] = &[
    Lists("abc"), Lists("abc"), Lists("ab"), Lists("c"), Lists(""), MesaLists("ab"), MesaLists("b"), Crashes("nv"), Crashes("mesa"),
    TimesOut("nv"), Uninstalled("mesa"), Unavailable("a"), Unavailable(""), Vfio("c"), Vfio(""), Narrow("b"), NewDriverVersion,
    Stuck(&["nv"]), Stuck(&[]), Pass("abc"), Fail("a", Crash), Fail("abc", Crash), Fail("b", WrongResult), MesaFail("ab"),
    Speed("a", 0.1), Minutes(1), Minutes(11), Minutes(130), Restart(1), Reboot, PauseAll, Resume, Clear("a"), Expect("gpu=4"),
    Plugged("abcd"), Offers(2), Offers(8), Exclusive("a"),
];

fn story() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(prop::sample::select(STEPS), 1..40)
}

fn open(host: &Host) -> Vec<(Kind, String, bool)> {
    let problems = host.verdict.problems.iter();
    problems
        .map(|it| (it.kind, it.subject.key().1.into(), it.has_alerted()))
        .collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_restart_neither_ends_nor_begins_a_problem_or_its_alert(story in story()) {
        let mut host = Host::default();
        host.tell(&story);
        let before = open(&host);
        host.events.clear();
        host.tell(&[Restart(0)]);
        prop_assert_eq!((open(&host), host.events), (before, Vec::new()));
    }

    #[test]
    fn a_card_that_its_driver_has_lost_is_never_healthy_and_a_second_look_changes_nothing(story in story()) {
        let mut host = Host::default();
        for step in story {
            host.tell(&[step]);
            let verdict = &host.verdict;
            for device in &verdict.snapshot.devices {
                let is_lent = verdict.condition(device) == crate::health::Condition::PassedThrough;
                prop_assert!(device.is_available() != Some(false) || is_lent || !verdict.is_healthy(device));
            }
            host.events.clear();
            host.tell(&[Minutes(0), Events("")]);
        }
    }
}

#[test]
fn a_card_that_flaps_for_days_pushes_out_only_its_own_events() {
    let mut host = Host::default();
    host.tell(&[
        Lists("ab"),
        Fail("a", WrongResult),
        Times(600, &[Lists("b"), Lists("ab")]),
    ]);
    let log = EventLog::from_iter(host.events.clone());
    let kept = log.all();
    assert_eq!((kept.len(), kept.last()), (1000, host.events.last()));
    assert_eq!(kept[..3], host.events[..3]);
    assert_eq!(
        (kept[2].kind, kept[2].problem),
        (EventKind::ProblemBegan, Some(Kind::WrongResult))
    );
}

#[test]
fn the_shipped_rules_wait_as_long_as_the_kinds_say() {
    let rules = std::fs::read_to_string(path("../packaging/prometheus/opencl.rules.yml")).unwrap();
    for kind in Kind::VARIANTS {
        let selector = format!("{{problem=\"{kind}\"}}");
        let comparison = rules
            .split_once(&selector)
            .map(|(_, rest)| rest.lines().next().unwrap().rsplit_once(") ").unwrap().1);
        let expected = kind.alert_delay().map(|delay| match delay.as_secs() {
            0 => "> 0".to_owned(),
            seconds => format!(">= {seconds}"),
        });
        assert_eq!(comparison, expected.as_deref(), "{kind}");
        let before = rules.split_once(&selector).map(|(before, _)| before);
        let alert = before.and_then(|it| it.rsplit_once("- alert: ")?.1.lines().next());
        assert_eq!(alert, kind.alert().map(|(name, _)| name));
    }
}

#[test]
fn the_dashboards_call_the_same_kinds_critical() {
    let critical = Kind::VARIANTS
        .iter()
        .filter(|kind| kind.status() == Status::Critical);
    let critical = BTreeSet::from_iter(critical.map(Kind::to_string));
    for name in ["fleet", "device"] {
        let text = std::fs::read_to_string(path(&format!("../dashboards/{name}.json"))).unwrap();
        let lists = text.split(|c: char| !(c.is_ascii_lowercase() || "_|".contains(c)));
        // One list is of all that is no warning. A short one is of devices alone, or of the rest.
        let kinds = |list: &str| {
            let kinds = list.split('|').filter(|kind| *kind != "passed_through");
            BTreeSet::from_iter(kinds.map(String::from))
        };
        let lists = Vec::from_iter(
            lists
                .map(kinds)
                .filter(|it| it.len() > 1 && it.contains("flapping")),
        );
        let (whole, short): (Vec<_>, Vec<_>) = (lists.into_iter())
            .partition(|it| it.contains("wrong_result") && it.contains("driver_down"));
        assert!(
            !whole.is_empty() && whole.iter().all(|it| *it == critical),
            "{name}"
        );
        assert!(
            short.is_empty() || BTreeSet::from_iter(short.into_iter().flatten()) == critical,
            "{name}"
        );
    }
}
