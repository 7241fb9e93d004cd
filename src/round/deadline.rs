//! Deadlines that count only the time in which this process runs. After SIGSTOP or a frozen
//! cgroup, whoever is being waited for has not had that time either.

use std::time::{Duration, Instant};

const STEP: Duration = Duration::from_millis(250);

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
