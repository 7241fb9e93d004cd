//! The verdict as a label for Kubernetes' Node Feature Discovery.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::health::Verdict;
use crate::model::Timestamp;
use crate::store;

const LABEL: &str = "feature.node.kubernetes.io/opencl-healthy";
const WRITE_INTERVAL: Duration = Duration::from_secs(30);
/// Outlasts a restart and a slow driver's first answer.
const LIFETIME: Duration = Duration::from_secs(5 * 60);

pub struct FeatureFile {
    path: PathBuf,
    last_attempt: Option<(Instant, bool)>,
    is_failing: bool,
}

impl FeatureFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            last_attempt: None,
            is_failing: false,
        }
    }

    /// Writes a new value at once, and renews the expiry of the same one now and then.
    pub fn keep(&mut self, verdict: &Verdict) {
        let Some(is_healthy) = verdict.readiness().is_fit_for_jobs() else {
            return;
        };
        let is_fresh =
            |(at, was): (Instant, bool)| was == is_healthy && at.elapsed() < WRITE_INTERVAL;
        if self.last_attempt.is_some_and(is_fresh) {
            return;
        }
        self.last_attempt = Some((Instant::now(), is_healthy));
        let expiry = Timestamp::now().plus(LIFETIME);
        let text = format!("# +expiry-time={expiry}\n{LABEL}={is_healthy}\n");
        let written = store::replace(&self.path, text.as_bytes());
        if let (Err(cause), false) = (&written, self.is_failing) {
            let file = self.path.display();
            tracing::error!(%file, %cause, "cannot write the feature file, so the node's label will lapse");
        }
        self.is_failing = written.is_err();
    }
}
