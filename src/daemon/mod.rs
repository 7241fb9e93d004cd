//! One loop: start the rounds that are due, apply their updates, judge, save, publish.

mod feature_file;
mod log;
mod pulse;
mod schedule;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::api::DeviceJson;
use crate::http::{self, Published, WebFlags};
use crate::model::{Hold, Settings, Text, Update};
use crate::monitor::Monitor;
use crate::round::{Progress, RoundSettings, Rounds, Test};
use crate::store::inventory::Inventory;
use crate::store::{Restored, StateDirectory, StateWriter, forget, holds, requests};
use crate::{os, socket};
use feature_file::FeatureFile;
use pulse::Pulse;
use schedule::Schedule;

/// How often the state directory is checked for holds and requests.
const INBOX_INTERVAL: Duration = Duration::from_millis(250);
/// How often the age of an open problem is published.
const AGEING_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(
    web: &WebFlags,
    feature_file: Option<PathBuf>,
    settings: Settings,
    rounds: RoundSettings,
) -> anyhow::Result<()> {
    let mut stop = std::pin::pin!(os::stop_signal()?);
    os::survive_hangup()?;
    let directory = rounds.directory.clone();
    let server = http::Server::bind(web)?;
    let writer = StateWriter::claim(directory.clone()).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), state_directory = %directory.path().display(), "started");
    let mut daemon = Daemon {
        schedule: Schedule::new(&settings, fastrand::Rng::new()),
        monitor: Monitor::new(settings),
        rounds: Rounds::new(rounds),
        socket: socket::Server::new(directory.clone()),
        published: watch::Sender::default(),
        published_at: Instant::now(),
        unasked: BTreeMap::new(),
        read_error: None,
        directory,
        writer,
    };
    daemon.socket.listen(daemon.writer.has_lock());
    // The first scrape already has the stored devices, their problems and any pause.
    daemon.read_holds();
    daemon.restore();
    log::remembered(daemon.monitor.to_store().history.problems());
    daemon.read_inbox();
    daemon.commit();
    let mut feature_file = feature_file.map(FeatureFile::new);
    let mut pulse = Pulse::new();
    server.spawn(daemon.published.subscribe(), pulse.alive_until())?;
    os::tell_service_manager(os::Notice::Ready);
    loop {
        pulse.beat();
        let wake = daemon.start_due_work();
        if let Some(file) = &mut feature_file {
            let published = Arc::clone(&daemon.published.borrow());
            file.keep(&published.verdict);
        }
        tokio::select! {
            biased;
            () = &mut stop => break,
            progress = daemon.rounds.next() => daemon.take(progress),
            client = daemon.socket.next_client() => daemon.answer(client),
            () = tokio::time::sleep_until(wake.into()) => {}
        }
    }
    os::tell_service_manager(os::Notice::Stopping);
    // Only dates and ages are unsaved, and any error in saving has been logged.
    let _ = daemon.writer.save_all(daemon.monitor.to_store());
    daemon.rounds.stop().await;
    tracing::info!("stopped");
    Ok(())
}

struct Daemon {
    monitor: Monitor,
    schedule: Schedule,
    rounds: Rounds,
    directory: StateDirectory,
    /// Before `writer`, so that the socket is removed while the lock is still held.
    socket: socket::Server,
    writer: StateWriter,
    /// Why a stored file has yet to be read.
    read_error: Option<anyhow::Error>,
    published: watch::Sender<Arc<Published>>,
    published_at: Instant,
    /// Why a driver could not be asked, so that it is logged once.
    unasked: BTreeMap<Text, Text>,
}

impl Daemon {
    /// Gives the time at which to call it again.
    fn start_due_work(&mut self) -> Instant {
        let now = Instant::now();
        self.read_inbox();
        let has_problems = !self.published.borrow().verdict.problems.is_empty();
        if self.schedule.take_discovery(&self.monitor.state, now) {
            // On an error the drivers found last time are asked, and that says what is wrong.
            if let Ok(drivers) = os::installed_drivers() {
                self.monitor.state.apply(Update::Discovered(drivers));
            }
            self.look_around();
            self.commit();
        } else if has_problems && self.published_at.elapsed() >= AGEING_INTERVAL {
            self.commit();
        }
        let state = &self.monitor.state;
        for driver in self.schedule.take_enumerations(state, now) {
            self.rounds.enumerate(driver);
        }
        if let Some((driver, device, host_load)) = self.schedule.take_probe(state, now) {
            self.rounds
                .probe(driver.clone(), device.clone(), Test::Probe(host_load));
        }
        let inbox = now + INBOX_INTERVAL;
        self.schedule
            .next_time(now)
            .map_or(inbox, |at| at.min(inbox))
    }

