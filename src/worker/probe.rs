//! A probe or a burn-in, from the signs of a job to the outcome.

use std::cell::Cell;
use std::ffi::OsStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::busy::{Activity, Phase};
use super::protocol::{News, Stage};
use crate::host::load::Load;
use crate::host::sysfs;
use crate::model::{Findings, Link, ProbeOutcome, ProbeTask};
use crate::opencl::{self, Attempts, Device, Stop};
use crate::os;

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(100);

pub fn run(
    task: &ProbeTask,
    library: Option<&OsStr>,
    asked_to_stop: &AtomicBool,
    tell: &dyn Fn(News),
) {
    let started = Instant::now();
    let slots = sysfs::slots_of(task.sysfs.as_ref(), &task.device, task.claim);
    let slot = slots.first().filter(|_| task.device.pci_address.is_some());
    let activity = Activity::read(task, &slots, tell);
    let at_work = slot.filter(|_| activity.load_percent() >= Link::LOADED_PERCENT);
    let end = |outcome, loaded_link: Option<Link>| {
        loaded_link.into_iter().map(News::LinkLoaded).for_each(tell);
        tell(News::Ended(outcome));
    };
    let under_its_job = at_work.and_then(|slot| slot.link());
    let mut phase = match activity.allow() {
        Ok(phase) => phase,
        Err(outcome) => return end(*outcome, under_its_job),
    };
    let host_is_loaded = task.is_built_in && Load::sample().is_some_and(Load::is_high);
    // From the other socket, transfers would measure the link between the processors.
    let near = slot.map(|slot| slot.local_cpus()).unwrap_or_default();
    os::keep_to_processors(|cpu| near.iter().any(|range| range.contains(&cpu)));

    let last_told = Cell::new(started);
    let checkpoint = || {
        if asked_to_stop.load(Ordering::Relaxed) {
            return Err(ProbeOutcome::Discarded("it was told to stop".into()).into());
        }
        if task.burn_in.is_some() && last_told.get().elapsed() > HEARTBEAT_INTERVAL {
            last_told.set(Instant::now());
            tell(News::Alive);
        }
        Ok(())
    };
    let (mut links, mut findings) = (Vec::new(), Findings::default());
    let attempts = Attempts {
        crashed: &task.compiler_crashes,
        announce: &|attempt| tell(News::Enters(attempt.map_or(Stage::Other, Stage::Building))),
    };
    if phase == Phase::BesideAJob {
        tell(News::BesideAJob);
    }
    let measured = Device::find(task, library).and_then(|device| {
        let uuid = device.report.description.uuid;
        if let Some(other) = uuid.filter(|_| uuid != task.device.uuid) {
            tell(News::OtherUuid(other));
        }
        if phase == Phase::BesideAJob {
            return opencl::small_probe(&device, task, attempts, &checkpoint);
        }
        let read_link = &mut || links.extend(slot.and_then(|slot| slot.link()));
        let (bench, mut measured) =
            opencl::probe(&device, task, started, attempts, &checkpoint, read_link)?;
        measured.host_is_loaded = host_is_loaded;
        if let Some(burn_in) = task.burn_in {
            phase = Phase::BurnIn;
            let (free, sysfs) = (activity.free_bytes(), task.sysfs.as_ref());
            let found = &mut |so_far: &Findings| {
                findings = so_far.clone();
                tell(News::Found(so_far.clone()));
            };
            opencl::burn_in(&bench, &measured, burn_in, free, sysfs, found)?;
        }
        Ok(measured)
    });
    if let (Err(Stop::Damaged(damage)), Some(_)) = (&measured, task.burn_in) {
        findings.damage = Some(*damage);
        tell(News::Found(findings));
    }
    let outcome =
        measured.map_or_else(|stop| activity.explain(stop, phase), ProbeOutcome::Measured);
    let link = match phase {
        Phase::BesideAJob => under_its_job,
        _ => links.into_iter().max_by_key(|it| (it.width, it.speed)),
    };
    end(outcome, link);
}
