//! One enumeration of a driver.

use std::time::Instant;

use super::Progress;
use super::supervisor::Ending;
use super::task::{Held, NoResult, Round, no_answer};
use crate::model::{
    Attempt, DriverFailure, DriverFailureReason, Enumeration, PauseScope, Source, Timestamp, Update,
};
use crate::store::LockName;
use crate::worker::protocol::Task;

impl Round {
    pub async fn enumerate(self) {
        let mut held = Held::default();
        let began = Instant::now();
        let driver = self.driver.name.clone();
        match self.unless_stopped(self.ask_for_devices(&mut held)).await {
            Some(Ok(result)) => {
                let attempt = Attempt {
                    ended: Timestamp::now(),
                    duration: began.elapsed(),
                };
                self.send(Progress::Update(Update::Enumerated {
                    driver,
                    attempt,
                    result,
                }));
            }
            Some(Err(NoResult::Aborted(cause))) => self.send(Progress::NotAsked { driver, cause }),
            Some(Err(NoResult::Paused)) | None => {}
        }
        self.finish(held).await;
    }

    async fn ask_for_devices(&self, held: &mut Held) -> Result<Enumeration, NoResult> {
        let failed = |reason, detail| Err(DriverFailure { reason, detail });
        let icd_file = match &self.driver.source {
            Source::BadIcdFile(cause) => {
                return Ok(failed(DriverFailureReason::IcdFile, cause.clone()));
            }
            Source::Library { icd_file, .. } => icd_file.as_ref(),
            Source::Loader => None,
        };
        self.enter(held, &[LockName::Drivers], PauseScope::All)
            .await?;
        if let Some(cause) = self.stuck_elsewhere() {
            return Ok(failed(DriverFailureReason::Timeout, cause));
        }
        let deadline = self.settings.enumerate_timeout;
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
            (Ending::TimedOut, _) => failed(DriverFailureReason::Timeout, no_answer(deadline)),
            (Ending::Crashed(cause), _) => failed(DriverFailureReason::Crash, cause),
            (Ending::Panicked(cause), _) => return Err(NoResult::Aborted(cause)),
        })
    }
}
