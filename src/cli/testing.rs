//! What the commands that list or test devices do alike, and what they tell their user meanwhile.

use anyhow::bail;
use tokio::time::Instant;

use super::flags::Flags;
use super::terminal;
use crate::health::setup;
use crate::model::{Device, Hold, HostLoad, ProbeOutcome, WhenInUse};
use crate::monitor::{Monitor, Purpose};
use crate::round::Test;
use crate::store::Access;

pub const WAITING: &str = "Waiting for another probe on this host";

/// A device as it is after its probe, and the outcome. None when there was no time for it.
pub type Probed = (Device, Option<ProbeOutcome>);

/// For a command that can do without what is stored, but not without the drivers.
pub async fn list(monitor: &mut Monitor) -> anyhow::Result<()> {
    monitor.unread().iter().for_each(|it| terminal::warn(it));
    monitor.list().await?;
    let holds = monitor.state().holds();
    if let Some(pause) = holds.iter().find_map(Hold::bar_on_drivers) {
        bail!("{pause}");
    }
    Ok(())
}

/// For a user who has asked for a test.
pub async fn begin(flags: &Flags, is_forced: bool) -> anyhow::Result<Monitor> {
    let mut rounds = flags.rounds(Access::Read);
    rounds.when_in_use = match is_forced {
        true => WhenInUse::Force,
        false => WhenInUse::SkipBusy,
    };
    let mut monitor = flags.monitor(rounds, Purpose::Test).await?;
    list(&mut monitor).await?;
    setup::unmatched(&monitor.state().snapshot()).for_each(|problem| terminal::warn(&problem.text));
    Ok(monitor)
}

/// Probes, one after the other, each present device that may be probed and is `wanted`.
pub async fn probe(
    monitor: &mut Monitor,
    wanted: impl Fn(&Device) -> bool,
) -> anyhow::Result<Vec<Probed>> {
    let snapshot = monitor.state().snapshot();
    let mut devices = snapshot.devices;
    devices
        .retain(|device| device.is_present() && snapshot.settings.probes(device) && wanted(device));
    if monitor.deadline.is_some() {
        // Then a second run goes on where this one ran out of time.
        devices.sort_by_key(|device| device.probes.last_success);
    }
    let (mut results, count) = (Vec::new(), devices.len());
    for (number, device) in (1..).zip(devices) {
        let line = format!("Probing {number} of {count}: {}", device.description.model);
        let probed = probe_one(monitor, device, &line).await;
        terminal::progress("");
        results.push(probed?);
    }
    Ok(results)
}

async fn probe_one(monitor: &mut Monitor, device: Device, line: &str) -> anyhow::Result<Probed> {
    let is_late = monitor.deadline.is_some_and(|at| at <= Instant::now());
    // Without a reading, its driver was too slow to be asked.
    if is_late || device.live.reading.is_none() {
        return Ok((device, None));
    }
    if !monitor.start(&device, Test::Probe(HostLoad::Ignore)) {
        let outcome = ProbeOutcome::Discarded("a worker is stuck in its driver".into());
        return Ok((device, Some(outcome)));
    }
    let redraw = |monitor: &mut Monitor| {
        let devices = monitor.state().devices();
        let is_waiting = devices.iter().any(|device| device.live.is_waiting);
        terminal::progress(if is_waiting { WAITING } else { line });
    };
    let mut probed = (device, None);
    while let Some(tested) = monitor.next_result(redraw).await? {
        probed = (tested.device, Some(tested.outcome));
    }
    Ok(probed)
}
