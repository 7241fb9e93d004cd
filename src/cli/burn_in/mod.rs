//! `burn-in`: the deep test, on all chosen devices at once.

mod choice;
mod report;
mod trial;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;
use clap::Args;

use super::flags::Flags;
use super::survey::Survey;
use super::{narration, terminal, values};
use crate::host::load::Load;
use crate::model::{
    Action, BurnIn, MemoryShare, ProbeOutcome, Request, Selector, Text, Timestamp, Update,
    WhenInUse, units,
};
use crate::properties;
use crate::round::within;
use crate::round::{Progress, Test};
use crate::store::{LockName, requests};
use trial::{Grade, Trial};

const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

/// Test most of each device's memory, and its arithmetic under sustained load
///
/// All devices are tested at once. It keeps off a busy device, and ends on Ctrl-C or a pause. A
/// wrong result counts for the host, if this user may write the state directory; a pass clears
/// nothing. The status is 0 when every device passed, 1 when one failed, and 3 when none failed
/// but one was not tested to the end.
#[derive(Args)]
pub struct BurnInCommand {
    /// How long to test; there is always one whole pass over the memory
    #[arg(long = "for", value_name = "DURATION", default_value = "5m", value_parser = values::duration)]
    length: Duration,
    /// How much of each device's memory to test: a share of what is free, or a size
    #[arg(long, value_name = "AMOUNT", default_value = "90%", value_parser = values::memory_share)]
    memory: MemoryShare,
    /// Test although the device looks busy; a job on it may run out of memory
    #[arg(long)]
    force: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Only these devices
    #[arg(value_name = "MATCH")]
    only: Option<Selector>,
}

impl BurnInCommand {
    pub async fn run(self, flags: &Flags) -> ExitCode {
        let grade = self.test(flags).await.unwrap_or_else(|error| {
            terminal::complain("error", &Text::new(format!("{error:#}")));
            Grade::NotTested
        });
        grade.status()
    }

    async fn test(&self, flags: &Flags) -> anyhow::Result<Grade> {
        let mut survey = Survey::before_testing(flags, WhenInUse::of_a_command(self.force)).await?;
        let mut cards = choice::cards(&survey.monitor.state.snapshot(), self.only.as_ref());
        match &self.only {
            Some(only) if cards.is_empty() => bail!(
                "no device that may be probed matches {only}; `opencl-exporter list` shows them"
            ),
            None if cards.is_empty() => {
                bail!("there is no device to test; `opencl-exporter doctor` tells why")
            }
            _ => {}
        }

        let directory = survey.rounds.settings().directory.clone();
        let _ = directory.create();
        // No probe runs or begins while the cards are claimed.
        let deadline = survey.rounds.settings().max_turn();
        narration::waiting();
        let turn = within(deadline, directory.lock(LockName::ProbeTurn));
        let turn = survey.unless_interrupted(turn).await;
        narration::done();
        let Some(turn) = turn? else {
            bail!("another process keeps the turn to probe");
        };
        // Once, before this command's own workers load the host.
        let has_a_cpu = cards.iter().any(choice::Chosen::is_cpu);
        let load = (has_a_cpu && !self.force).then(Load::sample).flatten();
        for card in &mut cards {
            card.claim(&directory, load, survey.daemon.is_some());
        }
        drop(turn);

        let (locks, trials): (Vec<_>, Vec<_>) = (cards.into_iter())
            .map(|card| (card.locks, card.trials))
            .unzip();
        let mut trials: Vec<_> = trials.into_iter().flatten().collect();
        self.burn(&mut survey, &mut trials).await;
        drop(locks);
        let verdict = survey.verdict().await;
        // The status tells the result even where it cannot be printed.
        if let Err(error) = report::print(&trials, &verdict, self.json) {
            terminal::complain("error", &format!("cannot print the results: {error}"));
        }
        Ok(trials
            .iter()
            .map(Trial::grade)
            .max()
            .unwrap_or(Grade::NotTested))
    }

