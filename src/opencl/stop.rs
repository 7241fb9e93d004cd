//! Why work on a device ended early.

use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES,
};

use super::error::CallError;
use crate::model::{Damage, ProbeOutcome};

pub type Step<T> = Result<T, Stop>;

#[derive(derive_more::From)]
pub enum Stop {
    /// `detail` is empty, or goes on from the error's own text.
    Refused { error: CallError, detail: String },
    /// It was refused, and the same then worked with next to no memory.
    OnlyWithLessMemory(CallError),
    /// A wrong result in the device's memory.
    Damaged(Damage),
    #[from(ProbeOutcome)]
    Concluded(Box<ProbeOutcome>),
}

impl Stop {
    /// Intel's driver gives these to a buffer or a launch for full memory, and also for a hang.
    pub fn may_be_full_memory(&self) -> Option<CallError> {
        let Self::Refused { error, .. } = self else {
            return None;
        };
        let takes_memory = [
            "clCreateBuffer",
            "clEnqueueNDRangeKernel",
            "clFinish",
            "clFlush",
            "clWaitForEvents",
        ]
        .contains(&error.call);
        (takes_memory && [CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY].contains(&error.status))
            .then_some(*error)
    }

    pub fn may_be_a_refusal_of_memory(&self) -> bool {
        let plain = [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_INVALID_BUFFER_SIZE];
        matches!(self, Self::Refused { error, .. } if plain.contains(&error.status))
            || self.may_be_full_memory().is_some()
    }

    /// The driver's words, if it refused a call.
    pub fn refusal(&self) -> Option<String> {
        match self {
            Self::Refused { error, detail } => Some(format!("{error}{detail}")),
            _ => None,
        }
    }
}

impl From<CallError> for Stop {
    fn from(error: CallError) -> Self {
        let detail = String::new();
        Self::Refused { error, detail }
    }
}

pub fn compare(unit: &str, found: &[u32], expected: impl IntoIterator<Item = u32>) -> Step<()> {
    let pairs = found.iter().copied().zip(expected).enumerate();
    let mut wrong = pairs.filter(|(_, (found, expected))| found != expected);
    let Some((index, (first, expected))) = wrong.next() else {
        return Ok(());
    };
    let (count, all) = (1 + wrong.count(), found.len());
    let what = format!(
        "{count} of {all} answers differ; number {index} is {first:#010x} and not {expected:#010x}"
    );
    Err(ProbeOutcome::wrong_result(unit, what).into())
}
