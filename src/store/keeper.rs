//! The daemon's hold on the inventory. Every step can be tried again, so that a directory
//! that is mended later needs no restart.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};

use super::{Lock, LockName, ReadError, StateDirectory, inventory};
use crate::model::Device;

/// Bounds how far back `last_seen` can fall after a power cut.
const REFRESH: Duration = Duration::from_secs(3600);
/// A command holds the lock only while it writes, and a killed daemon only while it dies.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Keeper {
    directory: StateDirectory,
    lock: Option<Lock>,
    /// Nothing is written over a file that has not been read.
    loaded: bool,
    saved: Option<(Instant, Vec<Device>)>,
}

impl Keeper {
    /// Fails only when another daemon has the directory.
    pub async fn claim(directory: StateDirectory) -> anyhow::Result<Self> {
        let _ = directory.create();
        let Ok(lock) = tokio::time::timeout(PATIENCE, directory.lock(LockName::Inventory)).await
        else {
            bail!(in_use(&directory));
        };
        Ok(Self {
            directory,
            lock,
            loaded: false,
            saved: None,
        })
    }

    /// The stored devices, the first time that they can be read.
    pub fn restore(&mut self) -> anyhow::Result<Option<Vec<Device>>> {
        if self.loaded {
            return Ok(None);
        }
        let locked = self.relock();
        let devices = match inventory::load(&self.directory) {
            Ok(devices) if !devices.is_empty() => Some(devices),
            Ok(_) => locked.map(|()| None)?,
            Err(error @ ReadError::Damaged(_)) => {
                locked?;
                let error = inventory::explain(&self.directory)(error);
                let aside = inventory::set_aside(&self.directory)
                    .with_context(|| format!("{error}, and cannot be set aside"))?;
                tracing::warn!(%error, kept_as = %aside.display(), "starting with an empty inventory");
                None
            }
            Err(error) => return Err(inventory::explain(&self.directory)(error)),
        };
        self.loaded = true;
        Ok(devices)
    }

    /// Writes when something has changed that a restart must know.
    pub fn save_changes(&mut self, devices: &[Device]) -> anyhow::Result<()> {
        let unchanged = self.saved.as_ref().is_some_and(|(at, saved)| {
            at.elapsed() < REFRESH
                && saved.len() == devices.len()
                && saved
                    .iter()
                    .zip(devices)
                    .all(|(old, new)| is_stored_alike(old, new))
        });
        if unchanged && inventory::path(&self.directory).exists() {
            return Ok(());
        }
        self.save(devices)
    }

    pub fn save(&mut self, devices: &[Device]) -> anyhow::Result<()> {
        self.saved = None;
        if !self.loaded {
            bail!("the stored inventory has not been read");
        }
        self.relock()?;
        inventory::save(&self.directory, devices)?;
        self.saved = Some((Instant::now(), devices.to_vec()));
        Ok(())
    }

    fn relock(&mut self) -> anyhow::Result<()> {
        if !self.lock.as_ref().is_some_and(Lock::is_in_place) {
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

fn in_use(directory: &StateDirectory) -> String {
    let path = directory.path().display();
    format!(
        "another opencl-exporter is already running on {path}. Stop it, or give this one its own --state.directory"
    )
}

/// Leaves out what moves every round: `last_seen`, and on some drivers the memory size.
fn is_stored_alike(old: &Device, new: &Device) -> bool {
    let mut description = new.description.clone();
    description.memory_bytes = old.description.memory_bytes;
    (
        &old.id,
        &old.driver,
        &old.description,
        old.presence,
        &old.probes,
    ) == (
        &new.id,
        &new.driver,
        &description,
        new.presence,
        &new.probes,
    )
}
