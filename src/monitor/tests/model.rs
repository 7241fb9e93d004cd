//! Whatever happens, a listed card has a wrong result exactly if nobody has cleared its last one.
//! `PROPTEST_CASES=100000 cargo test --release model` runs more sequences.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::host::{Host, SAVED_FILES, convicted, pass, uuid, wrong};
use crate::fixtures::seeded;
use crate::model::Settings;
use crate::monitor::{DaemonMonitor, Purpose};

const GARBAGE: &str = "garbled\n";
const CARDS: u8 = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    DaemonFinds(usize),
    CommandFinds {
        slot: usize,
        is_interrupted: bool,
    },
    MetricsFinds {
        slot: usize,
        is_interrupted: bool,
    },
    Passes(usize),
    Metrics,
    /// A move, if one of the slots is empty.
    Swap(usize, usize),
    /// A spare, or a card that returns, or none. It leaves any slot that it had.
    Fit(usize, Option<u8>),
    SecondPlatform,
    OtherOrder,
    Forget {
        hidden: Option<usize>,
    },
    Clear(usize),
    ClearByUuid(u8),
    Restart,
    Stop,
    Kill,
    /// The daemon starts, and is killed once it has saved this many files.
    KillWhileSaving(usize),
    DiskFillsOrEmpties,
    Damage(usize),
}

fn any_step() -> impl Strategy<Value = Step> {
    let (slot, file) = (0..3_usize, 0..SAVED_FILES.len());
    let finding = (slot.clone(), prop::bool::weighted(0.3));
    prop_oneof![
        2 => slot.clone().prop_map(Step::DaemonFinds),
        3 => finding.clone().prop_map(|(slot, is_interrupted)| Step::CommandFinds { slot, is_interrupted }),
        1 => finding.prop_map(|(slot, is_interrupted)| Step::MetricsFinds { slot, is_interrupted }),
        1 => slot.clone().prop_map(Step::Passes),
        1 => Just(Step::Metrics),
        3 => (slot.clone(), slot.clone()).prop_map(|(one, other)| Step::Swap(one, other)),
        4 => (slot.clone(), prop::option::weighted(0.7, 0..CARDS)).prop_map(|(slot, card)| Step::Fit(slot, card)),
        2 => Just(Step::SecondPlatform),
        1 => Just(Step::OtherOrder),
        2 => prop::option::of(slot.clone()).prop_map(|hidden| Step::Forget { hidden }),
        2 => slot.prop_map(Step::Clear),
        1 => (0..CARDS).prop_map(Step::ClearByUuid),
        3 => Just(Step::Restart),
        1 => Just(Step::Stop),
        1 => Just(Step::Kill),
        1 => file.clone().prop_map(Step::KillWhileSaving),
        2 => Just(Step::DiskFillsOrEmpties),
        2 => file.prop_map(Step::Damage),
    ]
}

struct Model {
    host: Host,
    uncleared: BTreeSet<u8>,
}

impl Model {
    async fn take(&mut self, step: Step) {
        let host = &mut self.host;
        // The reserve has room for eight, and a step leaves at most three.
        if host.requests().len() > 4 {
            let _ = fs::remove_file(host.path("filler"));
        }
        let mut found = None;
        match step {
            Step::DaemonFinds(slot) => found = host.daemon_finds(slot, wrong()).then_some(slot),
            Step::CommandFinds {
                slot,
                is_interrupted,
            } => {
                found = host
                    .probe(Purpose::Test, slot, wrong(), is_interrupted)
                    .await
                    .then_some(slot);
            }
            Step::MetricsFinds {
                slot,
                is_interrupted,
            } => {
                found = host
                    .probe(Purpose::Export, slot, wrong(), is_interrupted)
                    .await
                    .then_some(slot);
            }
            Step::Passes(slot) => _ = host.probe(Purpose::Test, slot, pass(), false).await,
            Step::Metrics => {
                _ = host
                    .command(Purpose::Export, None, async |it| it.verdict().await)
                    .await
            }
            Step::Swap(one, other) => host.slots.swap(one, other),
            Step::Fit(slot, card) => {
                host.slots = host.slots.map(|own| own.filter(|_| own != card));
                host.slots[slot] = card;
            }
            Step::SecondPlatform if host.drivers.len() == 1 => host.drivers.push("second"),
            Step::SecondPlatform => host.drivers = vec!["first"],
            Step::OtherOrder => host.drivers.reverse(),
            Step::Forget { hidden } => host.forget(hidden, 3).await,
            Step::Clear(slot) => {
                host.clear(slot).await;
                self.uncleared
                    .retain(|&card| host.slots[slot] != Some(card));
            }
            Step::ClearByUuid(card) => {
                host.change(None, |monitor| {
                    let own = monitor
                        .convictions()
                        .iter()
                        .filter(|it| it.card.uuid == Some(uuid(card)));
                    own.map(|it| monitor.clearing(it.card.clone())).collect()
                })
                .await;
                self.uncleared.remove(&card);
            }
            Step::Restart => {
                host.stop();
                host.start().await;
            }
            Step::Stop => host.stop(),
            Step::Kill => host.daemon = None,
            Step::KillWhileSaving(_) | Step::Damage(_)
                if host.path("filler").exists() || is_damaged(host) => {}
            Step::KillWhileSaving(saved) => self.kill_while_saving(saved).await,
            Step::DiskFillsOrEmpties if host.path("filler").exists() => {
                fs::remove_file(host.path("filler")).unwrap()
            }
            Step::DiskFillsOrEmpties => {
                assert!(fs::write(host.path("filler"), vec![1; 2 << 20]).is_err())
            }
            Step::Damage(file) => {
                if host.path(SAVED_FILES[file]).exists() {
                    fs::write(host.path(SAVED_FILES[file]), GARBAGE).unwrap();
                }
            }
        }
        self.uncleared
            .extend(found.and_then(|slot| self.host.slots[slot]));
    }

