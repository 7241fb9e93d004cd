//! `clear`: ends the problems that only a person can end.

use std::collections::BTreeSet;

use anyhow::bail;
use clap::Args;

use super::flags::Flags;
use super::terminal;
use crate::health::{EventKind, Verdict};
use crate::model::{Change, Labels, Selector};
use crate::monitor::Monitor;

/// End wrong_result, flapping and hardware_errors, and take what a device offers now as usual
///
/// Run it when the cause has been mended: no number of good probes ends a wrong result. It works
/// with or without a running daemon, which then probes the device at once. A card that was replaced
/// or forgotten keeps its wrong result, also through --all, until you clear it by its UUID or serial number.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Clear {
    /// The devices to clear, or the name of a driver, which clears none of its devices
    #[arg(value_name = "MATCH")]
    what: Option<Selector>,
    /// Clear every device and every driver
    #[arg(long)]
    all: bool,
}

impl Clear {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let mut monitor = flags.monitor_to_change(flags.directory_to_change()).await?;
        monitor.list_unless_watched().await?;
        let before = monitor.verdict().await;
        let changes = self.changes(&monitor, &before)?;
        match (&self.what, monitor.unread()) {
            _ if !changes.is_empty() => {}
            (_, [cause, ..]) => bail!("{cause}"),
            (Some(what), _) => {
                bail!("no known device or driver matches {what}; `opencl-exporter list` shows them")
            }
            (None, _) => {}
        }
        let mut text = String::new();
        for change in changes {
            for event in monitor.submit(change).await? {
                if let (EventKind::ProblemEnded, Some(kind)) = (event.kind, event.problem) {
                    text += &format!("Ended: {kind}. {}.\n", event.text);
                } else if let Some(card) =
                    event.subject.labels().filter(|card| is_away(&before, card))
                {
                    text += &format!(
                        "Cleared {}, which is not in this host now.\n",
                        by_identity(card)
                    );
                }
            }
        }
        monitor.settle().await?;
        if text.is_empty() {
            text = "There was no problem that `clear` ends.\n".into();
        }
        let after = monitor.verdict().await;
        for problem in &after.problems {
            text += &format!("Still open: {}.\n", problem.text);
        }
        for away in monitor
            .convictions()
            .iter()
            .filter(|it| it.is_away || is_away(&after, &it.card))
        {
            let card = by_identity(&away.card);
            text +=
                &format!("Not cleared: {card} has a wrong result, and is not in this host now.\n");
        }
        Ok(terminal::print(&text)?)
    }

    fn changes(&self, monitor: &Monitor, verdict: &Verdict) -> anyhow::Result<Vec<Change>> {
        let (what, devices) = (self.what.as_ref(), monitor.state().devices());
        let is_named = |name: &str| what.is_none_or(|what| what.text().eq_ignore_ascii_case(name));
        let matches = |card: &Labels| what.is_none_or(|what| what.matches_labels(card));
        let drivers: BTreeSet<_> = devices
            .iter()
            .map(|device| &device.driver)
            .filter(|name| is_named(name))
            .collect();
        let mut cards: Vec<_> = devices.iter().map(Labels::from).filter(matches).collect();
        cards.retain(|card| !is_away(verdict, card));
        if cards.is_empty() && !self.all {
            // An alert keeps the id that its card had when the problem began.
            let moved = (verdict.problems.iter()).filter(|it| {
                it.first_subject
                    .labels()
                    .is_some_and(|card| is_named(&card.id))
            });
            let away = monitor
                .convictions()
                .iter()
                .map(|it| &it.card)
                .filter(|card| matches(card));
            if away.clone().count() > 1 {
                let cards = Vec::from_iter(away.map(by_identity)).join(", ");
                bail!(
                    "that names several cards which have left this host. Clear each by its identity: {cards}"
                );
            }
            cards.extend(
                moved
                    .filter_map(|problem| problem.subject.labels())
                    .chain(away)
                    .cloned(),
            );
        }
        // `rusticl` is a driver and a platform. To clear the driver must not acquit its cards.
        if !drivers.is_empty() && !self.all {
            cards.clear();
        }
        let mut changes: Vec<_> = drivers
            .into_iter()
            .cloned()
            .map(Change::ClearDriver)
            .collect();
        // One for each card, and for the platform under which it has its wrong result.
        cards.sort_by_key(|card| {
            (
                card.id.clone(),
                !monitor.convictions().iter().any(|it| it.is_of(card)),
            )
        });
        cards.dedup_by(|card, kept| card.id == kept.id && card.is_same_card(kept));
        changes.extend(cards.into_iter().map(|card| monitor.clearing(card)));
        Ok(changes)
    }
}

fn is_away(verdict: &Verdict, card: &Labels) -> bool {
    let snapshot = &verdict.snapshot;
    let excluded = snapshot
        .excluded
        .iter()
        .filter(|it| !snapshot.settings.shows(it));
    let mut here = (snapshot.devices.iter().chain(excluded)).chain(snapshot.unconfirmed_cards());
    !here.any(|device| card.is_same_card(&device.into()))
}

/// A card that has left is no longer known by its slot.
fn by_identity(card: &Labels) -> String {
    card.identity().map_or(card.to_string(), |identity| {
        format!("{} {identity}", card.model)
    })
}
