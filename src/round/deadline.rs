//! Deadlines that count only the time in which this process runs. After SIGSTOP or a frozen
//! cgroup, whoever is being waited for has not had that time either.

use std::time::{Duration, Instant};

use crate::model::Text;
use crate::os;

const STEP: Duration = Duration::from_millis(250);
/// Less than this between the clock that counts suspends and the one that does not is noise.
const MIN_SUSPEND: Duration = Duration::from_millis(500);

/// Notices that the host has been suspended, which spoils any result.
pub struct Wakefulness(Duration);

impl Wakefulness {
    pub fn from_now() -> Self {
        Self(os::time_asleep())
    }

    pub fn check(&self) -> Result<(), Text> {
        if os::time_asleep().saturating_sub(self.0) > MIN_SUSPEND {
            return Err("the host was suspended meanwhile".into());
        }
        Ok(())
    }
}

/// None when `work` has not ended within `time`.
pub async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        done = work => Some(done),
        () = pass(time) => None,
    }
}

async fn pass(mut left: Duration) {
    while !left.is_zero() {
        let (step, began) = (left.min(STEP), Instant::now());
        tokio::time::sleep(step).await;
        let took = began.elapsed();
        // A late step is never the last, so that an answer which came meanwhile is read.
        left = left.saturating_sub(if took > step + STEP { step / 2 } else { took });
    }
}
