//! Gets the platforms of one driver, and finds out why a loader would pass it over: it never says.
#![expect(unsafe_code, reason = "it calls the OpenCL loader")]

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use libloading::Library;
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS};
use opencl3::platform::platform::get_platform_ids;
use opencl3::types::{cl_int, cl_platform_id, cl_uint};

use super::error::in_call;
use crate::model::{DriverFailure, DriverFailureReason};
use crate::os::{self, LOADER};

const MAX_HANDLES: u32 = 4096;

type Platforms = Result<Vec<cl_platform_id>, DriverFailure>;
type ListPlatforms =
    unsafe extern "system" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

pub fn platform_ids(library: Option<&OsStr>) -> Platforms {
    if let Err(error) = cl3::load_library() {
        let detail = format!("the OpenCL loader {LOADER} cannot be loaded: {error}");
        return Err(DriverFailure::new(DriverFailureReason::Load, detail));
    }
    match library {
        None => from_the_loader(),
        Some(library) if os::LOADER_TAKES_ONE_DRIVER => {
            let ids = from_the_loader()?;
            if ids.is_empty() {
                // If it opens, it merely has no platform to offer.
                Icd::open(library)?;
            }
            Ok(ids)
        }
        Some(library) => Icd::open(library)?.platform_ids(),
    }
}

fn from_the_loader() -> Platforms {
    match get_platform_ids() {
        Err(CL_PLATFORM_NOT_FOUND_KHR) => Ok(Vec::new()),
        listed => Ok(listed.map_err(in_call("clGetPlatformIDs"))?),
    }
}

/// Asks for a count and then for that many, and trusts neither the count nor that every place gets
/// filled. The status `none` means that there are none.
pub fn handles(
    none: cl_int,
    list: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int,
) -> Result<Vec<*mut c_void>, cl_int> {
    let mut count = 0;
    let mut status = list(0, null_mut(), &raw mut count);
    let room = count.min(MAX_HANDLES);
    let mut handles = vec![null_mut::<c_void>(); room as usize];
    if status == CL_SUCCESS && room > 0 {
        status = list(room, handles.as_mut_ptr(), null_mut());
    }
    handles.retain(|handle| !handle.is_null());
    let is_answered = status == CL_SUCCESS || status == none;
    is_answered.then_some(handles).ok_or(status)
}

/// A driver that was loaded without the loader.
struct Icd {
    list: ListPlatforms,
    needs_the_loader: bool,
}

impl Icd {
    fn open(library: &OsStr) -> Result<Self, DriverFailure> {
        let failure = |cause: &str| {
            let detail = format!("{} {cause}", library.display());
            DriverFailure::new(DriverFailureReason::Load, detail)
        };
        // SAFETY: loading runs the driver's own code, which is what a worker is for.
        let loaded = unsafe { os::load_driver(library) }.map_err(anyhow::Error::new);
        let loaded = loaded.map_err(|error| failure(&format!("cannot be loaded: {error:#}")))?;
        // Unloading would run its exit handlers before the reply is sent.
        let loaded = &ManuallyDrop::new(loaded);
        let list = function(loaded, c"clIcdGetPlatformIDsKHR")
            .ok_or_else(|| failure("is no OpenCL driver: it lacks clIcdGetPlatformIDsKHR"))?;
        Ok(Self {
            // SAFETY: cl_khr_icd fixes this function's signature.
            list: unsafe { std::mem::transmute::<*mut c_void, ListPlatforms>(list) },
            needs_the_loader: function(loaded, c"clIcdSetPlatformDispatchDataKHR").is_some(),
        })
    }

    fn platform_ids(&self) -> Platforms {
        if self.needs_the_loader {
            // Version 2 of cl_khr_icd: only the loader can set it up, and it loads every driver to do so.
            from_the_loader()?;
        }
        // SAFETY: it gets room for as many as it is told of.
        let list = |room, out, count| unsafe { (self.list)(room, out, count) };
        Ok(handles(CL_PLATFORM_NOT_FOUND_KHR, list).map_err(in_call("clIcdGetPlatformIDsKHR"))?)
    }
}

fn function(driver: &Library, name: &CStr) -> Option<*mut c_void> {
    type Lookup = unsafe extern "system" fn(*const c_char) -> *mut c_void;
    // SAFETY: OpenCL fixes the lookup's signature, and the name ends in NUL.
    unsafe {
        let lookup = driver
            .get::<Lookup>(b"clGetExtensionFunctionAddress\0")
            .ok()?;
        let exported = || Some(*driver.get::<*mut c_void>(name.to_bytes_with_nul()).ok()?);
        Some(lookup(name.as_ptr()))
            .filter(|found| !found.is_null())
            .or_else(exported)
    }
}
