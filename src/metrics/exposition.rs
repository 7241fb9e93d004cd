//! Collects series into families for the encoder. The crate's `GaugeVec` is no use here: it
//! merges label values whose concatenations are equal, and keeps series that are gone.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

use super::catalog::Family;

#[derive(Default)]
pub struct Exposition(BTreeMap<&'static str, MetricFamily>);

/// Adds series that all begin with the same labels.
pub struct Series<'a> {
    exposition: &'a mut Exposition,
    labels: Vec<LabelPair>,
}

impl Exposition {
    pub fn with_labels(&mut self, labels: &[(&str, &str)]) -> Series<'_> {
        Series {
            exposition: self,
            labels: pairs(labels.iter().copied()).collect(),
        }
    }

    pub fn into_text(self) -> String {
        encode(&self.0.into_values().collect::<Vec<_>>())
    }
}

impl Series<'_> {
    /// `labels` holds a value for each of the family's own labels.
    pub fn add(&mut self, family: Family, labels: &[&str], value: impl Sample) {
        let names = family.labels.iter().copied();
        self.add_labelled(family, names.zip(labels.iter().copied()), value);
    }

    pub fn add_labelled<'l>(
        &mut self,
        family: Family,
        labels: impl Iterator<Item = (&'l str, &'l str)>,
        value: impl Sample,
    ) {
        let Some(value) = value.sample() else { return };
        let labels = self.labels.iter().cloned().chain(pairs(labels));
        let mut metric = Metric::from_label(labels.collect());
        if family.kind == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        let entry = self.exposition.0.entry(family.name).or_insert_with(|| {
            let mut entry = MetricFamily::default();
            entry.set_name(family.name.to_owned());
            entry.set_help(family.help.to_owned());
            entry.set_field_type(family.kind);
            entry
        });
        entry.mut_metric().push(metric);
    }
}

/// To Prometheus an empty label is no label.
fn pairs<'l>(labels: impl Iterator<Item = (&'l str, &'l str)>) -> impl Iterator<Item = LabelPair> {
    let given = labels.filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.to_owned());
        pair.set_value(value.to_owned());
        pair
    })
}

pub fn encode(families: &[MetricFamily]) -> String {
    let mut text = String::new();
    for family in families {
        // The encoder refuses only a family without a name or a series, which has nothing to say.
        let _ = TextEncoder::new().encode_utf8(std::slice::from_ref(family), &mut text);
    }
    text
}

/// A value in base units. None gives no series, never a 0.
pub trait Sample {
    fn sample(self) -> Option<f64>;
}

macro_rules! samples {
    ($($type:ty => $convert:expr;)*) => {$(
        impl Sample for $type {
            fn sample(self) -> Option<f64> {
                Some($convert(self))
            }
        }
    )*};
}

samples! {
    f64 => f64::from;
    bool => f64::from;
    u8 => f64::from;
    u64 => |count| count as f64;
    usize => |count| count as f64;
    std::time::Duration => |duration: Self| duration.as_secs_f64();
    crate::model::Timestamp => Self::seconds;
}

impl<T: Sample> Sample for Option<T> {
    fn sample(self) -> Option<f64> {
        self?.sample()
    }
}
