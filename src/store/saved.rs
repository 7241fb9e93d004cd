//! Loads the saved files, and saves them for the one process that holds the lock. Every step can
//! be tried again, so that a directory that is mended later needs no restart.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde_json::{Map, Value};

use super::directory::{EVENTS, EVENTS_COPY, HISTORY, INVENTORY, SUPPLEMENT, WRONG_RESULTS};
use super::file::{self, ReadError};
use super::formats::{Format, WrongResults};
use super::inventory::Inventory;
use super::{Lock, LockName, StateDirectory, reserve};
use crate::health::{EventLog, History, Supplement};
use crate::model::{Device, Text, Timestamp};

/// Bounds how far back `last_seen` can fall after a power cut.
const REFRESH_INTERVAL: Duration = Duration::from_secs(3600);
/// A command holds the inventory's lock only while it writes, and a killed daemon only while it dies.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Store {
    directory: StateDirectory,
    lock: Option<Lock>,
    /// Why the keeper has yet to read a stored file.
    pub unread: Option<Text>,
    inventory: SavedFile<Inventory>,
    events: [SavedFile<EventLog>; 2],
    history: SavedFile<History>,
    supplement: SavedFile<Supplement>,
    wrong_results: SavedFile<WrongResults>,
}

/// What could be read now for the first time.
#[derive(Default)]
pub struct Loaded {
    pub inventory: Option<Inventory>,
    pub events: Option<EventLog>,
    pub history: Option<History>,
    pub supplement: Option<Supplement>,
    pub wrong_results: Option<WrongResults>,
    /// Files that are left alone, and tried again the next time.
    pub unread: Vec<Text>,
    /// Files that the next save sets aside.
    pub damaged: Vec<Text>,
    /// Files of events, which were read but for some lines.
    pub torn: Vec<Text>,
}

struct SavedFile<T> {
    name: &'static str,
    /// Nothing is written over a file that has not been read.
    is_read: bool,
    /// What it held, and why that is damaged, until it has been set aside.
    damage: Option<(Vec<u8>, Text)>,
    unknown: Map<String, Value>,
    saved: Option<(Instant, T)>,
}

impl Store {
    /// For reading. It saves only if it finds the lock free.
    pub fn new(directory: StateDirectory) -> Self {
        Self {
            directory,
            lock: None,
            unread: None,
            inventory: SavedFile::new(INVENTORY),
            events: [EVENTS_COPY, EVENTS].map(SavedFile::new),
            history: SavedFile::new(HISTORY),
            supplement: SavedFile::new(SUPPLEMENT),
            wrong_results: SavedFile::new(WRONG_RESULTS),
        }
    }

    /// Fails only when another process keeps the directory.
    pub async fn claim(directory: StateDirectory) -> anyhow::Result<Self> {
        let _ = directory.create();
        let lock = tokio::time::timeout(LOCK_TIMEOUT, directory.lock(LockName::Inventory));
        let lock = lock.await.map_err(|_| in_use(&directory))?;
        Ok(Self {
            lock,
            ..Self::new(directory)
        })
    }

    pub fn has_lock(&self) -> bool {
        self.lock.as_ref().is_some_and(Lock::is_in_place)
    }

    pub fn load(&mut self) -> Loaded {
        let (directory, mut loaded) = (&self.directory, Loaded::default());
        if !self.inventory.is_read && directory.has_leftovers() {
            return loaded;
        }
        // In the reverse of the order of writing, so that no record is of an unknown device.
        loaded.wrong_results = self.wrong_results.load(directory, &mut loaded);
        loaded.history = self.history.load(directory, &mut loaded);
        for file in &mut self.events {
            if let Some(events) = file.load(directory, &mut loaded) {
                loaded.events.get_or_insert_default().merge(&events);
            }
        }
        loaded.inventory = self.inventory.load(directory, &mut loaded);
        if !self.inventory.is_read {
            // Its records would all seem to be of forgotten devices.
            (self.history, loaded.history) = (SavedFile::new(HISTORY), None);
        }
        if self.history.is_read {
            loaded.supplement = self.supplement.load(directory, &mut loaded);
        }
        loaded
    }

    /// As `load`, for the keeper.
    pub fn load_to_save(&mut self) -> Loaded {
        let mut error = None;
        if !self.inventory.is_read && self.directory.has_leftovers() {
            let path = self.directory.display();
            let context = format!("cannot remove the files of a deleted inventory in {path}");
            let locked = self.relock();
            let removed = locked.and_then(|()| self.directory.remove_leftovers().context(context));
            error = removed.err().map(|error| format!("{error:#}").into());
        }
        let loaded = self.load();
        self.unread = loaded.unread.first().cloned().or(error);
        loaded
    }

