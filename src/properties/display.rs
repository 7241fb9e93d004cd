//! A property's value as people read it.

use itertools::Itertools;

use super::{Kind, Property, Unit};
use crate::model::{Properties, Value, units};

impl Property {
    /// As `decoded`, but a size is only rounded.
    pub fn brief(&self, answers: &Properties) -> Option<String> {
        match self.kind {
            Kind::Number(_, Unit::Bytes) => self.number(answers).map(units::bytes),
            _ => self.decoded(answers),
        }
    }

    pub fn decoded(&self, answers: &Properties) -> Option<String> {
        if let Some(address) = self.address(answers) {
            return Some(address.into());
        }
        Some(match (self.kind, self.value(answers)?) {
            (Kind::Uuid, Value::Text(hex)) => uuid::Uuid::try_parse(hex).ok()?.to_string(),
            (_, Value::Text(text)) => text.split_whitespace().join(" "),
            (kind, &Value::Number(number)) => one(kind, number),
            (kind, Value::Numbers(numbers)) => many(kind, numbers),
        })
    }
}

fn one(kind: Kind, number: u64) -> String {
    match kind {
        Kind::Bool => if number == 0 { "no" } else { "yes" }.into(),
        Kind::Number(_, Unit::Bytes) if number < units::KIB => format!("{number} B"),
        Kind::Number(_, Unit::Bytes) => format!("{number} ({})", units::bytes(number)),
        Kind::Number(_, Unit::Id) => format!("{number:#x}"),
        Kind::Number(_, Unit::Bits) => format!("{number} bits"),
        Kind::Number(_, Unit::Megahertz) => format!("{number} MHz"),
        Kind::Number(_, Unit::Nanoseconds) => format!("{number} ns"),
        Kind::Flags(_) if number == 0 => "none".into(),
        Kind::Flags(names) => {
            let name = |bit: usize| names.get(bit).map_or(format!("bit {bit}"), |&it| it.into());
            let set = (0..64).filter(|bit| number >> bit & 1 == 1);
            set.map(name).join(", ")
        }
        Kind::Choice(names) => {
            (names.get(number as usize)).map_or(number.to_string(), |&name| name.into())
        }
        _ => number.to_string(),
    }
}

fn many(kind: Kind, numbers: &[u64]) -> String {
    match (kind, numbers) {
        (Kind::FreeMemory, &[free, ..]) => {
            let size = units::bytes(free.saturating_mul(units::KIB));
            format!("{free} KiB ({size})")
        }
        (Kind::Sizes, _) => numbers.iter().join(" x "),
        _ => numbers.iter().join(", "),
    }
}