    /// Puts back the requests, and the files that the save would not have reached.
    async fn kill_while_saving(&mut self, saved: usize) {
        let host = &mut self.host;
        let unreached = SAVED_FILES[saved..].iter().map(|name| host.path(name));
        let before: Vec<_> = unreached
            .chain(host.requests())
            .map(|path| (fs::read(&path).ok(), path))
            .collect();
        host.start().await;
        host.daemon = None;
        for (content, path) in before {
            match content {
                Some(content) => fs::write(path, content).unwrap(),
                None => fs::remove_file(path).unwrap(),
            }
        }
    }

    async fn compare(&mut self) -> Result<(), TestCaseError> {
        let host = &mut self.host;
        let slots = (0..3)
            .filter(|&slot| host.slots[slot].is_some_and(|card| self.uncleared.contains(&card)));
        let expected: Vec<_> = slots
            .flat_map(|slot| vec![slot; host.drivers.len()])
            .collect();
        if let Some(verdict) = host.watch() {
            prop_assert_eq!(&convicted(&verdict), &expected, "by the daemon");
        }
        prop_assert_eq!(convicted(&host.check().await), expected, "by check");
        Ok(())
    }
}

fn is_damaged(host: &Host) -> bool {
    SAVED_FILES
        .iter()
        .any(|name| fs::read(host.path(name)).is_ok_and(|it| it == GARBAGE.as_bytes()))
}

fn run_on(disk: &Path) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let outcome = TestRunner::new(seeded())
        .run(&prop::collection::vec(any_step(), 1..24), |steps| {
            runtime.block_on(follow(disk, &steps))
        });
    outcome.unwrap();
}

async fn follow(disk: &Path, steps: &[Step]) -> Result<(), TestCaseError> {
    let mut model = Model {
        host: Host::in_folder(disk),
        uncleared: BTreeSet::new(),
    };
    // The reserve is made at the first use of the directory.
    model.take(Step::Passes(0)).await;
    for &step in steps {
        model.take(step).await;
        model.compare().await?;
    }
    Ok(())
}

#[tokio::test]
async fn sequences_that_only_a_long_run_draws() {
    use Step::*;
    let finds = |slot, is_interrupted| CommandFinds {
        slot,
        is_interrupted,
    };
    let (found, second, spare) = (finds(0, false), SecondPlatform, Fit(2, Some(2)));
    #[rustfmt::skip]
    let sequences: [&[Step]; 9] = [
        &[second, found, OtherOrder, spare, found, second, Restart, Swap(0, 1), Swap(0, 1)],
        &[second, Swap(1, 2), Swap(0, 1), Restart, Swap(0, 2), second, found, spare, second],
        &[finds(1, false), Fit(0, Some(2)), Fit(1, Some(0)), finds(0, true), KillWhileSaving(1)],
        &[second, Metrics, finds(1, false), Fit(0, Some(2)), Fit(1, Some(0)), KillWhileSaving(1)],
        &[Restart, DaemonFinds(1), second, Fit(1, None), Stop, Fit(1, Some(0)), second, Metrics],
        &[MetricsFinds { slot: 0, is_interrupted: true }, second, Fit(0, Some(1)), KillWhileSaving(1), Forget { hidden: None }],
        &[MetricsFinds { slot: 0, is_interrupted: true }, second, Fit(0, Some(2)), KillWhileSaving(2), Forget { hidden: Some(0) }],
        &[second, found, KillWhileSaving(1), second, Swap(2, 0), spare, KillWhileSaving(1), second, second, Swap(0, 2)],
        &[finds(0, true), Swap(0, 1), KillWhileSaving(3), finds(1, true), Clear(1)],
    ];
    for steps in sequences {
        let disk = tempfile::tempdir().unwrap();
        let outcome = follow(disk.path(), steps).await;
        assert!(outcome.is_ok(), "{steps:?}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_first_save_that_is_cut_short_blames_no_other_card() {
    let disk = tempfile::tempdir().unwrap();
    let mut model = Model {
        host: Host::in_folder(disk.path()),
        uncleared: BTreeSet::new(),
    };
    model
        .take(Step::CommandFinds {
            slot: 0,
            is_interrupted: true,
        })
        .await;
    model.take(Step::KillWhileSaving(1)).await;
    // This one is killed before it has read the request.
    drop(DaemonMonitor::open(Settings::default(), &model.host.rounds()).await);
    model.take(Step::Swap(0, 1)).await;
    model.take(Step::KillWhileSaving(1)).await;
    model.compare().await.unwrap();
}

/// Runs itself again in namespaces of its own, where it can mount a disk that is small enough to fill.
#[test]
fn a_wrong_result_stays_with_its_card_until_it_is_cleared() {
    if let Some(disk) = std::env::var_os("SMALL_DISK") {
        return run_on(disk.as_ref());
    }
    let disk = tempfile::tempdir().unwrap();
    let script =
        r#"mount -t tmpfs -o size=1m tmpfs "$SMALL_DISK" && exec "$0" model::a_wrong_result_stays"#;
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount", "sh", "-c", script]);
    let ended = again
        .arg(std::env::current_exe().unwrap())
        .env("SMALL_DISK", disk.path())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
    assert!(said.contains("test result: ok. 1 passed"), "{said}");
}
