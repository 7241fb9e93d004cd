//! The calls that `nvml-wrapper` lacks.
#![allow(unsafe_code, reason = "NVML is a C library")]

use std::mem::zeroed;

use nvml_wrapper::Device;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};

use crate::host::sysfs::Memory;

/// The first form of the call, which is all that a driver before 510 has.
pub fn memory(card: &Device) -> Result<Memory, NvmlError> {
    let call = nvml_sym(card.nvml().lib().nvmlDeviceGetMemoryInfo.as_ref())?;
    // SAFETY: the answer is plain numbers, and the handle lives as long as the library.
    let answer = unsafe {
        let mut answer = zeroed();
        nvml_try(call(card.handle(), &mut answer))?;
        answer
    };
    Ok(Memory {
        free: answer.free,
        used: answer.used,
    })
}

pub fn fabric_state(card: &Device) -> Result<u8, NvmlError> {
    let call = nvml_sym(card.nvml().lib().nvmlDeviceGetGpuFabricInfo.as_ref())?;
    // SAFETY: as above.
    unsafe {
        let mut answer = zeroed();
        nvml_try(call(card.handle(), &mut answer))?;
        Ok(answer.state)
    }
}
