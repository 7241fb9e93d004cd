//! One cause is one problem.

use super::{Kind, Problem, Status, Subject};

/// The problems that are open, worst first, and the others, each with the kind that explains it.
/// Of several candidates for one problem, the first that stands is taken.
pub fn separate(mut candidates: Vec<Problem>) -> (Vec<Problem>, Vec<(Problem, Kind)>) {
    let is_of_a_driver = |problem: &Problem| matches!(problem.subject, Subject::Driver(_));
    // Only an open problem explains another, so causes are decided first.
    candidates.sort_by_key(|problem| (problem.status(), !is_of_a_driver(problem), problem.kind));
    let (mut open, mut explained) = (Vec::<Problem>::new(), Vec::new());
    for candidate in candidates {
        if candidate.is_among(&open) {
            continue;
        }
        match open.iter().find(|cause| explains(cause, &candidate)) {
            // To end an alert that is firing would tell its reader that all is well.
            Some(cause) if !candidate.has_alerted() => explained.push((candidate, cause.kind)),
            _ => open.push(candidate),
        }
    }
    open.sort_by_key(|problem| (problem.status(), problem.subject.key().0, problem.kind));
    (open, explained)
}

fn explains(cause: &Problem, effect: &Problem) -> bool {
    if cause.status() != Status::Critical || effect.kind.is_for_clear() {
        return false;
    }
    match (&cause.subject, &effect.subject) {
        (Subject::Driver(driver), Subject::Driver(_) | Subject::Device(_)) => {
            effect.subject.driver() == Some(driver)
        }
        (Subject::Driver(_), Subject::Expectation(_) | Subject::Address(_)) => true,
        (Subject::Device(card), Subject::Device(other)) => card.id == other.id,
        _ => matches!(
            (cause.kind, effect.kind),
            (Kind::NoOpencl, Kind::TooFewDevices | Kind::DriverUnusable)
                | (Kind::TooFewDevices, Kind::NoDevice | Kind::DeviceUnlisted)
        ),
    }
}
