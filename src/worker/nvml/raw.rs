//! The calls that `nvml-wrapper` lacks, or has only on Linux.
#![allow(unsafe_code, reason = "NVML is a C library")]

use nvml_wrapper::Device;
use nvml_wrapper::error::{nvml_sym, nvml_try};

use super::Answer;
use crate::host::sysfs::Memory;

/// Makes a call that takes a card and fills in one answer.
macro_rules! ask {
    ($card:expr, $call:ident) => {{
        let call = nvml_sym($card.nvml().lib().$call.as_ref())?;
        // SAFETY: each answer is plain numbers, and the handle lives as long as the library.
        unsafe {
            let mut answer = std::mem::zeroed();
            nvml_try(call($card.handle(), &mut answer))?;
            answer
        }
    }};
}

/// The first form of the call, which is all that a driver before 510 has.
pub fn memory(card: &Device) -> Answer<Memory> {
    let answer = ask!(card, nvmlDeviceGetMemoryInfo);
    Ok(Memory {
        free: answer.free,
        used: answer.used,
    })
}

pub fn fabric_state(card: &Device) -> Answer<u8> {
    Ok(ask!(card, nvmlDeviceGetGpuFabricInfo).state)
}

pub fn minor(card: &Device) -> Answer<u32> {
    Ok(ask!(card, nvmlDeviceGetMinorNumber))
}

/// 1 is a whole card in a guest, and 2 a vGPU. The others are modes of a host.
pub fn is_in_guest(card: &Device) -> Answer<bool> {
    Ok(matches!(ask!(card, nvmlDeviceGetVirtualizationMode), 1 | 2))
}
