//! What `doctor` adds to the verdict: problems of the host's set-up and of this user's environment.
//! Nothing here does I/O.

use super::{checks, nvidia};
use crate::health::Status;
use crate::health::setup::{SetupProblem, of_settings};
use crate::model::facts::Facts;
use crate::model::{PauseScope, Snapshot, Timestamp};

/// Causes before their effects.
pub fn problems(facts: &Facts, snapshot: &Snapshot, now: Timestamp) -> Vec<SetupProblem> {
    let mut problems: Vec<_> = checks::rights(facts)
        .into_iter()
        .chain(nvidia::cause(facts, snapshot))
        .chain(nvidia::faults(snapshot))
        .collect();
    if snapshot.pause() != Some(PauseScope::All) {
        problems.extend(checks::loader(facts, snapshot));
        problems.extend(checks::unused_hardware(facts, snapshot));
        problems.extend(checks::variables(facts, snapshot));
    }
    problems.extend(of_settings(snapshot));
    problems.extend(checks::folders(facts));
    problems.extend(checks::daemon(facts, snapshot));
    problems.extend(snapshot.holds.iter().map(|hold| {
        let remedy = format!(
            "None while it is needed. To end it sooner: {}.",
            hold.resume_command()
        );
        SetupProblem::new(Status::Ok, hold.describe(now) + ".", remedy)
    }));
    problems
}
