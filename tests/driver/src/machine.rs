//! The platforms and devices that this copy presents. Their addresses are their OpenCL handles.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;

use opencl_sys::cl_uint;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::dispatch::{DISPATCH, Dispatch};
use crate::faults::{DeviceFaults, PlatformFaults};
use crate::files;
use crate::properties::{self, Answer, Answers};

pub static MACHINE: LazyLock<Machine> = LazyLock::new(load);

pub struct Machine {
    pub platforms: Vec<Platform>,
    /// The library that runs the kernels.
    pub runtime: String,
}

#[repr(C)]
pub struct Platform {
    dispatch: &'static Dispatch,
    pub answers: Answers,
    pub faults: PlatformFaults,
    pub devices: Vec<Device>,
}

#[repr(C)]
pub struct Device {
    dispatch: &'static Dispatch,
    pub answers: Answers,
    pub faults: DeviceFaults,
    pub platform: usize,
    pub position: usize,
    pub launches: AtomicUsize,
    pub reads: AtomicUsize,
    pub reads_since_launch: AtomicUsize,
}

impl Device {
    /// A `cl_ulong` or `size_t` property, where it is well formed.
    pub fn number(&self, code: cl_uint) -> Option<usize> {
        match self.answers.get(&code)? {
            Answer::Bytes(bytes) => Some(usize::from_le_bytes(bytes[..].try_into().ok()?)),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
struct MachineEntry {
    platforms: Vec<PlatformEntry>,
    runtime: Option<String>,
}

#[derive(Deserialize)]
struct PlatformEntry {
    #[serde(default)]
    devices: Vec<DeviceEntry>,
    #[serde(default)]
    faults: PlatformFaults,
    #[serde(flatten)]
    properties: Map<String, Value>,
}

#[derive(Deserialize)]
struct DeviceEntry {
    #[serde(default)]
    faults: DeviceFaults,
    #[serde(flatten)]
    properties: Map<String, Value>,
}

impl DeviceEntry {
    fn properties_at(&self, position: usize) -> Map<String, Value> {
        let mut properties = self.properties.clone();
        if self.faults.new_uuid != 0 {
            let uuid = format!("{:016x}{position:016x}", std::process::id());
            properties.insert("CL_DEVICE_UUID_KHR".into(), uuid.into());
        }
        properties
    }
}

fn load() -> Machine {
    let entry: MachineEntry = files::description();
    files::log("load", 0);
    let platforms: Vec<_> = entry
        .platforms
        .into_iter()
        .enumerate()
        .map(platform)
        .collect();
    for platform in &platforms {
        platform.faults.on_load();
    }
    let runtime = entry.runtime.unwrap_or_else(|| "libpocl.so.2".into());
    Machine { platforms, runtime }
}

fn platform((index, entry): (usize, PlatformEntry)) -> Platform {
    let device = |(position, entry): (usize, DeviceEntry)| Device {
        dispatch: &DISPATCH,
        answers: properties::of_device(entry.properties_at(position)),
        faults: entry.faults,
        platform: index,
        position,
        launches: AtomicUsize::new(0),
        reads: AtomicUsize::new(0),
        reads_since_launch: AtomicUsize::new(0),
    };
    let is_listed = |(_, entry): &(usize, DeviceEntry)| {
        entry
            .faults
            .listed_while
            .as_deref()
            .is_none_or(Path::exists)
    };
    let listed = entry.devices.into_iter().enumerate().filter(is_listed);
    Platform {
        dispatch: &DISPATCH,
        answers: properties::of_platform(entry.properties),
        faults: entry.faults,
        devices: listed.map(device).collect(),
    }
}
