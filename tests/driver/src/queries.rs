//! Platform and device queries, answered from the description alone.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;

use crate::faults::stumble;
use crate::machine::{Device, MACHINE, Platform};
use crate::properties::Answer;
use crate::put;

pub unsafe extern "C" fn platform_ids(
    room: cl_uint,
    ids: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    list(
        MACHINE.platforms.iter().collect(),
        CL_PLATFORM_NOT_FOUND_KHR,
        room,
        ids,
        count,
    )
}

pub unsafe extern "C" fn device_ids(
    platform: cl_platform_id,
    wanted: cl_device_type,
    room: cl_uint,
    ids: *mut cl_device_id,
    count: *mut cl_uint,
) -> cl_int {
    let Platform {
        faults, devices, ..
    } = &*platform.cast::<Platform>();
    stumble(
        faults.crash_on_list,
        faults.hang_on_list,
        faults.wait_on_list,
    );
    if faults.list_error != 0 {
        return faults.list_error;
    }
    let matches = |device: &&Device| {
        let own = device
            .number(CL_DEVICE_TYPE)
            .map_or(CL_DEVICE_TYPE_GPU, |bits| bits as u64);
        match wanted {
            CL_DEVICE_TYPE_ALL => own != CL_DEVICE_TYPE_CUSTOM,
            _ => own & wanted != 0,
        }
    };
    list(
        devices.iter().filter(matches).collect(),
        CL_DEVICE_NOT_FOUND,
        room,
        ids,
        count,
    )
}

pub unsafe extern "C" fn platform_info(
    platform: cl_platform_id,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    reply(
        (*platform.cast::<Platform>()).answers.get(&code),
        room,
        value,
        length,
    )
}

pub unsafe extern "C" fn device_info(
    device: cl_device_id,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    let device = &*device.cast::<Device>();
    if code == CL_DEVICE_PLATFORM {
        let platform = ptr::from_ref(&MACHINE.platforms[device.platform]) as usize;
        return reply_bytes(&platform.to_ne_bytes(), room, value, length);
    }
    reply(device.answers.get(&code), room, value, length)
}

unsafe fn list<T>(
    items: Vec<&T>,
    none: cl_int,
    room: cl_uint,
    ids: *mut *mut c_void,
    count: *mut cl_uint,
) -> cl_int {
    put(count, items.len() as cl_uint);
    if !ids.is_null() {
        ptr::copy_nonoverlapping(items.as_ptr().cast(), ids, items.len().min(room as usize));
    }
    if items.is_empty() { none } else { CL_SUCCESS }
}

unsafe fn reply(
    answer: Option<&Answer>,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    match answer {
        None => CL_INVALID_VALUE,
        Some(Answer::Error(status)) => *status,
        Some(Answer::Bytes(bytes)) => reply_bytes(bytes, room, value, length),
        Some(Answer::Length(claimed)) => {
            put(length, *claimed);
            CL_SUCCESS
        }
    }
}

pub unsafe fn reply_bytes(
    bytes: &[u8],
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    if !value.is_null() {
        if room < bytes.len() {
            return CL_INVALID_VALUE;
        }
        ptr::copy_nonoverlapping(bytes.as_ptr(), value.cast(), bytes.len());
    }
    put(length, bytes.len());
    CL_SUCCESS
}
