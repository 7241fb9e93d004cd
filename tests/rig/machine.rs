//! Recorded machines, and altered copies of their platforms.

use std::fs;

use serde_json::{Value, json};

use super::repository;

/// One platform in the form of `tests/machines/`. Each method returns an altered copy.
#[derive(Clone, Debug)]
pub struct Platform(pub Value);

pub fn machine_names() -> Vec<String> {
    let files = fs::read_dir(repository("tests/machines")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names
        .filter_map(|name| Some(name.strip_suffix(".json")?.to_owned()))
        .collect();
    names.sort();
    names
}

pub fn machine(name: &str) -> Vec<Platform> {
    let text = fs::read(repository(&format!("tests/machines/{name}.json"))).unwrap();
    let machine: Value = serde_json::from_slice(&text).unwrap();
    let platforms = machine["platforms"].as_array().unwrap();
    platforms.iter().cloned().map(Platform).collect()
}

/// The first platform of a recorded machine.
pub fn platform(name: &str) -> Platform {
    machine(name).remove(0)
}

/// This many RTX 2080 Ti (ten at most), at `0000:1a:00.0`, `0000:1b:00.0`, `0000:1c:00.0` and on.
pub fn gpu(count: usize) -> Platform {
    platform("nvidia-10x-rtx2080ti").only(&Vec::from_iter(0..count))
}

/// A property's value as exactly these bytes.
pub fn raw(bytes: &[u8]) -> Value {
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    json!({ "bytes": hex })
}

impl Platform {
    pub fn devices(&self) -> &[Value] {
        self.0["devices"].as_array().unwrap()
    }

    /// Keeps the devices at these positions, in this order.
    pub fn only(&self, positions: &[usize]) -> Self {
        let devices: Vec<_> = positions
            .iter()
            .map(|&at| self.devices()[at].clone())
            .collect();
        self.set("devices", devices)
    }

    pub fn set(&self, property: &str, value: impl Into<Value>) -> Self {
        self.altered(|platform| platform[property] = value.into())
    }

    pub fn set_device(&self, position: usize, property: &str, value: impl Into<Value>) -> Self {
        self.altered(|platform| platform["devices"][position][property] = value.into())
    }

    pub fn set_devices(&self, property: &str, value: impl Into<Value> + Clone) -> Self {
        let set = |platform: Self, position| platform.set_device(position, property, value.clone());
        (0..self.devices().len()).fold(self.clone(), set)
    }

    /// `tests/driver/src/faults.rs` lists the faults.
    pub fn fault(&self, name: &str, value: impl Into<Value>) -> Self {
        self.altered(|platform| platform["faults"][name] = value.into())
    }

    pub fn device_fault(&self, position: usize, name: &str, value: impl Into<Value>) -> Self {
        self.altered(|platform| platform["devices"][position]["faults"][name] = value.into())
    }

    fn altered(&self, change: impl FnOnce(&mut Value)) -> Self {
        let mut copy = self.clone();
        change(&mut copy.0);
        copy
    }
}
