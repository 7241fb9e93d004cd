//! `check`: one line and a Nagios status, in bounded time.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use tokio::time::Instant;

use super::flags::Flags;
use super::survey::Survey;
use super::terminal;
use crate::diagnose::health::{self, Problem, Status};
use crate::http::DeviceJson;
use crate::model::{Settings, Snapshot, Text, units};
use crate::store::{Access, inventory};
use crate::unix;

// Ending a hung worker takes up to five seconds more than each of these deadlines.
const ENUMERATE_TIMEOUT: Duration = Duration::from_secs(20);
const ENUMERATE_TIMEOUT_BEFORE_PROBES: Duration = Duration::from_secs(14);
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
const PROBES_END: Duration = Duration::from_secs(25);
/// For when this process itself hangs, in the sysfs of a wedged card or on a dead file server.
const LAST_RESORT: Duration = Duration::from_secs(29);
const MOST_PROBLEMS_SHOWN: usize = 8;

/// Say in one line whether this host may take jobs, for Slurm, NHC and Nagios
///
/// The status is 0 when all is well, 1 for a warning, 2 when a device is missing, unavailable or
/// failing, and 3 when it cannot be told. It answers within 30 s whatever a driver does, and never
/// writes the inventory. A busy device is fine.
#[derive(Args)]
pub struct Check {
    /// Also probe each device; without this no context is created
    #[arg(long)]
    probe: bool,
    /// Print one line of JSON, with each device
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Verdict {
    status: Status,
    summary: String,
    problems: Vec<Problem>,
    devices: Vec<DeviceJson>,
}

impl Check {
    pub async fn run(self, flags: &Flags) -> ExitCode {
        let unknown = |cause: Text| {
            (
                Snapshot::default(),
                vec![Problem::new(Status::Unknown, cause)],
            )
        };
        let json = self.json;
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(LAST_RESORT);
            let (snapshot, problems) = unknown("the host's files did not answer in time".into());
            unix::exit_at_once(report(&snapshot, problems, json) as i32);
        });
        let examined = self.examine(flags).await;
        let (snapshot, problems) =
            examined.unwrap_or_else(|error| unknown(format!("{error:#}").into()));
        ExitCode::from(report(&snapshot, problems, json) as u8)
    }

    async fn examine(&self, flags: &Flags) -> anyhow::Result<(Snapshot, Vec<Problem>)> {
        let started = Instant::now();
        let mut rounds = flags.rounds(Access::Read);
        let most = if self.probe {
            ENUMERATE_TIMEOUT_BEFORE_PROBES
        } else {
            ENUMERATE_TIMEOUT
        };
        rounds.enumerate_timeout = rounds.enumerate_timeout.min(most);
        rounds.probe_timeout = rounds.probe_timeout.min(PROBE_TIMEOUT);
        let mut settings: Settings = flags.settings();
        settings.probe_disabled &= !self.probe;
        let mut problems = Vec::new();
        let stored = inventory::load(&rounds.directory).unwrap_or_else(|error| {
            let cause = inventory::explain(&rounds.directory)(error);
            problems.push(Problem::new(Status::Unknown, cause.to_string()));
            Vec::new()
        });
        let mut survey = Survey::take(settings, rounds, stored).await?;
        survey.ensure_drivers_were_asked()?;
        survey.deadline = Some(started + PROBES_END);
        let probes = if self.probe {
            survey.probe(|_| true).await?
        } else {
            Vec::new()
        };
        let snapshot = survey.snapshot();
        problems.extend(health::problems(&snapshot, &probes));
        Ok((snapshot, problems))
    }
}

fn report(snapshot: &Snapshot, mut problems: Vec<Problem>, json: bool) -> Status {
    problems.sort_by_key(|problem| problem.status.rank());
    let status = problems
        .first()
        .map_or(Status::Ok, |problem| problem.status);
    let mut parts: Vec<_> = problems
        .iter()
        .take(MOST_PROBLEMS_SHOWN)
        .map(|problem| problem.text.to_string())
        .collect();
    match problems.len() {
        0 => parts.push(format!(
            "{} present",
            units::counted(snapshot.devices.len(), "device")
        )),
        count if count > MOST_PROBLEMS_SHOWN => {
            parts.push(format!("and {} more", count - MOST_PROBLEMS_SHOWN))
        }
        _ => {}
    }
    // Nagios takes what follows a bar for performance data.
    let summary = parts.join("; ").replace('|', "/");
    let line = if json {
        let devices = snapshot
            .devices
            .iter()
            .map(|device| DeviceJson::new(device, &snapshot.settings));
        serde_json::to_string(&Verdict {
            status,
            summary,
            problems,
            devices: devices.collect(),
        })
        .unwrap_or_default()
    } else {
        format!("OPENCL {status}: {summary}")
    };
    // The status is the answer, with or without the line.
    let _ = terminal::print(&(line + "\n"));
    status
}
