//! `metrics`: one round as text, for a terminal or node_exporter's textfile collector.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, ValueHint};

use super::flags::Flags;
use super::known::Known;
use super::survey::Survey;
use super::terminal;
use crate::model::{ProbeOutcome, Prober};
use crate::monitor::Monitor;
use crate::store::inventory::Inventory;
use crate::store::{self, Access, Restored, StateDirectory, StateWriter};

/// Print the metrics of one round, with a probe unless --probe.disable is given
///
/// It keeps the state as the daemon would, so a device is missed, and a problem ages, from one run
/// to the next. Beside a running daemon it leaves the state to the daemon.
#[derive(Args)]
pub struct Metrics {
    /// Replace this file atomically instead, as node_exporter's textfile collector needs
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

impl Metrics {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let mut rounds = flags.rounds(Access::Write);
        let directory = rounds.directory.clone();
        let known = Known::read(&directory).await;
        let stands_alone = known.daemon.is_none();
        if stands_alone {
            rounds.prober = Prober::Periodic;
        }
        let loaded = known.restored.inventory.clone().unwrap_or_default();
        let mut survey = Survey::take(flags.settings(), rounds, known).await?;
        let probes = survey.probe(|_| true).await?;
        for (device, outcome) in &probes {
            let what = match outcome {
                Some(ProbeOutcome::Failed(failure)) => format!("failed: {}", failure.detail),
                Some(ProbeOutcome::Discarded(cause)) => format!("was discarded: {cause}"),
                _ => continue,
            };
            terminal::complain("warning", &format!("the probe of {} {what}", device.id));
        }
        if stands_alone && !save(&directory, &loaded, &mut survey.monitor).await {
            probes.iter().for_each(|probed| survey.report(probed));
        }
        let verdict = survey.verdict().await;
        for problem in crate::health::setup::of_settings(&verdict.snapshot) {
            terminal::complain("warning", &problem.text);
        }
        let text = crate::metrics::render(&verdict);
        match &self.output {
            Some(file) => {
                write(file, &text).with_context(|| format!("cannot write {}", file.display()))
            }
            None => Ok(terminal::print(&text)?),
        }
    }
}

/// A rename would put a plain file in the place of a link, or of `/dev/null`.
fn write(file: &Path, text: &str) -> std::io::Result<()> {
    if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return std::fs::write(file, text);
    }
    store::replace(
        &file.canonicalize().unwrap_or_else(|_| file.into()),
        text.as_bytes(),
    )
}

/// Locks only now, so that a daemon can start during a probe. False when another process has the
/// lock, or has written since `loaded` was read: that one knows better.
async fn save(directory: &StateDirectory, loaded: &Inventory, monitor: &mut Monitor) -> bool {
    let Ok(mut writer) = StateWriter::claim(directory.clone()).await else {
        return false;
    };
    let mut current = Restored::default();
    let read = writer.restore(&mut current);
    if read.is_ok() && current.inventory.unwrap_or_default() != *loaded {
        return false;
    }
    monitor.judge();
    let written = writer.save_changes(monitor.to_store());
    if let Some(error) = monitor.note_save(directory, read.and(written).err().as_ref()) {
        terminal::complain("warning", &format!("the state is not saved: {error}"));
    }
    true
}
