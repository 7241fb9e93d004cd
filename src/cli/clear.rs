//! `clear`: ends the problems that only a person can end.

use std::collections::BTreeSet;

use anyhow::{Context, bail};
use clap::Args;

use super::flags::Flags;
use super::known::Known;
use super::{pause, terminal};
use crate::health::Verdict;
use crate::model::{Action, Device, Request, Selector, Timestamp};
use crate::socket;
use crate::store::requests;

/// End wrong_result and flapping, and take a device's present memory, link and speed as usual
///
/// Run it when the cause has been mended: no number of good probes ends a wrong result. It works
/// with or without a running daemon, which then probes the device at once.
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
        let directory = pause::directory_to_change(flags);
        let known = Known::read(&directory).await;
        if let Some(error) = &known.error {
            bail!("{error}");
        }
        let settings = flags.settings_beside(known.daemon.as_ref());
        let (mut monitor, mut pending) = known.into_monitor_with_reported_cards(settings);
        monitor.carry_out(&pending);
        let before = monitor.judge();
        let actions = self.actions(&before, monitor.state.devices());
        if let (Some(what), true) = (&self.what, actions.is_empty()) {
            let path = directory.path().display();
            bail!(
                "no device or driver that is known in {path} matches {what}; `opencl-exporter list` shows them"
            );
        }
        for action in actions {
            let placed = requests::place(
                &directory,
                Request {
                    at: Timestamp::now(),
                    action,
                },
            );
            pending
                .push(placed.with_context(|| {
                    format!("{} cannot be written", directory.path().display())
                })?);
        }
        // A daemon carries out the requests before it answers.
        socket::ask(&directory).await?;

        monitor.carry_out(&pending);
        let after = monitor.judge();
        let ended = before
            .problems
            .iter()
            .filter(|was| !after.problems.iter().any(|is| is.is(was)));
        let mut text: String = ended
            .map(|problem| format!("Ended: {}.\n", problem.text))
            .collect();
        if text.is_empty() {
            text = "There was no problem that `clear` ends.\n".into();
        }
        text.extend(
            after
                .problems
                .iter()
                .map(|problem| format!("Still open: {}.\n", problem.text)),
        );
        Ok(terminal::print(&text)?)
    }

    fn actions(&self, verdict: &Verdict, devices: &[Device]) -> Vec<Action> {
        let named = |name: &str| {
            self.what
                .as_ref()
                .is_none_or(|what| what.text().eq_ignore_ascii_case(name))
        };
        let drivers: BTreeSet<_> = devices
            .iter()
            .map(|device| &device.driver)
            .filter(|name| named(name))
            .collect();
        let matching = devices
            .iter()
            .filter(|device| self.what.as_ref().is_none_or(|what| what.matches(device)));
        let mut ids: BTreeSet<_> = matching.map(|device| &device.id).collect();
        if ids.is_empty() {
            // An alert keeps the id that its card had when the problem began.
            let moved = verdict.problems.iter().filter(|problem| {
                problem
                    .first_subject
                    .labels()
                    .is_some_and(|card| named(&card.id))
            });
            ids.extend(moved.filter_map(|problem| Some(&problem.subject.labels()?.id)));
        }
        // `rusticl` is a driver and a platform. To clear the driver must not acquit its cards.
        if !drivers.is_empty() && !self.all {
            ids.clear();
        }
        let drivers = drivers.into_iter().cloned().map(Action::ClearDriver);
        drivers
            .chain(ids.into_iter().cloned().map(Action::ClearDevice))
            .collect()
    }
}
