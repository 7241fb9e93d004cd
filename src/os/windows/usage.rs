//! What the host and this process use.

use std::path::Path;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Counter, Gauge};
use winsafe::HPROCESS;

use super::clock::from_ticks;
use crate::model::Text;
use crate::os::{Ticks, variable};

const FROM_1601_TO_1970: Duration = Duration::from_secs(11_644_473_600);
/// Windows' own limit.
const MAX_HANDLES: f64 = 16_777_216.0;

pub fn host_name() -> Text {
    let name = variable("COMPUTERNAME").unwrap_or_default();
    Text::new(name.to_string_lossy())
}

pub fn processor_ticks() -> Option<Ticks> {
    let (idle, kernel, user) = winsafe::GetSystemTimes().ok()?;
    let [idle, kernel, user] = [idle, kernel, user].map(u64::from);
    Some(Ticks {
        // The kernel's time includes the idle time.
        busy: (kernel + user).saturating_sub(idle),
        idle,
        cores: std::thread::available_parallelism().ok()?.get(),
    })
}

/// The less of the free memory and of what may still be committed.
pub fn memory_headroom(_sysfs: &Path) -> Option<u64> {
    let memory = winsafe::GlobalMemoryStatusEx().ok()?;
    Some(memory.ullAvailPhys.min(memory.ullAvailPageFile))
}

/// Since 1970.
pub(super) fn start_time(process: &HPROCESS) -> Option<Duration> {
    let (start, ..) = process.GetProcessTimes().ok()?;
    Some(from_ticks(start.into()).saturating_sub(FROM_1601_TO_1970))
}

/// The prometheus crate reads these only on Linux.
pub fn process_metrics() -> Option<Vec<MetricFamily>> {
    let process = HPROCESS::GetCurrentProcess();
    let memory = process.GetProcessMemoryInfo().ok()?;
    let handles = process.GetProcessHandleCount().ok()?;
    let (.., kernel, user) = process.GetProcessTimes().ok()?;
    let started = start_time(&process)?.as_secs_f64();
    let help = "Processor time, in user and kernel mode.";
    let processor = Counter::new("process_cpu_seconds_total", help).ok()?;
    processor.inc_by(from_ticks(u64::from(kernel) + u64::from(user)).as_secs_f64());
    let mut families = processor.collect();
    let mut add = |name: &str, help: &str, value: f64| {
        let gauge = Gauge::new(format!("process_{name}"), help).ok()?;
        gauge.set(value);
        families.extend(gauge.collect());
        Some(())
    };
    let (resident, private) = (memory.WorkingSetSize as f64, memory.PagefileUsage as f64);
    add("open_fds", "Open handles.", handles.into())?;
    add("max_fds", "The most handles that it may have.", MAX_HANDLES)?;
    add("resident_memory_bytes", "The working set.", resident)?;
    let help = "The committed private memory.";
    add("virtual_memory_bytes", help, private)?;
    add("start_time_seconds", "When the process started.", started)?;
    Some(families)
}
