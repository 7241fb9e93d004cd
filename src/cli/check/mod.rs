//! `check`: the verdict as one line and a Nagios status, in bounded time.

mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use tokio::time::Instant;

use super::flags::Flags;
use super::known::Known;
use super::survey::Survey;
use crate::api::DeviceJson;
use crate::model::{Hold, WhenInUse};
use crate::store::{Access, holds};
use crate::{os, socket};
use report::Report;

// Ending a hung worker takes up to five seconds more than each of these deadlines.
const ENUMERATE_TIMEOUT: Duration = Duration::from_secs(20);
const ENUMERATE_TIMEOUT_BEFORE_PROBES: Duration = Duration::from_secs(14);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
const PROBES_END: Duration = Duration::from_secs(25);
/// For when this process itself hangs, in the sysfs of a wedged card or on a dead file server.
const LAST_RESORT: Duration = Duration::from_secs(29);

/// Say in one line whether this host may take jobs, for Slurm, NHC and Nagios
///
/// It asks the drivers now, and adds what the running daemon knows. The status is 0 when all is
/// well, 1 for a warning, 2 for a critical problem, and 3 when it cannot be told. It answers
/// within 30 s whatever a driver does, and never writes the inventory. A busy device is fine.
#[derive(Args)]
pub struct Check {
    /// Also probe each device; without this no context is created
    #[arg(long)]
    probe: bool,
    /// Give the running daemon's verdict at once, and load no driver; without a daemon the status is 3
    #[arg(long, conflicts_with = "probe")]
    cached: bool,
    /// Print one line of JSON, with each problem and device
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn run(self, flags: &Flags) -> ExitCode {
        let json = self.json;
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(LAST_RESORT);
            let report = Report::unknown("the host's files did not answer in time");
            os::exit_at_once(report.print(json).into());
        });
        let report = if self.cached {
            ask_daemon(flags).await
        } else {
            self.examine(flags).await
        };
        let report = report.unwrap_or_else(|error| Report::unknown(format!("{error:#}")));
        ExitCode::from(report.print(json))
    }

    async fn examine(&self, flags: &Flags) -> anyhow::Result<Report> {
        let started = Instant::now();
        let mut rounds = flags.rounds(Access::Read);
        let known = Known::read(&rounds.directory).await;
        let most = if self.probe {
            ENUMERATE_TIMEOUT_BEFORE_PROBES
        } else {
            ENUMERATE_TIMEOUT
        };
        let waited = Duration::from_secs(started.elapsed().as_secs());
        rounds.enumerate_timeout = rounds.enumerate_timeout.min(most.saturating_sub(waited));
        rounds.when_in_use = WhenInUse::SkipBusy;
        rounds.probe_timeout = rounds.probe_timeout.min(PROBE_TIMEOUT);
        let mut settings = flags.settings_beside(known.daemon.as_ref());
        settings.probe_disabled &= !self.probe;

        let error = known.error.clone();
        let mut survey = Survey::take(settings, rounds, known).await?;
        survey.deadline = Some(started + PROBES_END);
        let may_probe = self.probe && survey.ensure_drivers_were_asked().is_ok();
        let probes = if may_probe {
            survey.probe(|_| true).await?
        } else {
            Vec::new()
        };
        let verdict = survey.verdict().await;

        let snapshot = &verdict.snapshot;
        let mut report = Report::new(
            &verdict.problems,
            DeviceJson::all(&verdict),
            &snapshot.settings,
            snapshot.pause(),
        );
        let waits = |driver| format!("driver {driver} has yet to give its first answer").into();
        error
            .into_iter()
            .chain(survey.unanswered.iter().map(waits))
            .for_each(|text| report.cannot_tell(text));
        if may_probe {
            report.add_probes(snapshot, &probes);
        }
        Ok(report)
    }
}

async fn ask_daemon(flags: &Flags) -> anyhow::Result<Report> {
    let directory = flags.directory(Access::Read);
    let answer = socket::ask(&directory).await?;
    let socket::Answer {
        daemon, history, ..
    } = answer
        .with_context(|| format!("no daemon is running on {}", directory.path().display()))?;
    let pause = Hold::widest(&holds::in_force(&directory).context("cannot look for pauses")?);
    let mut report = Report::new(history.problems(), daemon.devices, &daemon.settings, pause);
    if !daemon.all_asked {
        report.cannot_tell("the daemon has yet to hear from every driver".into());
    }
    Ok(report)
}
