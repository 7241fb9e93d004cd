//! A burn-in's results, as a table or as JSON.

use std::io;

use serde::Serialize;

use super::trial::{Grade, Trial};
use crate::cli::probe::{Reported, print_results};
use crate::cli::terminal::{self, BAD, DOUBTFUL, GOOD, or_dash, paint};
use crate::health::Verdict;
use crate::model::{Damage, Text, units};

#[derive(Serialize)]
struct TrialJson<'a> {
    #[serde(flatten)]
    probed: Reported<'a>,
    duration_seconds: f64,
    memory_tested_bytes: u64,
    memory_passes: u64,
    memory_verified_bytes_per_second: Option<f64>,
    rate_end_to_start_ratio: Option<f64>,
    wrong_bits: Option<String>,
    wrong_offset_bytes: Option<u64>,
    wrong_words: Option<u64>,
    notes: &'a [Text],
}

pub fn print(trials: &[Trial], verdict: &Verdict, as_json: bool) -> io::Result<()> {
    if !as_json {
        return terminal::print(&(table(trials) + &terminal::problems(&verdict.problems)));
    }
    let devices = trials.iter().filter_map(|trial| to_json(trial, verdict));
    print_results(devices, verdict)
}

fn to_json<'a>(trial: &'a Trial, verdict: &Verdict) -> Option<TrialJson<'a>> {
    let mut probed = Reported::new(&trial.device, trial.outcome.as_ref()?, verdict);
    probed.outcome = trial.grade().into();
    let findings = trial.findings();
    Some(TrialJson {
        probed,
        duration_seconds: trial.duration.as_secs_f64(),
        memory_tested_bytes: findings.tested_bytes,
        memory_passes: findings.passes,
        memory_verified_bytes_per_second: findings.verified_bytes_per_second,
        rate_end_to_start_ratio: findings.rate_end_to_start,
        wrong_bits: findings.damage.map(Damage::bits_in_hex),
        wrong_offset_bytes: findings.damage.map(|damage| damage.offset),
        wrong_words: findings.damage.map(|damage| damage.words),
        notes: &findings.notes,
    })
}

fn table(trials: &[Trial]) -> String {
    let (mut rows, mut notes) = (Vec::new(), String::new());
    for trial in trials {
        let (device, findings) = (&trial.device, trial.findings());
        let style = match trial.grade() {
            Grade::Passed => GOOD,
            Grade::NotTested => DOUBTFUL,
            Grade::Failed => BAD,
        };
        rows.push(vec![
            device.id.to_string(),
            device.description.model.to_string(),
            paint(style, units::in_words(<&str>::from(trial.grade()))),
            units::bytes(findings.tested_bytes),
            findings.passes.to_string(),
            or_dash(findings.verified_bytes_per_second.map(units::speed)),
            or_dash((findings.rate_end_to_start).map(|share| format!("{:.0}%", share * 100.0))),
            device.description.platform.to_string(),
        ]);
        for note in (trial.cause().into_iter()).chain(findings.notes.iter().map(Text::to_string)) {
            notes += &format!("{}: {note}\n", device.id);
        }
    }
    let heading = [
        "ID", "DEVICE", "RESULT", "MEMORY", "PASSES", "VERIFIED", "END RATE", "PLATFORM",
    ];
    terminal::table(&heading, rows) + &notes
}
