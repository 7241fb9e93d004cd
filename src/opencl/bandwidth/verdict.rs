//! Which errors mean that a device is in use, and which that it is broken.

use opencl3::error_codes::{
    CL_COMPILER_NOT_AVAILABLE, CL_DEVICE_NOT_AVAILABLE, CL_INVALID_DEVICE,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
};

use crate::model::{FailureReason, ProbeOutcome, SkipReason};
use crate::opencl::CallError;

/// The error is the outcome of a probe that ended early.
pub type Step<T> = Result<T, ProbeOutcome>;

/// For `map_err`: the outcome of an error in the stage that `reason` names.
pub fn during(reason: FailureReason) -> impl Fn(CallError) -> ProbeOutcome {
    move |error| match (reason, error.status) {
        (_, CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
            ProbeOutcome::skipped(SkipReason::Busy, format!("its memory is full: {error}"))
        }
        (FailureReason::Context, CL_DEVICE_NOT_AVAILABLE | CL_INVALID_DEVICE) => {
            ProbeOutcome::skipped(
                SkipReason::Busy,
                format!("another process holds it: {error}"),
            )
        }
        (FailureReason::Build, CL_COMPILER_NOT_AVAILABLE) => {
            ProbeOutcome::skipped(SkipReason::NoCompiler, error.to_string())
        }
        _ => ProbeOutcome::failed(reason, error.to_string()),
    }
}

pub fn wrong_result(detail: String) -> ProbeOutcome {
    ProbeOutcome::failed(FailureReason::WrongResult, detail)
}
