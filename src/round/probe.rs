//! One probe or one burn-in of a device.

use uuid::Uuid;

use super::Test;
use super::deadline::{Wakefulness, within};
use super::supervisor::{Ending, ProcessState};
use super::task::{Held, NoResult, Round, no_answer};
use crate::model::{
    BusyCard, CompilerCrash, Device, FailureReason, Flag, HostLoad, NvmlUse, ProbeOutcome,
    ProbeTask, Prober, SkipReason, Text, Timestamp, Update, WhenInUse,
};
use crate::properties;
use crate::store::LockName;
use crate::worker::protocol::{News, Stage, Task};

/// What a probe's worker has said on its way.
#[derive(Default)]
struct Heard {
    other_uuid: Option<Uuid>,
    is_beside_a_job: bool,
}

impl Round {
    pub async fn probe(self, device: Device, test: Test) {
        let (mut held, mut heard) = (Held::default(), Heard::default());
        let asked = self.ask_for_probe(&mut held, &mut heard, &device, test);
        if let Some(result) = self.unless_stopped(asked).await {
            let outcome = result.unwrap_or_else(|cause| match cause {
                NoResult::Paused(cause) => ProbeOutcome::skipped(SkipReason::Paused, cause),
                NoResult::Aborted(cause) => ProbeOutcome::Discarded(cause),
            });
            self.send(Update::Probed {
                device: device.live.handle,
                labels: Box::new((&device).into()),
                other_uuid: heard.other_uuid,
                at: Timestamp::now(),
                by: self.settings.prober,
                outcome,
            });
        }
        self.finish(held).await;
    }

    async fn ask_for_probe(
        &self,
        held: &mut Held,
        heard: &mut Heard,
        device: &Device,
        test: Test,
    ) -> Result<ProbeOutcome, NoResult> {
        let reading = device.live.reading.as_ref();
        let reading =
            reading.ok_or_else(|| NoResult::Aborted("its driver does not list it".into()))?;
        if let Some(skip) = properties::unfit_for_a_probe(&reading.properties)
            .or_else(|| self.skip_for_a_fault(device))
        {
            return Ok(skip);
        }
        let (host_load, burn_in) = match test {
            Test::Probe(host_load) => (host_load, None),
            Test::BurnIn(burn_in) => (HostLoad::Ignore, Some(burn_in)),
        };
        if burn_in.is_none()
            && let Err(cause) = self.take_turn(held, device).await
        {
            return Ok(ProbeOutcome::skipped(SkipReason::Busy, cause));
        }
        if let Some(cause) = self.stuck_elsewhere() {
            return Err(NoResult::Aborted(cause));
        }
        self.enter(held, Some(device)).await?;
        let task = ProbeTask {
            device: reading.reported.clone(),
            position: reading.position,
            claim: properties::claimed_address(&reading.properties),
            is_built_in: !reading.reported.is_cpu()
                && properties::HOST_UNIFIED_MEMORY.flag(&reading.properties) == Some(true),
            when_in_use: self.settings.when_in_use,
            busy_card: burn_in.map_or(self.settings.busy_card, |_| BusyCard::NoProbe),
            max_memory_bytes: self.settings.max_memory_bytes,
            timeout: self.settings.probe_timeout,
            sysfs: self.settings.sysfs.clone().into(),
            host_load,
            burn_in,
            compiler_crashes: Vec::new(),
            nvml: NvmlUse::Ask,
        };
        let (wakefulness, deadline) = (Wakefulness::from_now(), task.timeout);
        let followed = self.follow(held, heard, task, device);
        if burn_in.is_some() {
            // `pause` waits for a probe, but a burn-in has to give way.
            return tokio::select! {
                biased;
                reply = followed => reply,
                cause = self.until_paused(Some(device)) => Err(cause),
            };
        }
        let reply = within(deadline, followed).await;
        wakefulness.check().map_err(NoResult::Aborted)?;
        if reply.is_none() && heard.is_beside_a_job {
            let detail = "its job leaves a probe no time";
            return Ok(ProbeOutcome::skipped(SkipReason::Busy, detail));
        }
        reply.unwrap_or_else(|| failed(FailureReason::Timeout, no_answer(deadline)))
    }

