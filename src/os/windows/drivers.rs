//! The installed drivers, found where the Khronos loader looks for them.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use widestring::U16CStr;
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    DIGCF_PRESENT, GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT, SP_DEVINFO_DATA,
    SPDRP_DRIVER, SetupDiDestroyDeviceInfoList, SetupDiEnumDeviceInfo, SetupDiGetClassDevsW,
    SetupDiGetDeviceRegistryPropertyW,
};
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::core::GUID;
use winreg::HKLM;
use winreg::types::FromRegValue;

use super::{check, is_elevated};
use crate::model::{Driver, Text};
use crate::os::driver_list::{distinct, from_library};
use crate::os::variable;

pub const LOADER: &str = "OpenCL.dll";
/// The loader always adds the registry's drivers to those that it is told of.
pub const LOADER_TAKES_ONE_DRIVER: bool = false;
pub(super) const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// As the Khronos loader does, an elevated process ignores it: any user may have set it.
pub(super) const DRIVERS_VARIABLE: &str = "OCL_ICD_FILENAMES";
const DEVICE_CLASSES: &str = r"SYSTEM\CurrentControlSet\Control\Class";

/// An error is this process's own trouble, and says nothing about what is installed.
pub fn installed_drivers() -> io::Result<Vec<Driver>> {
    let mut libraries = Vec::new();
    for class in [GUID_DEVCLASS_DISPLAY, GUID_DEVCLASS_SOFTWARECOMPONENT] {
        libraries.extend(driver_keys(&class)?.into_iter().filter_map(library_of));
    }
    libraries.extend(registered()?);
    let named = variable(DRIVERS_VARIABLE).filter(|_| !is_elevated());
    libraries.extend(named.iter().flat_map(std::env::split_paths));
    libraries.retain(|library| library != Path::new(""));
    // The file's own name stays through an upgrade, while its folder in the driver store changes.
    let named = |library: PathBuf| {
        let name = library.file_stem().unwrap_or(library.as_os_str());
        from_library(Text::new(name.to_string_lossy().to_lowercase()), library)
    };
    let found = libraries.into_iter().map(named).collect();
    Ok(distinct(found, LOADER, locate))
}

/// The file that a name or a path leads to.
pub(super) fn locate(library: &OsStr) -> Option<PathBuf> {
    let program = std::env::current_exe().ok();
    let beside = program.as_deref().and_then(Path::parent).map(PathBuf::from);
    let system = variable("SystemRoot").map(|root| Path::new(&root).join("System32"));
    let path = variable("PATH").unwrap_or_default();
    let mut folders = (beside.into_iter().chain(system)).chain(std::env::split_paths(&path));
    folders.find_map(|folder| folder.join(library).canonicalize().ok())
}

/// A value other than 0 turns a driver off.
fn registered() -> io::Result<Vec<PathBuf>> {
    let key = match HKLM.open_subkey(VENDORS) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened?,
    };
    let mut libraries = Vec::new();
    for entry in key.enum_values() {
        let (library, value) = entry?;
        libraries.extend(matches!(u32::from_reg_value(&value), Ok(0)).then(|| library.into()));
    }
    Ok(libraries)
}

fn library_of(driver_key: OsString) -> Option<PathBuf> {
    let key = HKLM.open_subkey(Path::new(DEVICE_CLASSES).join(driver_key));
    // It is one string or a list, of which the loader takes the first.
    let names: String = key.ok()?.get_value("OpenCLDriverName").ok()?;
    Some(names.lines().next()?.into())
}

/// Of the devices that are present. The registry also keeps those of cards that are long gone.
fn driver_keys(class: &GUID) -> io::Result<Vec<OsString>> {
    // SAFETY: the class is a live value, and the other pointers may be null.
    let devices = unsafe { SetupDiGetClassDevsW(class, null(), null_mut(), DIGCF_PRESENT) };
    check((devices != INVALID_HANDLE_VALUE as isize).into())?;
    let mut keys = Vec::new();
    for index in 0.. {
        let mut device = SP_DEVINFO_DATA {
            cbSize: size_of::<SP_DEVINFO_DATA>() as u32,
            ..SP_DEVINFO_DATA::default()
        };
        // SAFETY: the list is open, and `device` tells its own size.
        if unsafe { SetupDiEnumDeviceInfo(devices, index, &raw mut device) } == 0 {
            break;
        }
        let mut key = [0_u16; 256];
        let (start, room) = (key.as_mut_ptr().cast(), size_of_val(&key) as u32);
        // SAFETY: it writes at most `room` bytes. A device without a driver leaves the key empty.
        unsafe {
            SetupDiGetDeviceRegistryPropertyW(
                devices,
                &device,
                SPDRP_DRIVER,
                null_mut(),
                start,
                room,
                null_mut(),
            )
        };
        let key = U16CStr::from_slice_truncate(&key).ok();
        keys.extend(key.filter(|key| !key.is_empty()).map(U16CStr::to_os_string));
    }
    // SAFETY: the list is not used again.
    unsafe { SetupDiDestroyDeviceInfoList(devices) };
    // So that two drivers of one name keep their order.
    keys.sort();
    Ok(keys)
}

/// # Safety
/// It runs the library's own code.
pub unsafe fn load_driver(library: &OsStr) -> Result<libloading::Library, libloading::Error> {
    // A driver's other libraries lie beside it. The flag is defined only for a whole path.
    let flags = match Path::new(library).is_absolute() {
        true => LOAD_WITH_ALTERED_SEARCH_PATH,
        false => 0,
    };
    // SAFETY: passed on to the caller.
    unsafe { Library::load_with_flags(library, flags) }.map(Into::into)
}

/// Where older drivers put NVML, off the search path.
pub fn old_place_of_nvml() -> Option<PathBuf> {
    Some(Path::new(&variable("ProgramFiles")?).join(r"NVIDIA Corporation\NVSMI\nvml.dll"))
}
