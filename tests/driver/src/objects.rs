//! Contexts, queues, programs, kernels and buffers: each wraps one of the runtime's.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use crate::dispatch::{DISPATCH, Dispatch};
use crate::machine::Device;
use crate::queries::reply_bytes;
use crate::runtime::{RUNTIME, call};
use crate::{files, put};

const BUILD_LOG: &[u8] = b"<source>:1:1: error: the test driver's compiler is broken\0";

/// The handle and size of each live buffer, oldest first.
static BUFFERS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

/// The loader routes a call by the table at the start of its handle, so the runtime's own handles
/// would lead past this driver. Wrappers are never freed: the process is short-lived.
#[repr(C)]
pub struct Object {
    dispatch: &'static Dispatch,
    pub inner: *mut c_void,
    pub device: &'static Device,
    /// For an event: whether it is a kernel's.
    pub launched: bool,
}

pub fn wrap(inner: *mut c_void, device: &'static Device) -> *mut c_void {
    if inner.is_null() {
        return null_mut();
    }
    Box::into_raw(Box::new(Object {
        dispatch: &DISPATCH,
        inner,
        device,
        launched: false,
    }))
    .cast()
}

pub unsafe fn open(handle: *mut c_void) -> &'static Object {
    &*handle.cast()
}

pub fn held_bytes() -> usize {
    BUFFERS.lock().unwrap().iter().map(|(_, size)| size).sum()
}

pub fn large_buffers() -> Vec<(usize, usize)> {
    let mut buffers = BUFFERS.lock().unwrap().clone();
    buffers.retain(|&(_, size)| size >= 3 << 20);
    buffers
}

unsafe fn refuse(reason: cl_int, status: *mut cl_int) -> *mut c_void {
    put(status, reason);
    null_mut()
}

pub unsafe extern "C" fn create_context(
    _properties: *const cl_context_properties,
    _count: cl_uint,
    devices: *const cl_device_id,
    notify: Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>,
    data: *mut c_void,
    status: *mut cl_int,
) -> cl_context {
    let device = &*(*devices).cast::<Device>();
    files::log("context", device.position);
    match device.faults.context_error {
        0 => wrap(
            call!(clCreateContext(
                null(),
                1,
                &RUNTIME.device,
                notify,
                data,
                status
            )),
            device,
        ),
        reason => refuse(reason, status),
    }
}

pub unsafe extern "C" fn create_queue(
    context: cl_context,
    _device: cl_device_id,
    properties: cl_command_queue_properties,
    status: *mut cl_int,
) -> cl_command_queue {
    let &Object { inner, device, .. } = open(context);
    if device.faults.no_profiling != 0 && properties & CL_QUEUE_PROFILING_ENABLE != 0 {
        return refuse(CL_INVALID_QUEUE_PROPERTIES, status);
    }
    wrap(
        call!(clCreateCommandQueue(
            inner,
            RUNTIME.device,
            properties,
            status
        )),
        device,
    )
}

pub unsafe extern "C" fn create_buffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    status: *mut cl_int,
) -> cl_mem {
    let &Object { inner, device, .. } = open(context);
    if device.faults.buffer_error != 0 {
        return refuse(device.faults.buffer_error, status);
    }
    if device.faults.full_at_launch == 0 && device.faults.is_full_with(held_bytes() + size) {
        return refuse(device.faults.full_error, status);
    }
    if device
        .number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        .is_some_and(|most| size > most)
    {
        return refuse(CL_INVALID_BUFFER_SIZE, status);
    }
    let wraps = (1..=held_bytes() >> 20).contains(&device.faults.wraps_at_mib);
    let twin = large_buffers()
        .into_iter()
        .find(|twin| wraps && twin.1 == size);
    let memory = match twin {
        Some((twin, _)) => {
            let memory = open(twin as _).inner;
            put(status, call!(clRetainMemObject(memory)));
            memory
        }
        None => call!(clCreateBuffer(inner, flags, size, host, status)),
    };
    let buffer = wrap(memory, device);
    if !buffer.is_null() {
        BUFFERS.lock().unwrap().push((buffer as usize, size));
        files::log("held", held_bytes());
    }
    buffer
}

