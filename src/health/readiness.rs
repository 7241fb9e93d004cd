//! The one answer for the whole host, which `check`, the gauge, the node label and scripts share.

use super::{Kind, Problem, Status, setup};
use crate::model::{Hold, Settings, Text};

pub struct Readiness<'a> {
    /// Worst first.
    pub problems: &'a [Problem],
    pub settings: &'a Settings,
    pub holds: &'a [Hold],
    pub all_asked: bool,
    pub unread: &'a [Text],
}

impl Readiness<'_> {
    /// Comes before all else: during work on a driver, a node is neither drained nor returned.
    pub fn pause(&self) -> Option<Text> {
        self.holds.iter().find_map(Hold::bar_on_drivers)
    }

    /// Why there may be more problems than are known.
    pub fn doubts(&self) -> Vec<Text> {
        let mistyped =
            setup::mistyped(self.settings).map(|it| it.text.trim_end_matches('.').into());
        let mut doubts: Vec<_> = mistyped.chain(self.unread.iter().cloned()).collect();
        if !self.all_asked && self.pause().is_none() {
            doubts.push("a driver has yet to give its first answer".into());
        }
        doubts
    }

    pub fn status(&self) -> Status {
        let known = self.problems.first().map_or(Status::Ok, Problem::status);
        match self.pause() {
            Some(_) => Status::Unknown,
            None if self.doubts().is_empty() => known,
            None => known.min(Status::Unknown),
        }
    }

    /// For a scheduler, to which a node without a device is an ordinary node unless it should have
    /// one. None until the drivers have answered, and while something stored cannot be read.
    pub fn is_fit_for_jobs(&self) -> Option<bool> {
        let needs_a_device = self.settings.expect.iter().any(|it| it.count > 0);
        let is_unfit = self.problems.iter().any(|problem| match problem.kind {
            Kind::NoOpencl | Kind::NoDevice => needs_a_device,
            kind => kind.status() == Status::Critical,
        });
        (is_unfit || (self.all_asked && self.unread.is_empty())).then_some(!is_unfit)
    }
}
