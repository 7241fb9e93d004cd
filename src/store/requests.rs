//! Changes in files, which wait until their effect has been saved. Until then, whoever reads the
//! state carries them out for itself.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::ReadError;
use super::{StateDirectory, Stored, reserve};
use crate::model::{Change, Request, Text, Timestamp};

/// The names of the forget files stand whole, and those of the others without this.
const PREFIX: &str = "request-";
const FORGET_PREFIX: &str = "forget-";

impl Stored for Request {}

/// What `forget` left up to release 0.2.0.
#[derive(Serialize, Deserialize)]
struct ForgetFile {
    forget: Forget,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Forget {
    DeviceId(Text),
    Missing,
}

impl Stored for ForgetFile {}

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
    let write = || request.write(&path(directory, &name));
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
    let names = |prefix| {
        directory
            .files(prefix, ".json")
            .unwrap_or_default()
            .into_iter()
    };
    let forgets = names(FORGET_PREFIX).map(|(name, path)| (format!("{FORGET_PREFIX}{name}"), path));
    let read = |(name, path): (String, PathBuf)| {
        let request = match name.starts_with(FORGET_PREFIX) {
            true => read_forget_file(&path),
            false => Request::read(&path),
        };
        let explain = |error| format!("the request {} {error}", path.display()).into();
        Some(Pending {
            name,
            request: request.transpose()?.map_err(explain),
        })
    };
    let files = names(PREFIX)
        .chain(forgets)
        .filter(|_| !directory.has_leftovers());
    files.filter_map(read).collect()
}

fn read_forget_file(path: &std::path::Path) -> Result<Option<Request>, ReadError> {
    let id = ForgetFile::read(path)?.map(|file| match file.forget {
        Forget::DeviceId(id) => Some(id),
        Forget::Missing => None,
    });
    Ok(id.map(|id| Request::new(Timestamp::now(), Change::ForgetMissing(id))))
}

/// One that stays is harmless: the history knows that it was carried out.
pub fn remove(directory: &StateDirectory, name: &str) {
    let _ = std::fs::remove_file(path(directory, name));
}

/// False also where that cannot be told.
pub fn is_gone(directory: &StateDirectory, name: &str) -> bool {
    directory.lacks(&file_name(name))
}

pub(super) fn path(directory: &StateDirectory, name: &str) -> PathBuf {
    directory.path().join(file_name(name))
}

fn file_name(name: &str) -> String {
    let prefix = if name.starts_with(FORGET_PREFIX) {
        ""
    } else {
        PREFIX
    };
    format!("{prefix}{name}.json")
}
