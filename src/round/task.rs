//! What every round does, from taking its locks to reaping its worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use humantime::format_duration;
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, watch};

use super::deadline::within;
use super::supervisor::{Ending, ProcessState, Worker};
use super::{RoundSettings, environment};
use crate::host::cache::Cache;
use crate::model::{Device, Driver, Hold, Job, PauseScope, Source, Text, Update};
use crate::store::{Lock, LockName, holds, stuck};
use crate::worker::protocol::{Assignment, Task};

/// A thread that is still running after this long spins in the kernel.
const MAX_LINGER: Duration = Duration::from_secs(120);
/// A driver too can bring the OOM killer on its worker, so this many kills in a row are a crash.
const KILLS_THAT_COUNT: u32 = 3;
const HOLD_CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub struct Round {
    pub job: Job,
    pub driver: Driver,
    pub settings: RoundSettings,
    pub updates: mpsc::UnboundedSender<Update>,
    /// Of this job's workers, by something other than the exporter.
    pub kills_in_a_row: Arc<AtomicU32>,
    pub stop: watch::Receiver<bool>,
}

/// Why a round has nothing to say about its driver.
pub enum NoResult {
    Paused(Text),
    Aborted(Text),
}

/// What a round holds until its worker is gone.
#[derive(Default)]
pub struct Held {
    pub worker: Option<Worker>,
    cache: Option<Cache>,
    /// Tell `pause` that a worker is at a driver or on a device.
    presence: Vec<Lock>,
    pub turn: Option<Lock>,
}

impl Round {
    /// A worker that a command or an earlier daemon had to leave behind.
    pub fn stuck_elsewhere(&self) -> Option<Text> {
        let mut workers = stuck::living(&self.settings.directory).into_iter();
        let process = workers.find(|it| it.driver == self.driver.name)?.process;
        let cause =
            format!("an earlier worker (process {process}) is stuck in it and cannot be killed");
        Some(cause.into())
    }

    fn note_stuck(&self, worker: &Worker) {
        if let Some(process) = worker.process_id() {
            stuck::record(&self.settings.directory, &self.driver.name, process);
        }
        self.send(Update::WorkerStuck(self.driver.name.clone()));
    }

    /// Locks first and looks for holds second, while `pause` does the reverse: so either this
    /// round sees the hold, or `pause` waits for this round.
    pub async fn enter(&self, held: &mut Held, device: Option<&Device>) -> Result<(), NoResult> {
        let card = device.map(Device::card);
        let names = match &card {
            Some(card) => vec![LockName::Devices, LockName::Card(card), LockName::Drivers],
            None => vec![LockName::Drivers],
        };
        for name in names {
            let lock = self.settings.directory.share(name).await;
            held.presence.extend(lock);
        }
        self.heed_pauses(device)
    }

    /// `device` is the one that it is to work on, if any.
    pub fn heed_pauses(&self, device: Option<&Device>) -> Result<(), NoResult> {
        let holds = holds::in_force(&self.settings.directory).map_err(|error| {
            NoResult::Aborted(format!("cannot look for pauses: {error}").into())
        })?;
        let stops = |hold: &&Hold| {
            hold.scope == PauseScope::All || device.is_some_and(|it| hold.covers(it))
        };
        (holds.iter().find(stops)).map_or(Ok(()), |hold| Err(NoResult::Paused(hold.as_cause())))
    }

    pub async fn until_paused(&self, device: Option<&Device>) -> NoResult {
        loop {
            tokio::time::sleep(HOLD_CHECK_INTERVAL).await;
            if let Err(cause) = self.heed_pauses(device) {
                return cause;
            }
        }
    }

    pub async fn start<'a>(
        &self,
        held: &'a mut Held,
        task: Task,
    ) -> Result<&'a mut Worker, NoResult> {
        let library = match &self.driver.source {
            Source::Library { library, .. } => Some(library.clone()),
            Source::BadIcdFile(cause) => return Err(NoResult::Aborted(cause.clone())),
            Source::Loader => None,
        };
        held.cache = Cache::find(&self.settings.directory).ok();
        let assignment = Assignment {
            parent: std::process::id(),
            library,
            task,
        };
        let variables = environment::for_worker(&assignment, held.cache.as_ref());
        let failed = |error| NoResult::Aborted(format!("cannot start a worker: {error}").into());
        let worker = Worker::start(variables).await.map_err(failed)?;
        // Held before anything else is awaited, so that a round which is stopped waits for its end.
        let worker = held.worker.insert(worker);
        worker.assign(&assignment).await.map_err(failed)?;
        Ok(worker)
    }

    pub async fn hear<Reply: DeserializeOwned>(
        &self,
        worker: &mut Worker,
        deadline: Duration,
    ) -> Result<Ending<Reply>, NoResult> {
        let ending = worker.ending(deadline).await;
        worker.wakefulness.check().map_err(NoResult::Aborted)?;
        match ending {
            Ending::Crashed(cause) if worker.was_killed => {
                let guess = "The exporter did not send that signal, so memory has likely run out";
                let cause = format!("{cause}. {guess}").into();
                match self.kills_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 {
                    ..KILLS_THAT_COUNT => Err(NoResult::Aborted(cause)),
                    _ => Ok(Ending::Crashed(cause)),
                }
            }
            ending => Ok(ending),
        }
    }

    pub async fn finish(self, mut held: Held) {
        let mut left_behind = None;
        if let Some(worker) = &mut held.worker {
            if !worker.was_killed {
                self.kills_in_a_row.store(0, Ordering::Relaxed);
            }
            let process = worker.end().await;
            if process == ProcessState::Stuck {
                self.note_stuck(worker);
            }
            left_behind = (process != ProcessState::Gone).then_some((worker, process));
        }
        held.cache.iter().for_each(Cache::sweep);
        // A stuck worker gives up its turn, or no other driver's device would be probed again.
        held.turn = None;
        self.send(Update::Ended(self.job.clone()));
        let Some((worker, process)) = left_behind else {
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
            self.send(Update::StuckWorkerEnded(self.driver.name.clone()));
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

    pub fn send(&self, update: Update) {
        // Nobody listens once the program is on its way out.
        let _ = self.updates.send(update);
    }
}

pub fn no_answer(deadline: Duration) -> Text {
    format!("no answer within {}", format_duration(deadline)).into()
}
