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

const MAX_PLATFORMS: usize = 64;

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
        let loaded = unsafe { os::load_driver(library) }.map_err(|error| {
            failure(&format!(
                "cannot be loaded: {:#}",
                anyhow::Error::new(error)
            ))
        })?;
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
        let (mut count, mut ids) = (0, vec![null_mut(); MAX_PLATFORMS]);
        // SAFETY: the first call only counts, and the second gets room for that many.
        let mut status = unsafe { (self.list)(0, null_mut(), &raw mut count) };
        if status == CL_SUCCESS && count > 0 {
            let room = count.min(MAX_PLATFORMS as cl_uint);
            // SAFETY: as above.
            status = unsafe { (self.list)(room, ids.as_mut_ptr(), null_mut()) };
        }
        ids.retain(|id: &cl_platform_id| !id.is_null());
        match status {
            CL_SUCCESS | CL_PLATFORM_NOT_FOUND_KHR => Ok(ids),
            refused => Err(in_call("clIcdGetPlatformIDsKHR")(refused).into()),
        }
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
