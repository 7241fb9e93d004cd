//! `events`: what has happened on this host.

use std::time::Duration;

use anyhow::bail;
use clap::Args;

use super::flags::Flags;
use super::terminal::{self, or_dash};
use super::values::duration;
use crate::api::Serials;
use crate::health::{Event, Subject};
use crate::model::{Labels, Selector, Timestamp};
use crate::monitor::Purpose;
use crate::store::Access;
use crate::{api, os};

/// Show what has happened to this host's devices and drivers, oldest first
///
/// Each event of a card has its UUID and its serial number, so the list can go with a return to the vendor. It loads no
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
        let rounds = flags.rounds(Access::Read);
        let monitor = flags.monitor(rounds, Purpose::Look).await?;
        match monitor.unread() {
            [cause, ..] if monitor.events().is_empty() => bail!("{cause}"),
            causes => causes.iter().for_each(|cause| terminal::warn(cause)),
        }
        let devices = monitor.state().devices();
        let mut events: Vec<_> = monitor.events().iter().collect();
        if let Some(only) = &self.only {
            let mut cards: Vec<_> = devices.iter().map(Labels::from).collect();
            let is_a_driver = cards.iter().any(|card| only.is(&card.driver));
            cards.retain(|card| only.matches_labels(card));
            events.retain(|event| is_named(&event.subject, only, &cards));
            if events.is_empty() && cards.is_empty() && !is_a_driver {
                let text = format!("no device or driver matches {only}, now or in any event");
                terminal::warn(&text);
            }
        }
        let now = Timestamp::now();
        events.retain(|event| self.since.is_none_or(|since| now.since(event.at) <= since));
        let serials = Serials::new(devices, monitor.events());
        match (self.json, &events[..]) {
            (true, _) => terminal::print_json(&api::events(events, &serials, &os::host_name()))?,
            (false, []) => terminal::print("No events.\n")?,
            (false, _) => terminal::print(&table(&events, &serials))?,
        }
        Ok(())
    }
}

/// `cards` are those that it matches now. They may have been in other slots before.
fn is_named(subject: &Subject, only: &Selector, cards: &[Labels]) -> bool {
    let is_of = |card: &Labels| {
        let is_same = |now: &Labels| now.has_identity_of(card) == Some(true);
        only.matches_labels(card) || cards.iter().any(is_same)
    };
    subject.labels().is_some_and(is_of) || subject.driver().is_some_and(|it| only.is(it))
}

fn table(events: &[&Event], serials: &Serials) -> String {
    let row = |event: &&Event| {
        vec![
            event.at.to_string(),
            event.kind.to_string(),
            or_dash(event.problem),
            or_dash(event.subject.labels().and_then(|card| card.uuid)),
            or_dash(serials.of(event)),
            event.text.to_string(),
        ]
    };
    let heading = ["TIME", "EVENT", "PROBLEM", "UUID", "SERIAL", "WHAT"];
    terminal::table(&heading, events.iter().map(row))
}
