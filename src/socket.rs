//! A socket in the state directory, on which the daemon tells a command all that it knows. The
//! files alone would not do: on a full disk they are out of date. Nothing is read from a client.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::api::DeviceJson;
use crate::health::{EventLog, History};
use crate::model::{Attempt, Hold, Settings, Text};
use crate::os::{self, LocalListener, LocalStream};
use crate::store::inventory::Inventory;
use crate::store::{Lock, StateDirectory, Stored};

const NAME: &str = "daemon.sock";
const TIMEOUT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(20);
const MAX_ANSWER_BYTES: u64 = 64 << 20;
const MAX_CLIENTS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub daemon: Daemon,
    pub inventory: Inventory,
    pub history: History,
    pub events: EventLog,
}

/// What the daemon knows beyond the state that it stores.
#[derive(Serialize, Deserialize)]
pub struct Daemon {
    pub settings: Settings,
    pub enumerate_timeout: Duration,
    pub all_asked: bool,
    pub holds: Vec<Hold>,
    /// The last enumeration of each driver that is up.
    pub answering: BTreeMap<Text, Attempt>,
    /// As in `/api/v1/devices`.
    pub devices: Vec<DeviceJson>,
}

impl Stored for Answer {
    const VERSION: u64 = 1;
}

pub struct Server {
    directory: StateDirectory,
    listener: Option<LocalListener>,
    mark: Option<Lock>,
    clients: JoinSet<()>,
}

impl Server {
    pub fn new(directory: StateDirectory) -> Self {
        Self {
            directory,
            listener: None,
            mark: None,
            clients: JoinSet::new(),
        }
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join(NAME)
    }

    /// Only the holder of the inventory's lock may make the socket, since it replaces any other.
    /// Where there is none, commands see the mark, and say that they cannot tell.
    pub fn listen(&mut self, has_inventory_lock: bool) {
        if has_inventory_lock && (self.listener.is_none() || !self.path().exists()) {
            self.listener = LocalListener::bind(self.directory.path(), NAME).ok();
        }
        if !self.mark.as_ref().is_some_and(Lock::is_in_place) {
            self.mark = self.directory.mark_attended();
        }
    }

    pub async fn next_client(&mut self) -> LocalStream {
        loop {
            while self.clients.try_join_next().is_some() {}
            if self.clients.len() >= MAX_CLIENTS {
                self.clients.join_next().await;
            }
            let Some(listener) = &mut self.listener else {
                return std::future::pending().await;
            };
            match listener.accept().await {
                Ok(client) => return client,
                // Out of descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    pub fn answer(&mut self, mut client: LocalStream, answer: &Answer) {
        let json = serde_json::to_vec(&answer.versioned()).unwrap_or_default();
        self.clients.spawn(async move {
            // A client that leaves or stalls harms only itself.
            let _ = timeout(TIMEOUT, client.write_all(&json)).await;
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.listener.is_some() {
            let _ = std::fs::remove_file(self.path());
        }
    }
}

/// None when no daemon runs on this directory. The daemon takes in all holds and requests first.
pub async fn ask(directory: &StateDirectory) -> anyhow::Result<Option<Answer>> {
    let silent = || {
        format!(
            "the daemon does not answer on {}",
            directory.path().display()
        )
    };
    let started = Instant::now();
    loop {
        let answer = receive(directory).await.with_context(silent)?;
        if answer.is_some() || !directory.is_attended() {
            return Ok(answer);
        }
        // It may be on its way in or out.
        if started.elapsed() > TIMEOUT {
            bail!(
                "{}: it has no socket, and perhaps may not write there",
                silent()
            );
        }
        tokio::time::sleep(RETRY).await;
    }
}

async fn receive(directory: &StateDirectory) -> anyhow::Result<Option<Answer>> {
    let read = async {
        let mut json = Vec::new();
        let stream = os::connect_in(directory.path(), NAME).await?;
        stream.take(MAX_ANSWER_BYTES).read_to_end(&mut json).await?;
        io::Result::Ok(json)
    };
    let waited = || anyhow!("nothing came within {} s", TIMEOUT.as_secs());
    match timeout(TIMEOUT, read).await.map_err(|_| waited())? {
        Ok(json) => Ok(Some(
            Answer::parse(&json).map_err(|error| anyhow!("its answer {error}"))?,
        )),
        Err(error) => match error.kind() {
            ErrorKind::NotFound
            | ErrorKind::NotADirectory
            | ErrorKind::ConnectionRefused
            | ErrorKind::ConnectionReset => Ok(None),
            _ => Err(error.into()),
        },
    }
}
