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
                let (ended, duration) = (Timestamp::now(), began.elapsed());
                let attempt = Attempt { ended, duration };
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
            (Err(failure), _) if second_try != SecondTry::Never => failure.clone(),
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
        if self.settings.prober == Prober::Periodic
            && let Ok(platforms) = &second
            && (first.is_err() || !is_empty(platforms))
        {
            let driver = self.driver.name.clone();
            self.send(Update::Recovered(driver, Timestamp::now(), failure));
        }
        Ok(second)
    }

    async fn ask(&self, held: &mut Held, deadline: Duration) -> Result<Enumeration, NoResult> {
        let task = Task::Enumerate {
            detail: self.settings.detail,
            sysfs: self.settings.sysfs.clone().into(),
        };
        let worker = self.start(held, task).await?;
        Ok(match self.hear(worker, deadline).await? {
            Ending::Replied(Enumeration::Err(mut failure)) => {
                if failure.reason == DriverFailureReason::Load
                    && let Source::Library { icd_file, .. } = &self.driver.source
                    && let Some(file) = icd_file
                {
                    failure.detail = format!("{}: {}", file.display(), failure.detail).into();
                }
                Err(failure)
            }
            Ending::Replied(listed) => listed,
            Ending::TimedOut => {
                let cause = no_answer(self.settings.enumerate_timeout);
                failed(DriverFailureReason::Timeout, cause)
            }
            Ending::Crashed(cause) => failed(DriverFailureReason::Crash, cause),
            Ending::Panicked(cause) => return Err(NoResult::Aborted(cause)),
        })
    }
}

fn failed(reason: DriverFailureReason, detail: Text) -> Enumeration {
    Err(DriverFailure { reason, detail })
}