    /// Writes each file of which a restart would know too little, and stops at an error. The
    /// inventory comes first, since the others are about its devices. The events come before the
    /// files that say which requests were carried out, so that a crash loses none.
    pub fn save(
        &mut self,
        devices: &[Device],
        events: &EventLog,
        history: &History,
    ) -> anyhow::Result<()> {
        self.relock()?;
        if !self.inventory.is_read {
            return Ok(());
        }
        let directory = &self.directory;
        self.inventory.save(directory, &Inventory::of(devices))?;
        for file in &mut self.events {
            file.save(directory, events)?;
        }
        let (history, supplement) = history.clone().split();
        self.supplement.save(directory, &supplement)?;
        self.history.save(directory, &history)?;
        let wrong_results = WrongResults {
            convictions: history.convictions,
            carried_out: history.carried_out,
        };
        self.wrong_results.save(directory, &wrong_results)?;
        reserve::keep(directory);
        Ok(())
    }

    /// The next save also writes the dates and ages that have only moved on.
    pub fn refresh(&mut self) {
        self.inventory.saved = None;
        self.history.saved = None;
        self.supplement.saved = None;
    }

    fn relock(&mut self) -> anyhow::Result<()> {
        if !self.has_lock() {
            let directory = &self.directory;
            let made = directory.create();
            let lock = made.and_then(|()| directory.try_lock(LockName::Inventory));
            let lock = lock.with_context(|| unwritable(directory))?;
            self.lock = Some(lock.ok_or_else(|| in_use(directory))?);
        }
        Ok(())
    }
}

impl<T: Format> SavedFile<T> {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            is_read: false,
            damage: None,
            unknown: Map::new(),
            saved: None,
        }
    }

    /// None when it has been read before, and when there is nothing to read.
    fn load(&mut self, directory: &StateDirectory, loaded: &mut Loaded) -> Option<T> {
        if self.is_read {
            return None;
        }
        let path = directory.join(self.name);
        let explain = |error: ReadError| Text::new(format!("{} {error}", path.display()));
        let bytes = file::read_bytes(&path)
            .map_err(|error| loaded.unread.push(explain(error)))
            .ok()?;
        let (content, damage, list) = match bytes.as_deref().map(T::decode) {
            None => (None, None, &mut loaded.damaged),
            Some(Ok(decoded)) => {
                self.unknown = decoded.unknown;
                (Some(decoded.content), decoded.damage, &mut loaded.torn)
            }
            Some(Err(ReadError::Damaged(damage))) => (None, Some(damage), &mut loaded.damaged),
            Some(Err(error)) => {
                loaded.unread.push(explain(error));
                return None;
            }
        };
        let damage = damage.map(ReadError::Damaged).map(explain);
        list.extend(damage.clone());
        (self.is_read, self.damage) = (true, bytes.zip(damage));
        content
    }

    fn save(&mut self, directory: &StateDirectory, content: &T) -> anyhow::Result<()> {
        let path = directory.join(self.name);
        let is_current = |(at, saved): &(Instant, T)| {
            at.elapsed() < REFRESH_INTERVAL && !content.needs_saving(saved) && path.exists()
        };
        if !self.is_read || self.saved.as_ref().is_some_and(is_current) {
            return Ok(());
        }
        self.saved = None;
        // Drafts that a killed writer left. None is in use: there is one writer.
        let drafts = directory.files(&format!(".{}.", self.name), "");
        for (_, draft) in drafts.unwrap_or_default() {
            let _ = std::fs::remove_file(draft);
        }
        if let Some((bytes, error)) = &self.damage {
            set_aside(&path, bytes, error)
                .with_context(|| format!("{error}, and cannot be set aside"))?;
            self.damage = None;
        }
        file::replace(&path, &content.encode(&self.unknown)?).with_context(|| unwritable(&path))?;
        self.saved = Some((Instant::now(), content.clone()));
        Ok(())
    }
}

/// A copy and no rename: a directory that lacks its inventory for a moment looks like a clone's.
fn set_aside(path: &Path, bytes: &[u8], error: &Text) -> std::io::Result<()> {
    let extension = path.extension().unwrap_or_default().display();
    let aside = |number: u64| path.with_extension(format!("{extension}.damaged-{number}"));
    let mut number = Timestamp::now().0 / 1000;
    while aside(number).exists() {
        number += 1;
    }
    file::replace(&aside(number), bytes)?;
    tracing::warn!(%error, kept_as = %aside(number).display(), "going on without what is damaged");
    Ok(())
}

fn unwritable(path: &Path) -> String {
    format!("{} cannot be written", path.display())
}

fn in_use(directory: &StateDirectory) -> anyhow::Error {
    let path = directory.display();
    anyhow!(
        "another opencl-exporter is already running on {path}. Stop it, or give this one its own --state.directory"
    )
}
