//! One look at the host for a command, through the daemon's own rounds, state and judgement.

use std::pin::Pin;

use anyhow::{Context, bail, ensure};
use tokio::time::Instant;

use super::flags::Flags;
use super::known::Known;
use super::narration::{self, NO_DRIVER_MAY_BE_USED};
use crate::health::{Problem, Verdict};
use crate::model::{
    Action, Attempt, Device, DriverFailureReason, HostLoad, PauseScope, ProbeOutcome, Prober,
    Reported, Request, Settings, Text, Timestamp, Update, WhenInUse,
};
use crate::monitor::Monitor;
use crate::os;
use crate::round::{Job, Progress, RoundSettings, Rounds, Test};
use crate::socket::{self, Daemon};
use crate::store::requests::{self, Pending};
use crate::store::{Access, holds};

pub struct Survey {
    pub monitor: Monitor,
    /// Probes that have not ended by then are dropped.
    pub deadline: Option<Instant>,
    /// Drivers that took too long for this command, and that the daemon is still waiting for.
    pub unanswered: Vec<Text>,
    pub daemon: Option<Daemon>,
    daemon_problems: Vec<Problem>,
    pub rounds: Rounds,
    interrupted: Pin<Box<dyn Future<Output = ()>>>,
}

/// A device as it is after its probe, and the outcome. None when there was no time for it.
pub type Probed = (Device, Option<ProbeOutcome>);

impl Survey {
    /// Asks every driver once, unless all are paused.
    pub async fn take(
        settings: Settings,
        rounds: RoundSettings,
        known: Known,
    ) -> anyhow::Result<Self> {
        os::refuse_suspension()?;
        let of_daemon = known
            .restored
            .history
            .as_ref()
            .filter(|_| known.daemon.is_some());
        let mut survey = Self {
            monitor: Monitor::new(settings),
            deadline: None,
            unanswered: Vec::new(),
            daemon_problems: of_daemon
                .map(|history| history.problems().to_vec())
                .unwrap_or_default(),
            daemon: known.daemon,
            rounds: Rounds::new(rounds),
            interrupted: Box::pin(os::stop_signal()?),
        };
        if survey.rounds.settings().prober == Prober::Periodic {
            // One run of `metrics` stands for all that came before it.
            survey.monitor.watching_since = std::time::Duration::ZERO;
        }
        survey.monitor.restore(known.restored);
        survey.catch_up(&known.pending)?;
        if survey.monitor.state.pause() != Some(PauseScope::All) {
            survey.enumerate().await?;
            survey.catch_up(&known.pending)?;
        }
        Ok(survey)
    }

    /// For a user who has asked for a test, which --probe.disable does not forbid.
    pub async fn before_testing(flags: &Flags, when_in_use: WhenInUse) -> anyhow::Result<Self> {
        let rounds = RoundSettings {
            when_in_use,
            ..flags.rounds(Access::Read)
        };
        let known = Known::read_or_warn(&rounds.directory).await;
        let settings = Settings {
            probe_disabled: false,
            ..flags.settings_beside(known.daemon.as_ref())
        };
        let survey = Self::take(settings, rounds, known).await?;
        survey.ensure_drivers_were_asked()?;
        narration::unmatched_exclusions(&survey.monitor.state.snapshot());
        Ok(survey)
    }

    fn catch_up(&mut self, pending: &[Pending]) -> anyhow::Result<()> {
        let RoundSettings {
            sysfs, directory, ..
        } = self.rounds.settings();
        let holds = holds::in_force(directory).context("cannot look for pauses")?;
        self.monitor.state.apply(Update::HoldsRead(holds));
        self.monitor.look_around(sysfs, directory);
        self.monitor.judge();
        self.monitor.carry_out(pending);
        Ok(())
    }

    async fn enumerate(&mut self) -> anyhow::Result<()> {
        let drivers = os::installed_drivers().context("cannot look for drivers")?;
        self.monitor
            .state
            .apply(Update::Discovered(drivers.clone()));
        let (mut running, timeout) = (0, self.rounds.settings().enumerate_timeout);
        for driver in drivers {
            // To start it would only mean to kill it at work, which can freeze a card.
            match self
                .daemons_answer(&driver.name)
                .filter(|attempt| attempt.duration >= timeout)
            {
                Some(attempt) => self
                    .monitor
                    .state
                    .apply(Update::AnsweredDaemon(driver.name, attempt)),
                None => {
                    self.rounds.enumerate(driver);
                    running += 1;
                }
            }
        }
        while running > 0 {
            match self.next().await? {
                Some(Progress::Update(update)) => self.apply_enumeration(update),
                Some(Progress::NotAsked { driver, cause }) => {
                    self.rounds.stop().await;
                    bail!("driver {driver} could not be asked: {cause}");
                }
                Some(Progress::Ended(_)) => running -= 1,
                Some(Progress::Waiting | Progress::Found(..)) | None => {}
            }
        }
        Ok(())
    }

    fn daemons_answer(&self, driver: &Text) -> Option<Attempt> {
        self.daemon.as_ref()?.answering.get(driver).copied()
    }

