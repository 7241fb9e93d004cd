//! One question to NVML, in a worker of its own: whatever NVML does, no listing waits for it, and
//! no driver is blamed.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use super::deadline::within;
use super::supervisor::Ending;
use super::task::{Held, NoResult, Round, no_answer};
use crate::model::{Description, Handle, NvmlAnswer, NvmlStatus, Timestamp, Update};
use crate::worker::protocol::{NvmlNews, NvmlQuestion, OtherCards, Task};

/// A probe, and the judgement of a card that may have gone into MIG mode, wait so long for it.
pub const PROMPT_NVML: Duration = Duration::from_secs(2);
const MAX_TIME_FOR_A_CARD: Duration = Duration::from_secs(5);

/// A question, and as much of its answer as has come.
pub struct Inquiry {
    /// Those that no worker has come to yet.
    pub cards: VecDeque<(Handle, Description)>,
    pub others: OtherCards,
    /// For the library's start.
    pub deadline: Duration,
    pub answer: NvmlAnswer,
}

impl Round {
    /// Keeps `turn` until its worker is gone, so that stuck ones do not pile up.
    pub async fn ask_nvml(self, mut inquiry: Inquiry, _turn: OwnedMutexGuard<()>) {
        let mut held = Held::default();
        let driver = self.driver.name.clone();
        let unless_paused = async {
            tokio::time::sleep(PROMPT_NVML).await;
            self.send(Update::NvmlIsLate(driver.clone()));
            self.until_paused(None).await
        };
        let ended = tokio::select! {
            ended = self.unless_stopped(self.gather(&mut held, &mut inquiry)) => ended,
            _ = unless_paused => None,
        };
        if let Some(Ok(())) = ended {
            let unanswered = inquiry.cards.iter().map(|&(card, _)| (card, None));
            let mut answer = inquiry.answer;
            answer.cards.extend(unanswered);
            self.send(Update::NvmlAnswered(driver, Timestamp::now(), answer));
        }
        self.send(Update::Ended(self.job.clone()));
        if let Some(worker) = &mut held.worker {
            // It has no work on a card that it could leave in order.
            worker.kill();
            if self.unless_stopped(worker.gone()).await.is_none() {
                within(PROMPT_NVML, worker.gone()).await;
            }
        }
    }

    /// If one card hangs or crashes NVML, a second worker goes on with those after it.
    async fn gather(&self, held: &mut Held, inquiry: &mut Inquiry) -> Result<(), NoResult> {
        self.enter(held, None).await?;
        self.listen(held, inquiry).await?;
        if matches!(inquiry.answer.status, NvmlStatus::Silent(_))
            && !inquiry.answer.cards.is_empty()
            && !inquiry.cards.is_empty()
            && let Some(worker) = &mut held.worker
        {
            worker.kill();
            if within(PROMPT_NVML, worker.gone()).await.is_some() {
                inquiry.others = OtherCards::LeaveAlone;
                let status = inquiry.answer.status.clone();
                self.listen(held, inquiry).await?;
                inquiry.answer.status = status;
            }
        }
        Ok(())
    }

    /// Moves each card that the worker has come to from the question to the answer.
    async fn listen(&self, held: &mut Held, inquiry: &mut Inquiry) -> Result<(), NoResult> {
        let cards = inquiry.cards.iter().map(|(_, card)| card.clone());
        let task = Task::AskNvml(NvmlQuestion {
            cards: cards.collect(),
            others: inquiry.others,
        });
        let worker = self.start(held, task).await?;
        let answer = &mut inquiry.answer;
        let (mut deadline, mut has_started) = (inquiry.deadline, false);
        let mut take_next = |signs| inquiry.cards.pop_front().map(|(card, _)| (card, signs));
        let cause = loop {
            match self.hear(worker, deadline).await? {
                Ending::Replied(NvmlNews::Started) => {
                    has_started = true;
                    deadline = deadline.min(MAX_TIME_FOR_A_CARD);
                }
                Ending::Replied(NvmlNews::Card(signs)) => {
                    answer.cards.extend(take_next(Some(signs)))
                }
                Ending::Replied(NvmlNews::Found(card, signs)) => answer.found.push((*card, signs)),
                Ending::Replied(NvmlNews::Ended(status)) => {
                    answer.status = status;
                    return Ok(());
                }
                Ending::TimedOut => break no_answer(deadline),
                Ending::Crashed(cause) | Ending::Panicked(cause) => break cause,
            }
        };
        if has_started {
            answer.cards.extend(take_next(None));
        }
        answer.status = NvmlStatus::Silent(cause);
        Ok(())
    }
}
