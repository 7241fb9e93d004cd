//! OpenCL's properties: one table drives the queries, the gauges and `list`.

mod decode;
mod describe;
mod display;
mod table;

pub use describe::{
    claimed_address, describe, platform_name, shares_host_memory, tells_pci_domain,
    unfit_for_a_probe,
};
pub use table::*;

use crate::model::{PciAddress, Properties, Text, Value};

#[derive(Clone, Copy, Debug)]
pub struct Property {
    pub code: u32,
    /// As in the OpenCL headers.
    pub name: &'static str,
    pub kind: Kind,
    /// Asked only where this extension is listed: elsewhere the code may mean something else.
    pub extension: Option<&'static str>,
    pub gauge: Option<Gauge>,
}

/// How a reply is laid out, and what it means.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    /// Names with spaces between them.
    Words,
    Bool,
    Number(Width, Unit),
    /// An array of `size_t`.
    Sizes,
    /// An array of `size_t`, of which the first is the free memory in KiB.
    FreeMemory,
    /// A 64-bit field, with the name of each bit from the lowest up.
    Flags(&'static [&'static str]),
    /// A 32-bit enum, with the name of each value from 0 up.
    Choice(&'static [&'static str]),
    Uuid,
    /// Domain, bus, device, function.
    PciBusInfo,
    /// Bus, device, function.
    AmdTopology,
}

#[derive(Clone, Copy, Debug)]
pub enum Width {
    U32,
    U64,
    Size,
}

#[derive(Clone, Copy, Debug)]
pub enum Unit {
    Count,
    Id,
    Bytes,
    Bits,
    Megahertz,
    Nanoseconds,
}

#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    pub name: &'static str,
    pub help: &'static str,
    /// Sets this row apart from the others of the same gauge.
    pub label: Option<(&'static str, &'static str)>,
    /// Only with `--collector.capabilities`.
    pub capability: bool,
}

impl Property {
    pub fn value<'a>(&self, answers: &'a Properties) -> Option<&'a Value> {
        answers.0.get(self.name)
    }

    pub fn number(&self, answers: &Properties) -> Option<u64> {
        match self.value(answers)? {
            Value::Number(number) => Some(*number),
            Value::Numbers(numbers) => numbers.first().copied(),
            Value::Text(_) => None,
        }
    }

    pub fn numbers<'a>(&self, answers: &'a Properties) -> &'a [u64] {
        match self.value(answers) {
            Some(Value::Numbers(numbers)) => numbers,
            _ => &[],
        }
    }

    fn address(&self, answers: &Properties) -> Option<PciAddress> {
        let (domain, bus, device, function) = match (self.kind, self.numbers(answers)) {
            (Kind::PciBusInfo, &[domain, bus, device, function]) => (domain, bus, device, function),
            (Kind::AmdTopology, &[bus, device, function]) => (0, bus, device, function),
            _ => return None,
        };
        PciAddress::new(domain, bus, device, function)
    }

    pub fn flag(&self, answers: &Properties) -> Option<bool> {
        self.number(answers).map(|number| number != 0)
    }

    /// None for an empty answer too.
    pub fn text<'a>(&self, answers: &'a Properties) -> Option<&'a Text> {
        match self.value(answers)? {
            Value::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn words<'a>(&self, answers: &'a Properties) -> impl Iterator<Item = &'a str> + use<'a> {
        let text = self.text(answers);
        text.into_iter().flat_map(|text| text.split_whitespace())
    }
}

/// Asks for each of `rows` that the device offers. `ask` gives a reply's bytes, or None when refused.
pub fn collect<'a>(
    rows: impl IntoIterator<Item = &'a Property>,
    mut ask: impl FnMut(u32) -> Option<Vec<u8>>,
) -> Properties {
    let mut answers = Properties::default();
    for row in rows {
        let offered = |needed| EXTENSIONS.words(&answers).any(|listed| listed == needed);
        if row.extension.is_none_or(offered)
            && let Some(value) = ask(row.code).and_then(|reply| row.kind.decode(&reply))
        {
            answers.0.insert(row.name.to_owned(), value);
        }
    }
    answers
}

/// The rows that every enumeration asks for.
pub fn basic() -> impl Iterator<Item = &'static Property> {
    let for_the_verdict = [
        IMAGE_SUPPORT,
        EXTENSIONS,
        HOST_UNIFIED_MEMORY,
        ENDIAN_LITTLE,
    ];
    let needed = move |row: &&Property| {
        let is_capability = row.gauge.is_some_and(|gauge| gauge.capability);
        !is_capability || for_the_verdict.iter().any(|it| it.code == row.code)
    };
    DEVICE.iter().filter(needed)
}