pub unsafe extern "C" fn create_program(
    context: cl_context,
    count: cl_uint,
    sources: *mut *const c_char,
    lengths: *const usize,
    status: *mut cl_int,
) -> cl_program {
    let &Object { inner, device, .. } = open(context);
    let part = |index| match lengths.as_ref().map_or(0, |_| *lengths.add(index)) {
        0 => CStr::from_ptr(*sources.add(index)).to_bytes(),
        length => std::slice::from_raw_parts((*sources.add(index)).cast(), length),
    };
    let mut source: String = (0..count as usize)
        .map(part)
        .map(String::from_utf8_lossy)
        .collect();
    for (old, new) in &device.faults.rewrite {
        source = source.replace(old, new);
    }
    if device.faults.save_sources != 0 {
        files::save_source(&source);
    }
    let (mut text, length) = (source.as_ptr().cast(), source.len());
    wrap(
        call!(clCreateProgramWithSource(
            inner, 1, &mut text, &length, status
        )),
        device,
    )
}

pub unsafe extern "C" fn build_program(
    program: cl_program,
    _count: cl_uint,
    _devices: *const cl_device_id,
    options: *const c_char,
    _notify: Option<unsafe extern "C" fn(cl_program, *mut c_void)>,
    _data: *mut c_void,
) -> cl_int {
    let &Object { inner, device, .. } = open(program);
    match device.faults.build_error {
        0 => call!(clBuildProgram(
            inner,
            1,
            &RUNTIME.device,
            options,
            None,
            null_mut()
        )),
        _ => CL_BUILD_PROGRAM_FAILURE,
    }
}

pub unsafe extern "C" fn build_info(
    program: cl_program,
    _device: cl_device_id,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    let &Object { inner, device, .. } = open(program);
    if device.faults.build_error != 0 && code == CL_PROGRAM_BUILD_LOG {
        return reply_bytes(BUILD_LOG, room, value, length);
    }
    call!(clGetProgramBuildInfo(
        inner,
        RUNTIME.device,
        code,
        room,
        value,
        length
    ))
}

pub unsafe extern "C" fn create_kernel(
    program: cl_program,
    name: *const c_char,
    status: *mut cl_int,
) -> cl_kernel {
    let &Object { inner, device, .. } = open(program);
    wrap(call!(clCreateKernel(inner, name, status)), device)
}

pub unsafe extern "C" fn set_argument(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    mut value: *const c_void,
) -> cl_int {
    // Only its value tells a buffer from a 64-bit number.
    if size == size_of::<cl_mem>() && !value.is_null() {
        let handle = value.cast::<cl_mem>().read_unaligned();
        if BUFFERS
            .lock()
            .unwrap()
            .iter()
            .any(|buffer| buffer.0 == handle as usize)
        {
            value = (&raw const open(handle).inner).cast();
        }
    }
    call!(clSetKernelArg(open(kernel).inner, index, size, value))
}

pub unsafe extern "C" fn work_group_info(
    kernel: cl_kernel,
    _device: cl_device_id,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    let &Object { inner, device, .. } = open(kernel);
    let status = call!(clGetKernelWorkGroupInfo(
        inner,
        RUNTIME.device,
        code,
        room,
        value,
        length
    ));
    if status == CL_SUCCESS && code == CL_KERNEL_WORK_GROUP_SIZE && !value.is_null() {
        let (size, most) = (
            value.cast::<usize>(),
            device.number(CL_DEVICE_MAX_WORK_GROUP_SIZE),
        );
        size.write_unaligned(size.read_unaligned().min(most.unwrap_or(usize::MAX)));
    }
    status
}

/// Defines `release` functions; the block runs first.
macro_rules! releases {
    ($($name:ident => $call:ident, |$handle:ident| $first:block)*) => {$(
        pub unsafe extern "C" fn $name($handle: *mut c_void) -> cl_int {
            $first
            match open($handle).device.faults.release_error {
                0 => call!($call(open($handle).inner)),
                status => status,
            }
        }
    )*};
}

releases! {
    release_queue => clReleaseCommandQueue, |queue| {}
    release_program => clReleaseProgram, |program| {}
    release_kernel => clReleaseKernel, |kernel| {}
    release_event => clReleaseEvent, |event| {}
    release_context => clReleaseContext, |context| {
        files::log("context_released", open(context).device.position);
    }
    release_buffer => clReleaseMemObject, |buffer| {
        BUFFERS.lock().unwrap().retain(|live| live.0 != buffer as usize);
        files::log("held", held_bytes());
    }
}

/// Defines `info` functions that the runtime answers unchanged.
macro_rules! infos {
    ($($name:ident => $call:ident)*) => {$(
        pub unsafe extern "C" fn $name(
            handle: *mut c_void, code: cl_uint, room: usize, value: *mut c_void, length: *mut usize,
        ) -> cl_int {
            call!($call(open(handle).inner, code, room, value, length))
        }
    )*};
}

infos! {
    program_info => clGetProgramInfo
    kernel_info => clGetKernelInfo
    buffer_info => clGetMemObjectInfo
}
