//! What the host and this process use.

use std::os::windows::io::{AsRawHandle, BorrowedHandle};
use std::path::Path;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Counter, Gauge};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessHandleCount, GetProcessTimes, GetSystemTimes,
};

use super::check;
use super::clock::from_ticks;
use crate::model::Text;
use crate::os::{Ticks, variable};

const FROM_1601_TO_1970: Duration = Duration::from_secs(11_644_473_600);
/// Windows' own limit.
const MAX_HANDLES: u32 = 1 << 24;

pub fn host_name() -> Text {
    Text::new(
        variable("COMPUTERNAME")
            .unwrap_or_default()
            .to_string_lossy(),
    )
}

fn ticks(time: FILETIME) -> u64 {
    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
}

pub fn processor_ticks() -> Option<Ticks> {
    let [mut idle, mut kernel, mut user] = [FILETIME::default(); 3];
    // SAFETY: it writes the three values.
    check(unsafe { GetSystemTimes(&raw mut idle, &raw mut kernel, &raw mut user) }).ok()?;
    Some(Ticks {
        // The kernel's time includes the idle time.
        busy: (ticks(kernel) + ticks(user)).saturating_sub(ticks(idle)),
        idle: ticks(idle),
        cores: std::thread::available_parallelism().ok()?.get(),
    })
}

/// The less of the free memory and of what may still be committed.
pub fn memory_headroom(_sysfs: &Path) -> Option<u64> {
    let mut memory = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ..MEMORYSTATUSEX::default()
    };
    // SAFETY: `memory` tells its own size.
    check(unsafe { GlobalMemoryStatusEx(&raw mut memory) }).ok()?;
    Some(memory.ullAvailPhys.min(memory.ullAvailPageFile))
}

pub(super) struct ProcessTimes {
    /// Since 1970.
    pub started: Duration,
    processor: Duration,
}

impl ProcessTimes {
    pub fn of(process: BorrowedHandle) -> Option<Self> {
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        let process = process.as_raw_handle();
        // SAFETY: the handle is open, and it writes the four values.
        check(unsafe {
            GetProcessTimes(
                process,
                &raw mut start,
                &raw mut end,
                &raw mut kernel,
                &raw mut user,
            )
        })
        .ok()?;
        Some(Self {
            started: from_ticks(ticks(start)).saturating_sub(FROM_1601_TO_1970),
            processor: from_ticks(ticks(kernel) + ticks(user)),
        })
    }
}

/// The prometheus crate reads these only on Linux.
pub fn process_metrics() -> Vec<MetricFamily> {
    read_process_metrics().unwrap_or_default()
}

fn read_process_metrics() -> Option<Vec<MetricFamily>> {
    let (mut memory, mut handles) = (PROCESS_MEMORY_COUNTERS::default(), 0);
    // SAFETY: the handle stands for this process and is never closed. Each call gets a live value.
    let times = unsafe {
        let process = GetCurrentProcess();
        check(GetProcessMemoryInfo(
            process,
            &raw mut memory,
            size_of_val(&memory) as u32,
        ))
        .ok()?;
        check(GetProcessHandleCount(process, &raw mut handles)).ok()?;
        ProcessTimes::of(BorrowedHandle::borrow_raw(process))?
    };
    let processor = Counter::new(
        "process_cpu_seconds_total",
        "Processor time, in user and kernel mode.",
    )
    .ok()?;
    processor.inc_by(times.processor.as_secs_f64());
    let mut families = processor.collect();
    for (name, help, value) in [
        ("open_fds", "Open handles.", handles.into()),
        (
            "max_fds",
            "The most handles that it may have.",
            MAX_HANDLES.into(),
        ),
        (
            "resident_memory_bytes",
            "The working set.",
            memory.WorkingSetSize as f64,
        ),
        (
            "virtual_memory_bytes",
            "The committed private memory.",
            memory.PagefileUsage as f64,
        ),
        (
            "start_time_seconds",
            "When the process started.",
            times.started.as_secs_f64(),
        ),
    ] {
        let gauge = Gauge::new(format!("process_{name}"), help).ok()?;
        gauge.set(value);
        families.extend(gauge.collect());
    }
    Some(families)
}
