//! The series that the property table gives.

use std::collections::BTreeSet;

use prometheus::proto::MetricType;

use super::catalog::Family;
use super::exposition::Series;
use crate::model::Properties;
use crate::properties::{DEVICE, Kind, Property, Unit};

pub(super) fn add(series: &mut Series, answers: &Properties, capabilities: bool) {
    for row in DEVICE {
        let Some(gauge) = row.gauge.filter(|gauge| capabilities || !gauge.capability) else {
            continue;
        };
        let family = Family {
            name: gauge.name,
            help: gauge.help,
            kind: MetricType::GAUGE,
            labels: &[],
        };
        for (part, value) in samples(row, answers) {
            let part = part_label(row.kind).map(|label| (label, part.as_str()));
            series.add_labelled(family, gauge.label.into_iter().chain(part), value);
        }
    }
}

/// The label that tells apart the several series of one reply.
pub fn part_label(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Words => Some("extension"),
        Kind::Sizes => Some("dimension"),
        Kind::Flags(_) => Some("flag"),
        Kind::Choice(_) => Some("type"),
        _ => None,
    }
}

/// Each series of one reply: the value of its `part_label`, and its own value in base units.
fn samples(row: &Property, answers: &Properties) -> Vec<(String, f64)> {
    let whole = |value| vec![(String::new(), value)];
    match (row.kind, row.number(answers)) {
        (Kind::Words, _) => {
            let distinct: BTreeSet<_> = row.words(answers).collect();
            distinct.iter().map(|&word| (word.into(), 1.0)).collect()
        }
        (Kind::Sizes, _) => (row.numbers(answers).iter().enumerate())
            .map(|(dimension, &size)| (dimension.to_string(), size as f64))
            .collect(),
        (Kind::Flags(names), Some(bits)) => (names.iter().enumerate())
            .map(|(bit, &name)| (name.into(), (bits >> bit & 1) as f64))
            .collect(),
        (Kind::Choice(names), Some(chosen)) => (names.get(chosen as usize).iter())
            .map(|&&name| (name.into(), 1.0))
            .collect(),
        (Kind::Bool, Some(flag)) => whole(f64::from(flag != 0)),
        (Kind::FreeMemory, Some(kibibytes)) => whole(kibibytes as f64 * 1024.0),
        (Kind::Number(_, Unit::Megahertz), Some(0)) => Vec::new(),
        (Kind::Number(_, unit), Some(number)) => whole(match unit {
            Unit::Count | Unit::Id | Unit::Bytes => number as f64,
            Unit::Bits => number as f64 / 8.0,
            Unit::Megahertz => number as f64 * 1e6,
            Unit::Nanoseconds => number as f64 / 1e9,
        }),
        _ => Vec::new(),
    }
}
