//! `pause` and `resume`: named holds on probes, or on every use of a driver.

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;

use super::flags::Flags;
use super::terminal;
use super::values::duration;
use crate::model::{Hold, PauseScope, Timestamp};
use crate::monitor::{self, Monitor, Purpose};
use crate::os::words::BECOME_ADMINISTRATOR;
use crate::round::RoundSettings;
use crate::store::holds::{self, HoldName};
use crate::store::{Access, LockName, StateDirectory, stuck};

/// Hold back probes, for a job's prolog or a driver upgrade
///
/// It returns once no probe is on a device. Each pause is a named hold, which the daemon and the
/// commands obey. A hold outlasts a restart and ends by itself, and work goes on when every hold has
/// ended. The status is 1 if the running daemon cannot see the hold.
#[derive(Args)]
pub struct Pause {
    /// A name for this hold, such as a job's id; using it again replaces the hold
    #[arg(long, value_name = "NAME", default_value = "default")]
    id: HoldName,
    /// How long the hold lasts unless it is resumed
    #[arg(long = "for", value_name = "DURATION", default_value = "1h", value_parser = duration)]
    length: Duration,
    /// Load no driver at all, so that it can be upgraded; no device turns missing meanwhile
    #[arg(long)]
    all: bool,
    /// How long to wait for a worker to finish; then the status is 1, and the hold stays
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
}

/// Lift one hold
///
/// Lifting a hold that is not there, or has expired, is no error.
#[derive(Args)]
pub struct Resume {
    /// The name that was given to `pause`
    #[arg(long, value_name = "NAME", default_value = "default")]
    id: HoldName,
}

impl Pause {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let directory = directory_to_change(flags);
        let (scope, lock) = if self.all {
            (PauseScope::All, LockName::Drivers)
        } else {
            (PauseScope::Probe, LockName::Devices)
        };
        let hold = holds::place(
            &directory,
            &self.id,
            scope,
            Timestamp::now().plus(self.length),
        )
        .with_context(|| format!("cannot write the hold in {}", directory.path().display()))?;
        let clear = async {
            directory.lock(lock).await;
            // A stuck worker's locks went with the process that started it.
            while self.all && !stuck::living(&directory).is_empty() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        if tokio::time::timeout(self.timeout, clear).await.is_err() {
            let waited = humantime::format_duration(self.timeout);
            bail!(
                "a worker is still at work after {waited}. The hold \"{}\" stays, so no new one starts",
                self.id
            );
        }
        let path = directory.path().display();
        match monitor::ask_daemon(&directory).await {
            Ok(Some(answer))
                if answer.daemon.holds.contains(&hold) || hold.until <= Timestamp::now() => {}
            Ok(Some(_)) => bail!(
                "the daemon does not see the hold, and goes on. Let its user read {path} and the files in it"
            ),
            Ok(None) => terminal::warn(&format!(
                "no daemon is running on {path}. One that may not read it, or has another --state.directory, is not paused"
            )),
            Err(error) => terminal::warn(&format!("the daemon may not see the hold: {error:#}")),
        }
        Ok(terminal::print(&describe(&hold))?)
    }
}

impl Resume {
    pub fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let directory = directory_to_change(flags);
        let was_in_force = holds::in_force(&directory)?
            .iter()
            .any(|hold| *hold.name == *self.id.to_string().trim());
        holds::lift(&directory, &self.id)
            .with_context(|| format!("cannot remove the hold in {}", directory.path().display()))?;
        let mut text = if was_in_force {
            format!("Lifted the hold \"{}\".\n", self.id)
        } else {
            format!(
                "Nothing was lifted: there is no hold \"{}\" in {}.\n",
                self.id,
                directory.path().display()
            )
        };
        text.extend(holds::in_force(&directory)?.iter().map(describe));
        Ok(terminal::print(&text)?)
    }
}

pub async fn monitor_to_change(flags: &Flags) -> anyhow::Result<Monitor> {
    let rounds = RoundSettings {
        directory: directory_to_change(flags),
        ..flags.rounds(Access::Write)
    };
    flags.monitor(rounds, Purpose::Look).await
}

/// Warns a user who has fallen back to a directory of their own that the service does not see it.
fn directory_to_change(flags: &Flags) -> StateDirectory {
    let (own, service) = (
        flags.directory(Access::Write),
        flags.directory(Access::Read),
    );
    if own.path() != service.path() {
        let (own, service) = (own.path().display(), service.path().display());
        terminal::warn(&format!(
            "using {own}, since this user may not write {service}. {BECOME_ADMINISTRATOR} to reach the service."
        ));
    }
    own
}

fn describe(hold: &Hold) -> String {
    format!(
        "{}. To lift it: {}.\n",
        hold.describe(Timestamp::now()),
        hold.resume_command()
    )
}
