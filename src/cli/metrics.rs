//! `metrics`: one round as text, for a terminal or node_exporter's textfile collector.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, ValueHint};

use super::flags::Flags;
use super::{terminal, testing};
use crate::model::ProbeOutcome;
use crate::monitor::Purpose;
use crate::store::{self, Access};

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
        let rounds = flags.rounds(Access::Write);
        let mut monitor = flags.monitor(rounds, Purpose::Export).await?;
        monitor.list().await?;
        let probes = testing::probe(&mut monitor, |_| true).await?;
        for (device, outcome) in &probes {
            let what = match outcome {
                Some(ProbeOutcome::Failed(failure)) => format!("failed: {}", failure.detail),
                Some(ProbeOutcome::Discarded(cause)) => format!("was discarded: {cause}"),
                _ => continue,
            };
            terminal::warn(&format!("the probe of {} {what}", device.id));
        }
        let verdict = monitor.verdict().await;
        for problem in crate::health::setup::of_settings(&verdict.snapshot) {
            terminal::warn(&problem.text);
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
    let target = file.canonicalize().unwrap_or_else(|_| file.into());
    store::replace(&target, text.as_bytes())
}
