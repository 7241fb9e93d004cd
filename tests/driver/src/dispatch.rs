//! The table through which a loader calls this driver.

use crate::{commands, objects, queries};

pub type Dispatch = opencl_sys::cl_icd::_cl_icd_dispatch;

/// The other entries are null, so a call that OpenCL 1.0 lacks crashes, as on a driver of that age.
pub static DISPATCH: Dispatch = Dispatch {
    clGetPlatformIDs: Some(queries::platform_ids),
    clGetPlatformInfo: Some(queries::platform_info),
    clGetDeviceIDs: Some(queries::device_ids),
    clGetDeviceInfo: Some(queries::device_info),
    clCreateContext: Some(objects::create_context),
    clReleaseContext: Some(objects::release_context),
    clCreateCommandQueue: Some(objects::create_queue),
    clReleaseCommandQueue: Some(objects::release_queue),
    clCreateBuffer: Some(objects::create_buffer),
    clGetMemObjectInfo: Some(objects::buffer_info),
    clReleaseMemObject: Some(objects::release_buffer),
    clCreateProgramWithSource: Some(objects::create_program),
    clBuildProgram: Some(objects::build_program),
    clGetProgramInfo: Some(objects::program_info),
    clGetProgramBuildInfo: Some(objects::build_info),
    clReleaseProgram: Some(objects::release_program),
    clCreateKernel: Some(objects::create_kernel),
    clSetKernelArg: Some(objects::set_argument),
    clGetKernelInfo: Some(objects::kernel_info),
    clGetKernelWorkGroupInfo: Some(objects::work_group_info),
    clReleaseKernel: Some(objects::release_kernel),
    clEnqueueNDRangeKernel: Some(commands::launch),
    clEnqueueReadBuffer: Some(commands::read),
    clEnqueueWriteBuffer: Some(commands::write),
    clEnqueueMapBuffer: Some(commands::map),
    clEnqueueUnmapMemObject: Some(commands::unmap),
    clFlush: Some(commands::flush),
    clFinish: Some(commands::finish),
    clWaitForEvents: Some(commands::wait),
    clGetEventInfo: Some(commands::event_info),
    clGetEventProfilingInfo: Some(commands::profiling_info),
    clReleaseEvent: Some(objects::release_event),
    // SAFETY: every field is an optional function pointer or a raw pointer.
    ..unsafe { std::mem::zeroed() }
};
