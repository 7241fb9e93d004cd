//! `forget`: drops missing devices from the inventory.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use clap::Args;

use super::flags::Flags;
use super::known::Known;
use super::survey::Survey;
use super::{pause, terminal};
use crate::model::{Device, Forget, Presence, Text};
use crate::socket;
use crate::store::inventory::Inventory;
use crate::store::{Access, LockName, StateDirectory, StateWriter, WholeFile, forget};

const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(20);

/// Drop missing devices from the inventory, which ends their alerts
///
/// It works with or without a running daemon. A device that is present cannot be forgotten:
/// --devices.exclude hides one.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct ForgetDevices {
    /// The device_id of a missing device, as in its alert or in `list`
    device_id: Option<Text>,
    /// Forget every missing device
    #[arg(long)]
    missing: bool,
}

impl ForgetDevices {
    pub async fn run(self, flags: &Flags) -> anyhow::Result<()> {
        let directory = pause::directory_to_change(flags);
        let request = self.device_id.map_or(Forget::Missing, Forget::DeviceId);
        let mut known = remembered(&directory).await?;
        let unnoticed = unnoticed_losses(flags, &directory, &request, &known).await?;
        mark_missing(&mut known, &unnoticed);
        let dropped: Vec<_> = known
            .iter()
            .filter(|device| request.drops(device))
            .collect();
        match &request {
            _ if !dropped.is_empty() => {}
            Forget::Missing => return Ok(terminal::print("No device is missing.\n")?),
            Forget::DeviceId(id) if known.iter().any(|device| request.names(device)) => {
                bail!(
                    "{id} is not missing in the inventory. To hide a device that is there, use --devices.exclude"
                )
            }
            Forget::DeviceId(id) => {
                let file = Inventory::path(&directory);
                bail!(
                    "{} has no device {id}; `opencl-exporter list` shows the ids",
                    file.display()
                )
            }
        }
        carry_out(&directory, &request, &unnoticed).await?;
        let line =
            |device: &&Device| format!("Forgot {} ({}).\n", device.id, device.description.model);
        Ok(terminal::print(
            &dropped.iter().map(line).collect::<String>(),
        )?)
    }
}

/// The daemon may know more than it could save.
async fn remembered(directory: &StateDirectory) -> anyhow::Result<Vec<Device>> {
    let inventory = match socket::ask(directory).await? {
        Some(answer) => answer.inventory,
        None => Inventory::load_or_explain(directory)?,
    };
    Ok(inventory.into_devices())
}

fn mark_missing(devices: &mut [Device], lost: &[Key]) {
    for device in devices
        .iter_mut()
        .filter(|device| lost.contains(&key(device)))
    {
        device.presence = Presence::Missing;
    }
}

/// A platform and a device's id.
type Key = (Text, Text);

fn key(device: &Device) -> Key {
    (device.description.platform.clone(), device.id.clone())
}

/// With no daemon, nobody has seen a card go. So where the inventory has nothing to drop, the
/// drivers are asked.
async fn unnoticed_losses(
    flags: &Flags,
    directory: &StateDirectory,
    request: &Forget,
    stored: &[Device],
) -> anyhow::Result<Vec<Key>> {
    let is_unattended = || matches!(directory.try_lock(LockName::Inventory), Ok(Some(_)));
    if stored.is_empty() || stored.iter().any(|device| request.drops(device)) || !is_unattended() {
        return Ok(Vec::new());
    }
    let known = Known::read(directory).await;
    let survey = Survey::take(flags.settings(), flags.rounds(Access::Write), known).await?;
    let lost = survey
        .monitor
        .state
        .devices()
        .iter()
        .filter(|device| request.drops(device));
    Ok(lost.map(key).collect())
}

/// Asks the daemon while one has the inventory, and edits it as soon as none does.
async fn carry_out(
    directory: &StateDirectory,
    request: &Forget,
    unnoticed: &[Key],
) -> anyhow::Result<()> {
    let unwritable = || format!("{} cannot be written", directory.path().display());
    let (started, mut ticket) = (Instant::now(), None);
    while started.elapsed() < TIMEOUT {
        if let Some(mut writer) = StateWriter::try_claim(directory).with_context(unwritable)? {
            return writer.edit_inventory(|devices| {
                mark_missing(devices, unnoticed);
                devices.retain(|device| !request.drops(device));
            });
        }
        match &ticket {
            None => {
                ticket = Some(forget::request(directory, request.clone()).with_context(unwritable)?)
            }
            Some(ticket) if ticket.is_answered() => return ensure_saved(directory, request),
            Some(_) => tokio::time::sleep(RETRY).await,
        }
    }
    bail!(
        "the daemon did not answer within {} s; nothing was forgotten",
        TIMEOUT.as_secs()
    )
}

fn ensure_saved(directory: &StateDirectory, request: &Forget) -> anyhow::Result<()> {
    let unsaved =
        "the daemon has forgotten it, but could not save that, so a restart brings it back";
    let stored = Inventory::load_or_explain(directory)
        .context(unsaved)?
        .into_devices();
    ensure!(!stored.iter().any(|device| request.drops(device)), unsaved);
    Ok(())
}