    fn take(&mut self, progress: Progress) {
        match progress {
            Progress::Update(update) => self.apply(update),
            Progress::Ended(job) => self.schedule.note_end(job, Instant::now()),
            Progress::NotAsked { driver, cause } => {
                if self.unasked.insert(driver.clone(), cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!(%driver, %cause, "driver not asked; its readings stay as they were");
                }
            }
            Progress::Waiting | Progress::Found(..) => {}
        }
    }

    fn apply(&mut self, update: Update) {
        let is_of_a_probe = matches!(update, Update::Probed { .. } | Update::LinkLoaded(..));
        match &update {
            Update::Probed {
                device, outcome, ..
            } => {
                self.schedule.note_probe(*device, outcome, Instant::now());
                if let Some(device) = self.monitor.state.device(*device) {
                    log::probe(device, outcome);
                }
            }
            Update::Enumerated { driver, .. } => {
                self.unasked.remove(driver);
            }
            _ => {}
        }
        self.monitor.state.apply(update);
        if !is_of_a_probe {
            self.look_around();
        }
        self.commit();
    }

    fn look_around(&mut self) {
        self.monitor
            .look_around(&self.rounds.settings().sysfs, &self.directory);
    }

    fn read_inbox(&mut self) {
        let mut has_changed = self.read_holds();
        if let Some(to_probe) = self.monitor.carry_out(&requests::pending(&self.directory)) {
            self.schedule.probe_at_once(to_probe);
            has_changed = true;
        }
        // Dropping a ticket answers its command, so they are kept until after the save.
        let forgets = forget::pending(&self.directory);
        for (request, _ticket) in &forgets {
            self.monitor.state.apply(Update::Forget(request.clone()));
        }
        if has_changed || !forgets.is_empty() {
            self.commit();
        }
    }

    /// True when they have changed.
    fn read_holds(&mut self) -> bool {
        let state = &mut self.monitor.state;
        let Some(holds) = holds::in_force(&self.directory)
            .ok()
            .filter(|holds| holds != state.holds())
        else {
            return false;
        };
        if state.pause() != Hold::widest(&holds) {
            self.schedule
                .note_pause(state.pause(), Hold::widest(&holds));
        }
        state.apply(Update::HoldsRead(holds));
        true
    }

    fn answer(&mut self, client: os::LocalStream) {
        // So a command that has placed a request or a hold is told its effect.
        self.read_inbox();
        let published = Arc::clone(&self.published.borrow());
        let (state, snapshot) = (self.monitor.to_store(), &published.verdict.snapshot);
        let answering = snapshot
            .drivers
            .iter()
            .filter(|driver| driver.up == Some(true));
        let answer = socket::Answer {
            daemon: socket::Daemon {
                settings: Settings::clone(&snapshot.settings),
                enumerate_timeout: self.rounds.settings().enumerate_timeout,
                all_asked: snapshot.all_asked,
                holds: snapshot.holds.clone(),
                answering: answering
                    .filter_map(|driver| Some((driver.name.clone(), driver.last_attempt?)))
                    .collect(),
                devices: DeviceJson::all(&published.verdict),
            },
            inventory: Inventory::of(state.devices),
            history: state.history.clone(),
            events: state.events.clone(),
        };
        self.socket.answer(client, &answer);
    }

    /// Reads the stored files, the first time that they can be read.
    fn restore(&mut self) {
        let mut restored = Restored::default();
        self.read_error = self.writer.restore(&mut restored).err();
        if self.monitor.restore(restored) {
            self.schedule.ask_everyone_again();
            self.look_around();
            // Or the first judgement would end a stored `state_not_saved` without knowing.
            self.save();
        }
    }

    /// Saves before it publishes: what a scrape has shown, a restart knows.
    fn commit(&mut self) {
        self.restore();
        let mut verdict = self.monitor.judge();
        if self.save() != verdict.snapshot.state_error {
            verdict = self.monitor.judge();
        }
        self.schedule.note_verdict(&verdict);
        self.socket.listen(self.writer.has_lock());
        let events = self.monitor.to_store().events.clone();
        let new = Arc::new(Published { verdict, events });
        let old = self.published.send_replace(Arc::clone(&new));
        self.published_at = Instant::now();
        log::changes(&old.verdict, &new.verdict, &self.monitor.take_news());
    }

    /// Gives the error, if there is one.
    fn save(&mut self) -> Option<Text> {
        let write_error = self.writer.save_changes(self.monitor.to_store()).err();
        let error = self.read_error.as_ref().or(write_error.as_ref());
        self.monitor.note_save(&self.directory, error)
    }
}
