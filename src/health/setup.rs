//! Settings that do not do what their author must have meant.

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
    mistyped(&snapshot.settings)
        .chain(unmatched(snapshot))
        .collect()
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
        snapshot.all_devices().any(|it| selector.matches(it))
            || snapshot
                .unlisted
                .iter()
                .any(|it| selector.is_address(it.address))
    };
    let settings = &snapshot.settings;
    let flags = [
        ("--devices.exclude", &settings.exclude),
        ("--probe.exclude", &settings.probe_exclude),
    ];
    let given = flags
        .into_iter()
        .flat_map(|(flag, selectors)| selectors.iter().map(move |selector| (flag, selector)));
    given.filter(move |(_, selector)| snapshot.all_asked && !matches(selector)).map(|(flag, selector)| {
        SetupProblem::new(
            Status::Warning,
            format!("{flag} \"{selector}\" matches no device on this host."),
            "Compare it with `opencl-exporter list`. A name must match whole, so put * around a part of one, and commas between several.",
        )
    })
}
