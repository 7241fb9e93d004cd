//! `check`: the verdict as one line and a Nagios status, in bounded time.

mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use tokio::time::Instant;

use super::flags::Flags;
use super::testing;
use crate::api::DeviceJson;
use crate::model::{PauseScope, WhenInUse};
use crate::monitor::{self, Purpose};
use crate::os;
use crate::store::Access;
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
/// within 30 s whatever a driver does. A busy device is fine.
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
        rounds.when_in_use = WhenInUse::SkipBusy;
        rounds.probe_timeout = rounds.probe_timeout.min(PROBE_TIMEOUT);
        let (purpose, timeout) = match self.probe {
            true => (Purpose::Test, ENUMERATE_TIMEOUT_BEFORE_PROBES),
            false => (Purpose::Look, ENUMERATE_TIMEOUT),
        };
        let mut monitor = flags.monitor(rounds, purpose).await?;
        let left = timeout.saturating_sub(Duration::from_secs(started.elapsed().as_secs()));
        let own = &mut monitor.rounds.settings.enumerate_timeout;
        *own = left.min(*own);
        monitor.list().await?;
        monitor.deadline = Some(started + PROBES_END);
        let probes = match self.probe && monitor.state().pause() != Some(PauseScope::All) {
            true => Some(testing::probe(&mut monitor, |_| true).await?),
            false => None,
        };
        let verdict = monitor.verdict().await;
        let mut report = Report::new(&verdict.readiness(), DeviceJson::all(&verdict));
        if let Some(probes) = probes {
            report.add_probes(&verdict.snapshot, &probes);
        }
        Ok(report)
    }
}

async fn ask_daemon(flags: &Flags) -> anyhow::Result<Report> {
    let directory = flags.directory(Access::Read);
    let mut answer = (monitor::ask_daemon(&directory).await?)
        .with_context(|| format!("no daemon is running on {}", directory.display()))?;
    let devices = std::mem::take(&mut answer.daemon.devices);
    Ok(Report::new(&answer.readiness(), devices))
}
