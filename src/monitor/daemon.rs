//! The daemon's side: it keeps the state, takes in what commands leave, and answers them.

use super::knowledge::Knowledge;
use super::socket::{Answer, Client, DaemonView, Server};
use crate::api::DeviceJson;
use crate::health::Verdict;
use crate::model::{Settings, Text, Update};
use crate::round::RoundSettings;
use crate::store::inventory::Inventory;
use crate::store::{Store, requests};

pub struct DaemonMonitor {
    pub knowledge: Knowledge,
    /// Before `store`, so that the sockets are removed while the lock is still held.
    server: Server,
    store: Store,
    enumerate_timeout: std::time::Duration,
    unread_requests: Vec<Text>,
}

impl DaemonMonitor {
    pub async fn open(settings: Settings, rounds: &RoundSettings) -> anyhow::Result<Self> {
        let mut monitor = Self {
            store: Store::claim(rounds.directory.clone()).await?,
            knowledge: Knowledge::new(settings, rounds),
            server: Server::new(rounds.directory.clone()),
            enumerate_timeout: rounds.enumerate_timeout,
            unread_requests: Vec::new(),
        };
        monitor.server.listen(monitor.store.has_lock());
        let _ = monitor.knowledge.read_holds();
        monitor.restore();
        Ok(monitor)
    }

    /// Reads the stored files, the first time that they can be read. True if there was any.
    pub fn restore(&mut self) -> bool {
        let knowledge = &mut self.knowledge;
        let has_news = knowledge.restore(self.store.load_to_save());
        knowledge.history.settings = Some(knowledge.state.settings().clone());
        if has_news {
            knowledge.look_around();
            // Or the first judgement would end a stored `state_not_saved` without knowing.
            knowledge.save(&mut self.store);
            knowledge.judge();
        }
        has_news
    }

    pub fn apply(&mut self, update: Update) {
        let knowledge = &mut self.knowledge;
        let convictions = knowledge.history.convictions.all().len();
        let report = knowledge.apply(update);
        // A request outlasts a kill even where the state cannot be saved.
        let is_new = knowledge.history.convictions.all().len() > convictions;
        if let Some(report) = report.filter(|_| is_new) {
            let name = requests::place(&knowledge.directory, &report);
            knowledge.history.carried_out.extend(name);
        }
    }

    /// Takes in the requests. True when the verdict may have changed.
    pub fn read_requests(&mut self) -> bool {
        let knowledge = &mut self.knowledge;
        let (has_changed, unread) =
            knowledge.carry_out_all(&requests::pending(&knowledge.directory));
        knowledge.state.apply(Update::Unread(unread.clone()));
        std::mem::replace(&mut self.unread_requests, unread) != self.unread_requests || has_changed
    }

    pub fn commit(&mut self) -> Verdict {
        let verdict = self.knowledge.commit(&mut self.store);
        self.server.listen(self.store.has_lock());
        verdict
    }

    pub async fn next_client(&mut self) -> Client {
        self.server.next_client().await
    }

    /// Carries out the request that a client could not leave in a file. True if it had one.
    pub async fn hear(&mut self, client: &mut Client) -> bool {
        let Some(request) = client.request().await else {
            return false;
        };
        self.read_requests();
        self.knowledge.carry_out(&request)
    }

    pub fn answer(&mut self, client: Client, verdict: &Verdict, due_cards: Vec<Text>) {
        let (knowledge, snapshot) = (&self.knowledge, &verdict.snapshot);
        let answering = snapshot.drivers.iter().filter(|it| it.up == Some(true));
        let answer = Answer {
            daemon: DaemonView {
                settings: Settings::clone(&snapshot.settings),
                enumerate_timeout: self.enumerate_timeout,
                all_asked: snapshot.all_asked,
                holds: snapshot.holds.clone(),
                unread: snapshot.unread.clone(),
                answering: answering
                    .filter_map(|driver| Some((driver.name.clone(), driver.last_attempt?)))
                    .collect(),
                due_cards,
                devices: DeviceJson::all(verdict),
            },
            inventory: Inventory::of(knowledge.state.devices()),
            history: knowledge.history.clone(),
            events: knowledge.events.clone(),
        };
        self.server.answer(client, &answer);
    }

    /// Also saves the dates and ages that have only moved on.
    pub fn save_all(&mut self) {
        self.store.refresh();
        self.knowledge.commit(&mut self.store);
    }
}
