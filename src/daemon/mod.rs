//! One loop: start the rounds that are due, apply their updates, judge, save, publish.

mod feature_file;
mod log;
mod pulse;
mod schedule;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::http::{self, Published, WebFlags};
use crate::model::{Settings, Update};
use crate::monitor::DaemonMonitor;
use crate::os;
use crate::round::{RoundSettings, Rounds, Test};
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
    let server = http::Server::bind(web)?;
    let schedule = Schedule::new(&settings, fastrand::Rng::new());
    let monitor = DaemonMonitor::open(settings, &rounds).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), state_directory = %rounds.directory.display(), "started");
    log::remembered(monitor.knowledge.history.problems());
    let mut daemon = Daemon {
        monitor,
        schedule,
        rounds: Rounds::new(rounds),
        published: watch::Sender::default(),
        published_at: Instant::now(),
    };
    // The first scrape already has the stored devices, their problems and any pause.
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
            file.keep(&daemon.published().verdict);
        }
        tokio::select! {
            biased;
            () = &mut stop => break,
            Some(update) = daemon.rounds.next() => daemon.apply(update),
            mut client = daemon.monitor.next_client() => {
                // So a command that has made a change or placed a hold is told its effect.
                if daemon.monitor.hear(&mut client).await {
                    daemon.commit();
                }
                daemon.read_inbox();
                let due = daemon.schedule.due_cards(&daemon.monitor.knowledge.state, Instant::now());
                daemon.monitor.answer(client, &daemon.published().verdict, due);
            }
            () = tokio::time::sleep_until(wake.into()) => {}
        }
    }
    os::tell_service_manager(os::Notice::Stopping);
    daemon.rounds.stop().await;
    while let Some(update) = daemon.rounds.next().await {
        daemon.apply(update);
    }
    daemon.monitor.save_all();
    tracing::info!("stopped");
    Ok(())
}

struct Daemon {
    monitor: DaemonMonitor,
    schedule: Schedule,
    rounds: Rounds,
    published: watch::Sender<Arc<Published>>,
    published_at: Instant,
}

impl Daemon {
    fn published(&self) -> Arc<Published> {
        Arc::clone(&self.published.borrow())
    }

    /// Gives the time at which to call it again.
    fn start_due_work(&mut self) -> Instant {
        let now = Instant::now();
        self.read_inbox();
        let has_problems = !self.published().verdict.problems.is_empty();
        let knowledge = &mut self.monitor.knowledge;
        if self.schedule.take_discovery(&knowledge.state, now) {
            // On an error the drivers found last time are asked, and that says what is wrong.
            if let Ok(drivers) = os::installed_drivers() {
                knowledge.state.apply(Update::Discovered(drivers));
            }
            knowledge.look_around();
            self.commit();
        } else if has_problems && self.published_at.elapsed() >= AGEING_INTERVAL {
            self.commit();
        }
        let (published, knowledge) = (self.published(), &mut self.monitor.knowledge);
        for driver in self.schedule.take_enumerations(&knowledge.state, now) {
            knowledge.start_listing(&mut self.rounds, driver, &published.verdict);
        }
        self.schedule.probe_at_once(knowledge.to_probe.drain(..));
        if let Some((driver, device, host_load)) = self.schedule.take_probe(&knowledge.state, now) {
            self.rounds
                .probe(driver.clone(), device.clone(), Test::Probe(host_load));
        }
        let inbox = now + INBOX_INTERVAL;
        self.schedule.next_time(now).unwrap_or(inbox).min(inbox)
    }

    fn apply(&mut self, update: Update) {
        self.schedule.note(&update, Instant::now());
        log::update(&self.monitor.knowledge.state, &update);
        let (looks_around, commits) = match update {
            // Nothing that is published has changed, or the update that belongs with it follows.
            Update::Ended(_) | Update::Waiting(_) | Update::Recovered(..) => (false, false),
            Update::Probed { .. }
            | Update::LinkLoaded(..)
            | Update::NvmlAnswered(..)
            | Update::NvmlIsLate(_) => (false, true),
            _ => (true, true),
        };
        let listed = update.listing().map(|(driver, _)| driver);
        self.monitor.apply(update);
        let knowledge = &mut self.monitor.knowledge;
        if looks_around {
            knowledge.look_around();
        }
        let deadline = self.rounds.settings.enumerate_timeout;
        if let Some(driver) = listed {
            knowledge.ask_nvml(&mut self.rounds, driver, deadline);
        }
        if commits {
            self.commit();
        }
    }

    fn read_inbox(&mut self) {
        let knowledge = &mut self.monitor.knowledge;
        let before = knowledge.state.holds().to_vec();
        let has_new_holds = knowledge.read_holds().unwrap_or(false);
        if has_new_holds {
            self.schedule.note_holds(&before, &knowledge.state);
        }
        if self.monitor.read_requests() || has_new_holds {
            self.commit();
        }
    }

    /// Saves before it publishes: what a scrape has shown, a restart knows.
    fn commit(&mut self) {
        if self.monitor.restore() {
            self.schedule.ask_everyone_again();
        }
        let verdict = self.monitor.commit();
        self.schedule.note_verdict(&verdict);
        let knowledge = &mut self.monitor.knowledge;
        let events = knowledge.events.clone();
        let new = Arc::new(Published { verdict, events });
        let old = self.published.send_replace(Arc::clone(&new));
        self.published_at = Instant::now();
        let news = std::mem::take(&mut knowledge.news);
        log::changes(&old.verdict, &new.verdict, &news);
    }
}
