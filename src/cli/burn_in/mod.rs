//! `burn-in`: the deep test, on all chosen devices at once.

mod choice;
mod notes;
mod report;
mod trial;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use clap::Args;
use itertools::Itertools;

use super::flags::Flags;
use super::{terminal, testing, values};
use crate::host::load::Load;
use crate::model::{
    BurnIn, Change, Labels, MemoryShare, ProbeOutcome, Selector, SkipReason, Text, units,
};
use crate::monitor::{Monitor, Tested};
use crate::properties;
use crate::round::{Test, within};
use crate::store::LockName;
use notes::Watch;
use trial::{Grade, Trial};

/// Test most of each device's memory, and its arithmetic under sustained load
///
/// All devices are tested at once. It keeps off a busy device, and ends on Ctrl-C, a hang-up or a pause. A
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
        let mut monitor = testing::begin(flags, self.force).await?;
        let mut cards = choice::cards(&monitor.state().snapshot(), self.only.as_ref());
        if cards.is_empty() {
            let Some(only) = &self.only else {
                bail!("there is no device to test; `opencl-exporter doctor` tells why");
            };
            bail!("no device that may be probed matches {only}; `opencl-exporter list` shows them");
        }

        let directory = monitor.rounds.settings.directory.clone();
        let _ = directory.create();
        // No probe runs or begins while the cards are claimed.
        let deadline = monitor.rounds.settings.max_turn();
        terminal::progress(testing::WAITING);
        let turn = within(deadline, directory.lock(LockName::ProbeTurn));
        let turn = monitor.unless_interrupted(turn).await;
        terminal::progress("");
        let turn = turn?.context("another process keeps the turn to probe")?;
        // Once, before this command's own workers load the host.
        let has_a_cpu = cards.iter().any(choice::Chosen::is_cpu);
        let load = (has_a_cpu && !self.force).then(Load::sample).flatten();
        let claims = cards.iter_mut().map(|card| card.claim(&monitor, load));
        let locks: Vec<_> = claims.collect();
        drop(turn);

        let mut trials: Vec<_> = cards.into_iter().flat_map(|card| card.trials).collect();
        self.burn(&mut monitor, &mut trials).await;
        drop(locks);
        let verdict = monitor.verdict().await;
        // The status tells the result even where it cannot be printed.
        if let Err(error) = report::print(&trials, &verdict, self.json) {
            terminal::complain("error", &format!("cannot print the results: {error}"));
        }
        let worst = trials.iter().map(Trial::grade).max();
        Ok(worst.unwrap_or(Grade::NotTested))
    }

    async fn burn(&self, monitor: &mut Monitor, trials: &mut [Trial]) {
        let mut watch = Watch::new(monitor);
        self.start(monitor, trials);
        let began = Instant::now();
        let mut unrecorded = trials.iter().positions(Trial::is_running).collect_vec();
        while trials.iter().any(Trial::is_running) {
            let meanwhile = |monitor: &mut Monitor| {
                watch.tick(monitor);
                terminal::progress(&self.progress(trials, began));
            };
            let Ok(Some(Tested { device, outcome })) = monitor.next_result(meanwhile).await else {
                break;
            };
            let is_its = |trial: &Trial| trial.device.live.handle == device.live.handle;
            let Some(at) = trials.iter().position(is_its) else {
                continue;
            };
            trials[at].end(device, outcome, began.elapsed());
            // A failure is recorded at once, while the other devices are still under test.
            if trials[at].grade() == Grade::Failed && trials.iter().any(Trial::is_running) {
                unrecorded.retain(|&other| other != at);
                watch.take_in(monitor);
                self.record(monitor, trials, at, &watch).await;
            }
        }
        // The workers leave, and NVML has the last word.
        while let Ok(Some(_)) = monitor.next_result(|_| {}).await {}
        if !monitor.is_interrupted() {
            watch.take_in(monitor);
            monitor.read_signs();
            let _ = monitor.next_result(|_| {}).await;
        }
        watch.take_in(monitor);
        for trial in trials.iter_mut().filter(|trial| trial.is_running()) {
            let latest = monitor.state().device(trial.device.live.handle);
            let device = latest.unwrap_or(&trial.device).clone();
            let outcome = ProbeOutcome::Discarded("it was interrupted".into());
            trial.end(device, outcome, began.elapsed());
        }
        for at in unrecorded {
            self.record(monitor, trials, at, &watch).await;
        }
        terminal::progress("");
    }

    /// Completes its notes, and leaves its event unless it was skipped.
    async fn record(&self, monitor: &mut Monitor, trials: &mut [Trial], at: usize, watch: &Watch) {
        let mut notes = notes::on_speed(&trials[at], trials, self.length);
        notes.extend(watch.notes_on(&trials[at]));
        let trial = &mut trials[at];
        trial.device.live.findings.notes.extend(notes);
        let is_skipped = matches!(trial.outcome, Some(ProbeOutcome::Skipped { reason, .. }) if reason != SkipReason::Paused);
        if !is_skipped || trial.findings().passes > 0 {
            let (card, summary) = (Labels::from(&trial.device).into(), trial.summary().into());
            // Only a lost wrong result is worth a warning, and the monitor has given that.
            let _ = monitor.submit(Change::BurnIn { card, summary }).await;
        }
    }

    fn start(&self, monitor: &mut Monitor, trials: &mut [Trial]) {
        let running = trials.iter_mut().filter(|it| it.is_running()).collect_vec();
        let sharers = (running.iter())
            .filter_map(|trial| trial.device.live.reading.as_ref())
            .filter(|it| properties::shares_host_memory(&it.reported, &it.properties));
        let burn_in = BurnIn {
            length: self.length,
            memory: self.memory,
            sharers: sharers.count() as u64,
        };
        for trial in running {
            if !monitor.start(&trial.device, Test::BurnIn(burn_in)) {
                trial.leave_out("its driver cannot be used");
            }
        }
    }

    fn progress(&self, trials: &[Trial], began: Instant) -> String {
        let running = trials.iter().filter(|trial| trial.is_running());
        let mut line = format!("Testing {}", units::counted(running.count(), "device"));
        let has_failed = |trial: &&Trial| trial.grade() == Grade::Failed;
        let failed = trials.iter().filter(has_failed).count();
        if failed > 0 {
            line += &format!(", {failed} failed");
        }
        match Duration::from_secs(self.length.saturating_sub(began.elapsed()).as_secs()) {
            Duration::ZERO => line + ": finishing the last pass",
            left => format!("{line}: {} left", humantime::format_duration(left)),
        }
    }
}
