//! A call that a driver refused.

use opencl3::error_codes::error_text;
use opencl3::types::cl_int;

use crate::model::{DriverFailure, DriverFailureReason, FailureReason};

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{call} failed with {} ({status})", error_text(*status))]
pub struct CallError {
    pub call: &'static str,
    pub status: cl_int,
}

impl CallError {
    pub fn stage(self) -> FailureReason {
        match self.call {
            "clCreateContext" | "clCreateCommandQueue" => FailureReason::Context,
            "clCreateProgramWithSource" | "clBuildProgram" | "clCreateKernel" => {
                FailureReason::Build
            }
            _ => FailureReason::Kernel,
        }
    }
}

/// For `map_err`: names the call that gave a status.
pub fn in_call(call: &'static str) -> impl Fn(cl_int) -> CallError {
    move |status| CallError { call, status }
}

impl From<CallError> for DriverFailure {
    fn from(error: CallError) -> Self {
        Self::new(DriverFailureReason::Error, error.to_string())
    }
}
