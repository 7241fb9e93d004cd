//! Two sockets in the state directory, for what the files cannot carry on a full disk. On both the
//! daemon tells all that it knows. It listens first only on the one that is closed to those who may
//! not write the directory.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::api::DeviceJson;
use crate::health::{EventLog, History, Readiness};
use crate::model::{Attempt, Hold, Request, Settings, Text};
use crate::os::{self, Audience, LocalListener, LocalStream};
use crate::store::inventory::Inventory;
use crate::store::{self, Lock, StateDirectory};

const TIMEOUT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(20);
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_CLIENTS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub daemon: DaemonView,
    pub inventory: Inventory,
    #[serde(rename = "memory")]
    pub history: History,
    pub events: EventLog,
}

/// What the daemon knows beyond the state that it stores.
#[derive(Serialize, Deserialize)]
pub struct DaemonView {
    pub settings: Settings,
    pub enumerate_timeout: Duration,
    pub all_asked: bool,
    pub holds: Vec<Hold>,
    #[serde(default)]
    pub unread: Vec<Text>,
    /// The last enumeration of each driver that is up.
    pub answering: BTreeMap<Text, Attempt>,
    /// Those whose probe is due or under way, and which no hold covers.
    #[serde(default)]
    pub due_cards: Vec<Text>,
    /// As in `/api/v1/devices`.
    pub devices: Vec<DeviceJson>,
}

impl Answer {
    pub fn readiness(&self) -> Readiness<'_> {
        Readiness {
            problems: self.history.problems(),
            settings: &self.daemon.settings,
            holds: &self.daemon.holds,
            all_asked: self.daemon.all_asked,
            unread: &self.daemon.unread,
        }
    }
}

fn name_for(audience: Audience) -> &'static str {
    match audience {
        Audience::Readers => "daemon.sock",
        Audience::Writers => "requests.sock",
    }
}

pub struct Server {
    directory: StateDirectory,
    listeners: [(Audience, Option<LocalListener>); 2],
    mark: Option<Lock>,
    clients: JoinSet<()>,
}

pub struct Client(Audience, LocalStream);

impl Client {
    pub(super) async fn request(&mut self) -> Option<Request> {
        let Self(Audience::Writers, stream) = self else {
            return None;
        };
        let (mut reader, mut line) = (BufReader::new(stream.take(MAX_MESSAGE_BYTES)), Vec::new());
        let read = timeout(TIMEOUT, reader.read_until(b'\n', &mut line)).await;
        read.ok()?.ok()?;
        store::parse(&line).ok()
    }
}

impl Server {
    pub fn new(directory: StateDirectory) -> Self {
        Self {
            directory,
            listeners: [(Audience::Readers, None), (Audience::Writers, None)],
            mark: None,
            clients: JoinSet::new(),
        }
    }

    /// Only the holder of the inventory's lock may make the sockets, since they replace any others.
    /// Where there are none, commands see the mark, and say that they cannot tell.
    pub fn listen(&mut self, has_inventory_lock: bool) {
        let folder = &self.directory;
        for (audience, listener) in &mut self.listeners {
            let name = name_for(*audience);
            if has_inventory_lock && (listener.is_none() || !folder.join(name).exists()) {
                *listener = LocalListener::bind(folder, name, *audience).ok();
            }
        }
        if !self.mark.as_ref().is_some_and(Lock::is_in_place) {
            self.mark = self.directory.mark_attended();
        }
    }

    pub async fn next_client(&mut self) -> Client {
        async fn accept(
            (audience, listener): &mut (Audience, Option<LocalListener>),
        ) -> io::Result<Client> {
            match listener {
                Some(listener) => Ok(Client(*audience, listener.accept().await?)),
                None => std::future::pending().await,
            }
        }
        loop {
            while self.clients.try_join_next().is_some() {}
            if self.clients.len() >= MAX_CLIENTS {
                self.clients.join_next().await;
            }
            let [readers, writers] = &mut self.listeners;
            let accepted = tokio::select! {
                client = accept(readers) => client,
                client = accept(writers) => client,
            };
            match accepted {
                Ok(client) => return client,
                // Out of descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    pub fn answer(&mut self, Client(_, mut stream): Client, answer: &Answer) {
        let json = store::to_line(answer).unwrap_or_default();
        self.clients.spawn(async move {
            // A client that leaves or stalls harms only itself.
            let _ = timeout(TIMEOUT, stream.write_all(json.as_bytes())).await;
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (audience, listener) in &self.listeners {
            if listener.is_some() {
                let _ = std::fs::remove_file(self.directory.join(name_for(*audience)));
            }
        }
    }
}

/// None when no daemon runs on this directory. The daemon takes in all holds and requests first.
pub async fn ask_daemon(directory: &StateDirectory) -> anyhow::Result<Option<Answer>> {
    let silent = || format!("the daemon does not answer on {}", directory.display());
    let started = Instant::now();
    loop {
        let answer = exchange(directory, Audience::Readers, b"").await;
        let answer = answer.with_context(silent)?;
        if answer.is_some() || !directory.is_attended() {
            return Ok(answer);
        }
        // It may be on its way in or out.
        if started.elapsed() > TIMEOUT {
            let silent = silent();
            bail!("{silent}: it has no socket, and perhaps may not write there");
        }
        tokio::time::sleep(RETRY).await;
    }
}

/// True when a daemon has carried it out.
pub async fn hand_over(directory: &StateDirectory, request: &Request) -> bool {
    let line = store::to_line(request).unwrap_or_default() + "\n";
    let answer = exchange(directory, Audience::Writers, line.as_bytes()).await;
    matches!(answer, Ok(Some(_)))
}

async fn exchange(
    directory: &StateDirectory,
    audience: Audience,
    message: &[u8],
) -> anyhow::Result<Option<Answer>> {
    let talk = async {
        let mut json = Vec::new();
        let mut stream = os::connect_in(directory, name_for(audience), audience).await?;
        stream.write_all(message).await?;
        let mut reader = stream.take(MAX_MESSAGE_BYTES);
        reader.read_to_end(&mut json).await?;
        io::Result::Ok(json)
    };
    let waited = || anyhow!("nothing came within {} s", TIMEOUT.as_secs());
    match timeout(TIMEOUT, talk).await.map_err(|_| waited())? {
        Ok(json) => store::parse(&json)
            .map(Some)
            .map_err(|error| anyhow!("its answer {error}")),
        Err(error) => match error.kind() {
            ErrorKind::NotFound
            | ErrorKind::NotADirectory
            | ErrorKind::ConnectionRefused
            | ErrorKind::ConnectionReset => Ok(None),
            _ => Err(error.into()),
        },
    }
}
