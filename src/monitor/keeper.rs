//! The one process that saves the state: the daemon, or else `metrics`, or else for a moment a
//! command that has made a change.

use super::knowledge::Knowledge;
use crate::health::Verdict;
use crate::model::{Settings, Text, Update};
use crate::round::RoundSettings;
use crate::store::{Store, requests};

impl Knowledge {
    /// Judges and saves.
    pub(super) fn commit(&mut self, store: &mut Store) -> Verdict {
        let verdict = self.judge();
        if self.save(store) == verdict.snapshot.state_error {
            return verdict;
        }
        self.judge()
    }

    /// Gives the error, if there is one. A request goes only once every file has its effect.
    pub(super) fn save(&mut self, store: &mut Store) -> Option<Text> {
        let written = store.save(self.state.devices(), &self.events, &self.history);
        let unwritten = written.err().map(|error| format!("{error:#}").into());
        let error = store.unread.clone().or(unwritten);
        if error.is_none() {
            self.history.carried_out.retain(|name| {
                requests::remove(&self.directory, name);
                !requests::is_gone(&self.directory, name)
            });
        }
        self.state.apply(Update::Stored(error.clone()));
        error
    }
}

/// Saves the effect of the waiting requests where no daemon runs. It asks no driver, since a
/// command's shell may hide cards, or show more. What it cannot save goes on waiting.
pub async fn stand_in(settings: Settings, rounds: &RoundSettings) {
    let Ok(mut store) = Store::claim(rounds.directory.clone()).await else {
        return;
    };
    let mut knowledge = Knowledge::new(settings, rounds);
    knowledge.restore(store.load_to_save());
    // Under other settings, problems would begin and end that the daemon never had.
    if let Some(settings) = knowledge.history.settings.clone() {
        knowledge.state.set_settings(settings);
    }
    let _ = knowledge.read_holds();
    knowledge.look_around();
    knowledge.judge();
    let (has_changed, _) = knowledge.carry_out_all(&requests::pending(&rounds.directory));
    if has_changed {
        knowledge.save(&mut store);
    }
}
