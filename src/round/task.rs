//! What every round does, from taking its locks to reaping its worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use humantime::format_duration;
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, watch};
use uuid::Uuid;

use super::deadline::within;
use super::supervisor::{Ending, ProcessState, Worker};
use super::{RoundSettings, environment};
use crate::host::cache::Cache;
use crate::model::{Device, Driver, Hold, Job, PauseScope, Source, Text, Update};
use crate::os;
use crate::store::{Lock, LockName, holds, stuck};
use crate::worker::protocol::{Assignment, Task};

/// Less than this between the clock that counts suspends and the one that does not is noise.
const MIN_SUSPEND: Duration = Duration::from_millis(500);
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
    pub heard: Heard,
}

/// What a probe's worker has said on its way.
#[derive(Default)]
pub struct Heard {
    pub other_uuid: Option<Uuid>,
    pub is_beside_a_job: bool,
}

/// A worker that has been given its task.
pub struct Talk<'a> {
    pub worker: &'a mut Worker,
    pub heard: &'a mut Heard,
    wakefulness: Wakefulness,
    kills_in_a_row: Arc<AtomicU32>,
}

impl Talk<'_> {
    pub async fn hear<Reply: DeserializeOwned>(
        &mut self,
        deadline: Duration,
    ) -> Result<Ending<Reply>, NoResult> {
        let ending = self.worker.ending(deadline).await;
        self.wakefulness.check()?;
        match ending {
            Ending::Crashed(cause) if self.worker.was_killed => {
                let cause = format!(
                    "{cause}. The exporter did not send that signal, so memory has likely run out"
                )
                .into();
                match self.kills_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 {
                    ..KILLS_THAT_COUNT => Err(NoResult::Aborted(cause)),
                    _ => Ok(Ending::Crashed(cause)),
                }
            }
            ending => Ok(ending),
        }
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
        self.send(Update::WorkerStuck(self.driver.name.clone()));
    }

    /// Locks first and looks for holds second, while `pause` does the reverse: so either this
    /// round sees the hold, or `pause` waits for this round.
    pub async fn enter(&self, held: &mut Held, device: Option<&Device>) -> Result<(), NoResult> {
        let card = device.map(Device::card);
        let on_a_card = card
            .iter()
            .flat_map(|card| [LockName::Devices, LockName::Card(card)]);
        for name in Vec::from_iter(on_a_card.chain([LockName::Drivers])) {
            held.presence
                .extend(self.settings.directory.share(name).await);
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
        let failed = |error| NoResult::Aborted(format!("cannot start a worker: {error}").into());
        // Held before anything else is awaited, so that a round which is stopped waits for its end.
        let worker = held
            .worker
            .insert(Worker::start(variables).await.map_err(failed)?);
        worker.assign(&assignment).await.map_err(failed)?;
        Ok(Talk {
            worker,
            heard: &mut held.heard,
            wakefulness,
            kills_in_a_row: Arc::clone(&self.kills_in_a_row),
        })
    }

    pub async fn finish(self, mut held: Held) {
        if held
            .worker
            .as_ref()
            .is_some_and(|worker| !worker.was_killed)
        {
            self.kills_in_a_row.store(0, Ordering::Relaxed);
        }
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
        self.send(Update::Ended(self.job.clone()));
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
