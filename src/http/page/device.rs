//! A device's row.

use super::{Tone, ago, in_words};
use crate::http::api::Figures;
use crate::model::units::{bytes, speed};
use crate::model::{Condition, Device, LastProbe, Operation, Snapshot, Timestamp};

pub struct DeviceRow<'a> {
    pub index: usize,
    pub device: &'a Device,
    pub tone: Tone,
    pub state: &'static str,
    pub memory: Option<String>,
    /// Compute units, clock and PCIe link, as far as they are known.
    pub figures: Vec<String>,
    pub probe: String,
    pub probe_notes: Vec<String>,
    pub bandwidth: Vec<(&'static str, String)>,
}

impl<'a> DeviceRow<'a> {
    pub fn new(index: usize, device: &'a Device, snapshot: &Snapshot, now: Timestamp) -> Self {
        let (tone, state) = match device.condition() {
            Condition::Missing => (Tone::Bad, "Missing"),
            Condition::Unavailable => (Tone::Bad, "Unavailable"),
            Condition::Failing => (Tone::Bad, "Failing"),
            Condition::FailedOnce => (Tone::Warn, "Failed once"),
            Condition::PassedThrough => (Tone::Note, "Passed to a VM"),
            // Only the inventory speaks for it so far.
            Condition::Ok if device.live.reading.is_none() => (Tone::Note, "Not asked yet"),
            Condition::Ok => (Tone::Good, "OK"),
        };
        let (probe, probe_notes) = probe(device, snapshot, now);
        let figures = Figures::new(device);
        let rates = device
            .live
            .measurement
            .iter()
            .flat_map(|it| &it.bytes_per_second);
        Self {
            index,
            device,
            tone,
            state,
            memory: figures.global_memory_bytes.map(bytes),
            figures: lesser_figures(device, &figures),
            probe,
            probe_notes,
            bandwidth: rates.map(|(&it, &rate)| (label(it), speed(rate))).collect(),
        }
    }
}

fn lesser_figures(device: &Device, figures: &Figures) -> Vec<String> {
    let units = figures.compute_units.map(|count| format!("{count} CU"));
    let clock = figures
        .max_clock_hertz
        .map(|hertz| format!("{} MHz", hertz / 1_000_000));
    let link = device.link().map(|link| match link.max_width {
        Some(widest) if widest > link.width => format!("PCIe ×{} of ×{widest}", link.width),
        _ => format!("PCIe ×{}", link.width),
    });
    [units, clock, link].into_iter().flatten().collect()
}

fn probe(device: &Device, snapshot: &Snapshot, now: Timestamp) -> (String, Vec<String>) {
    if !snapshot.settings.probes(device) {
        return ("Off".into(), Vec::new());
    }
    let history = &device.probes;
    let passed = history.last_success.map(|at| ago(at, now));
    let mut notes = Vec::new();
    let outcome = match (&history.last, passed) {
        (Some(LastProbe::Failed { at, failure }), passed) => {
            let in_a_row = history.consecutive_failures.total();
            notes.push(format!("{}, {in_a_row} in a row", in_words(failure.reason)));
            notes.extend(passed.map(|passed| format!("last passed {passed}")));
            format!("Failed {}", ago(*at, now))
        }
        (_, Some(passed)) => format!("Passed {passed}"),
        (_, None) => "None yet".into(),
    };
    notes.extend((device.live.skipped).map(|reason| format!("skipped: {}", in_words(reason))));
    (outcome, notes)
}

fn label(operation: Operation) -> &'static str {
    match operation {
        Operation::Read => "read",
        Operation::Write => "write",
        Operation::Copy => "copy",
        Operation::HostToDevice => "to device",
        Operation::DeviceToHost => "to host",
    }
}
