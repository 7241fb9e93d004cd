//! One question to NVML, in a worker of its own: whatever NVML does, no listing waits for it, and
//! no driver is blamed.

use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use super::supervisor::Ending;
use super::task::{Held, NoResult, Round, no_answer};
use crate::model::{Description, Handle, NvmlStatus, PauseScope, Timestamp, Update};
use crate::store::LockName;
use crate::worker::protocol::{NvmlReply, Task};

impl Round {
    /// Keeps `turn` until its worker is gone, so that stuck ones do not pile up.
    pub async fn ask_nvml(
        self,
        cards: Vec<(Handle, Description)>,
        deadline: Duration,
        _turn: OwnedMutexGuard<()>,
    ) {
        let mut held = Held::default();
        let (handles, devices): (Vec<_>, _) = cards.into_iter().unzip();
        let asked = self.unless_stopped(self.nvml_reply(&mut held, devices, deadline));
        if let Some(Ok(NvmlReply { cards, status })) = asked.await {
            let signs = cards.into_iter().chain(std::iter::repeat(None));
            let (at, cards) = (Timestamp::now(), handles.into_iter().zip(signs).collect());
            self.send(Update::NvmlAsked { at, status, cards });
        }
        let Some(worker) = &mut held.worker else {
            return self.send(Update::Ended(self.job.clone()));
        };
        // It has no work on a card that it could leave in order.
        worker.kill();
        self.send(Update::Ended(self.job.clone()));
        self.unless_stopped(worker.gone()).await;
    }

    async fn nvml_reply(
        &self,
        held: &mut Held,
        devices: Vec<Description>,
        deadline: Duration,
    ) -> Result<NvmlReply, NoResult> {
        self.enter(held, &[LockName::Drivers], PauseScope::All)
            .await?;
        let mut talk = self.start(held, Task::AskNvml(devices)).await?;
        let cause = match talk.hear(deadline).await? {
            Ending::Replied(reply) => return Ok(reply),
            Ending::TimedOut => no_answer(deadline),
            Ending::Crashed(cause) | Ending::Panicked(cause) => cause,
        };
        Ok(NvmlReply {
            cards: Vec::new(),
            status: NvmlStatus::Silent(cause),
        })
    }
}
