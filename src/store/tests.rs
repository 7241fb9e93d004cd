use std::fs;

use tempfile::TempDir;

use super::inventory::Inventory;
use super::{Access, ReadError, StateDirectory, WholeFile, requests};
use crate::fixtures;
use crate::health::{EventLog, History, Kind};
use crate::model::{Action, Presence, Request, Timestamp};

fn sample(name: &str) -> String {
    fs::read_to_string(fixtures::path("fixtures/state-v1").join(name)).unwrap()
}

fn holding(name: &str, content: impl AsRef<[u8]>) -> (TempDir, StateDirectory) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
    (folder, directory)
}

fn load<T: WholeFile>(content: impl AsRef<[u8]>) -> Result<T, ReadError> {
    T::load(&holding(T::NAME, content).1).map(Option::unwrap)
}

/// Whatever reading dropped would be lacking in what is written back.
fn opens_whole<T: WholeFile>() -> T {
    let (_folder, directory) = holding(T::NAME, sample(T::NAME));
    let content = T::load(&directory).unwrap().unwrap();
    content.save(&directory).unwrap();
    assert_eq!(
        fs::read_to_string(T::path(&directory)).unwrap(),
        sample(T::NAME)
    );
    content
}

#[test]
fn version_1_of_the_inventory_opens_whole() {
    let inventory = opens_whole::<Inventory>();
    let devices = inventory.clone().into_devices();
    assert_eq!(devices[3].presence, Presence::Missing);
    assert!(devices[2].probes.failure().is_some());
    assert_eq!(Inventory::of(&devices), inventory);
}

#[test]
fn version_1_of_the_health_record_opens_whole() {
    let history = opens_whole::<History>();
    assert!(
        history
            .problems()
            .iter()
            .any(|problem| problem.kind == Kind::WrongResult)
    );
}

#[test]
fn version_1_of_the_events_opens_whole() {
    assert_eq!(
        opens_whole::<EventLog>().all().len(),
        sample(EventLog::NAME).lines().count()
    );
}

#[test]
fn version_1_of_each_request_opens_whole() {
    let directory =
        StateDirectory::choose(Some(&fixtures::path("fixtures/state-v1")), Access::Read);
    let (pending, samples) = (requests::pending(&directory), directory);
    assert_eq!(pending.len(), 2);
    for original in pending {
        let (_folder, directory) = holding("other", "");
        let copy = requests::place(&directory, original.request).unwrap();
        assert_eq!(
            fs::read(requests::path(&directory, &copy.name)).unwrap(),
            fs::read(requests::path(&samples, &original.name)).unwrap()
        );
    }
}

#[test]
fn a_newer_version_is_told_from_damage() {
    let newer = r#"{"version": 2, "hosts": 1}"#;
    assert!(matches!(load::<Inventory>(newer), Err(ReadError::Newer(2))));
    assert!(matches!(load::<History>(newer), Err(ReadError::Newer(2))));
    assert!(matches!(
        load::<EventLog>(sample(EventLog::NAME) + newer),
        Err(ReadError::Newer(2))
    ));
    for damaged in [
        "",
        "[]",
        r#"{"version": 1}"#,
        &sample(Inventory::NAME)[..200],
    ] {
        assert!(
            matches!(load::<Inventory>(damaged), Err(ReadError::Damaged(_))),
            "{damaged}"
        );
        assert!(
            matches!(load::<History>(damaged), Err(ReadError::Damaged(_))),
            "{damaged}"
        );
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = |name| format!("\u{feff}{}", sample(name).replace('\n', "\r\n"));
    assert_eq!(
        load::<Inventory>(windows(Inventory::NAME)).unwrap(),
        opens_whole()
    );
    assert_eq!(
        load::<EventLog>(windows(EventLog::NAME)).unwrap(),
        opens_whole()
    );
}

#[test]
fn events_that_are_cut_anywhere_keep_every_whole_line() {
    let (text, whole) = (sample(EventLog::NAME), opens_whole::<EventLog>());
    for length in (0..text.len()).step_by(97) {
        let torn = [&text.as_bytes()[..length], b"\0\0\xff"].concat();
        let lines = text[..length].matches('\n').count();
        assert_eq!(load::<EventLog>(torn).unwrap().all(), &whole.all()[..lines]);
    }
}

#[test]
fn requests_keep_their_order_and_a_repeated_one_does_not_pile_up() {
    let (_folder, directory) = holding("other", "");
    let clear = |id: &str| Action::ClearDevice(id.into());
    for id in ["a", "b"].into_iter().cycle().take(23) {
        // The wall clock has no say in the order.
        requests::place(
            &directory,
            Request {
                at: Timestamp(0),
                action: clear(id),
            },
        )
        .unwrap();
    }
    let actions = requests::pending(&directory)
        .into_iter()
        .map(|pending| pending.request.action);
    assert_eq!(Vec::from_iter(actions), [clear("b"), clear("a")]);
}
