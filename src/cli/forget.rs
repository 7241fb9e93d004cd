//! `forget`: drops missing devices from the inventory.

use anyhow::bail;
use clap::Args;

use super::flags::Flags;
use super::terminal;
use crate::model::{Change, Device, Labels, Selector};
use crate::monitor::{Monitor, Purpose};

/// Drop missing devices from the inventory, which ends their alerts
///
/// It works with or without a running daemon. A device that is present cannot be forgotten:
/// --devices.exclude hides one. A forgotten card with an identity has its wrong result again if it returns.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Forget {
    /// The missing devices to forget
    #[arg(value_name = "MATCH")]
    what: Option<Selector>,
    /// Forget every missing device
    #[arg(long)]
    missing: bool,
}

impl Forget {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let rounds = flags.rounds_to_change();
        let mut monitor = flags.monitor(rounds, Purpose::Look).await?;
        if self.dropped(&monitor).is_empty() {
            // With no daemon, nobody has seen a card go.
            monitor.list_unless_watched().await?;
            self.ensure_none_is_only_hidden(&mut monitor).await?;
        }
        let dropped = self.dropped(&monitor);
        let known = monitor.state().devices();
        match (&self.what, monitor.unread()) {
            _ if !dropped.is_empty() => {}
            (_, [cause, ..]) => bail!("{cause}"),
            (None, _) => return Ok(terminal::print("No device is missing.\n")?),
            (Some(what), _) if known.iter().any(|device| what.matches(device)) => bail!(
                "{what} is not missing. To hide a device that is there, use --devices.exclude"
            ),
            (Some(what), _) => {
                bail!("no known device matches {what}; `opencl-exporter list` shows them")
            }
        }
        let mut text = String::new();
        for device in dropped {
            let card = Labels::from(&device).into();
            text += &format!("Forgot {} ({}).\n", device.id, device.description.model);
            monitor.submit(Change::Forget { card }).await?;
        }
        monitor.settle().await?;
        Ok(terminal::print(&text)?)
    }

    fn dropped(&self, monitor: &Monitor) -> Vec<Device> {
        let is_named = |it: &&Device| self.what.as_ref().is_none_or(|what| what.matches(it));
        let missing = monitor.state().devices().iter().filter(|it| it.is_absent());
        missing.filter(is_named).cloned().collect()
    }

    /// Without an identity, a forgotten card would come back acquitted.
    async fn ensure_none_is_only_hidden(&self, monitor: &mut Monitor) -> anyhow::Result<()> {
        let snapshot = monitor.verdict().await.snapshot;
        for device in self.dropped(monitor) {
            let card = Labels::from(&device);
            let may_be_hidden = snapshot.settings.hides_devices || device.slot().is_some();
            let is_in_its_place = |it: &Device| it.id == card.id && it.is_present();
            let is_listed_otherwise = snapshot.devices.iter().any(is_in_its_place);
            let is_convicted = monitor.convictions().iter().any(|it| it.is_of(&card));
            if is_convicted && card.identity().is_none() && may_be_hidden && !is_listed_otherwise {
                bail!(
                    "{card} has a wrong result, and may only be hidden from this shell. If it is gone for good, run `opencl-exporter clear {}` first",
                    card.id
                );
            }
        }
        Ok(())
    }
}
