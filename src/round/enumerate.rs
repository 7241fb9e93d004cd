//! One enumeration of a driver.

use std::time::{Duration, Instant};

use super::SecondTry;
use super::supervisor::{Ending, ProcessState};
use super::task::{Held, NoResult, Round, no_answer};
use crate::model::{
    Attempt, DriverFailure, DriverFailureReason, Enumeration, PlatformReport, Prober, Source, Text,
    Timestamp, Update,
};
use crate::worker::protocol::Task;

const SECOND_TRY_AFTER: Duration = Duration::from_secs(2);

impl Round {
    pub async fn enumerate(self, second_try: SecondTry) {
        let mut held = Held::default();
        let began = Instant::now();
        let driver = self.driver.name.clone();
        match self.unless_stopped(self.list(&mut held, second_try)).await {
            Some(Ok(result)) => {
                let attempt = Attempt {
                    ended: Timestamp::now(),
                    duration: began.elapsed(),
                };
                self.send(Update::Enumerated {
                    driver,
                    attempt,
                    result,
                });
            }
            Some(Err(NoResult::Aborted(cause))) => self.send(Update::NotAsked { driver, cause }),
            Some(Err(NoResult::Paused(_))) | None => {}
        }
        self.finish(held).await;
    }

    async fn list(&self, held: &mut Held, second_try: SecondTry) -> Result<Enumeration, NoResult> {
        if let Source::BadIcdFile(cause) = &self.driver.source {
            return Ok(failed(DriverFailureReason::IcdFile, cause.clone()));
        }
        self.enter(held, None).await?;
        if let Some(cause) = self.stuck_elsewhere() {
            return Ok(failed(DriverFailureReason::Timeout, cause));
        }
        let (began, timeout) = (Instant::now(), self.settings.enumerate_timeout);
        let first = self.ask(held, timeout).await?;
        let is_empty =
            |platforms: &Vec<PlatformReport>| platforms.iter().all(|it| it.devices.is_empty());
        let failure = match (&first, second_try) {
            (Err(failure), SecondTry::AfterAFailure | SecondTry::AlsoAfterAnEmptyAnswer) => {
                failure.clone()
            }
            (Ok(platforms), SecondTry::AlsoAfterAnEmptyAnswer) if is_empty(platforms) => {
                DriverFailure::new(DriverFailureReason::Error, "it listed no device")
            }
            _ => return Ok(first),
        };
        // A second try that cannot end in time would only be killed at work.
        let took = began.elapsed();
        let wait = SECOND_TRY_AFTER.min(self.settings.enumerate_interval);
        let worker = held.worker.as_mut().filter(|_| 2 * took + wait < timeout);
        let Some(worker) = worker else {
            return Ok(first);
        };
        if tokio::join!(worker.end(), tokio::time::sleep(wait)).0 != ProcessState::Gone {
            return Ok(first);
        }
        self.heed_pauses(None)?;
        let second = self.ask(held, timeout.saturating_sub(took + wait)).await?;
        // What fails in a command may be that shell's doing, and is not held against the driver.
        if second
            .as_ref()
            .is_ok_and(|it| first.is_err() || !is_empty(it))
            && self.settings.prober == Prober::Periodic
        {
            self.send(Update::Recovered(
                self.driver.name.clone(),
                Timestamp::now(),
                failure,
            ));
        }
        Ok(second)
    }

    async fn ask(&self, held: &mut Held, deadline: Duration) -> Result<Enumeration, NoResult> {
        let icd_file = match &self.driver.source {
            Source::Library { icd_file, .. } => icd_file.as_ref(),
            Source::BadIcdFile(_) | Source::Loader => None,
        };
        let task = Task::Enumerate {
            detail: self.settings.detail,
            sysfs: self.settings.sysfs.clone().into(),
        };
        let ending = self.start(held, task).await?.hear(deadline).await?;
        Ok(match (ending, icd_file) {
            (
                Ending::Replied(Err(DriverFailure {
                    reason: DriverFailureReason::Load,
                    detail,
                })),
                Some(file),
            ) => failed(
                DriverFailureReason::Load,
                format!("{}: {detail}", file.display()).into(),
            ),
            (Ending::Replied(result), _) => result,
            (Ending::TimedOut, _) => failed(
                DriverFailureReason::Timeout,
                no_answer(self.settings.enumerate_timeout),
            ),
            (Ending::Crashed(cause), _) => failed(DriverFailureReason::Crash, cause),
            (Ending::Panicked(cause), _) => return Err(NoResult::Aborted(cause)),
        })
    }
}

fn failed(reason: DriverFailureReason, detail: Text) -> Enumeration {
    Err(DriverFailure { reason, detail })
}
