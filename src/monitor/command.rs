//! A command's side: what the daemon or the files know, and the way back for its changes.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use anyhow::Context;
use tokio::time::Instant;

use super::keeper;
use super::knowledge::Knowledge;
use super::socket::{self, DaemonView};
use crate::health::{Conviction, Event, EventLog, Kind, Problem, Subject, Verdict};
use crate::model::{
    Change, Device, Handle, Labels, Prober, Request, Selector, Settings, Snapshot, Text, Timestamp,
    Update,
};
use crate::round::{RoundSettings, Rounds};
use crate::state::State;
use crate::store::inventory::Inventory;
use crate::store::requests::{self, Pending};
use crate::store::{Loaded, Store, WrongResults};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Look,
    /// The user has asked for a test, which `--probe.disable` does not forbid.
    Test,
    /// `metrics`, which takes the daemon's place where there is none.
    Export,
}

pub struct Monitor {
    pub(super) knowledge: Knowledge,
    pub rounds: Rounds,
    /// Rounds that have not ended by then are stopped.
    pub deadline: Option<Instant>,
    pub(super) daemon: Option<DaemonView>,
    daemon_problems: Vec<Problem>,
    pub(super) interrupt: Interrupt,
    pub(super) warn: fn(&str),
    pending: Vec<Pending>,
    /// Why the stored state, or the daemon's, is not known in full.
    unread: Vec<Text>,
    /// The devices as the keeper has them.
    known_as: BTreeMap<Handle, Labels>,
    as_loaded: Fingerprint,
    /// A request has been left that no keeper has been told of.
    has_requests: bool,
}

pub(super) enum Interrupt {
    /// Until a worker runs, a signal may simply end the process.
    NotWatched,
    Awaited(Pin<Box<dyn Future<Output = ()>>>),
    Came,
}

/// Changes whenever another process saves something that matters.
type Fingerprint = (Option<Inventory>, Option<WrongResults>, Option<EventLog>);

fn fingerprint(loaded: &Loaded) -> Fingerprint {
    (
        loaded.inventory.clone(),
        loaded.wrong_results.clone(),
        loaded.events.clone(),
    )
}

impl Monitor {
    /// Asks no driver. `warn` gets what the user should know, and what changes no verdict.
    pub async fn open(
        mut settings: Settings,
        mut rounds: RoundSettings,
        purpose: Purpose,
        warn: fn(&str),
    ) -> anyhow::Result<Self> {
        // First, since a request is removed only after its effect is in the state.
        let mut pending = requests::pending(&rounds.directory);
        let (loaded, daemon) = match socket::ask_daemon(&rounds.directory).await {
            Ok(Some(answer)) => {
                // It has taken them in before it answered, and forgets those that it has removed.
                pending.retain(|it| !requests::is_gone(&rounds.directory, &it.name));
                let loaded = Loaded {
                    inventory: Some(answer.inventory),
                    history: Some(answer.history),
                    events: Some(answer.events),
                    unread: answer.daemon.unread.clone(),
                    ..Loaded::default()
                };
                (loaded, Some(answer.daemon))
            }
            silence => {
                let mut loaded = Store::new(rounds.directory.clone()).load();
                if let Err(error) = silence {
                    loaded.unread.push(format!("{error:#}").into());
                }
                (loaded, None)
            }
        };
        loaded.torn.iter().for_each(|text| warn(text));
        match (&daemon, purpose) {
            (None, Purpose::Export) => rounds.prober = Prober::Periodic,
            (Some(daemon), Purpose::Look | Purpose::Test) => settings.adopt(&daemon.settings),
            _ => {}
        }
        settings.probe_disabled &= purpose != Purpose::Test;
        let mut monitor = Self {
            knowledge: Knowledge::new(settings, &rounds),
            rounds: Rounds::new(rounds),
            deadline: None,
            daemon_problems: Vec::new(),
            daemon,
            interrupt: Interrupt::NotWatched,
            warn,
            pending,
            unread: [&loaded.unread[..], &loaded.damaged].concat(),
            known_as: BTreeMap::new(),
            as_loaded: fingerprint(&loaded),
            has_requests: false,
        };
        if let Some(history) = loaded.history.as_ref().filter(|_| monitor.has_daemon()) {
            monitor.daemon_problems = history.problems().to_vec();
            // A running daemon is of this boot, though a container may give it another id.
            monitor.knowledge.boot_id = history.boot_id();
        }
        if monitor.keeps_the_state() {
            // One run of `metrics` stands for all that came before it.
            monitor.knowledge.watching_since = Duration::ZERO;
        }
        monitor.knowledge.restore(loaded);
        monitor.catch_up()?;
        let devices = monitor.state().devices().iter();
        monitor.known_as = devices.map(|it| (it.live.handle, it.into())).collect();
        Ok(monitor)
    }

    pub(super) fn keeps_the_state(&self) -> bool {
        self.rounds.settings.prober == Prober::Periodic
    }

