//! A device's row.

use crate::api::Figures;
use crate::health::{Status, Verdict};
use crate::model::units::{ago, bytes, in_words};
use crate::model::{Device, Hold, LastProbe, Measurement, Snapshot, Timestamp};

pub struct DeviceRow<'a> {
    pub index: usize,
    pub device: &'a Device,
    pub status: Status,
    pub state: String,
    pub memory: Option<String>,
    /// Compute units, clock and PCIe link, as far as they are known.
    pub figures: Vec<String>,
    pub probe: String,
    pub probe_notes: Vec<String>,
    pub speeds: Vec<(String, String)>,
}

impl<'a> DeviceRow<'a> {
    pub fn new(index: usize, device: &'a Device, verdict: &Verdict, now: Timestamp) -> Self {
        let (status, state) = match verdict.state_of(device) {
            // Only the inventory speaks for it so far.
            (Status::Ok, _) if device.live.reading.is_none() && !device.is_hidden_by_mig() => {
                (Status::Unknown, "not asked yet".into())
            }
            judged => judged,
        };
        let (probe, mut probe_notes) = probe(device, &verdict.snapshot, now);
        if !device.is_present() {
            probe_notes.push(format!("last seen {}", ago(device.last_seen, now)));
        }
        let figures = Figures::new(device);
        let measured = device.live.measurement.iter();
        Self {
            index,
            device,
            status,
            state,
            memory: figures.global_memory_bytes.map(bytes),
            figures: lesser_figures(device, &figures),
            probe,
            probe_notes,
            speeds: (measured.flat_map(Measurement::figures))
                .map(|(it, value)| (it.label(), it.with_unit(value)))
                .collect(),
        }
    }
}

fn lesser_figures(device: &Device, figures: &Figures) -> Vec<String> {
    let units = figures.compute_units.map(|count| format!("{count} CU"));
    let clock = (figures.max_clock_hertz).map(|hertz| format!("{} MHz", hertz / 1_000_000));
    let link = device.link().map(|link| format!("PCIe {link}"));
    let link = link.or_else(|| device.is_asleep().then(|| "asleep".into()));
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
    notes.extend(Hold::on(&snapshot.holds, device).map(|hold| format!("held by {}", hold.name)));
    (outcome, notes)
}
