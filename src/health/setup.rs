//! Settings that do not do what their author must have meant.

use std::iter::{repeat, zip};

use itertools::chain;

use super::Status;
use crate::model::{Selector, Settings, Snapshot, Text};

/// With the status `Ok`, it may be meant, or does no harm so far.
#[derive(Debug, PartialEq)]
pub struct SetupProblem {
    pub status: Status,
    pub text: Text,
    pub remedy: Text,
}

impl SetupProblem {
    pub fn new(status: Status, text: impl Into<Text>, remedy: impl Into<Text>) -> Self {
        Self {
            status,
            text: text.into(),
            remedy: remedy.into(),
        }
    }

    pub fn critical(text: impl Into<Text>, remedy: impl Into<Text>) -> Self {
        Self::new(Status::Critical, text, remedy)
    }
}

pub fn of_settings(snapshot: &Snapshot) -> Vec<SetupProblem> {
    chain(mistyped(&snapshot.settings), unmatched(snapshot)).collect()
}

pub fn mistyped(settings: &Settings) -> impl Iterator<Item = SetupProblem> {
    settings.mistyped.iter().map(|expectation| {
        SetupProblem::critical(
            format!("--devices.expect \"{expectation}\" is not counted: write MATCH=COUNT with commas between several, as in gpu=8,cpu=1."),
            "Correct it. A COUNT already means \"at least\".",
        )
    })
}

/// An exclusion that misses lets a card be probed. An expectation that misses is a problem of its own.
pub fn unmatched(snapshot: &Snapshot) -> impl Iterator<Item = SetupProblem> {
    let matches = |selector: &Selector| {
        let mut unlisted = snapshot.unlisted.iter();
        snapshot.all_devices().any(|it| selector.matches(it))
            || unlisted.any(|it| selector.is_address(it.address))
    };
    let settings = &snapshot.settings;
    let given = chain(
        zip(repeat("--devices.exclude"), &settings.exclude),
        zip(repeat("--probe.exclude"), &settings.probe_exclude),
    );
    let unmatched = given.filter(move |(_, selector)| snapshot.all_asked && !matches(selector));
    unmatched.map(|(flag, selector)| {
        let text = format!("{flag} \"{selector}\" matches no device on this host.");
        let remedy = "Compare it with `opencl-exporter list`. A name must match whole, so put * around a part of one, and commas between several.";
        SetupProblem::new(Status::Warning, text, remedy)
    })
}
