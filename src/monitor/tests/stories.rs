//! What the model leaves out: cards without an identity, the events, and files that cannot be read.

use std::fs;

use super::host::{Host, SAVED_FILES, convicted, pass, wrong};
use crate::health::{Event, EventKind, Status};
use crate::model::Timestamp;
use crate::monitor::Purpose;

async fn convict(host: &mut Host, slot: usize) {
    assert!(host.probe(Purpose::Test, slot, wrong(), false).await);
}

async fn events(host: &mut Host) -> Vec<Event> {
    host.command(Purpose::Look, None, async |it| it.events().to_vec())
        .await
}

/// Puts a folder in a file's place while `work` runs, so that it cannot be read or replaced.
async fn while_unreadable(host: &mut Host, name: &str, work: impl AsyncFnOnce(&mut Host)) {
    let (path, content) = (host.path(name), fs::read(host.path(name)).unwrap());
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    work(host).await;
    fs::remove_dir(&path).unwrap();
    fs::write(path, content).unwrap();
}

#[tokio::test]
async fn without_a_daemon_each_event_is_written_once_and_stays_as_it_is() {
    let mut host = Host::new();
    host.probe(Purpose::Test, 1, pass(), false).await;
    let passed = Timestamp::now();
    convict(&mut host, 1).await;
    host.clear(1).await;
    convict(&mut host, 1).await;
    convict(&mut host, 1).await;
    let before = events(&mut host).await;
    use EventKind::*;
    let kinds = Vec::from_iter(before.iter().map(|event| event.kind));
    assert_eq!(
        kinds,
        [
            DeviceFound,
            DeviceFound,
            ProblemBegan,
            Cleared,
            ProblemEnded,
            ProblemBegan,
            WrongAgain
        ]
    );
    assert!(before[2].last_pass.unwrap().0.abs_diff(passed.0) < 60_000);
    assert_eq!(host.requests().len(), 0);

    host.start().await;
    assert_eq!(events(&mut host).await[..before.len()], before);
}

#[tokio::test]
async fn a_command_saves_neither_the_cards_that_it_sees_nor_their_absence() {
    let mut host = Host::new();
    host.start().await;
    host.stop();
    host.slots = [None, Some(1), Some(2)];
    host.drivers.push("second");
    convict(&mut host, 1).await;
    (host.slots, host.drivers) = ([Some(0), Some(1), None], vec!["first"]);
    let verdict = host.check().await;
    assert_eq!(
        (verdict.snapshot.devices.len(), verdict.problems.len()),
        (2, 1)
    );
}

#[tokio::test]
async fn a_card_that_only_one_shell_sees_is_wrong_there_and_not_missing_elsewhere() {
    let mut host = Host::new();
    host.gives_uuids = false;
    host.start().await;
    host.slots[2] = Some(2);
    convict(&mut host, 2).await;
    host.slots[2] = None;
    assert!(host.watch().unwrap().problems.is_empty());
    host.slots[2] = Some(2);
    assert_eq!(convicted(&host.check().await), [2]);
}

#[tokio::test]
async fn without_an_identity_or_a_daemon_a_moved_card_is_convicted_and_cleared_in_its_new_slot() {
    let mut host = Host::new();
    host.gives_uuids = false;
    host.start().await;
    host.stop();
    host.slots.swap(1, 2);
    convict(&mut host, 2).await;
    let verdict = host.check().await;
    assert_eq!((convicted(&verdict), verdict.problems.len()), (vec![2], 1));
    host.slots.swap(1, 2);
    assert_eq!(convicted(&host.check().await), [1]);
    host.clear(1).await;
    assert!(host.check().await.problems.is_empty());
}

#[tokio::test]
async fn without_an_identity_a_forgotten_platform_leaves_its_wrong_result_to_the_other() {
    let mut host = Host::new();
    (host.gives_uuids, host.drivers) = (false, vec!["second", "first"]);
    host.start().await;
    host.daemon_finds(1, wrong());
    host.drivers = vec!["first"];
    host.watch();
    host.forget(None, 2).await;
    let verdict = host.watch().unwrap();
    assert_eq!((convicted(&verdict), verdict.problems.len()), (vec![1], 1));
}

#[tokio::test]
async fn a_file_that_cannot_be_read_for_a_while_acquits_no_card_and_replays_no_clear() {
    for name in SAVED_FILES {
        let mut host = Host::new();
        host.start().await;
        host.daemon_finds(0, wrong());
        host.daemon_finds(1, wrong());
        host.stop();
        while_unreadable(&mut host, name, async |host| {
            host.start().await;
            assert_eq!(convicted(&host.check().await), [0, 1], "{name}");
            host.clear(0).await;
            host.clear(1).await;
            host.daemon_finds(1, wrong());
            host.start().await;
            assert_eq!(convicted(&host.check().await), [1], "{name}");
        })
        .await;
        assert_eq!(convicted(&host.watch().unwrap()), [1], "{name}");
        host.start().await;
        assert_eq!(convicted(&host.check().await), [1], "{name}");
        assert_eq!(host.requests().len(), 0);
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_a_doubt_until_it_can() {
    let mut host = Host::new();
    host.probe(Purpose::Test, 1, wrong(), true).await;
    let name = host.requests()[0]
        .file_name()
        .unwrap()
        .to_string_lossy()
        .into_owned();
    while_unreadable(&mut host, &name, async |host| {
        for _ in 0..2 {
            let verdict = host.check().await;
            assert_eq!(verdict.readiness().status(), Status::Unknown);
            assert!(matches!(&verdict.readiness().doubts()[..], [doubt] if doubt.contains(&name)));
            host.start().await;
        }
    })
    .await;
    assert_eq!(host.watch().unwrap().readiness().status(), Status::Critical);
}

#[tokio::test]
async fn metrics_does_not_overwrite_what_another_process_has_saved_meanwhile() {
    let mut host = Host::new();
    let mut other = Host::new();
    convict(&mut other, 1).await;
    let files = SAVED_FILES.map(|name| (other.path(name), host.path(name)));
    host.command(Purpose::Export, None, async |monitor| {
        files
            .iter()
            .for_each(|(from, to)| _ = fs::copy(from, to).unwrap());
        monitor.verdict().await
    })
    .await;
    assert_eq!(convicted(&host.check().await), [1]);
}

#[tokio::test]
async fn a_request_that_the_daemon_removes_as_it_answers_is_not_carried_out_again() {
    let mut host = Host::new();
    host.start().await;
    host.probe(Purpose::Test, 0, wrong(), true).await;
    let count = async |it: &mut crate::monitor::Monitor| it.convictions()[0].results.count;
    assert_eq!(host.requests().len(), 1);
    assert_eq!(host.command(Purpose::Look, None, count).await, 1);
}
