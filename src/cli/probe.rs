//! `probe`: the daemon's probe, now, once.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use serde::Serialize;

use super::flags::Flags;
use super::terminal::{self, BAD, DOUBTFUL, GOOD, or_dash, paint};
use super::testing;
use crate::api::DeviceJson;
use crate::health::Verdict;
use crate::model::{Device, Figure, ProbeFailure, ProbeOutcome, Selector, Text, units};

pub const TOO_SLOW: &str = "its driver takes longer than --enumerate.timeout";
const SMALL_PROBE: &str = "a job is on it, so it has had a small probe, which gives no figures";

/// Check each device's memory and arithmetic now, and measure their speed
///
/// It keeps to pauses, skips a busy GPU, and takes turns with the daemon's probes. A wrong
/// result or a pass counts for the host, if this user may write the state directory. The status is
/// 1 when a probe fails or there is no device to probe.
#[derive(Args)]
pub struct Probe {
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Probe although the device looks busy; this disturbs any job on it
    #[arg(long)]
    force: bool,
    /// Only these devices
    #[arg(value_name = "MATCH")]
    only: Option<Selector>,
}

impl Probe {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<ExitCode> {
        let mut monitor = testing::begin(flags, self.force).await?;
        let wanted = |device: &Device| self.only.as_ref().is_none_or(|only| only.matches(device));
        let too_slow = || ProbeOutcome::Discarded(TOO_SLOW.into());
        let results = testing::probe(&mut monitor, wanted).await?.into_iter();
        let results: Vec<_> = results
            .map(|(device, outcome)| (device, outcome.unwrap_or_else(too_slow)))
            .collect();
        let verdict = monitor.verdict().await;
        if self.json {
            let devices = results
                .iter()
                .map(|(device, outcome)| Reported::new(device, outcome, &verdict));
            print_results(devices, &verdict)?;
        } else {
            terminal::print(&(table(&results) + &terminal::problems(&verdict.problems)))?;
        }
        match self.only {
            Some(only) if results.is_empty() => bail!(
                "no device that is present and may be probed matches {only}; `opencl-exporter list` shows them"
            ),
            None if results.is_empty() => bail!("there is no device to probe"),
            _ => {}
        }
        let mut outcomes = results.iter().map(|(_, outcome)| outcome);
        let failed = outcomes.any(|it| matches!(it, ProbeOutcome::Failed(_)));
        Ok(ExitCode::from(u8::from(failed)))
    }
}

/// The problems go to standard error, where they do not spoil the JSON.
pub fn print_results(devices: impl Iterator<Item: Serialize>, verdict: &Verdict) -> io::Result<()> {
    terminal::print_json(&BTreeMap::from([("devices", Vec::from_iter(devices))]))?;
    (verdict.problems.iter()).for_each(|problem| terminal::warn(&problem.text));
    Ok(())
}

#[derive(Serialize)]
pub struct Reported<'a> {
    pub outcome: &'static str,
    reason: Option<String>,
    detail: Option<&'a Text>,
    #[serde(flatten)]
    device: DeviceJson,
}

impl<'a> Reported<'a> {
    pub fn new(device: &Device, outcome: &'a ProbeOutcome, verdict: &Verdict) -> Self {
        let (outcome, reason, detail) = parts(outcome);
        Self {
            outcome,
            reason,
            detail,
            device: DeviceJson::new(device, verdict),
        }
    }
}

/// The outcome's name, its reason and its detail.
pub fn parts(outcome: &ProbeOutcome) -> (&'static str, Option<String>, Option<&Text>) {
    match outcome {
        ProbeOutcome::Measured(_) => ("ok", None, None),
        ProbeOutcome::Skipped { reason, detail } => {
            ("skipped", Some(reason.to_string()), Some(detail))
        }
        ProbeOutcome::Failed(ProbeFailure { reason, detail }) => {
            ("failed", Some(reason.to_string()), Some(detail))
        }
        ProbeOutcome::Discarded(cause) => ("discarded", None, Some(cause)),
    }
}

fn table(results: &[(Device, ProbeOutcome)]) -> String {
    if results.is_empty() {
        return String::new();
    }
    let (mut rows, mut notes) = (Vec::new(), String::new());
    for (device, outcome) in results {
        let (style, measured) = match outcome {
            ProbeOutcome::Measured(measurement) => (GOOD, Some(measurement)),
            ProbeOutcome::Failed(_) => (BAD, None),
            _ => (DOUBTFUL, None),
        };
        let (word, reason, detail) = parts(outcome);
        let result = reason.map_or(word.into(), |reason| format!("{word} ({reason})"));
        let speed = |wanted: Figure| {
            let (_, value) = measured?.figures().find(|&(figure, _)| figure == wanted)?;
            Some(wanted.with_unit(value))
        };
        let mut row = vec![
            device.id.to_string(),
            device.description.model.to_string(),
            paint(style, result),
        ];
        row.extend(Figure::all().map(speed).map(or_dash));
        let launch = measured.map(|it| units::short_time(it.launch_latency));
        let buffers = measured.map(|it| units::bytes(it.buffer_bytes));
        row.extend([launch, buffers].map(or_dash));
        rows.push(row);
        let small = (measured.is_some_and(|it| !it.has_figures())).then_some(SMALL_PROBE);
        let detail = detail.or(measured.and_then(|measured| measured.left_out.as_ref()));
        for note in small.into_iter().chain(detail.map(|it| &**it)) {
            notes += &format!("{}: {note}\n", device.id);
        }
    }
    let figures: Vec<_> = Figure::all().map(|it| it.label().to_uppercase()).collect();
    let mut heading = vec!["ID", "DEVICE", "RESULT"];
    heading.extend(figures.iter().map(String::as_str));
    heading.extend(["LAUNCH", "BUFFERS"]);
    terminal::table(&heading, rows) + &notes
}
