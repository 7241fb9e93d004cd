//! Locks between the daemon and the commands. The kernel lifts each when its process ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::StateDirectory;
use crate::os;

const RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub enum LockName<'a> {
    /// Held alone by the one process that may write the inventory.
    Inventory,
    /// Held alone by the one probe that may run.
    ProbeTurn,
    /// Shared by every worker.
    Drivers,
    /// Shared by every probe's worker, stuck ones too.
    Devices,
    /// The same, for the one card that `Device::card` calls so.
    Card(&'a str),
    /// Held by a burn-in, for the device with this id. Tried only by whoever has the turn to probe.
    BurnIn(&'a str),
}

impl LockName<'_> {
    fn file(self) -> String {
        let plain = |name: &str| name.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        match self {
            Self::Inventory => "inventory.lock".into(),
            Self::ProbeTurn => "probe-turn.lock".into(),
            Self::Drivers => "drivers.lock".into(),
            Self::Devices => "devices.lock".into(),
            Self::Card(card) => format!("card-{}.lock", plain(card)),
            Self::BurnIn(id) => format!("burn-in-{}.lock", plain(id)),
        }
    }
}

pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// False once someone has removed the file or its directory.
    pub fn is_in_place(&self) -> bool {
        os::is_same_file(&self.file, &self.path)
    }
}

type Attempt = fn(&File) -> Result<(), TryLockError>;

impl StateDirectory {
    /// None while someone else holds it.
    pub fn try_lock(&self, name: LockName) -> io::Result<Option<Lock>> {
        self.attempt(name, File::try_lock)
    }

    /// Waits to hold it alone. None where no lock can be had: work goes on without one.
    pub async fn lock(&self, name: LockName<'_>) -> Option<Lock> {
        self.wait(name, File::try_lock).await
    }

    /// As `lock`, but beside others who share it.
    pub async fn share(&self, name: LockName<'_>) -> Option<Lock> {
        self.wait(name, File::try_lock_shared).await
    }

    /// Shows that a daemon runs here, even one that may write nothing.
    pub fn mark_attended(&self) -> Option<Lock> {
        let (file, path) = os::open_attendance_mark(self).ok()?;
        file.try_lock_shared().ok()?;
        Some(Lock { file, path })
    }

    /// Also true for the moment in which another command asks the same.
    pub fn is_attended(&self) -> bool {
        os::open_attendance_mark(self)
            .is_ok_and(|(mark, _)| matches!(mark.try_lock(), Err(TryLockError::WouldBlock)))
    }

    async fn wait(&self, name: LockName<'_>, how: Attempt) -> Option<Lock> {
        loop {
            if let Some(lock) = self.attempt(name, how).ok()? {
                return Some(lock);
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    fn attempt(&self, name: LockName, how: Attempt) -> io::Result<Option<Lock>> {
        let path = self.join(name.file());
        let file = os::open_to_lock(&path)?;
        match how(&file) {
            Ok(()) => Ok(Some(Lock { file, path })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}
