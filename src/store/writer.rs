//! The one process that may write the inventory, the health record and the events. Every step can
//! be tried again, so that a directory that is mended later needs no restart.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};

use super::{Lock, LockName, ReadError, State, StateDirectory, WholeFile, inventory::Inventory};
use crate::health::{EventLog, History};
use crate::model::Device;

/// Bounds how far back `last_seen` can fall after a power cut.
const REFRESH: Duration = Duration::from_secs(3600);

pub struct StateWriter {
    directory: StateDirectory,
    lock: Option<Lock>,
    inventory: Slot<Inventory>,
    history: Slot<History>,
    events: Slot<EventLog>,
}

/// What is known of one file.
enum Slot<T> {
    /// Nothing is written over a file that has not been read.
    Unread,
    Read,
    Saved(Instant, T),
}

/// The files that could be read now for the first time.
#[derive(Default)]
pub struct Restored {
    pub inventory: Option<Inventory>,
    pub history: Option<History>,
    pub events: Option<EventLog>,
}

impl StateWriter {
    /// Fails only when another process keeps the directory.
    pub async fn claim(directory: StateDirectory) -> anyhow::Result<Self> {
        let _ = directory.create();
        let Some(lock) = directory.wait_for_inventory().await else {
            bail!(in_use(&directory));
        };
        Ok(Self::new(directory, lock))
    }

    /// None while another process keeps the directory.
    pub fn try_claim(directory: &StateDirectory) -> std::io::Result<Option<Self>> {
        let lock = directory.try_lock(LockName::Inventory)?;
        Ok(lock.map(|lock| Self::new(directory.clone(), Some(lock))))
    }

    fn new(directory: StateDirectory, lock: Option<Lock>) -> Self {
        Self {
            directory,
            lock,
            inventory: Slot::Unread,
            history: Slot::Unread,
            events: Slot::Unread,
        }
    }

    pub fn has_lock(&self) -> bool {
        self.lock.as_ref().is_some_and(Lock::is_in_place)
    }

    /// Reads what has not been read yet. On an error, `restored` has what was read before it.
    pub fn restore(&mut self, restored: &mut Restored) -> anyhow::Result<()> {
        let locked = self.relock();
        let directory = &self.directory;
        if matches!(self.inventory, Slot::Unread) && directory.is_fresh() {
            locked?;
            let path = directory.path().display();
            directory.remove_leftovers().with_context(|| {
                format!("cannot remove the files of a deleted inventory in {path}")
            })?;
        }
        let may_write = self.has_lock();
        restored.inventory = self.inventory.restore(directory, may_write)?;
        let (history, events) = (
            self.history.restore(directory, may_write),
            self.events.restore(directory, may_write),
        );
        let history = history.map(|history| restored.history = history);
        history.and(events.map(|events| restored.events = events))
    }

    /// Writes each file of which a restart would know too little. The inventory comes first, since
    /// the others are about its devices, and the events next, so that a crash repeats one rather
    /// than loses it.
    pub fn save_changes(&mut self, state: State<'_>) -> anyhow::Result<()> {
        self.save_inventory(state.devices)?;
        let directory = &self.directory;
        let events = self
            .events
            .save(directory, state.events, |new, old| !new.is_the_same(old));
        self.history
            .save(directory, state.history, History::needs_saving)
            .and(events)
    }

    pub fn edit_inventory(&mut self, edit: impl FnOnce(&mut Vec<Device>)) -> anyhow::Result<()> {
        let stored = self.inventory.restore(&self.directory, false)?;
        let mut devices = stored.unwrap_or_default().into_devices();
        edit(&mut devices);
        self.save_inventory(&devices)
    }

    fn save_inventory(&mut self, devices: &[Device]) -> anyhow::Result<()> {
        self.relock()?;
        self.inventory.save(
            &self.directory,
            &Inventory::of(devices),
            Inventory::differs_from,
        )
    }

    /// Also writes the dates and ages that have only moved on.
    pub fn save_all(&mut self, state: State<'_>) -> anyhow::Result<()> {
        self.inventory.forget_saved();
        self.history.forget_saved();
        self.save_changes(state)
    }

    fn relock(&mut self) -> anyhow::Result<()> {
        if !self.has_lock() {
            let directory = &self.directory;
            let lock = directory
                .create()
                .and_then(|()| directory.try_lock(LockName::Inventory));
            let lock =
                lock.with_context(|| format!("{} cannot be written", directory.path().display()))?;
            self.lock = Some(lock.ok_or_else(|| anyhow!(in_use(directory)))?);
        }
        Ok(())
    }
}

impl<T: WholeFile + Clone> Slot<T> {
    /// None when it has been read before, and when there is nothing to read.
    fn restore(
        &mut self,
        directory: &StateDirectory,
        may_write: bool,
    ) -> anyhow::Result<Option<T>> {
        if !matches!(self, Self::Unread) {
            return Ok(None);
        }
        let content = match T::load(directory) {
            Err(error @ ReadError::Damaged(_)) if may_write => {
                let error = T::explain(directory, error);
                let aside = set_aside(T::path(directory))
                    .with_context(|| format!("{error}, and cannot be set aside"))?;
                tracing::warn!(%error, kept_as = %aside.display(), "starting without a damaged file");
                None
            }
            content => content.map_err(|error| T::explain(directory, error))?,
        };
        *self = Self::Read;
        Ok(content)
    }

    fn save(
        &mut self,
        directory: &StateDirectory,
        content: &T,
        differs: fn(&T, &T) -> bool,
    ) -> anyhow::Result<()> {
        match self {
            Self::Unread => return Ok(()),
            Self::Saved(at, saved)
                if at.elapsed() < REFRESH
                    && !differs(content, saved)
                    && T::path(directory).exists() =>
            {
                return Ok(());
            }
            _ => *self = Self::Read,
        }
        content.save(directory)?;
        *self = Self::Saved(Instant::now(), content.clone());
        Ok(())
    }

    fn forget_saved(&mut self) {
        if matches!(self, Self::Saved(..)) {
            *self = Self::Read;
        }
    }
}

/// Renames a damaged file, never over an earlier one.
fn set_aside(path: PathBuf) -> std::io::Result<PathBuf> {
    let aside = |number: u64| {
        let mut name = path.clone().into_os_string();
        name.push(format!(".damaged-{number}"));
        PathBuf::from(name)
    };
    let mut number = crate::model::Timestamp::now().0 / 1000;
    while aside(number).exists() {
        number += 1;
    }
    std::fs::rename(&path, aside(number))?;
    Ok(aside(number))
}

fn in_use(directory: &StateDirectory) -> String {
    let path = directory.path().display();
    format!(
        "another opencl-exporter is already running on {path}. Stop it, or give this one its own --state.directory"
    )
}
