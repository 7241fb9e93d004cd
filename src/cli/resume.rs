//! `resume`: lifts one hold.

use std::time::Duration;

use anyhow::Context;
use clap::Args;

use super::flags::Flags;
use super::pause::describe;
use super::terminal;
use super::values::duration;
use crate::model::{Hold, Text};
use crate::monitor;
use crate::store::StateDirectory;
use crate::store::holds::{self, HoldName};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Lift one hold
///
/// The daemon at once probes those of its cards that are due. Lifting a hold that is not there, or
/// has expired, is no error.
#[derive(Args)]
pub struct Resume {
    /// The name that was given to `pause`
    #[arg(long, value_name = "NAME", default_value = "default")]
    id: HoldName,
    /// Wait up to this long for those probes, so that the next job does not keep them away
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    wait: Option<Duration>,
}

impl Resume {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let directory = flags.rounds_to_change().directory;
        let (id, path) = (&self.id, directory.display());
        let mut in_force = holds::in_force(&directory)?.into_iter();
        let lifted = in_force.find(|hold| *hold.name == *id.to_string().trim());
        holds::lift(&directory, id).with_context(|| format!("cannot remove the hold in {path}"))?;
        if let Some((hold, wait)) = lifted.as_ref().zip(self.wait) {
            let _ = tokio::time::timeout(wait, until_probed(hold, &directory)).await;
        }
        let mut text = match lifted {
            Some(_) => format!("Lifted the hold \"{id}\".\n"),
            None => format!("Nothing was lifted: there is no hold \"{id}\" in {path}.\n"),
        };
        text.extend(holds::in_force(&directory)?.iter().map(describe));
        Ok(terminal::print(&text)?)
    }
}

async fn until_probed(hold: &Hold, directory: &StateDirectory) {
    let is_its_own = |card: &Text| hold.covers_card(card);
    while let Ok(Some(answer)) = monitor::ask_daemon(directory).await
        && answer.daemon.due_cards.iter().any(is_its_own)
    {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
