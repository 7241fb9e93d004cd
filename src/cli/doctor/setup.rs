//! What `doctor` adds to the verdict: problems of the host's set-up and of this user's environment.
//! Nothing here does I/O.

use super::{checks, nvidia};
use crate::health::Status;
use crate::health::setup::{SetupProblem, of_settings};
use crate::model::facts::Facts;
use crate::model::{PauseScope, Snapshot, Timestamp};

/// Causes before their effects.
pub fn problems(facts: &Facts, snapshot: &Snapshot, now: Timestamp) -> Vec<SetupProblem> {
    let mut problems = Vec::from_iter(checks::rights(facts));
    problems.extend(nvidia::cause(facts, snapshot));
    problems.extend(nvidia::faults(snapshot));
    if snapshot.pause() != Some(PauseScope::All) {
        problems.extend(checks::loader(facts, snapshot));
        problems.extend(checks::unused_hardware(facts, snapshot));
        problems.extend(checks::variables(facts, snapshot));
    }
    problems.extend(of_settings(snapshot));
    problems.extend(checks::folders(facts));
    problems.extend(checks::daemon(facts, snapshot));
    problems.extend(snapshot.holds.iter().map(|hold| {
        let command = hold.resume_command();
        let remedy = format!("None while it is needed. To end it sooner: {command}.");
        SetupProblem::new(Status::Ok, hold.describe(now) + ".", remedy)
    }));
    problems
}
