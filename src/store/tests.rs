use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::directory::{EVENTS, HISTORY, INVENTORY, SUPPLEMENT, WRONG_RESULTS};
use super::file::ReadError;
use super::formats::Format;
use super::inventory::Inventory;
use super::{Access, StateDirectory, WrongResults, requests};
use crate::fixtures;
use crate::health::{EventLog, History, Kind, Supplement};
use crate::model::{Change, Presence, Reported, Request, Timestamp};

fn sample(name: &str) -> String {
    fs::read_to_string(fixtures::path("fixtures/state-v1").join(name)).unwrap()
}

fn empty() -> (TempDir, StateDirectory) {
    let folder = tempfile::tempdir().unwrap();
    let directory = StateDirectory::choose(Some(folder.path()), Access::Write);
    (folder, directory)
}

fn load<T: Format>(content: impl AsRef<[u8]>) -> Result<T, ReadError> {
    Ok(T::decode(content.as_ref())?.content)
}

fn written_back<T: Format>(text: &str) -> String {
    let decoded = T::decode(text.as_bytes()).unwrap();
    String::from_utf8(decoded.content.encode(&decoded.unknown).unwrap()).unwrap()
}

/// Whatever reading dropped would be lacking in what is written back.
fn opens_whole<T: Format>(name: &str) -> T {
    assert_eq!(written_back::<T>(&sample(name)), sample(name));
    load(sample(name)).unwrap()
}

#[test]
fn version_1_of_the_inventory_opens_whole() {
    let inventory = opens_whole::<Inventory>(INVENTORY);
    let devices = inventory.clone().devices;
    assert_eq!(devices[3].presence, Presence::Missing);
    assert!(devices[2].probes.failure().is_some());
    assert_eq!(Inventory::of(&devices), inventory);
}

#[test]
fn version_1_of_the_history_opens_whole() {
    let history = opens_whole::<History>(HISTORY);
    assert!(
        history
            .problems()
            .iter()
            .any(|problem| problem.kind == Kind::WrongResult)
    );
}

#[test]
fn version_1_of_the_wrong_results_opens_whole() {
    let stored = opens_whole::<WrongResults>(WRONG_RESULTS);
    let away = stored.convictions.all().iter().map(|it| it.is_away);
    assert_eq!(Vec::from_iter(away), [true, false]);
}

#[test]
fn version_1_of_the_supplement_opens_whole_and_belongs_to_no_other_history() {
    let supplement = opens_whole::<Supplement>(SUPPLEMENT);
    let mut history = History::default();
    history.join(supplement);
    assert!(history.problems().is_empty());
}

#[test]
fn version_1_of_the_events_opens_whole() {
    assert_eq!(
        opens_whole::<EventLog>(EVENTS).all().len(),
        sample(EVENTS).lines().count()
    );
}

#[test]
fn version_1_of_each_request_opens_whole() {
    let samples = StateDirectory::choose(Some(&fixtures::path("fixtures/state-v1")), Access::Read);
    let mut pending = requests::pending(&samples);
    let forget = pending.pop().unwrap().request.unwrap();
    assert_eq!(
        forget.change,
        Change::ForgetMissing(Some("0000:1b:00.0".into()))
    );
    assert_eq!(pending.len(), 4);
    for original in pending {
        let (_folder, directory) = empty();
        let copy = requests::place(&directory, &original.request.unwrap()).unwrap();
        assert_eq!(
            fs::read(requests::path(&directory, &copy)).unwrap(),
            fs::read(requests::path(&samples, &original.name)).unwrap()
        );
    }
}

