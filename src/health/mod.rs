//! Decides what is wrong with the host, from the snapshot, the remembered past and the time.
//! Every judgement is made here, and nothing here does I/O. The other parts only show the verdict.

mod abilities;
mod clock;
mod convictions;
mod counts;
mod detect;
mod device;
mod driver;
mod ending;
mod episodes;
mod events;
mod explain;
mod hardware;
mod history;
mod kind;
mod problem;
mod readiness;
mod restore;
pub mod setup;
mod speed;
mod supplement;
#[cfg(test)]
mod tests;
mod unlisted;
mod verdict;
mod wording;

pub use clock::Now;
pub use convictions::{Conviction, Convictions};
pub use events::{Event, EventKind, EventLog};
pub use history::History;
pub use kind::{Kind, Status};
pub use problem::{Problem, Subject};
pub use readiness::Readiness;
pub use supplement::Supplement;
pub use verdict::{Condition, Verdict};
pub use wording::{RUN_DOCTOR, holder};

use crate::model::Snapshot;
use problem::Ended;

/// Brings `history` up to date, and gives the verdict and what has happened since the last one.
pub fn judge(snapshot: Snapshot, history: &mut History, now: &Now) -> (Verdict, Vec<Event>) {
    let mut events = history.observe(&snapshot, now);
    let moment = history.clock.moment();
    let mut candidates = detect::candidates(&snapshot, history);
    for candidate in &mut candidates {
        let has_news = detect::has_news_of(&snapshot, candidate);
        match history.open.iter().find(|open| open.is(candidate)) {
            Some(earlier) => candidate.go_on_from(earlier, moment, has_news),
            // Its own age cannot be stored, and must not begin anew with each run.
            None if candidate.kind == Kind::StateNotSaved && !snapshot.has_saved => {
                candidate.begin(history.clock.last_stored(), moment);
            }
            None => candidate.begin(moment, moment),
        }
    }
    let (open, explained) = explain::separate(candidates);

    for over in history.open.iter().filter(|it| !it.is_among(&open)) {
        let text = match explained.iter().find(|(effect, _)| effect.is(over)) {
            Some((_, cause)) => format!("Now explained by {cause}: {}", over.text),
            None => ending::text(over, &snapshot, history),
        };
        let event = Event::of_problem(now.time, EventKind::ProblemEnded, over, &text);
        events.push(event);
        Ended::add(&mut history.ended, over, moment);
    }
    for new in open.iter().filter(|it| !it.is_among(&history.open)) {
        let is_wrong = new.kind == Kind::WrongResult;
        let card = new.subject.labels().filter(|_| is_wrong);
        let last_pass = card.and_then(|card| history.convictions.of(card)?.last_pass);
        let event = Event::of_problem(now.time, EventKind::ProblemBegan, new, &new.text);
        events.push(event.after_pass(last_pass));
    }
    history.ended.retain(|ended| ended.is_recent(moment));
    history.open = open;
    (Verdict::new(snapshot, history), events)
}
