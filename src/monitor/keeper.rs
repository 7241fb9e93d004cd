//! The one process that saves the state: the daemon, or else `metrics`, or else for a moment a
//! command that has made a change.

use super::knowledge::Knowledge;
use crate::health::Verdict;
use crate::model::{Settings, Text, Update};
use crate::round::RoundSettings;
use crate::store::{Loaded, StateDirectory, Store, requests};

pub struct Keeper {
    pub store: Store,
    /// Why a stored file has yet to be read.
    unread: Option<Text>,
}

impl Keeper {
    /// Fails only when another process keeps the directory.
    pub async fn claim(directory: &StateDirectory) -> anyhow::Result<Self> {
        let store = Store::claim(directory.clone()).await?;
        Ok(Self {
            store,
            unread: None,
        })
    }

    pub fn load(&mut self) -> Loaded {
        let loaded = self.store.load_to_save();
        self.unread = loaded.unread.first().cloned();
        loaded
    }

    /// Judges and saves.
    pub fn commit(&mut self, knowledge: &mut Knowledge) -> Verdict {
        let verdict = knowledge.judge();
        if self.save(knowledge) == verdict.snapshot.state_error {
            return verdict;
        }
        knowledge.judge()
    }

    /// Gives the error, if there is one. A request goes only once every file has its effect.
    pub fn save(&mut self, knowledge: &mut Knowledge) -> Option<Text> {
        let Knowledge {
            state,
            history,
            events,
            directory,
            ..
        } = knowledge;
        let written = self.store.save(state.devices(), events, history);
        let error =
            (self.unread.clone()).or(written.err().map(|error| format!("{error:#}").into()));
        if error.is_none() {
            history.carried_out.retain(|name| {
                requests::remove(directory, name);
                !requests::is_gone(directory, name)
            });
        }
        state.apply(Update::Stored(error.clone()));
        error
    }
}

/// Saves the effect of the waiting requests where no daemon runs. It asks no driver, since a
/// command's shell may hide cards, or show more. What it cannot save goes on waiting.
pub async fn stand_in(settings: Settings, rounds: &RoundSettings) {
    let Ok(mut keeper) = Keeper::claim(&rounds.directory).await else {
        return;
    };
    let mut knowledge = Knowledge::new(settings, rounds);
    knowledge.restore(keeper.load());
    // Under other settings, problems would begin and end that the daemon never had.
    if let Some(settings) = knowledge.history.settings.clone() {
        knowledge.state.set_settings(settings);
    }
    let _ = knowledge.read_holds();
    knowledge.look_around();
    knowledge.judge();
    if knowledge
        .carry_out_all(&requests::pending(&rounds.directory))
        .0
    {
        keeper.save(&mut knowledge);
    }
}
