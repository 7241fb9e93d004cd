//! What is true of a subject once its problem has ended.

use super::device::{DeviceRecord, Sighting, with_records};
use super::{History, Kind, Problem, Subject};
use crate::model::{Labels, Snapshot, units};

pub fn text(over: &Problem, snapshot: &Snapshot, history: &History) -> String {
    let kind = over.kind;
    let what = match &over.subject {
        Subject::Device(card) => of_card(kind, card, snapshot, history),
        Subject::Driver(name) => match snapshot.driver(name).map(|driver| driver.up) {
            Some(Some(false)) if kind == Kind::DriverDown => "has no device left to list",
            // A `clear` beside a daemon has looked for no driver.
            None if !kind.is_for_clear() => "is gone",
            _ => kind.when_over(),
        },
        Subject::Host if kind != Kind::StateNotSaved && snapshot.devices.is_empty() => {
            "has no device for another reason"
        }
        _ => kind.when_over(),
    };
    let age = units::long_time(over.stood_for());
    format!("{} {what}, after {age}", over.subject)
}

fn of_card(kind: Kind, card: &Labels, snapshot: &Snapshot, history: &History) -> &'static str {
    let is_it = |record: &DeviceRecord| record.card.is_same_card(card);
    let shown = with_records(snapshot, &history.devices).filter(|(_, record)| is_it(record));
    let conviction = history.convictions.of(card);
    let is_convicted = conviction.is_some();
    let Some((device, record)) = shown.min_by_key(|(_, record)| record.card.id != card.id) else {
        let was_a_partition = card.id != card.card()
            && conviction.is_none_or(|it| !it.is_away)
            && (snapshot.devices.iter()).any(|it| it.card() == card.card());
        return match history.devices.iter().any(is_it) {
            true => "is no longer watched",
            false if was_a_partition && kind == Kind::WrongResult => {
                "is no longer a partition, and leaves its wrong result with the card"
            }
            false if was_a_partition => "is no longer a partition",
            false if is_convicted => "has left this host, and takes its wrong result along",
            false => "has left this host",
        };
    };
    let is_absence = matches!(
        kind,
        Kind::DeviceMissing | Kind::DeviceUnavailable | Kind::PassedThrough
    );
    let is_probed = snapshot.settings.probes(device) && !device.live.is_exclusive;
    match record.sighting {
        _ if kind == Kind::WrongResult && is_convicted => {
            "has moved, and takes its wrong result along"
        }
        _ if kind.is_for_clear() => kind.when_over(),
        Sighting::PassedThrough if device.is_hidden_by_mig() => "is now hidden by MIG",
        Sighting::PassedThrough if device.is_passed_through() => "is now held by vfio-pci",
        Sighting::Missing if is_absence => "is now missing",
        Sighting::Unavailable if is_absence => "is listed, but unavailable",
        _ if kind.rests_on_probes() && kind != Kind::Slow && !is_probed => "is no longer probed",
        _ => kind.when_over(),
    }
}