    /// Where the daemon waits longer for a driver than this command, it alone can call it hung.
    fn apply_enumeration(&mut self, update: Update) {
        let timeout = self.rounds.settings().enumerate_timeout;
        let patient = self
            .daemon
            .as_ref()
            .filter(|daemon| daemon.enumerate_timeout > timeout);
        if let (
            Update::Enumerated {
                driver,
                result: Err(failure),
                ..
            },
            Some(daemon),
        ) = (&update, patient)
            && failure.reason == DriverFailureReason::Timeout
        {
            match self.daemons_answer(driver) {
                Some(attempt) => {
                    return self
                        .monitor
                        .state
                        .apply(Update::AnsweredDaemon(driver.clone(), attempt));
                }
                None if !daemon.all_asked => return self.unanswered.push(driver.clone()),
                None => {}
            }
        }
        self.monitor.state.apply(update);
    }

    /// Probes, one after the other, each present device that may be probed and is `wanted`.
    pub async fn probe(&mut self, wanted: impl Fn(&Device) -> bool) -> anyhow::Result<Vec<Probed>> {
        let snapshot = self.monitor.state.snapshot();
        let mut devices = snapshot.devices;
        devices.retain(|device| {
            device.is_present() && snapshot.settings.probes(device) && wanted(device)
        });
        if self.deadline.is_some() {
            // Then a second run goes on where this one ran out of time.
            devices.sort_by_key(|device| device.probes.last_success);
        }
        // The turn is a lock in there. Without one, probes of two commands could overlap.
        let _ = self.rounds.settings().directory.create();
        let (mut results, count) = (Vec::new(), devices.len());
        for (number, device) in (1..).zip(devices) {
            narration::probing(number, count, &device);
            let outcome = self.probe_one(&device).await;
            narration::done();
            let after = self.monitor.state.device(device.live.handle).cloned();
            let probed = (after.unwrap_or(device), outcome?);
            if self.rounds.settings().prober == Prober::Command {
                self.report(&probed);
            }
            results.push(probed);
        }
        Ok(results)
    }

    async fn probe_one(&mut self, device: &Device) -> anyhow::Result<Option<ProbeOutcome>> {
        let is_late = self
            .deadline
            .is_some_and(|deadline| deadline <= Instant::now());
        // Without a reading, its driver was too slow to be asked.
        if is_late || device.live.reading.is_none() {
            return Ok(None);
        }
        let Some(driver) = self.monitor.state.usable_driver(&device.driver) else {
            return Ok(Some(ProbeOutcome::Discarded(
                "a worker is stuck in its driver".into(),
            )));
        };
        self.rounds.probe(
            driver.clone(),
            device.clone(),
            Test::Probe(HostLoad::Ignore),
        );
        let mut result = None;
        loop {
            match self.next().await? {
                Some(Progress::Update(update)) => {
                    if let Update::Probed { outcome, .. } = &update {
                        result = Some(outcome.clone());
                    }
                    self.monitor.state.apply(update);
                }
                Some(Progress::Waiting) => narration::waiting(),
                Some(Progress::Ended(Job::Probe(_))) | None => return Ok(result),
                Some(_) => {}
            }
        }
    }

    /// Tells whoever keeps the state what a probe has found.
    pub fn report(&self, (device, outcome): &Probed) {
        let result = outcome.as_ref().and_then(Reported::of);
        let Some(result) =
            result.filter(|result| *result != Reported::Failed || self.daemon.is_some())
        else {
            return;
        };
        let is_wrong = matches!(result, Reported::WrongResult(_));
        let (card, directory) = (Box::new(device.into()), &self.rounds.settings().directory);
        let request = Request {
            at: Timestamp::now(),
            action: Action::Report { card, result },
        };
        if let (Err(error), true) = (requests::place(directory, request), is_wrong) {
            narration::wrong_result_is_lost(device, directory, &error);
        }
    }

    /// None at the deadline. Workers are never just dropped: they get time to leave their driver.
    async fn next(&mut self) -> anyhow::Result<Option<Progress>> {
        let heard = match self.deadline {
            Some(deadline) => tokio::time::timeout_at(deadline, self.heard()).await,
            None => Ok(self.heard().await),
        };
        if let Ok(Some(progress)) = heard {
            return Ok(Some(progress));
        }
        self.rounds.stop().await;
        ensure!(heard.is_err(), "interrupted");
        Ok(None)
    }

    /// None when the user interrupts, after which it must not be called again.
    pub async fn heard(&mut self) -> Option<Progress> {
        tokio::select! {
            biased;
            () = &mut self.interrupted => None,
            progress = self.rounds.next() => Some(progress),
        }
    }

    /// For a wait in which no worker runs.
    pub async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            done = work => Ok(done),
            () = &mut self.interrupted => bail!("interrupted"),
        }
    }

    /// What this command has found, and what the daemon knows by now.
    pub async fn verdict(&mut self) -> Verdict {
        if self.daemon.is_some()
            && let Ok(Some(answer)) = socket::ask(&self.rounds.settings().directory).await
        {
            self.daemon_problems = answer.history.problems().to_vec();
        }
        let mut verdict = self.monitor.judge();
        verdict.include(&self.daemon_problems);
        verdict
    }

    pub fn ensure_drivers_were_asked(&self) -> anyhow::Result<()> {
        if self.monitor.state.pause() == Some(PauseScope::All) {
            bail!(NO_DRIVER_MAY_BE_USED);
        }
        Ok(())
    }
}
