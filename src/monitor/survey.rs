//! A command's own look at the drivers and the cards, through the daemon's own rounds.

use std::time::Duration;

use anyhow::{Context, bail};
use tokio::time::{Instant, sleep_until};

use super::command::{Interrupt, Monitor};
use crate::health::Problem;
use crate::model::{
    Device, DriverFailureReason, PauseScope, ProbeOutcome, Reported, Timestamp, Update,
};
use crate::os;
use crate::round::{PROMPT_NVML, Test};

const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

/// A device as it is after its probe or burn-in.
pub struct Tested {
    pub device: Device,
    pub outcome: ProbeOutcome,
}

impl Monitor {
    /// Asks every driver once, unless all are paused.
    pub async fn list(&mut self) -> anyhow::Result<()> {
        if self.state().pause() == Some(PauseScope::All) {
            return Ok(());
        }
        os::refuse_suspension()?;
        self.interrupt = Interrupt::Awaited(Box::pin(os::interrupt_signal()?));
        let drivers = os::installed_drivers().context("cannot look for drivers")?;
        let (knowledge, daemon) = (&mut self.knowledge, self.daemon.as_ref());
        let (verdict, _) = knowledge.judge_as_of(Timestamp::now());
        knowledge.state.apply(Update::Discovered(drivers.clone()));
        for driver in drivers {
            match daemon.and_then(|daemon| daemon.answering.get(&driver.name)) {
                // To start it would only mean to kill it at work, which can freeze a card.
                Some(&attempt) if attempt.duration >= self.rounds.settings.enumerate_timeout => {
                    let answered = Update::AnsweredDaemon(driver.name, attempt);
                    knowledge.state.apply(answered);
                }
                _ => knowledge.start_listing(&mut self.rounds, driver, &verdict),
            }
        }
        self.next_result(|_| {}).await?;
        if let Some((driver, cause)) = self.state().not_asked().next() {
            bail!("driver {driver} could not be asked: {cause}");
        }
        self.catch_up()
    }

    /// Where a daemon runs, it has asked them a moment ago.
    pub async fn list_unless_watched(&mut self) -> anyhow::Result<()> {
        if self.has_daemon() {
            return Ok(());
        }
        self.list().await
    }

    /// Has NVML and the bus read anew, which `next_result` then takes in.
    pub fn read_signs(&mut self) {
        self.knowledge.look_around();
        for driver in Vec::from_iter(self.state().installed().map(|it| it.name.clone())) {
            self.knowledge
                .ask_nvml(&mut self.rounds, driver, PROMPT_NVML);
        }
    }

    /// As this command sees them at this moment.
    pub fn problems(&mut self) -> Vec<Problem> {
        self.knowledge.judge_as_of(Timestamp::now()).0.problems
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.interrupt, Interrupt::Came)
    }

    /// False for a device whose driver is gone, or is held by a stuck worker.
    pub fn start(&mut self, device: &Device, test: Test) -> bool {
        // The turn is a lock in there. Without one, probes of two commands could overlap.
        let _ = self.knowledge.directory.create();
        let driver = self.state().usable_driver(&device.driver).cloned();
        driver
            .map(|driver| self.rounds.probe(driver, device.clone(), test))
            .is_some()
    }

    /// Follows the rounds until a test ends, whose result then counts for the host. None once no
    /// round runs, or at the deadline. Workers are never just dropped: they get time to leave their
    /// driver, and what they have found is taken in before an interrupt is told.
    pub async fn next_result(
        &mut self,
        mut meanwhile: impl FnMut(&mut Self),
    ) -> anyhow::Result<Option<Tested>> {
        loop {
            meanwhile(self);
            if self.deadline.is_some_and(|at| at <= Instant::now()) {
                self.rounds.stop().await;
            }
            let wake = Instant::now() + REDRAW_INTERVAL;
            let update = tokio::select! {
                biased;
                () = self.interrupt.comes() => {
                    self.rounds.stop().await;
                    continue;
                }
                update = self.rounds.next() => update,
                () = sleep_until(self.deadline.map_or(wake, |at| at.min(wake))) => continue,
            };
            match update {
                Some(update) => {
                    if let Some(tested) = self.take(update).await {
                        return Ok(Some(tested));
                    }
                }
                None if self.is_interrupted() => bail!("interrupted"),
                None => return Ok(None),
            }
        }
    }

    pub(super) async fn take(&mut self, update: Update) -> Option<Tested> {
        let probed = match &update {
            Update::Probed {
                device, outcome, ..
            } => Some((*device, outcome.clone())),
            _ => None,
        };
        let update = self.defer_to_the_daemon(update)?;
        let listed = update.listing();
        let report = self.knowledge.apply(update);
        if let Some((driver, took)) = listed {
            self.knowledge.look_around();
            let left = self.rounds.settings.enumerate_timeout.saturating_sub(took);
            // NVML starts about as fast as the driver, and a command does not wait long for one that hangs.
            let deadline = (2 * took).min(left).max(PROMPT_NVML);
            self.knowledge.ask_nvml(&mut self.rounds, driver, deadline);
        }
        if let Some(report) = report {
            // Only a daemon can follow a failure up.
            let is_failure = report.change.result() == Some(&Reported::Failed);
            let wrong = report.change.wrong_card().map(|card| card.id.clone());
            if (self.has_daemon() || !is_failure)
                && let (Err(error), Some(id)) = (self.send(report).await, wrong)
            {
                let warning = format!("the wrong result of {id} will be forgotten, since {error}");
                (self.warn)(&warning);
            }
        }
        let (handle, outcome) = probed?;
        let device = self.state().device(handle)?.clone();
        Some(Tested { device, outcome })
    }

    /// Where the daemon waits longer for a driver than this command, it alone can call it hung.
    fn defer_to_the_daemon(&self, update: Update) -> Option<Update> {
        if let Update::Enumerated { driver, result, .. } = &update
            && (result.as_ref()).is_err_and(|it| it.reason == DriverFailureReason::Timeout)
            && let Some(daemon) = &self.daemon
            && daemon.enumerate_timeout > self.rounds.settings.enumerate_timeout
        {
            return match daemon.answering.get(driver) {
                Some(&attempt) => Some(Update::AnsweredDaemon(driver.clone(), attempt)),
                None => daemon.all_asked.then_some(update),
            };
        }
        Some(update)
    }

    /// For a wait in which no worker runs.
    pub async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            done = work => Ok(done),
            () = self.interrupt.comes() => bail!("interrupted"),
        }
    }
}

impl Interrupt {
    /// Resolves only once.
    async fn comes(&mut self) {
        match self {
            Self::Awaited(signal) => signal.await,
            Self::NotWatched | Self::Came => std::future::pending().await,
        }
        *self = Self::Came;
    }
}
