//! Enumerations and probes under way, each in a worker, and the updates that they give.

mod deadline;
mod enumerate;
mod environment;
mod probe;
mod supervisor;
mod task;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use crate::model::{
    BurnIn, Detail, Device, Driver, Findings, Handle, HostLoad, Prober, Text, Update, WhenInUse,
};
use crate::store::StateDirectory;
pub use deadline::within;
use supervisor::TIME_TO_LEAVE;
use task::Round;

#[derive(Clone)]
pub struct RoundSettings {
    pub enumerate_timeout: Duration,
    pub probe_timeout: Duration,
    pub max_memory_bytes: Option<u64>,
    pub when_in_use: WhenInUse,
    pub prober: Prober,
    pub detail: Detail,
    pub sysfs: PathBuf,
    pub directory: StateDirectory,
}

impl RoundSettings {
    /// How long another probe may keep the turn: its deadline, and the ending of its worker.
    pub fn max_turn(&self) -> Duration {
        self.probe_timeout + Duration::from_secs(10)
    }
}

#[derive(Clone, Copy)]
pub enum Test {
    Probe(HostLoad),
    /// Takes no turn. Its caller holds the device's lock and has looked at the host's load.
    BurnIn(BurnIn),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Enumerate(Text),
    Probe(Handle),
}

pub enum Progress {
    /// Comes at the deadline at the latest, while the worker may still be there.
    Update(Update),
    /// What a burn-in has found so far.
    Found(Handle, Findings),
    /// Another probe on this host has the turn.
    Waiting,
    /// A driver could not be asked. That is this process's trouble and no fault of the driver.
    NotAsked { driver: Text, cause: Text },
    /// The worker is gone, or is known to be stuck.
    Ended(Job),
}

pub struct Rounds {
    settings: Arc<RoundSettings>,
    sender: mpsc::UnboundedSender<Progress>,
    receiver: mpsc::UnboundedReceiver<Progress>,
    stop: watch::Sender<bool>,
}

impl Rounds {
    pub fn new(settings: RoundSettings) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            settings: Arc::new(settings),
            sender,
            receiver,
            stop: watch::Sender::new(false),
        }
    }

    pub fn settings(&self) -> &RoundSettings {
        &self.settings
    }

    pub fn enumerate(&self, driver: Driver) {
        let job = Job::Enumerate(driver.name.clone());
        tokio::spawn(self.round(job, driver).enumerate());
    }

    pub fn probe(&self, driver: Driver, device: Device, test: Test) {
        let job = Job::Probe(device.live.handle);
        tokio::spawn(self.round(job, driver).probe(device, test));
    }

    fn round(&self, job: Job, driver: Driver) -> Round {
        Round {
            job,
            driver,
            settings: Arc::clone(&self.settings),
            progress: self.sender.clone(),
            stop: self.stop.subscribe(),
        }
    }

    pub async fn next(&mut self) -> Progress {
        match self.receiver.recv().await {
            Some(progress) => progress,
            // Not reached: this value holds a sender.
            None => std::future::pending().await,
        }
    }

    /// Lets each worker leave its driver before it is killed. Their results no longer count.
    pub async fn stop(&self) {
        self.stop.send_replace(true);
        let deadline = TIME_TO_LEAVE + Duration::from_millis(500);
        let _ = tokio::time::timeout(deadline, self.stop.closed()).await;
    }
}
