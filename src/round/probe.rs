//! One probe or one burn-in of a device.

use std::time::Duration;

use super::Test;
use super::deadline::within;
use super::supervisor::{Ending, ProcessState};
use super::task::{Held, NoResult, Round, Wakefulness, no_answer};
use crate::model::{
    CompilerCrash, Device, FailureReason, HostLoad, PauseScope, ProbeOutcome, ProbeTask,
    SkipReason, Text, Timestamp, Update, WhenInUse,
};
use crate::properties;
use crate::store::LockName;
use crate::worker::protocol::{News, ProbeReply, Task};

const HOLD_CHECK_INTERVAL: Duration = Duration::from_millis(200);

impl Round {
    pub async fn probe(self, device: Device, test: Test) {
        let mut held = Held::default();
        let asked = self.ask_for_probe(&mut held, &device, test);
        if let Some(result) = self.unless_stopped(asked).await {
            let ProbeReply {
                outcome,
                loaded_link,
            } = result.unwrap_or_else(|cause| {
                ProbeReply::from(match cause {
                    NoResult::Paused(cause) => ProbeOutcome::skipped(SkipReason::Paused, cause),
                    NoResult::Aborted(cause) => ProbeOutcome::Discarded(cause),
                })
            });
            let labels = Box::new((&device).into());
            let (device, at) = (device.live.handle, Timestamp::now());
            if let Some(link) = loaded_link {
                self.send(Update::LinkLoaded(device, link));
            }
            self.send(Update::Probed {
                device,
                labels,
                other_uuid: held.other_uuid,
                at,
                by: self.settings.prober,
                outcome,
            });
        }
        self.finish(held).await;
    }

    async fn ask_for_probe(
        &self,
        held: &mut Held,
        device: &Device,
        test: Test,
    ) -> Result<ProbeReply, NoResult> {
        let reading = device.live.reading.as_ref();
        let reading =
            reading.ok_or_else(|| NoResult::Aborted("its driver does not list it".into()))?;
        if let Some(skip) = properties::unfit_for_a_probe(&reading.properties) {
            return Ok(skip.into());
        }
        let (host_load, burn_in) = match test {
            Test::Probe(host_load) => (host_load, None),
            Test::BurnIn(burn_in) => (HostLoad::Ignore, Some(burn_in)),
        };
        if burn_in.is_none()
            && let Err(cause) = self.take_turn(held, device).await
        {
            return Ok(ProbeOutcome::skipped(SkipReason::Busy, cause).into());
        }
        if let Some(cause) = self.stuck_elsewhere() {
            return Err(NoResult::Aborted(cause));
        }
        let locks = [LockName::Drivers, LockName::Devices];
        self.enter(held, &locks, PauseScope::Probe).await?;
        let task = ProbeTask {
            device: reading.reported.clone(),
            position: reading.position,
            claim: properties::claimed_address(&reading.properties),
            when_in_use: self.settings.when_in_use,
            max_memory_bytes: self.settings.max_memory_bytes,
            timeout: self.settings.probe_timeout,
            sysfs: self.settings.sysfs.clone().into(),
            host_load,
            burn_in,
            compiler_crash: None,
        };
        let (wakefulness, deadline) = (Wakefulness::from_now(), task.timeout);
        let followed = self.follow(held, task, device);
        if burn_in.is_some() {
            // `pause` waits for a probe, but a burn-in has to give way.
            return tokio::select! {
                biased;
                reply = followed => reply,
                cause = self.until_paused() => Err(cause),
            };
        }
        let reply = within(deadline, followed).await;
        wakefulness.check()?;
        reply.unwrap_or_else(|| failed(FailureReason::Timeout, no_answer(deadline)))
    }

    async fn take_turn(&self, held: &mut Held, device: &Device) -> Result<(), &'static str> {
        let directory = &self.settings.directory;
        if matches!(directory.try_lock(LockName::ProbeTurn), Ok(None)) {
            self.send(Update::Waiting(device.live.handle));
        }
        let turn = within(
            self.settings.max_turn(),
            directory.lock(LockName::ProbeTurn),
        );
        held.turn = turn
            .await
            .ok_or("another process keeps the turn to probe")?;
        match directory.try_lock(LockName::BurnIn(&device.id)) {
            Ok(None) if self.settings.when_in_use != WhenInUse::Force => {
                Err("a burn-in is testing it")
            }
            _ => Ok(()),
        }
    }

    async fn follow(
        &self,
        held: &mut Held,
        task: ProbeTask,
        device: &Device,
    ) -> Result<ProbeReply, NoResult> {
        let with = |compiler_crash| {
            Task::Probe(Box::new(ProbeTask {
                compiler_crash,
                ..task.clone()
            }))
        };
        let (mut talk, mut building) = (self.start(held, with(None)).await?, None);
        loop {
            match talk.hear(task.timeout).await? {
                Ending::Replied(News::Building(attempt)) => building = attempt,
                Ending::Replied(News::OtherUuid(uuid)) => *talk.other_uuid = Some(uuid),
                Ending::Replied(News::Alive) => {}
                Ending::Replied(News::Found(findings)) => {
                    self.send(Update::Found(device.live.handle, findings));
                }
                Ending::Replied(News::Ended(reply)) => return Ok(reply),
                Ending::TimedOut => return failed(FailureReason::Timeout, no_answer(task.timeout)),
                Ending::Panicked(cause) => return Err(NoResult::Aborted(cause)),
                Ending::Crashed(cause) => match building.take() {
                    Some(attempt) if talk.worker.end().await == ProcessState::Gone => {
                        let crash = CompilerCrash { attempt, cause };
                        talk = self.start(held, with(Some(crash))).await?;
                    }
                    _ => return failed(FailureReason::Crash, cause),
                },
            }
        }
    }

    async fn until_paused(&self) -> NoResult {
        loop {
            tokio::time::sleep(HOLD_CHECK_INTERVAL).await;
            if let Err(cause) = self.heed_pauses(PauseScope::Probe) {
                return cause;
            }
        }
    }
}

fn failed(reason: FailureReason, detail: Text) -> Result<ProbeReply, NoResult> {
    Ok(ProbeOutcome::failed(reason, detail).into())
}
