//! The series of the open problems, and of those that have just ended.

use std::time::Duration;

use itertools::Itertools;

use super::catalog::PROBLEM;
use super::exposition::Exposition;
use crate::health::{Kind, Subject, Verdict};

pub fn add(exposition: &mut Exposition, verdict: &Verdict) {
    let ended =
        (verdict.ended.iter()).map(|it| (labels(it.kind, &it.first_subject), Duration::ZERO));
    let open =
        (verdict.problems.iter()).map(|it| (labels(it.kind, &it.first_subject), it.stood_for()));
    // A problem may be open again, and two cards may have begun theirs in one slot.
    let longest = ended.chain(open).into_grouping_map().max();
    let series = &mut exposition.with_labels(&[]);
    for (labels, duration) in longest.into_iter().sorted() {
        series.add(PROBLEM, &labels.each_ref().map(String::as_str), duration);
    }
}

fn labels(kind: Kind, subject: &Subject) -> [String; PROBLEM.labels.len()] {
    let address = subject.labels().and_then(|card| card.pci_address);
    let kind = kind.to_string();
    let address = address.map(String::from).unwrap_or_default();
    let labels: [&str; PROBLEM.labels.len()] = match subject {
        Subject::Host => [&kind, "", "", "", "", ""],
        Subject::Device(card) => [&kind, &card.id, &card.model, &address, "", ""],
        Subject::Address(address) => [&kind, "", "", address, "", ""],
        Subject::Driver(name) => [&kind, "", "", "", name, ""],
        Subject::Expectation(selector) => [&kind, "", "", "", "", selector],
    };
    labels.map(String::from)
}
