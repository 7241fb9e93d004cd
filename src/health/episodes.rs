//! Counts the separate times that a device or a driver was in trouble.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Moment;

pub const WINDOW: Duration = Duration::from_secs(2 * 3600);
pub const FLAPPING_EPISODES: usize = 3;

/// An episode that may be under way. It is counted at its end, since only then is it known
/// whether it was a hand-over to a virtual machine, or the driver's and not the card's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Episode {
    #[default]
    None,
    UnderWay,
    Excused,
}

impl Episode {
    /// True when an episode that counts has just ended. An excuse at any moment of it holds for all.
    fn follow(&mut self, is_bad: bool, is_excused: bool) -> bool {
        let is_excused = is_excused || *self == Self::Excused;
        let has_ended = !is_bad && !is_excused && *self == Self::UnderWay;
        *self = match (is_bad, is_excused) {
            (false, _) => Self::None,
            (true, false) => Self::UnderWay,
            (true, true) => Self::Excused,
        };
        has_ended
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episodes {
    /// Not listed, or not available.
    absence: Episode,
    failed_probes: Episode,
    ends: Vec<Moment>,
    pub is_flapping: bool,
}

/// How a subject is now.
#[derive(Clone, Copy)]
pub struct Observed {
    pub is_absent: bool,
    /// A reboot or a `pause --all` came before this answer, and explains an absence that it shows.
    pub is_first_answer: bool,
    pub absence_is_excused: bool,
    pub fails_probes: bool,
    pub failure_is_excused: bool,
}

impl Episodes {
    /// Says how an episode that counts has ended, if one has.
    pub fn observe(&mut self, observed: Observed, now: Moment) -> Option<&'static str> {
        let is_late = observed.is_first_answer && self.absence == Episode::None;
        let is_excused = observed.absence_is_excused || is_late;
        let has_returned = self.absence.follow(observed.is_absent, is_excused);
        // A card that fails a probe and then drops out has been in trouble once.
        let is_excused = observed.failure_is_excused || has_returned;
        let has_recovered = self.failed_probes.follow(observed.fails_probes, is_excused);

        self.ends.retain(|&end| now.since(end) < WINDOW);
        if has_returned || has_recovered {
            self.ends.insert(0, now);
            self.ends.truncate(FLAPPING_EPISODES);
        }
        let is_calm = self.ends.is_empty()
            && ![self.absence, self.failed_probes].contains(&Episode::UnderWay);
        self.is_flapping = self.ends.len() == FLAPPING_EPISODES || (self.is_flapping && !is_calm);
        (has_returned.then_some("is back after an absence"))
            .or(has_recovered.then_some("passes its probe after a failure"))
    }

    /// For episodes that were timed by another clock. They count as having just ended.
    pub fn move_to_clock(&mut self, now: Moment) {
        self.ends.fill(now);
    }

    pub fn add(&mut self, later: Self) {
        self.ends.splice(..0, later.ends);
        self.ends.truncate(FLAPPING_EPISODES);
        self.is_flapping |= later.is_flapping;
    }

    /// What is still going on was part of what a person has dealt with.
    pub fn clear(&mut self) {
        for episode in [&mut self.absence, &mut self.failed_probes] {
            episode.follow(*episode != Episode::None, true);
        }
        self.ends.clear();
        self.is_flapping = false;
    }
}
