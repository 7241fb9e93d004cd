//! The files beside this copy of the library.

use std::fs::{self, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;

use serde::de::DeserializeOwned;

/// `<this library's path>.<ending>`
pub fn beside(ending: &str) -> PathBuf {
    let own = process_path::get_dylib_path().expect("this library's path");
    format!("{}.{ending}", own.display()).into()
}

pub fn description<T: DeserializeOwned>() -> T {
    let path = beside("json");
    let text = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// One write a line, so that processes do not interleave. A read-only folder just has no log.
pub fn log(event: &str, number: usize) {
    let line = format!("{event} {} {number}\n", std::process::id());
    let file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(beside("log"));
    let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
}

pub fn save_source(source: &str) {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let folder = beside("sources");
    fs::create_dir_all(&folder).expect("a folder for the sources");
    fs::write(folder.join(format!("{:016x}.cl", hasher.finish())), source).expect("a saved source");
}
