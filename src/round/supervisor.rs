//! Starts a worker, owns its deadline, reaps it, and names how it ended.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinHandle;

use super::deadline::{Wakefulness, within};
use crate::model::Text;
use crate::os::{self, ProcessGroup, panics};
use crate::worker::protocol::{self, Assignment, MAX_REPLY_BYTES, WORKER_COMMAND};

/// SIGKILL in the middle of a driver's work has frozen cards, so SIGTERM gets this long first.
pub const TIME_TO_LEAVE: Duration = Duration::from_secs(3);
/// A process that SIGKILL has not ended by then is in uninterruptible sleep.
const TIME_TO_DIE: Duration = Duration::from_secs(2);
/// For what a dead worker left in its pipes, which a child of its own may hold open.
const TIME_TO_DRAIN: Duration = Duration::from_millis(200);
const OUTPUT_TAIL_BYTES: usize = 400;

pub enum Ending<Reply> {
    /// Whatever the worker does next: drivers crash and hang on their way out.
    Replied(Reply),
    TimedOut,
    Crashed(Text),
    /// The exporter's own code failed, which says nothing about the driver.
    Panicked(Text),
}

#[derive(PartialEq)]
pub enum ProcessState {
    Gone,
    /// Dead but for threads that wait for a processor: Mesa runs some at the lowest priority.
    Lingering,
    Stuck,
}

pub struct Worker {
    child: tokio::process::Child,
    group: ProcessGroup,
    channel: BufReader<os::Channel>,
    output_tail: JoinHandle<Text>,
    /// It died of a SIGKILL that the exporter did not send.
    pub was_killed: bool,
    pub wakefulness: Wakefulness,
}

impl Worker {
    /// Call it on the main thread only: a worker dies with the thread that started it.
    pub async fn start(variables: Vec<(&str, OsString)>) -> io::Result<Self> {
        let wakefulness = Wakefulness::from_now();
        let mut command = os::own_program()?;
        command.arg(WORKER_COMMAND).envs(variables);
        let spawned = os::spawn(command).await?;
        Ok(Self {
            child: spawned.child,
            group: spawned.group,
            channel: BufReader::new(spawned.channel),
            output_tail: tokio::spawn(output_tail(spawned.output)),
            was_killed: false,
            wakefulness,
        })
    }

    pub async fn assign(&mut self, assignment: &Assignment) -> io::Result<()> {
        let line = protocol::to_line(assignment)?;
        self.channel.write_all(&line).await
    }

    /// Waits for its next line.
    pub async fn ending<Reply: DeserializeOwned>(&mut self, deadline: Duration) -> Ending<Reply> {
        let ending = async {
            match self.reply().await {
                Some(reply) => Ending::Replied(reply),
                None => self.death().await,
            }
        };
        within(deadline, ending).await.unwrap_or(Ending::TimedOut)
    }

    async fn reply<Reply: DeserializeOwned>(&mut self) -> Option<Reply> {
        let mut line = Vec::new();
        let mut reader = (&mut self.channel).take(MAX_REPLY_BYTES);
        let dead = async {
            let _ = self.child.wait().await;
            tokio::time::sleep(TIME_TO_DRAIN).await;
        };
        tokio::select! {
            biased;
            _ = reader.read_until(b'\n', &mut line) => serde_json::from_slice(&line).ok(),
            () = dead => None,
        }
    }

    async fn death<Reply>(&mut self) -> Ending<Reply> {
        let waited = within(TIME_TO_LEAVE, self.child.wait()).await;
        let status = waited.and_then(Result::ok);
        self.was_killed = status.is_some_and(os::was_killed);
        let mut cause = match status {
            Some(status) => format!("the worker ended with {status}, without a reply"),
            None => "the worker sent no readable reply".to_owned(),
        };
        if let Some(Ok(tail)) = within(TIME_TO_DRAIN, &mut self.output_tail).await
            && !tail.is_empty()
        {
            cause += &format!(". It printed: {tail}");
        }
        match status.and_then(|status| status.code()) {
            Some(panics::STATUS) => Ending::Panicked(cause.into()),
            _ => Ending::Crashed(cause.into()),
        }
    }

    /// Ends the worker and whatever it started.
    pub async fn end(&mut self) -> ProcessState {
        if self.child.id().is_some() {
            self.group.terminate();
        }
        within(TIME_TO_LEAVE, self.child.wait()).await;
        self.group.kill();
        match within(TIME_TO_DIE, self.child.wait()).await {
            Some(_) => ProcessState::Gone,
            None if self.child.id().is_some_and(os::only_awaits_a_processor) => {
                ProcessState::Lingering
            }
            None => ProcessState::Stuck,
        }
    }

    pub fn kill(&self) {
        self.group.kill();
    }

    /// None once it is reaped.
    pub fn process_id(&self) -> Option<u32> {
        self.child.id()
    }

    pub async fn gone(&mut self) {
        let _ = self.child.wait().await;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.output_tail.abort();
    }
}

/// Reads all that a driver prints, so that it never blocks, and keeps the end of it.
async fn output_tail(mut output: os::Output) -> Text {
    let mut kept = Vec::with_capacity(8192);
    while let Ok(1..) = output.read_buf(&mut kept).await {
        kept.drain(..kept.len().saturating_sub(OUTPUT_TAIL_BYTES));
    }
    Text::new(String::from_utf8_lossy(&kept))
}