    fn skip_for_a_fault(&self, device: &Device) -> Option<ProbeOutcome> {
        let heeds_faults = self.settings.when_in_use != WhenInUse::Force;
        let fault = device.live.fault.filter(|_| heeds_faults)?;
        // The worker sees these two itself, and scripts rely on the failure that it gives.
        let fails = self.settings.prober == Prober::Command
            && matches!(fault, Flag::Lost | Flag::NeedsReset);
        let detail = format!("NVML says that {fault}");
        (!fails).then(|| ProbeOutcome::skipped(SkipReason::Unavailable, detail))
    }

    async fn take_turn(&self, held: &mut Held, device: &Device) -> Result<(), &'static str> {
        let directory = &self.settings.directory;
        if matches!(directory.try_lock(LockName::ProbeTurn), Ok(None)) {
            self.send(Update::Waiting(device.live.handle));
        }
        let lock = directory.lock(LockName::ProbeTurn);
        let turn = within(self.settings.max_turn(), lock).await;
        held.turn = turn.ok_or("another process keeps the turn to probe")?;
        let is_tested = matches!(directory.try_lock(LockName::BurnIn(&device.id)), Ok(None));
        if is_tested && self.settings.when_in_use != WhenInUse::Force {
            return Err("a burn-in is testing it");
        }
        Ok(())
    }

    /// Starts anew without what has crashed: NVML, or an optional test's compiler.
    async fn follow(
        &self,
        held: &mut Held,
        heard: &mut Heard,
        mut task: ProbeTask,
        device: &Device,
    ) -> Result<ProbeOutcome, NoResult> {
        let mut worker = self.start(held, Task::Probe(task.clone().into())).await?;
        let (mut stage, handle) = (Stage::Other, device.live.handle);
        loop {
            let deadline = match stage {
                Stage::InNvml => task.timeout / 2,
                // The whole probe's deadline comes first.
                _ if heard.is_beside_a_job => 2 * task.timeout,
                _ => task.timeout,
            };
            let failure = match (self.hear(worker, deadline).await?, stage) {
                (Ending::Replied(news), _) => {
                    match news {
                        News::Enters(next) => stage = next,
                        News::OtherUuid(uuid) => heard.other_uuid = Some(uuid),
                        News::BesideAJob => heard.is_beside_a_job = true,
                        News::LinkLoaded(link) => self.send(Update::LinkLoaded(handle, link)),
                        News::Alive => {}
                        News::Found(findings) => self.send(Update::Found(handle, findings)),
                        News::Ended(reply) => return Ok(reply),
                    }
                    continue;
                }
                (Ending::Panicked(cause), _) => return Err(NoResult::Aborted(cause)),
                (ending, Stage::InNvml) => {
                    worker.kill();
                    if let Some(reason) = device.live.last_sign_of_a_job {
                        let detail = "NVML does not answer, and what it last said stands";
                        return Ok(ProbeOutcome::skipped(reason, detail));
                    }
                    if matches!(ending, Ending::TimedOut) {
                        task.timeout -= deadline;
                    }
                    task.nvml = NvmlUse::Avoid;
                    let cause = "NVML hangs, and its worker cannot be killed";
                    failed(FailureReason::Timeout, cause.into())
                }
                (Ending::TimedOut, _) => {
                    return failed(FailureReason::Timeout, no_answer(deadline));
                }
                (Ending::Crashed(cause), Stage::Other) => {
                    return failed(FailureReason::Crash, cause);
                }
                (Ending::Crashed(cause), Stage::Building(attempt)) => {
                    let failure = failed(FailureReason::Crash, cause.clone());
                    task.compiler_crashes.push(CompilerCrash { attempt, cause });
                    failure
                }
            };
            if worker.end().await != ProcessState::Gone {
                return failure;
            }
            worker = self.start(held, Task::Probe(task.clone().into())).await?;
            stage = Stage::Other;
        }
    }
}

fn failed(reason: FailureReason, detail: Text) -> Result<ProbeOutcome, NoResult> {
    Ok(ProbeOutcome::failed(reason, detail))
}
