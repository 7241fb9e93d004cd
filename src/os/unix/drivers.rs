//! The installed drivers, found where a loader looks for them.
#![expect(unsafe_code, reason = "it loads a library")]

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::libraries::Folders;
use crate::model::{Driver, Source, Text};
use crate::os::driver_list::{distinct, from_library};
use crate::os::{read_file, variable};

pub const LOADER: &str = "libOpenCL.so.1";
const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";
const MAX_ICD_FILE_BYTES: u64 = 8192;

/// The loader can be told to load one driver only.
pub const LOADER_TAKES_ONE_DRIVER: bool = true;

/// An error is this process's own trouble, and says nothing about what is installed.
pub fn installed_drivers() -> io::Result<Vec<Driver>> {
    Search::from_environment().drivers()
}

/// # Safety
/// It runs the library's own code.
pub unsafe fn load_driver(library: &OsStr) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: passed on to the caller.
    unsafe { libloading::Library::new(library) }
}

/// Where older drivers put NVML, if that is off the search path.
pub fn old_place_of_nvml() -> Option<PathBuf> {
    None
}

/// The variables that tell a loader where to look.
#[derive(Default)]
pub(super) struct Search {
    vendors: Option<OsString>,
    filenames: Option<OsString>,
    vendor_path: Option<OsString>,
}

impl Search {
    pub fn from_environment() -> Self {
        Self {
            vendors: variable("OCL_ICD_VENDORS"),
            filenames: variable("OCL_ICD_FILENAMES"),
            vendor_path: variable("OPENCL_VENDOR_PATH"),
        }
    }

    /// The folder of `.icd` files in effect.
    pub fn folder(&self) -> PathBuf {
        let vendors = self.vendors.as_deref().filter(|it| is_folder(it));
        let folder = vendors.or(self.vendor_path.as_deref());
        folder.unwrap_or(SYSTEM_VENDORS.as_ref()).into()
    }

    fn drivers(&self) -> io::Result<Vec<Driver>> {
        let folder = self.folder();
        let mut found = match self.vendors.as_deref().filter(|&vendors| vendors != folder) {
            Some(file) if is_icd_file(file) => {
                let in_folder = Some(folder.join(file)).filter(|path| path.exists());
                Vec::from_iter(from_icd_file(in_folder.unwrap_or(file.into()))?)
            }
            Some(library) => vec![named_by_file(library.into())],
            None => from_folder(&folder)?,
        };
        let listed = self.filenames.iter().flat_map(std::env::split_paths);
        let listed = listed.filter(|path| path != Path::new(""));
        found.extend(listed.map(named_by_file));
        let folders = Folders::read();
        Ok(distinct(found, LOADER, |library| folders.locate(library)))
    }
}

fn is_icd_file(name: &OsStr) -> bool {
    name.as_bytes().ends_with(b".icd")
}

/// Also a name that leads nowhere, unless it looks like that of a file.
fn is_folder(name: &OsStr) -> bool {
    let path = Path::new(name);
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    path.is_dir() || !(path.is_file() || is_icd_file(name) || file_name.contains(".so"))
}

fn from_folder(folder: &Path) -> io::Result<Vec<Driver>> {
    let entries = match folder.read_dir() {
        Ok(entries) => entries,
        Err(error) if is_own_trouble(&error) => return Err(error),
        Err(_) => return Ok(Vec::new()),
    };
    let mut files: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect()?;
    files.retain(|file| file.extension() == Some("icd".as_ref()) && !file.is_dir());
    files.sort_by(|a, b| a.file_stem().cmp(&b.file_stem()));
    let drivers = files.into_iter().map(from_icd_file);
    drivers.filter_map(Result::transpose).collect()
}