    pub(super) fn catch_up(&mut self) -> anyhow::Result<()> {
        let keeps_the_state = self.keeps_the_state();
        let knowledge = &mut self.knowledge;
        knowledge.read_holds().context("cannot look for pauses")?;
        knowledge.look_around();
        if keeps_the_state {
            knowledge.judge();
        } else {
            // What only this command's own look finds is no part of the host's history.
            knowledge.judge_as_of(Timestamp::now());
        }
        for cause in knowledge.carry_out_all(&self.pending).1 {
            if !self.unread.contains(&cause) {
                self.unread.push(cause);
            }
        }
        knowledge.state.apply(Update::Unread(self.unread.clone()));
        Ok(())
    }

    pub fn state(&self) -> &State {
        &self.knowledge.state
    }

    pub fn events(&self) -> &[Event] {
        self.knowledge.events.all()
    }

    pub fn convictions(&self) -> &[Conviction] {
        self.knowledge.history.convictions.all()
    }

    pub fn unread(&self) -> &[Text] {
        &self.unread
    }

    pub fn has_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    pub fn clearing(&self, card: Labels) -> Change {
        let readings = self.knowledge.history.readings_of(&card);
        Change::Clear {
            wrong_result: self.knowledge.wrong_result_of(&card),
            readings: readings.filter(|_| !self.has_daemon()),
            card: card.into(),
        }
    }

    /// Carries it out here and for the host. Gives the events that it has caused here.
    pub async fn submit(&mut self, change: Change) -> anyhow::Result<Vec<Event>> {
        let request = Request::new(Timestamp::now(), change);
        self.send(request.clone()).await?;
        self.knowledge.news.clear();
        self.knowledge.carry_out(&request);
        Ok(std::mem::take(&mut self.knowledge.news))
    }

    /// Once this returns, the change outlasts this process.
    pub(super) async fn send(&mut self, mut request: Request) -> anyhow::Result<()> {
        if let Some(card) = request.change.card()
            && let Some(device) = self.state().devices.resolve(card, None)
            && let Some(known) = self.known_as.get(&device.live.handle)
        {
            request.known_as = (known.place() != card.place()).then(|| known.clone().into());
        }
        if let Some(card) = request.change.wrong_card().filter(|_| !self.has_daemon()) {
            let others = self.state().devices().iter().filter(|it| {
                it.driver == card.driver
                    && it.place() != card.place()
                    && !self.known_as.contains_key(&it.live.handle)
            });
            request.beside = others.map(Labels::from).collect();
        }
        let directory = &self.knowledge.directory;
        match requests::place(directory, &request) {
            Ok(name) => self.has_requests |= self.knowledge.history.carried_out.insert(name),
            Err(_) if socket::hand_over(directory, &request).await => {}
            Err(error) => anyhow::bail!("{} cannot be written: {error}", directory.display()),
        }
        Ok(())
    }

    /// Has the daemon take in this command's changes, or else saves them.
    pub async fn settle(&mut self) -> anyhow::Result<()> {
        let has_requests = std::mem::take(&mut self.has_requests);
        if !has_requests && !self.has_daemon() {
            return Ok(());
        }
        match socket::ask_daemon(&self.knowledge.directory).await? {
            Some(answer) => self.daemon_problems = answer.history.problems().to_vec(),
            None if has_requests => {
                keeper::stand_in(self.state().settings().clone(), &self.rounds.settings).await
            }
            None => {}
        }
        Ok(())
    }

    /// What this command has found, and what the daemon knows by now.
    pub async fn verdict(&mut self) -> Verdict {
        if self.keeps_the_state() {
            self.save().await;
        }
        // Its requests wait in their files, and its last answer stands.
        let _ = self.settle().await;
        let mut verdict = self.knowledge.judge();
        let mut shown = Vec::from_iter(&self.daemon_problems);
        shown.retain(|it| !leaves_out(&verdict.snapshot, it));
        verdict.add(shown.into_iter());
        verdict
    }

    /// Locks only now, so that a daemon can start during a probe. A process that has the lock, or
    /// has saved meanwhile, knows better.
    async fn save(&mut self) {
        let Ok(mut store) = Store::claim(self.knowledge.directory.clone()).await else {
            return;
        };
        if fingerprint(&store.load_to_save()) != self.as_loaded {
            return;
        }
        let knowledge = &mut self.knowledge;
        knowledge.history.settings = Some(knowledge.state.settings().clone());
        self.has_requests = false;
        match knowledge.commit(&mut store).snapshot.state_error {
            Some(error) => (self.warn)(&format!("the state is not saved: {error}")),
            None => self.unread.retain(|cause| {
                let mut requests = self.pending.iter();
                requests.any(|it| it.request.as_ref().err() == Some(cause))
            }),
        }
        knowledge.state.apply(Update::Unread(self.unread.clone()));
    }
}

/// Whether this command's own settings leave out one of the daemon's problems.
fn leaves_out(own: &Snapshot, problem: &Problem) -> bool {
    match &problem.subject {
        Subject::Device(card) => {
            let names = |selectors: &[Selector]| selectors.iter().any(|it| it.matches_labels(card));
            names(&own.settings.exclude)
                || (problem.kind.rests_on_probes() && names(&own.settings.probe_exclude))
        }
        Subject::Driver(name) => {
            let has_any = |devices: &[Device]| devices.iter().any(|device| device.driver == *name);
            problem.kind != Kind::WorkerStuck && has_any(&own.excluded) && !has_any(&own.devices)
        }
        Subject::Host | Subject::Expectation(_) | Subject::Address(_) => false,
    }
}
