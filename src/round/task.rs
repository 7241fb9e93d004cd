//! What every round does, from taking its locks to reaping its worker.

use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, watch};

use super::deadline::within;
use super::supervisor::{Ending, ProcessState, Worker};
use super::{Job, Progress, RoundSettings, environment};
use crate::host::cache::Cache;
use crate::model::{Driver, PauseScope, Source, Text, Update};
use crate::os;
use crate::store::{Lock, LockName, holds, stuck};
use crate::worker::protocol::{Assignment, Task};

/// Less than this between the clock that counts suspends and the one that does not is noise.
const MIN_SUSPEND: Duration = Duration::from_millis(500);
/// A thread that is still running after this long spins in the kernel.
const MAX_LINGER: Duration = Duration::from_secs(120);

pub struct Round {
    pub job: Job,
    pub driver: Driver,
    pub settings: Arc<RoundSettings>,
    pub progress: mpsc::UnboundedSender<Progress>,
    pub stop: watch::Receiver<bool>,
}

/// Why a round has nothing to say about its driver.
pub enum NoResult {
    Paused,
    Aborted(Text),
}

/// What a round holds until its worker is gone.
#[derive(Default)]
pub struct Held {
    worker: Option<Worker>,
    cache: Option<Cache>,
    /// Tell `pause` that a worker is at a driver or on a device.
    presence: Vec<Lock>,
    pub turn: Option<Lock>,
}

/// A worker that has been given its task.
pub struct Talk<'a> {
    pub worker: &'a mut Worker,
    wakefulness: Wakefulness,
}

impl Talk<'_> {
    pub async fn hear<Reply: DeserializeOwned>(
        &mut self,
        deadline: Duration,
    ) -> Result<Ending<Reply>, NoResult> {
        let ending = self.worker.ending(deadline).await;
        self.wakefulness.check().map(|()| ending)
    }
}

/// Notices that the host has been suspended, which spoils any result.
pub struct Wakefulness(Duration);

impl Wakefulness {
    pub fn from_now() -> Self {
        Self(os::time_asleep())
    }

    pub fn check(&self) -> Result<(), NoResult> {
        if os::time_asleep().saturating_sub(self.0) > MIN_SUSPEND {
            return Err(NoResult::Aborted("the host was suspended meanwhile".into()));
        }
        Ok(())
    }
}

impl Round {
    /// A worker that a command or an earlier daemon had to leave behind.
    pub fn stuck_elsewhere(&self) -> Option<Text> {
        let mut workers = stuck::living(&self.settings.directory).into_iter();
        let process = workers
            .find(|worker| worker.driver == self.driver.name)?
            .process;
        Some(
            format!("an earlier worker (process {process}) is stuck in it and cannot be killed")
                .into(),
        )
    }

    fn note_stuck(&self, worker: &Worker) {
        if let Some(process) = worker.process_id() {
            stuck::record(&self.settings.directory, &self.driver.name, process);
        }
        self.send(Progress::Update(Update::WorkerStuck(
            self.driver.name.clone(),
        )));
    }

    /// Locks first and looks for holds second, while `pause` does the reverse: so either this
    /// round sees the hold, or `pause` waits for this round.
    pub async fn enter(
        &self,
        held: &mut Held,
        locks: &[LockName<'_>],
        stopped_by: PauseScope,
    ) -> Result<(), NoResult> {
        let directory = &self.settings.directory;
        for &name in locks {
            held.presence.extend(directory.share(name).await);
        }
        self.heed_pauses(stopped_by)
    }

    pub fn heed_pauses(&self, stopped_by: PauseScope) -> Result<(), NoResult> {
        match holds::scope(&self.settings.directory) {
            Ok(scope) if scope >= Some(stopped_by) => Err(NoResult::Paused),
            Ok(_) => Ok(()),
            Err(error) => Err(NoResult::Aborted(
                format!("cannot look for pauses: {error}").into(),
            )),
        }
    }

    pub async fn start<'a>(&self, held: &'a mut Held, task: Task) -> Result<Talk<'a>, NoResult> {
        let library = match &self.driver.source {
            Source::Library { library, .. } => Some(library.clone()),
            Source::BadIcdFile(cause) => return Err(NoResult::Aborted(cause.clone())),
            Source::Loader => None,
        };
        held.cache = Cache::find(self.settings.directory.path()).ok();
        let assignment = Assignment {
            parent: std::process::id(),
            library,
            task,
        };
        let variables = environment::for_worker(&assignment, held.cache.as_ref());
        let wakefulness = Wakefulness::from_now();
        let worker = (Worker::start(&assignment, variables).await)
            .map_err(|error| NoResult::Aborted(format!("cannot start a worker: {error}").into()))?;
        Ok(Talk {
            worker: held.worker.insert(worker),
            wakefulness,
        })
    }

    pub async fn finish(self, mut held: Held) {
        let process = match &mut held.worker {
            Some(worker) => worker.end().await,
            None => ProcessState::Gone,
        };
        if let Some(worker) = held
            .worker
            .as_ref()
            .filter(|_| process == ProcessState::Stuck)
        {
            self.note_stuck(worker);
        }
        held.cache.iter().for_each(Cache::sweep);
        // A stuck worker gives up its turn, or no other driver's device would be probed again.
        held.turn = None;
        self.send(Progress::Ended(self.job.clone()));
        let Some(worker) = held
            .worker
            .as_mut()
            .filter(|_| process != ProcessState::Gone)
        else {
            return;
        };
        let wait_for_end = async {
            if process == ProcessState::Lingering {
                if within(MAX_LINGER, worker.gone()).await.is_some() {
                    return;
                }
                self.note_stuck(worker);
            }
            worker.gone().await;
            self.send(Progress::Update(Update::StuckWorkerEnded(
                self.driver.name.clone(),
            )));
        };
        self.unless_stopped(wait_for_end).await;
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.stop.clone();
        tokio::select! {
            biased;
            _ = stop.wait_for(|&stop| stop) => None,
            done = work => Some(done),
        }
    }

    pub fn send(&self, progress: Progress) {
        // Nobody listens once the program is on its way out.
        let _ = self.progress.send(progress);
    }
}

pub fn no_answer(deadline: Duration) -> Text {
    format!("no answer within {}", format_duration(deadline)).into()
}