    async fn burn(&self, survey: &mut Survey, trials: &mut [Trial]) {
        let mut running = self.start(survey, trials);
        let began = Instant::now();
        while running > 0 {
            terminal::progress(&self.progress(trials, began));
            let Ok(next) = tokio::time::timeout(REDRAW_INTERVAL, survey.heard()).await else {
                continue;
            };
            match next {
                Some(Progress::Found(handle, findings)) => {
                    Trial::of(trials, handle).for_each(|trial| trial.findings = findings.clone());
                }
                Some(Progress::Update(update)) => {
                    survey.monitor.state.apply(update.clone());
                    if let Update::Probed {
                        device, outcome, ..
                    } = update
                    {
                        Trial::of(trials, device)
                            .for_each(|trial| conclude(survey, trial, outcome.clone(), began));
                    }
                }
                Some(Progress::Ended(_)) => running -= 1,
                Some(Progress::Waiting | Progress::NotAsked { .. }) => {}
                None => {
                    survey.rounds.stop().await;
                    for trial in trials.iter_mut().filter(|trial| trial.outcome.is_none()) {
                        let outcome = ProbeOutcome::Discarded("it was interrupted".into());
                        conclude(survey, trial, outcome, began);
                    }
                    break;
                }
            }
        }
        narration::done();
    }

    /// Gives the number of workers.
    fn start(&self, survey: &Survey, trials: &mut [Trial]) -> usize {
        let shares_host_memory = |trial: &&Trial| {
            let reading = trial.device.live.reading.as_ref();
            trial.outcome.is_none()
                && reading
                    .is_some_and(|it| properties::shares_host_memory(&it.reported, &it.properties))
        };
        let burn_in = BurnIn {
            length: self.length,
            memory: self.memory,
            sharers: trials.iter().filter(shares_host_memory).count() as u64,
        };
        for trial in trials.iter_mut().filter(|trial| trial.outcome.is_none()) {
            let device = trial.device.clone();
            match survey.monitor.state.usable_driver(&device.driver) {
                Some(driver) => survey
                    .rounds
                    .probe(driver.clone(), device, Test::BurnIn(burn_in)),
                None => trial.leave_out("its driver cannot be used"),
            }
        }
        trials
            .iter()
            .filter(|trial| trial.outcome.is_none())
            .count()
    }

    fn progress(&self, trials: &[Trial], began: Instant) -> String {
        let running = trials.iter().filter(|trial| trial.outcome.is_none());
        let mut line = format!("Testing {}", units::counted(running.count(), "device"));
        match trials
            .iter()
            .filter(|trial| trial.grade() == Grade::Failed)
            .count()
        {
            0 => {}
            failed => line += &format!(", {failed} failed"),
        }
        match self.length.saturating_sub(began.elapsed()).as_secs() {
            0 => line + ": finishing the last pass",
            left => {
                line + &format!(
                    ": {} left",
                    humantime::format_duration(Duration::from_secs(left))
                )
            }
        }
    }
}

/// Tells whoever keeps the state at once, while the other devices are still under test.
fn conclude(survey: &Survey, trial: &mut Trial, outcome: ProbeOutcome, began: Instant) {
    if let Some(after) = survey.monitor.state.device(trial.device.live.handle) {
        trial.device = after.clone();
    }
    trial.outcome = Some(outcome);
    trial.duration = began.elapsed();
    if trial.grade() == Grade::NotTested && trial.findings.passes == 0 {
        return;
    }
    let action = Action::BurnIn {
        card: Box::new((&trial.device).into()),
        summary: trial.summary().into(),
    };
    let (at, directory) = (Timestamp::now(), &survey.rounds.settings().directory);
    // Only a lost wrong result is worth a warning, and `report` gives that.
    let _ = requests::place(directory, Request { at, action });
    if trial.grade() == Grade::Failed {
        narration::done();
        survey.report(&(trial.device.clone(), trial.outcome.clone()));
    }
}
