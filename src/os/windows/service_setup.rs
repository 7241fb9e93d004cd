//! What the installer has this program do, after it has made the service and before it starts it.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use widestring::U16CString;
use windows_service::service::{
    ServiceAccess, ServiceAction, ServiceActionType, ServiceFailureActions,
    ServiceFailureResetPeriod,
};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1, SE_FILE_OBJECT,
    SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetSecurityDescriptorDacl, GetSecurityDescriptorOwner,
    OWNER_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION,
};
use winreg::HKLM;
use winreg::enums::REG_EXPAND_SZ;
use winreg::types::ToRegValue;

use super::settings::SETTINGS;
use super::{NAME, check, system_state_directory};
use crate::model::ListenAddress;

/// `NT SERVICE\opencl-exporter`, as `sc showsid opencl-exporter` prints it.
const ACCOUNT: &str = "S-1-5-80-697615408-794119716-3680076338-1016478372-2371271602";
const RESTART_AFTER: Duration = Duration::from_secs(5);

/// Without an address, the one that is set stays.
pub fn run(listen_address: Option<&OsString>) -> anyhow::Result<()> {
    let listen_address = listen_address.filter(|address| !address.is_empty());
    // A bad one would outlast the failed install, and fail each later one too.
    if let Some(list) = listen_address {
        for address in list.to_string_lossy().split(',') {
            (address.parse::<ListenAddress>())
                .map_err(|cause| anyhow!("LISTEN_ADDRESS={address}: {cause}"))?;
        }
    }
    let directory = system_state_directory();
    make_state_directory(&directory).with_context(|| directory.display().to_string())?;
    register_event_source().context("the event log's source")?;
    restart_on_failure().context("the restart on failure")?;
    let (settings, _) = HKLM.create_subkey(SETTINGS).context(SETTINGS)?;
    if let Some(address) = listen_address {
        settings.set_value("OPENCL_EXPORTER_WEB_LISTEN_ADDRESS", address)?;
    }
    Ok(())
}

/// In %ProgramData% any user may add files, and so could clear a verdict or pause the probes.
fn make_state_directory(directory: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(directory)?;
    ensure!(!directory.is_symlink(), "it is a link; remove it");
    // The system and administrators may do anything, the service may modify, and users may read.
    let rights = format!(
        "O:BAD:(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1301bf;;;{ACCOUNT})(A;OICI;0x1200a9;;;BU)"
    );
    let rights = U16CString::from_str(rights)?;
    let path = U16CString::from_os_str(directory)?;
    let parts = OWNER_SECURITY_INFORMATION
        | DACL_SECURITY_INFORMATION
        | PROTECTED_DACL_SECURITY_INFORMATION;
    let (mut descriptor, mut owner, mut list, mut unused) = (null_mut(), null_mut(), null_mut(), 0);
    // SAFETY: both strings end in NUL. `owner` and `list` point into `descriptor`, which is freed last.
    let status = unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rights.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor,
            null_mut(),
        ))?;
        check(GetSecurityDescriptorOwner(
            descriptor,
            &raw mut owner,
            &raw mut unused,
        ))?;
        check(GetSecurityDescriptorDacl(
            descriptor,
            &raw mut unused,
            &raw mut list,
            &raw mut unused,
        ))?;
        let status = SetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            parts,
            owner,
            null_mut(),
            list,
            null_mut(),
        );
        LocalFree(descriptor);
        status
    };
    ensure!(status == 0, io::Error::from_raw_os_error(status as i32));
    Ok(())
}

/// Windows' own EventCreate.exe has messages that are only their text.
fn register_event_source() -> io::Result<()> {
    let source = format!(r"SYSTEM\CurrentControlSet\Services\EventLog\Application\{NAME}");
    let mut file = r"%SystemRoot%\System32\EventCreate.exe".to_reg_value();
    file.vtype = REG_EXPAND_SZ;
    (HKLM.create_subkey(source)?.0).set_raw_value("EventMessageFile", &file)
}

fn restart_on_failure() -> windows_service::Result<()> {
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    let service =
        manager.open_service(NAME, ServiceAccess::CHANGE_CONFIG | ServiceAccess::START)?;
    // The last action stands for every later failure too.
    let restart = ServiceAction {
        action_type: ServiceActionType::Restart,
        delay: RESTART_AFTER,
    };
    service.update_failure_actions(ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::Never,
        reboot_msg: None,
        command: None,
        actions: Some(vec![restart]),
    })
}
