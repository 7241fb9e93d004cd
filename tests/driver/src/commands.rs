//! What is enqueued, and the events that come of it. Wait lists are dropped: queues are in order.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use opencl_sys::*;

use crate::faults::stumble;
use crate::objects::{Object, held_bytes, open, wrap};
use crate::queries::reply_bytes;
use crate::runtime::call;
use crate::{files, put};

/// Wraps the event that a successful command has left for the caller.
unsafe fn enqueued(status: cl_int, queue: cl_command_queue, event: *mut cl_event) -> cl_int {
    if status == CL_SUCCESS && !event.is_null() {
        *event = wrap(*event, open(queue).device);
    }
    status
}

unsafe fn do_nothing(inner_queue: cl_command_queue, event: *mut cl_event) -> cl_int {
    if event.is_null() {
        CL_SUCCESS
    } else {
        call!(clEnqueueMarker(inner_queue, event))
    }
}

pub unsafe extern "C" fn launch(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    _waits: cl_uint,
    _wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let &Object { inner, device, .. } = open(queue);
    let (faults, earlier) = (&device.faults, device.launches.fetch_add(1, Relaxed));
    files::log("launch", earlier + 1);
    device.reads_since_launch.store(0, Relaxed);
    stumble(
        faults.crash_in_kernel,
        faults.hang_in_kernel,
        faults.wait_in_kernel,
    );
    if faults.launch_error != 0 {
        return faults.launch_error;
    }
    if faults.is_full_with(held_bytes()) {
        return faults.full_error;
    }
    let most = device
        .number(CL_DEVICE_MAX_WORK_GROUP_SIZE)
        .unwrap_or(usize::MAX);
    if !local.is_null()
        && slice::from_raw_parts(local, dimensions as usize)
            .iter()
            .product::<usize>()
            > most
    {
        return CL_INVALID_WORK_GROUP_SIZE;
    }

    let started = Instant::now();
    let run = || {
        call!(clEnqueueNDRangeKernel(
            inner,
            open(kernel).inner,
            dimensions,
            offset,
            global,
            local,
            0,
            null(),
            event
        ))
    };
    let status = if faults.skip_kernel != 0 || (1..=earlier).contains(&faults.skip_kernel_after) {
        do_nothing(inner, event)
    } else if let Some(damage) = &faults.damage {
        damage.around(inner, run)
    } else {
        run()
    };
    if faults.log_kernel_time != 0 {
        call!(clFinish(inner));
        files::log("kernel_time", started.elapsed().as_micros() as usize);
    }
    if faults.slowness() > 1 {
        call!(clFinish(inner));
        // Or one moment in which a loaded host did not run it would be stretched to a minute.
        let longest = std::time::Duration::from_secs(1);
        std::thread::sleep(longest.min(started.elapsed() * (faults.slowness() - 1)));
    }
    if enqueued(status, queue, event) == CL_SUCCESS && !event.is_null() {
        (*(*event).cast::<Object>()).launched = true;
    }
    status
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    _waits: cl_uint,
    _wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let &Object { inner, device, .. } = open(queue);
    let (faults, number) = (&device.faults, device.reads.fetch_add(1, Relaxed) + 1);
    files::log("read", number);
    files::log("read_bytes", size);
    if blocking != 0 {
        files::log("wait", 0);
    }
    if faults.read_error != 0 {
        return faults.read_error;
    }
    let status = call!(clEnqueueReadBuffer(
        inner,
        open(buffer).inner,
        blocking,
        offset,
        size,
        host,
        0,
        null(),
        event
    ));
    let since_launch = device.reads_since_launch.fetch_add(1, Relaxed) + 1;
    let chosen = faults.corrupt_read == number || faults.corrupt_read_after_launch == since_launch;
    if status == CL_SUCCESS && (faults.corrupt != 0 || chosen) {
        call!(clFinish(inner));
        // A large prime moves the bit about from read to read.
        let bit = number * 2_654_435_761 % (size * 8);
        *host.cast::<u8>().add(bit / 8) ^= 1 << (bit % 8);
    }
    enqueued(status, queue, event)
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    _waits: cl_uint,
    _wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let (inner, buffer) = (open(queue).inner, open(buffer).inner);
    if blocking != 0 {
        files::log("wait", 0);
    }
    if open(queue).device.faults.skip_write != 0 {
        return enqueued(do_nothing(inner, event), queue, event);
    }
    let status = call!(clEnqueueWriteBuffer(
        inner,
        buffer,
        blocking,
        offset,
        size,
        host,
        0,
        null(),
        event
    ));
    enqueued(status, queue, event)
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    _waits: cl_uint,
    _wait_list: *const cl_event,
    event: *mut cl_event,
    status: *mut cl_int,
) -> *mut c_void {
    let (inner, buffer, mut own) = (open(queue).inner, open(buffer).inner, CL_SUCCESS);
    let host = call!(clEnqueueMapBuffer(
        inner,
        buffer,
        blocking,
        flags,
        offset,
        size,
        0,
        null(),
        event,
        &mut own
    ));
    put(status, enqueued(own, queue, event));
    host
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    buffer: cl_mem,
    host: *mut c_void,
    _waits: cl_uint,
    _wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    let (inner, buffer) = (open(queue).inner, open(buffer).inner);
    let status = call!(clEnqueueUnmapMemObject(
        inner,
        buffer,
        host,
        0,
        null(),
        event
    ));
    enqueued(status, queue, event)
}

