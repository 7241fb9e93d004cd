//! The service's settings: values in the registry, named as the variables are.

use widestring::{U16CStr, U16CString};
use windows_sys::Win32::System::Environment::ExpandEnvironmentStringsW;
use winreg::enums::REG_EXPAND_SZ;
use winreg::types::FromRegValue;
use winreg::{HKLM, RegValue};

use super::{DRIVERS_VARIABLE, VENDORS, is_elevated};
use crate::os::{ServiceSettings, Variable, variable};

pub(super) const SETTINGS: &str = r"SOFTWARE\opencl-exporter";
const MAX_VARIABLE_LENGTH: usize = 1 << 15;

pub fn service_settings() -> ServiceSettings {
    let mut settings = ServiceSettings::default();
    let key = HKLM.open_subkey(SETTINGS);
    let text_of = |name: &str, value: RegValue| {
        let number = || u32::from_reg_value(&value).map(|number| number.to_string());
        // A list of strings comes as lines.
        let text = String::from_reg_value(&value).or_else(|_| number()).ok()?;
        let text = match value.vtype {
            REG_EXPAND_SZ => expanded(&text)?,
            _ => text,
        };
        // Explorer's "Copy as path" adds quotes.
        let unquoted = (text.trim().strip_prefix('"')).and_then(|rest| rest.strip_suffix('"'));
        let text = unquoted.unwrap_or(text.trim()).replace('\n', ",");
        let is_valid = !name.is_empty() && !name.contains(['=', '\0']) && !text.contains('\0');
        is_valid.then_some(text)
    };
    let values = key.iter().flat_map(|key| key.enum_values());
    for (name, value) in values.map_while(Result::ok) {
        let origin = format!(r"HKLM\{SETTINGS}");
        match text_of(&name, value) {
            Some(value) => _ = settings.variables.insert(name, Variable { value, origin }),
            None => settings.ignored.push(format!(
                "{origin}: {name} has no effect, since it is no string or number"
            )),
        }
    }
    let is_set =
        variable(DRIVERS_VARIABLE).is_some() || settings.variables.contains_key(DRIVERS_VARIABLE);
    settings.ignored.extend((is_set && is_elevated()).then(|| {
        format!(r"{DRIVERS_VARIABLE} has no effect in an elevated process: register the driver under HKLM\{VENDORS}")
    }));
    settings
}

/// With each `%VARIABLE%` filled in. For bad UTF-16, winsafe would give an error text as the value.
fn expanded(text: &str) -> Option<String> {
    let text = U16CString::from_str_truncate(text);
    let mut room = vec![0; MAX_VARIABLE_LENGTH];
    // SAFETY: the text ends in NUL, and no more than the stated length is written.
    unsafe { ExpandEnvironmentStringsW(text.as_ptr(), room.as_mut_ptr(), room.len() as u32) };
    U16CStr::from_slice_truncate(&room).ok()?.to_string().ok()
}
