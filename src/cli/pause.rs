//! `pause`: a named hold on the probes of some cards or of all, or on every use of a driver.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;

use super::flags::Flags;
use super::values::{Several, duration};
use super::{held_cards, terminal};
use crate::api::ProblemJson;
use crate::health::{Kind, Problem, Status};
use crate::model::{BusyCard, Hold, PauseScope, Selector, Text, Timestamp};
use crate::monitor::{self, Monitor, Purpose};
use crate::store::holds::{self, HoldName, HoldTerms};
use crate::store::{LockName, StateDirectory, stuck};

/// Long enough for a job to take its memory and show as busy.
const START_OF_A_JOB: Duration = Duration::from_secs(5 * 60);

/// Hold back probes, for a job's prolog or a driver upgrade
///
/// It returns once no probe is on a held card, and loads no driver. Each pause is a named hold, which
/// the daemon and the commands obey. A hold stays with its slots, outlasts a restart and ends by itself. The status is 1
/// if the running daemon cannot see the hold.
#[derive(Args)]
pub struct Pause {
    /// A name for this hold, such as a job's id; using it again replaces the hold
    #[arg(long, value_name = "NAME", default_value = "default")]
    id: HoldName,
    /// How long the hold lasts unless it is resumed
    #[arg(long = "for", value_name = "DURATION", default_value = "1h", value_parser = duration)]
    length: Duration,
    /// Load no driver at all, so that it can be upgraded; no device turns missing meanwhile
    #[arg(long, conflicts_with_all = ["only", "job"])]
    all: bool,
    /// For a job's prolog: print one line of JSON with the critical problems of the held cards, let
    /// the MATCH cpu name nothing, and under --probe.beside-jobs hold for only five minutes
    #[arg(long)]
    job: bool,
    /// How long to wait for a worker to finish; then the status is 1, and the hold stays
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    timeout: Duration,
    /// Only these cards, also by a device file such as /dev/nvidia1 or /dev/dri/renderD129; if one
    /// names no known card, every card is held
    #[arg(value_name = "MATCH")]
    only: Vec<Several<Selector>>,
}

impl Pause {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let rounds = flags.rounds_to_change();
        let directory = rounds.directory.clone();
        let mut monitor = None;
        if self.job || !self.only.is_empty() {
            monitor = Some(flags.monitor(rounds, Purpose::Look).await?);
        }
        let length = match monitor.as_ref().map(|it| it.state().settings().busy_card) {
            Some(BusyCard::SmallProbe) if self.job => self.length.min(START_OF_A_JOB),
            _ => self.length,
        };
        let terms = HoldTerms {
            scope: match self.all {
                true => PauseScope::All,
                false => PauseScope::Probe,
            },
            cards: monitor.as_ref().and_then(|monitor| self.cards(monitor)),
            until_ms: Timestamp::now().plus(length),
        };
        let hold = holds::place(&directory, &self.id, terms)
            .with_context(|| format!("cannot write the hold in {}", directory.display()))?;
        let settled = self.settle(&hold, &directory).await;
        match monitor.filter(|_| self.job) {
            Some(monitor) => print_problems(monitor, &hold).await?,
            None if settled.is_ok() => terminal::print(&describe(&hold))?,
            None => {}
        }
        settled
    }

    /// None for every card.
    fn cards(&self, monitor: &Monitor) -> Option<BTreeSet<Text>> {
        let (devices, sysfs) = (monitor.state().devices(), &monitor.rounds.settings.sysfs);
        let mut cards = BTreeSet::new();
        for selector in Several::join(&self.only) {
            let named = held_cards::named_by(&selector, devices, sysfs);
            let is_optional = self.job && selector.is("cpu");
            if named.is_empty() && !is_optional {
                let text = format!("{selector} names no known card, so every card is held");
                terminal::warn(&text);
                return None;
            }
            cards.extend(named);
        }
        (!self.only.is_empty()).then_some(cards)
    }

    /// Waits for the workers that began before the hold, and makes sure that the daemon sees it.
    async fn settle(&self, hold: &Hold, directory: &StateDirectory) -> anyhow::Result<()> {
        let seen = seen_by_daemon(hold, directory).await?;
        let locks = match (&seen.cards, hold.scope) {
            (Some(cards), _) => cards.iter().map(|card| LockName::Card(card)).collect(),
            (None, PauseScope::Probe) => vec![LockName::Devices],
            (None, PauseScope::All) => vec![LockName::Drivers],
        };
        let clear = async {
            for lock in locks {
                directory.lock(lock).await;
            }
            // A stuck worker's locks went with the process that started it.
            while self.all && !stuck::living(directory).is_empty() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        if tokio::time::timeout(self.timeout, clear).await.is_err() {
            let (waited, id) = (humantime::format_duration(self.timeout), &self.id);
            bail!(
                "a worker is still at work after {waited}. The hold \"{id}\" stays, so no new one starts"
            );
        }
        Ok(())
    }
}

/// The hold as the daemon reads it. One of release 0.2.0 knows nothing of its cards.
async fn seen_by_daemon(hold: &Hold, directory: &StateDirectory) -> anyhow::Result<Hold> {
    let path = directory.display();
    let is_it = |seen: &Hold| (&seen.name, seen.until) == (&hold.name, hold.until);
    match monitor::ask_daemon(directory).await {
        Ok(Some(answer)) => match answer.daemon.holds.into_iter().find(is_it) {
            Some(seen) => return Ok(seen),
            None if hold.until <= Timestamp::now() => {}
            None => bail!(
                "the daemon does not see the hold, and goes on. Let its user read {path} and the files in it"
            ),
        },
        Ok(None) => terminal::warn(&format!(
            "no daemon is running on {path}. One that may not read it, or has another --state.directory, is not paused"
        )),
        Err(error) => terminal::warn(&format!("the daemon may not see the hold: {error:#}")),
    }
    Ok(hold.clone())
}

async fn print_problems(mut monitor: Monitor, hold: &Hold) -> std::io::Result<()> {
    let verdict = monitor.verdict().await;
    // What was stored may be old, but for a wrong result. A driver upgrade drains no node.
    let is_sure = |problem: &Problem| {
        verdict.readiness().pause().is_none()
            && (monitor.has_daemon() || problem.kind == Kind::WrongResult)
    };
    let held = || verdict.snapshot.devices.iter().filter(|it| hold.covers(it));
    let is_of_a_held_card =
        |problem: &Problem| held().any(|it| verdict.concerning(it).any(|own| own.is(problem)));
    let problems = (verdict.problems.iter())
        .filter(|it| it.status() == Status::Critical && is_sure(it) && is_of_a_held_card(it));
    let job = BTreeMap::from([("problems", Vec::from_iter(problems.map(ProblemJson::from)))]);
    terminal::print(&(serde_json::to_string(&job)? + "\n"))
}

pub fn describe(hold: &Hold) -> String {
    let (what, command) = (hold.describe(Timestamp::now()), hold.resume_command());
    format!("{what}. To lift it: {command}.\n")
}