pub unsafe extern "C" fn flush(queue: cl_command_queue) -> cl_int {
    call!(clFlush(open(queue).inner))
}

pub unsafe extern "C" fn finish(queue: cl_command_queue) -> cl_int {
    files::log("wait", 0);
    call!(clFinish(open(queue).inner))
}

/// Succeeds under `execution_error` too, as OpenCL 1.0 does: only the event's status tells.
pub unsafe extern "C" fn wait(count: cl_uint, events: *const cl_event) -> cl_int {
    let events = slice::from_raw_parts(events, count as usize);
    let inner: Vec<_> = events.iter().map(|&event| open(event).inner).collect();
    files::log("wait", 0);
    call!(clWaitForEvents(count, inner.as_ptr()))
}

pub unsafe extern "C" fn event_info(
    event: cl_event,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    let &Object {
        inner,
        device,
        launched,
        ..
    } = open(event);
    if launched && code == CL_EVENT_COMMAND_EXECUTION_STATUS && device.faults.execution_error != 0 {
        return reply_bytes(
            &device.faults.execution_error.to_ne_bytes(),
            room,
            value,
            length,
        );
    }
    call!(clGetEventInfo(inner, code, room, value, length))
}

pub unsafe extern "C" fn profiling_info(
    event: cl_event,
    code: cl_uint,
    room: usize,
    value: *mut c_void,
    length: *mut usize,
) -> cl_int {
    let &Object {
        inner,
        device,
        launched,
        ..
    } = open(event);
    let (faults, mut start, mut time) = (&device.faults, 0u64, 0u64);
    for (code, target) in [
        (CL_PROFILING_COMMAND_START, &raw mut start),
        (code, &raw mut time),
    ] {
        let status = call!(clGetEventProfilingInfo(
            inner,
            code,
            size_of::<u64>(),
            target.cast(),
            null_mut()
        ));
        if status != CL_SUCCESS {
            return status;
        }
    }
    if code == CL_PROFILING_COMMAND_END {
        let slow = if launched { faults.slowness() } else { 1 };
        let lie = if faults.timer_factor == 0.0 {
            1.0
        } else {
            faults.timer_factor
        };
        time = start + (time.saturating_sub(start) as f64 * f64::from(slow) * lie) as u64;
    }
    if faults.zero_timestamps != 0 {
        time = 0;
    }
    reply_bytes(&time.to_ne_bytes(), room, value, length)
}
