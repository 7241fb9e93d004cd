//! Changes in files, which wait until their effect has been saved. Until then, whoever reads the
//! state carries them out for itself.

use std::io;
use std::path::PathBuf;

use serde::Deserialize;

use super::directory::lacks;
use super::{StateDirectory, file, reserve};
use crate::model::{Change, Request, Text, Timestamp};

/// The names of the forget files stand whole, and those of the others without this.
const PREFIX: &str = "request-";
const FORGET_PREFIX: &str = "forget-";

/// What `forget` left up to release 0.2.0.
#[derive(Deserialize)]
struct ForgetFile {
    forget: Forget,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Forget {
    DeviceId(Text),
    Missing,
}

impl ForgetFile {
    fn into_request(self) -> Request {
        let id = match self.forget {
            Forget::DeviceId(id) => Some(id),
            Forget::Missing => None,
        };
        Request::new(Timestamp::now(), Change::ForgetMissing(id))
    }
}

pub struct Pending {
    /// The part of its file's name that differs from request to request.
    pub name: String,
    /// The error names the file.
    pub request: Result<Request, Text>,
}

/// Gives its name. It takes the place of those that it supersedes, so that they do not pile up.
pub fn place(directory: &StateDirectory, request: &Request) -> io::Result<String> {
    directory.create()?;
    directory.remove_leftovers()?;
    let earlier = pending(directory);
    let number = |pending: &Pending| pending.name.split('-').next()?.parse::<u64>().ok();
    let last = earlier.iter().filter_map(number).max().unwrap_or(0);
    let name = format!("{:010}-{:08x}", last.saturating_add(1), fastrand::u32(..));
    let write = || file::write(&path(directory, &name), request);
    if request.change.is_routine() {
        write()?;
        reserve::keep(directory);
    } else {
        reserve::spend_on(directory, write)?;
    }
    for old in earlier {
        if (old.request).is_ok_and(|old| request.change.supersedes(&old.change)) {
            remove(directory, &old.name);
        }
    }
    Ok(name)
}

/// In the order in which they were placed.
pub fn pending(directory: &StateDirectory) -> Vec<Pending> {
    let files = |prefix| directory.files(prefix, ".json").unwrap_or_default();
    let forgets = files(FORGET_PREFIX).into_iter();
    let forgets = forgets.map(|(name, path)| (format!("{FORGET_PREFIX}{name}"), path));
    let read = |(name, path): (String, PathBuf)| {
        let request = match name.starts_with(FORGET_PREFIX) {
            true => file::read(&path).transpose()?.map(ForgetFile::into_request),
            false => file::read(&path).transpose()?,
        };
        let explain = |error| format!("the request {} {error}", path.display()).into();
        let request = request.map_err(explain);
        Some(Pending { name, request })
    };
    let all = files(PREFIX).into_iter().chain(forgets);
    let own = all.filter(|_| !directory.has_leftovers());
    own.filter_map(read).collect()
}

/// One that stays is harmless: the history knows that it was carried out.
pub fn remove(directory: &StateDirectory, name: &str) {
    let _ = std::fs::remove_file(path(directory, name));
}

/// False also where that cannot be told.
pub fn is_gone(directory: &StateDirectory, name: &str) -> bool {
    lacks(&path(directory, name))
}

pub(super) fn path(directory: &StateDirectory, name: &str) -> PathBuf {
    match name.starts_with(FORGET_PREFIX) {
        true => directory.join(format!("{name}.json")),
        false => directory.join(format!("{PREFIX}{name}.json")),
    }
}
