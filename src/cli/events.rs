//! `events`: what has happened on this host.

use std::time::Duration;

use anyhow::bail;
use clap::Args;

use super::flags::Flags;
use super::known::Known;
use super::terminal::{self, or_dash};
use super::values::duration;
use crate::api;
use crate::health::{Event, Subject};
use crate::model::{Selector, Timestamp};
use crate::store::Access;

/// Show what has happened to this host's devices and drivers, oldest first
///
/// Each event of a card has its UUID, so the list can go with a return to the vendor. It loads no
/// driver, and works with or without a running daemon.
#[derive(Args)]
pub struct Events {
    /// Only the events of this last stretch of time, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<Duration>,
    /// Print the events as JSON
    #[arg(long)]
    json: bool,
    /// Only the events of these devices, or of the driver of this name
    #[arg(value_name = "MATCH")]
    only: Option<Selector>,
}

impl Events {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let known = Known::read(&flags.directory(Access::Read)).await;
        match (&known.error, &known.restored.events) {
            (Some(error), None) => bail!("{error}"),
            (Some(error), Some(_)) => terminal::complain("warning", error),
            (None, _) => {}
        }
        let stored = known.restored.events.clone().unwrap_or_default();
        let (mut monitor, pending) = known.into_monitor_with_reported_cards(flags.settings());
        monitor.carry_out(&pending);
        let unsaved = monitor.take_news();

        let now = Timestamp::now();
        let is_recent =
            |event: &&Event| self.since.is_none_or(|since| now.since(event.at) <= since);
        let all = stored.all().iter().chain(&unsaved);
        let events: Vec<_> = all
            .filter(is_recent)
            .filter(|event| self.wants(&event.subject))
            .collect();
        match (self.json, &events[..]) {
            (true, _) => terminal::print_json(&api::events(events))?,
            (false, []) => terminal::print("No events.\n")?,
            (false, _) => terminal::print(&table(&events))?,
        }
        Ok(())
    }

    fn wants(&self, subject: &Subject) -> bool {
        self.only.as_ref().is_none_or(|only| {
            subject
                .labels()
                .is_some_and(|card| only.matches_labels(card))
                || subject
                    .driver()
                    .is_some_and(|driver| driver.eq_ignore_ascii_case(only.text()))
        })
    }
}

fn table(events: &[&Event]) -> String {
    let row = |event: &&Event| {
        let uuid = event.subject.labels().and_then(|card| card.uuid);
        vec![
            event.at.to_string(),
            event.kind.to_string(),
            or_dash(event.problem.map(|kind| kind.to_string())),
            or_dash(uuid.map(|uuid| uuid.to_string())),
            event.text.to_string(),
        ]
    };
    terminal::table(
        &["TIME", "EVENT", "PROBLEM", "UUID", "WHAT"],
        events.iter().map(row),
    )
}
