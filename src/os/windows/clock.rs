//! The clocks that count from the boot.

use std::sync::LazyLock;
use std::time::Duration;

use winreg::HKLM;

const BOOT_COUNTER: &str =
    r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters";

/// Empty where the system does not count its boots.
pub fn boot_id() -> &'static str {
    static BOOT_ID: LazyLock<String> = LazyLock::new(|| {
        let count = (HKLM.open_subkey(BOOT_COUNTER)).and_then(|key| key.get_value("BootId"));
        count.map_or(String::new(), |count: u32| count.to_string())
    });
    &BOOT_ID
}

/// How long the host has been awake since it booted.
pub fn uptime() -> Duration {
    from_ticks(winsafe::QueryUnbiasedInterruptTime().unwrap_or(0))
}

/// How long the host has been suspended since it booted.
pub fn time_asleep() -> Duration {
    let awake = uptime();
    Duration::from_millis(winsafe::GetTickCount64()).saturating_sub(awake)
}

/// Windows counts time in units of 100 ns.
pub(super) fn from_ticks(ticks: u64) -> Duration {
    Duration::from_micros(ticks / 10)
}