#[test]
fn what_a_later_release_has_added_is_kept() {
    fn keeps<T: Format>(name: &str, places: &[&str]) {
        let mut stored: Value = serde_json::from_str(&sample(name)).unwrap();
        for place in places {
            stored.pointer_mut(place).unwrap()["later"] = json!({"any": [1]});
        }
        assert_eq!(
            written_back::<T>(&stored.to_string())
                .parse::<Value>()
                .unwrap(),
            stored
        );
    }
    keeps::<Inventory>(INVENTORY, &[""]);
    keeps::<History>(HISTORY, &["", "/devices/0"]);
    keeps::<WrongResults>(WRONG_RESULTS, &["", "/cards/0"]);

    let lines =
        |text: &str| Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    let mut events = lines(&sample(EVENTS));
    events[0]["later"] = 1.into();
    events.push(json!({"version": 1, "at_ms": u64::MAX, "event": "later"}));
    events.insert(
        0,
        json!({"version": 1, "at_ms": 1, "event": "problem_began", "problem": "later"}),
    );
    let text: String = events.iter().map(|event| format!("{event}\n")).collect();
    assert_eq!(lines(&written_back::<EventLog>(&text)), events);
}

#[test]
fn a_newer_version_is_told_from_damage() {
    let newer = r#"{"version": 2, "hosts": 1}"#;
    assert!(matches!(load::<Inventory>(newer), Err(ReadError::Newer(2))));
    assert!(matches!(load::<History>(newer), Err(ReadError::Newer(2))));
    assert!(matches!(
        load::<EventLog>(sample(EVENTS) + newer),
        Err(ReadError::Newer(2))
    ));
    for damaged in ["", "[]", r#"{"version": 1}"#, &sample(INVENTORY)[..200]] {
        assert!(
            matches!(load::<Inventory>(damaged), Err(ReadError::Damaged(_))),
            "{damaged}"
        );
        assert!(
            matches!(load::<History>(damaged), Err(ReadError::Damaged(_))),
            "{damaged}"
        );
        assert!(
            matches!(load::<WrongResults>(damaged), Err(ReadError::Damaged(_))),
            "{damaged}"
        );
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = |name| format!("\u{feff}{}", sample(name).replace('\n', "\r\n"));
    assert_eq!(
        written_back::<Inventory>(&windows(INVENTORY)),
        sample(INVENTORY)
    );
    assert_eq!(written_back::<EventLog>(&windows(EVENTS)), sample(EVENTS));
}

#[test]
fn events_that_are_cut_anywhere_keep_every_whole_line_and_name_the_damage() {
    let (text, whole) = (sample(EVENTS), opens_whole::<EventLog>(EVENTS));
    for length in (0..text.len()).step_by(97) {
        let torn = EventLog::decode(&[&text.as_bytes()[..length], b"\0\0\xff"].concat()).unwrap();
        let lines = text[..length].matches('\n').count();
        assert_eq!(torn.content.all(), &whole.all()[..lines]);
        assert_eq!(
            torn.damage.unwrap(),
            format!("1 line, from line {} on", lines + 1)
        );
    }
}

#[test]
fn two_copies_of_the_events_mend_each_other() {
    let whole = opens_whole::<EventLog>(EVENTS);
    let without = |line| {
        EventLog::from_iter(
            (0..)
                .zip(whole.all())
                .filter(|it| it.0 != line)
                .map(|it| it.1.clone()),
        )
    };
    for (one, other) in [(0, 7), (7, 0), (2, 5), (6, 1)] {
        let mut merged = without(one);
        merged.merge(&without(other));
        assert_eq!(merged, whole, "{one} {other}");
    }
}

#[test]
fn requests_keep_their_order_and_only_passes_make_room() {
    let (_folder, directory) = empty();
    let card = &load::<Inventory>(sample(INVENTORY)).unwrap().devices[0];
    let (passed, wrong) = (Reported::Passed, Reported::WrongResult("no".into()));
    let report = |result: &Reported| Change::Report {
        card: Box::new(card.into()),
        result: result.clone(),
        last_pass: None,
    };
    for result in [&passed, &wrong, &passed, &wrong, &passed, &passed] {
        // The wall clock has no say in the order.
        requests::place(&directory, &Request::new(Timestamp(0), report(result))).unwrap();
    }
    let changes = requests::pending(&directory)
        .into_iter()
        .map(|it| it.request.unwrap().change);
    assert_eq!(
        Vec::from_iter(changes),
        [&wrong, &wrong, &passed].map(report)
    );
}
