//! Platforms, devices and their raw properties.

use std::ffi::{OsStr, c_void};
use std::path::Path;
use std::ptr::null_mut;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM};
use opencl3::error_codes::{CL_DEVICE_NOT_FOUND, CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::types::{cl_device_id, cl_device_type, cl_int, cl_platform_id};

use super::error::{CallError, in_call};
use super::loader;
use crate::host::sysfs;
use crate::model::{Detail, DeviceReport, DriverFailure, Enumeration, PlatformReport, Properties};
use crate::properties::{self, Property};

/// A longer one is a garbled length, and no text that could be cut short.
const MAX_ANSWER_BYTES: usize = 1 << 26;

pub struct Device {
    pub id: cl_device_id,
    pub platform: cl_platform_id,
    pub report: DeviceReport,
}

/// Lists one driver, or without one whatever the loader finds. Creates no context.
pub fn enumerate(library: Option<&OsStr>, detail: Detail, sysfs: &Path) -> Enumeration {
    let ids = loader::platform_ids(library)?.into_iter();
    ids.map(|id| Ok(list(id, detail, sysfs)?.0)).collect()
}

/// Those of all its platforms.
pub fn devices(library: Option<&OsStr>, sysfs: &Path) -> Result<Vec<Device>, DriverFailure> {
    let mut devices = Vec::new();
    for platform in loader::platform_ids(library)? {
        let (listed, ids) = list(platform, Detail::Basic, sysfs)?;
        for (id, report) in ids.into_iter().zip(listed.devices) {
            devices.push(Device {
                id,
                platform,
                report,
            });
        }
    }
    Ok(devices)
}

/// Also gives the id of each device.
fn list(
    platform: cl_platform_id,
    detail: Detail,
    sysfs: &Path,
) -> Result<(PlatformReport, Vec<cl_device_id>), CallError> {
    let answers = properties::collect(properties::PLATFORM, |code| {
        bounded(|size, out, needed| {
            (cl3::load_library().as_ref().ok()?)
                .clGetPlatformInfo(platform, code, size, out, needed)
        })
    });
    let mut ids = device_ids(platform, CL_DEVICE_TYPE_ALL).map_err(in_call("clGetDeviceIDs"))?;
    // "All" leaves out custom devices, a type that drivers before 1.2 refuse or ignore.
    for custom in device_ids(platform, CL_DEVICE_TYPE_CUSTOM).unwrap_or_default() {
        if !ids.contains(&custom) {
            ids.push(custom);
        }
    }
    let report = |&id| {
        let properties = match detail {
            Detail::Basic => ask(id, properties::basic()),
            Detail::Everything => ask(id, properties::DEVICE),
        };
        DeviceReport {
            description: properties::describe(&answers, &properties),
            properties,
        }
    };
    let mut devices: Vec<_> = ids.iter().map(report).collect();
    let without_domain = (devices.iter_mut())
        .filter(|report| !properties::tells_pci_domain(&report.properties))
        .map(|report| &mut report.description);
    sysfs::settle_domains(sysfs, without_domain.collect());
    let listed = PlatformReport {
        properties: answers,
        devices,
    };
    Ok((listed, ids))
}

pub fn ask<'a>(device: cl_device_id, rows: impl IntoIterator<Item = &'a Property>) -> Properties {
    properties::collect(rows, |code| {
        bounded(|size, out, needed| {
            (cl3::load_library().as_ref().ok()?).clGetDeviceInfo(device, code, size, out, needed)
        })
    })
}

/// Asks for an answer's length and then for the answer. The crate's own helpers allocate
/// whatever length a driver claims, and return memory that it left unwritten.
fn bounded(call: impl Fn(usize, *mut c_void, *mut usize) -> Option<cl_int>) -> Option<Vec<u8>> {
    let mut size = 0;
    if call(0, null_mut(), &raw mut size)? != CL_SUCCESS || !(1..=MAX_ANSWER_BYTES).contains(&size)
    {
        return None;
    }
    // Some drivers write a NUL past the length that they gave.
    let mut answer = vec![0_u8; size + 8];
    let status = call(size, answer.as_mut_ptr().cast(), null_mut())?;
    answer.truncate(size);
    (status == CL_SUCCESS).then_some(answer)
}

fn device_ids(platform: cl_platform_id, of: cl_device_type) -> Result<Vec<cl_device_id>, cl_int> {
    loader::handles(CL_DEVICE_NOT_FOUND, |room, out, count| {
        let loader = cl3::load_library().as_ref().ok();
        let status = loader.and_then(|it| it.clGetDeviceIDs(platform, of, room, out, count));
        status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE)
    })
}