/// None for a file that was removed while the folder was read.
fn from_icd_file(file: PathBuf) -> io::Result<Option<Driver>> {
    let mut name = Text::new(file.file_stem().unwrap_or_default().to_string_lossy());
    if name.is_empty() {
        name = "unknown".into();
    }
    let skipped = |cause: &str| {
        let file = file.display();
        Source::BadIcdFile(format!("loaders skip {file} because {cause}").into())
    };
    let source = match read_file(&file, MAX_ICD_FILE_BYTES) {
        Err(error) if is_own_trouble(&error) => return Err(error),
        Err(error) if error.kind() == ErrorKind::NotFound && !file.is_symlink() => return Ok(None),
        Err(error) => skipped(&format!("it cannot be read: {error}")),
        Ok(content) => match named_library(&content) {
            Ok(library) => Source::Library {
                library: library.into(),
                icd_file: Some(file),
            },
            Err(cause) => skipped(cause),
        },
    };
    Ok(Some(Driver { name, source }))
}

/// Loaders take the first line to the letter, up to any NUL. ocl-icd ignores what follows it.
fn named_library(content: &[u8]) -> Result<&OsStr, &'static str> {
    let mut lines = content.split(|byte| b"\n\0".contains(byte));
    let line = lines.next().unwrap_or_default();
    Err(match line {
        _ if content.trim_ascii().is_empty() => "it is empty",
        [] if content.starts_with(b"\n") => "it begins with a blank line",
        [] => "it is not text",
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "it begins with a byte order mark"
        }
        _ if line.contains(&b'\r') => "it has Windows line endings (CRLF)",
        _ if line.trim_ascii() != line => "it has spaces around the library's name",
        _ => return Ok(OsStr::from_bytes(line)),
    })
}

fn named_by_file(library: PathBuf) -> Driver {
    let name = library.file_name().unwrap_or(library.as_os_str());
    from_library(Text::new(name.to_string_lossy()), library)
}

fn is_own_trouble(error: &io::Error) -> bool {
    let code = error.raw_os_error();
    matches!(code, Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(search: &Search) -> Vec<String> {
        let drivers = search.drivers().unwrap();
        drivers
            .iter()
            .map(|driver| driver.name.to_string())
            .collect()
    }

    #[test]
    fn each_form_that_loaders_skip_has_its_cause() {
        for (content, cause) in [
            (&b"\n"[..], "empty"),
            (b"\xef\xbb\xbfliba.so\n", "byte order mark"),
            (b"liba.so\r\n", "CRLF"),
            (b"\nliba.so\n", "blank line"),
            (b"liba.so \n", "spaces"),
            (b"\0", "not text"),
        ] {
            assert!(
                named_library(content).unwrap_err().contains(cause),
                "{cause}"
            );
        }
        for content in [
            &b"liba.so"[..],
            b"liba.so\n\n",
            b"liba.so\n# a note\r\n",
            b"liba.so\0",
        ] {
            assert_eq!(named_library(content).unwrap(), "liba.so");
        }
    }

    #[test]
    fn two_spellings_of_one_library_are_one_driver() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::write(path("liba.so.1"), "").unwrap();
        std::os::unix::fs::symlink("liba.so.1", path("liba.so")).unwrap();
        for (file, library) in [("a.icd", "liba.so"), ("a-copy.icd", "liba.so.1")] {
            std::fs::write(path(file), path(library).as_os_str().as_bytes()).unwrap();
        }
        let search = Search {
            vendor_path: Some(folder.path().into()),
            filenames: Some("/x/libb.so::/y/libb.so".into()),
            ..Search::default()
        };
        assert_eq!(names(&search), ["a", "libb.so", "libb.so-2"]);
    }

    #[test]
    fn vendors_may_name_a_library_or_a_folder_that_is_not_there() {
        let search = |vendors: &str| Search {
            vendors: Some(vendors.into()),
            ..Search::default()
        };
        assert_eq!(names(&search("libone.so.2")), ["libone.so.2"]);
        assert_eq!(names(&search("/no/such/folder/")), [LOADER]);
    }
}
