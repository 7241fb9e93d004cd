//! What a survey tells its user on the way.

use super::terminal;
use crate::health::setup;
use crate::model::{Device, Snapshot};
use crate::store::StateDirectory;

pub const NO_DRIVER_MAY_BE_USED: &str =
    "no driver may be used: `pause --all` is in force until `opencl-exporter resume`";

pub fn probing(number: usize, count: usize, device: &Device) {
    terminal::progress(&format!(
        "Probing {number} of {count}: {}",
        device.description.model
    ));
}

pub fn waiting() {
    terminal::progress("Waiting for another probe on this host");
}

pub fn done() {
    terminal::progress("");
}

pub fn unmatched_exclusions(snapshot: &Snapshot) {
    setup::unmatched(snapshot).for_each(|problem| terminal::complain("warning", &problem.text));
}

pub fn wrong_result_is_lost(device: &Device, directory: &StateDirectory, error: &std::io::Error) {
    let (id, path) = (&device.id, directory.path().display());
    let text = format!(
        "the wrong result of {id} will be forgotten, since {path} cannot be written: {error}"
    );
    terminal::complain("warning", &text);
}
