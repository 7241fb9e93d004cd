//! `clear`: ends the problems that only a person can end.

use anyhow::bail;
use clap::Args;
use itertools::Itertools;

use super::flags::Flags;
use super::terminal;
use crate::health::{EventKind, Verdict};
use crate::model::{Change, Labels, Selector};
use crate::monitor::{Monitor, Purpose};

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
        let rounds = flags.rounds_to_change();
        let mut monitor = flags.monitor(rounds, Purpose::Look).await?;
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
                let away = event.subject.labels().filter(|card| is_away(&before, card));
                if let (EventKind::ProblemEnded, Some(kind)) = (event.kind, event.problem) {
                    text += &format!("Ended: {kind}. {}.\n", event.text);
                } else if let Some(card) = away {
                    let card = by_identity(card);
                    text += &format!("Cleared {card}, which is not in this host now.\n");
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
        let convictions = monitor.convictions().iter();
        for away in convictions.filter(|it| it.is_away || is_away(&after, &it.card)) {
            let card = by_identity(&away.card);
            text +=
                &format!("Not cleared: {card} has a wrong result, and is not in this host now.\n");
        }
        Ok(terminal::print(&text)?)
    }

    fn changes(&self, monitor: &Monitor, verdict: &Verdict) -> anyhow::Result<Vec<Change>> {
        let (what, devices) = (self.what.as_ref(), monitor.state().devices());
        let is_named = |name: &str| what.is_none_or(|what| what.is(name));
        let matches = |card: &Labels| what.is_none_or(|what| what.matches_labels(card));
        let drivers = devices.iter().map(|device| device.driver.clone());
        let drivers = drivers.filter(|name| is_named(name)).sorted().dedup();
        let mut changes: Vec<_> = drivers.map(Change::ClearDriver).collect();
        let convictions = monitor.convictions();
        let mut cards: Vec<_> = devices.iter().map(Labels::from).filter(matches).collect();
        cards.retain(|card| !is_away(verdict, card));
        if cards.is_empty() && !self.all {
            // An alert keeps the id that its card had when the problem began.
            let moved = verdict.problems.iter().filter_map(|problem| {
                let first = problem.first_subject.labels()?;
                problem.subject.labels().filter(|_| is_named(&first.id))
            });
            let convicted = convictions.iter().map(|it| &it.card);
            let away = convicted.filter(|card| matches(card));
            if away.clone().count() > 1 {
                let cards = away.map(by_identity).join(", ");
                bail!(
                    "that names several cards which have left this host. Clear each by its identity: {cards}"
                );
            }
            cards.extend(moved.chain(away).cloned());
        }
        // `rusticl` is a driver and a platform. To clear the driver must not acquit its cards.
        if !changes.is_empty() && !self.all {
            return Ok(changes);
        }
        // One for each card, and for the platform under which it has its wrong result.
        let is_convicted = |card: &Labels| convictions.iter().any(|it| it.is_of(card));
        cards.sort_by_key(|card| (card.id.clone(), !is_convicted(card)));
        cards.dedup_by(|card, kept| card.id == kept.id && card.is_same_card(kept));
        changes.extend(cards.into_iter().map(|card| monitor.clearing(card)));
        Ok(changes)
    }
}

fn is_away(verdict: &Verdict, card: &Labels) -> bool {
    let snapshot = &verdict.snapshot;
    let excluded = (snapshot.excluded.iter()).filter(|it| !snapshot.settings.shows(it));
    let mut here = (snapshot.devices.iter().chain(excluded)).chain(snapshot.unconfirmed_cards());
    !here.any(|device| card.is_same_card(&device.into()))
}

/// A card that has left is no longer known by its slot.
fn by_identity(card: &Labels) -> String {
    card.identity().map_or(card.to_string(), |identity| {
        format!("{} {identity}", card.model)
    })
}
