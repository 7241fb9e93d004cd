//! Enumerations, questions to NVML and probes under way, each in a worker, and the updates that they give.

mod deadline;
mod enumerate;
mod environment;
mod nvml;
mod probe;
mod settings;
mod supervisor;
mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, watch};

use crate::model::{Device, Driver, Job, NvmlAnswer, Source, Text, Update};
use crate::worker::protocol::OtherCards;
pub use deadline::within;
pub use nvml::PROMPT_NVML;
pub use settings::{RoundSettings, SecondTry, Test};
use supervisor::TIME_TO_LEAVE;
use task::Round;

pub struct Rounds {
    /// Each round takes them as they are when it begins.
    pub settings: RoundSettings,
    sender: mpsc::UnboundedSender<Update>,
    receiver: mpsc::UnboundedReceiver<Update>,
    stop: watch::Sender<bool>,
    running: BTreeSet<Job>,
    kills: BTreeMap<Job, Arc<AtomicU32>>,
    nvml_turns: BTreeMap<Text, Arc<Mutex<()>>>,
}

impl Rounds {
    pub fn new(settings: RoundSettings) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self {
            settings,
            sender,
            receiver,
            stop: watch::Sender::new(false),
            running: BTreeSet::new(),
            kills: BTreeMap::new(),
            nvml_turns: BTreeMap::new(),
        }
    }

    pub fn enumerate(&mut self, driver: Driver, second_try: SecondTry) {
        let job = Job::Enumerate(driver.name.clone());
        tokio::spawn(self.round(job, driver).enumerate(second_try));
    }

    /// About one driver's cards, less those that sleep. False if there is nothing to ask, and while
    /// the worker of its last question is still there.
    pub fn ask_nvml(&mut self, name: Text, devices: Vec<&Device>, deadline: Duration) -> bool {
        let is_asleep = |it: &&Device| it.slot().is_some_and(|slot| slot.is_asleep);
        let (asleep, mut awake): (Vec<_>, Vec<_>) = devices.into_iter().partition(is_asleep);
        // A missing card is no reason to start the library, which wakes every card.
        awake.retain(|it| asleep.is_empty() || it.is_present());
        let others = match (&asleep[..], &awake[..]) {
            ([], _) => OtherCards::Search,
            (_, []) => return false,
            _ => OtherCards::LeaveAlone,
        };
        let turn = Arc::clone(self.nvml_turns.entry(name.clone()).or_default());
        let Ok(turn) = turn.try_lock_owned() else {
            return false;
        };
        let card = |it: &Device| (it.live.handle, it.description.clone());
        let inquiry = nvml::Inquiry {
            cards: awake.into_iter().map(card).collect(),
            others,
            deadline,
            answer: NvmlAnswer::default(),
        };
        let (job, source) = (Job::AskNvml(name.clone()), Source::Loader);
        let round = self.round(job, Driver { name, source });
        tokio::spawn(round.ask_nvml(inquiry, turn));
        true
    }

    pub fn probe(&mut self, driver: Driver, device: Device, test: Test) {
        let job = Job::Probe(device.live.handle);
        tokio::spawn(self.round(job, driver).probe(device, test));
    }

    fn round(&mut self, job: Job, driver: Driver) -> Round {
        self.running.insert(job.clone());
        Round {
            kills_in_a_row: Arc::clone(self.kills.entry(job.clone()).or_default()),
            job,
            driver,
            settings: self.settings.clone(),
            updates: self.sender.clone(),
            stop: self.stop.subscribe(),
        }
    }

    /// None when no round is under way, and all that the last ones said has been given.
    pub async fn next(&mut self) -> Option<Update> {
        let update = match self.running.is_empty() {
            true => self.receiver.try_recv().ok()?,
            false => self.receiver.recv().await?,
        };
        if let Update::Ended(job) = &update {
            self.running.remove(job);
        }
        Some(update)
    }

    /// Lets each worker leave its driver before it is killed. What they have said so far is still given.
    pub async fn stop(&mut self) {
        self.stop.send_replace(true);
        let deadline = TIME_TO_LEAVE + Duration::from_millis(500);
        let _ = tokio::time::timeout(deadline, self.stop.closed()).await;
        self.running.clear();
    }
}
