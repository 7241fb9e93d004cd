//! The list of drivers, however the system has found them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use crate::model::{Driver, Source, Text};

pub fn from_library(name: Text, library: PathBuf) -> Driver {
    let source = Source::Library {
        library: library.into(),
        icd_file: None,
    };
    Driver { name, source }
}

/// Keeps the first name of each library, and gives no two drivers one name. Never empty: with
/// nothing registered, the loader itself is the one driver to ask.
pub fn distinct(
    found: Vec<Driver>,
    loader: &str,
    locate: impl Fn(&OsStr) -> Option<PathBuf>,
) -> Vec<Driver> {
    if found.is_empty() {
        let (name, source) = (loader.into(), Source::Loader);
        return vec![Driver { name, source }];
    }
    let (mut files, mut names) = (BTreeSet::new(), BTreeSet::new());
    let mut drivers = Vec::new();
    for mut driver in found {
        if let Source::Library { library, .. } = &driver.source
            && !files.insert(locate(library).unwrap_or_else(|| library.into()))
        {
            continue;
        }
        let (base, mut copy) = (driver.name.clone(), 1);
        while !names.insert(driver.name.clone()) {
            copy += 1;
            driver.name = format!("{base}-{copy}").into();
        }
        drivers.push(driver);
    }
    drivers
}
