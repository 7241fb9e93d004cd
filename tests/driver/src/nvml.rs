//! A stand-in for `libnvidia-ml.so.1`: enough of NVML to ask whether a card is in use, and sound.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;

use crate::files;
use crate::system::crash;

type Status = u32;
const SUCCESS: Status = 0;
const NOT_SUPPORTED: Status = 3;
const NOT_FOUND: Status = 6;
const INSUFFICIENT_SIZE: Status = 7;
const FUNCTION_NOT_FOUND: Status = 13;
const UNSIGNED_LONG_LONG: u32 = 3;

/// Above the kernel's largest process id, so never the caller's own.
const FOREIGN_PID: u32 = 1 << 23;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    files::log("load", 0);
    files::description()
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Library {
    init_error: Status,
    crash_on_init: bool,
    hang_on_init: bool,
    devices: Vec<Card>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Card {
    pci_address: String,
    /// 32 hexadecimal digits.
    uuid: String,
    utilization_percent: u32,
    /// Takes its place in a process's first sample.
    first_utilization_percent: Option<u32>,
    processes: u32,
    /// So many of `processes` also draw.
    drawing_processes: u32,
    compute_mode: u32,
    total_bytes: u64,
    used_bytes: u64,
    /// As before driver 510.
    has_only_old_memory_call: bool,
    serial: Option<String>,
    /// By NVML's number. Any other field is not supported.
    fields: BTreeMap<u32, u64>,
    fields_error: Status,
    crash_on_fields: bool,
    clock_reasons: Option<u64>,
    megahertz: u32,
    max_megahertz: u32,
    fabric_state: u8,
    minor: Option<u32>,
    mig_mode: Option<u32>,
    virtualization_mode: Option<u32>,
    lookup_error: Status,
    query_error: Status,
    #[serde(skip)]
    was_sampled: AtomicBool,
}

#[repr(C)]
struct Utilization {
    gpu: u32,
    memory: u32,
}

#[repr(C)]
struct Process {
    pid: u32,
    used_bytes: u64,
    instances: [u32; 2],
}

#[repr(C)]
struct Memory {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

#[repr(C)]
struct Field {
    id: u32,
    scope: u32,
    times: [i64; 2],
    value_type: u32,
    status: Status,
    value: u64,
}

#[repr(C)]
struct Pci {
    short_address: [u8; 16],
    numbers: [u32; 5],
    address: [u8; 32],
}

#[repr(C)]
struct Fabric {
    cluster: [u8; 16],
    status: Status,
    clique: u32,
    state: u8,
}

#[unsafe(no_mangle)]
extern "C" fn nvmlInit_v2() -> Status {
    if LIBRARY.crash_on_init {
        crash();
    }
    if LIBRARY.hang_on_init {
        crate::faults::hang();
    }
    LIBRARY.init_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlInitWithFlags(_flags: u32) -> Status {
    nvmlInit_v2()
}

#[unsafe(no_mangle)]
extern "C" fn nvmlShutdown() -> Status {
    SUCCESS
}

/// NVML takes a domain of four or eight digits.
#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByPciBusId_v2(
    address: *const c_char,
    handle: *mut &Card,
) -> Status {
    let fields = |address: &str| -> Vec<_> {
        address
            .split([':', '.'])
            .map(|field| u32::from_str_radix(field, 16).ok())
            .collect()
    };
    let wanted = fields(&CStr::from_ptr(address).to_string_lossy());
    find(|card| fields(&card.pci_address) == wanted, handle)
}

/// NVML writes a UUID as `GPU-` and five groups of digits.
#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByUUID(uuid: *const c_char, handle: *mut &Card) -> Status {
    let uuid = CStr::from_ptr(uuid).to_string_lossy();
    let digits = uuid
        .strip_prefix("GPU-")
        .map(|groups| groups.replace('-', ""));
    find(|card| Some(&card.uuid) == digits.as_ref(), handle)
}

unsafe fn find(wanted: impl Fn(&Card) -> bool, handle: *mut &Card) -> Status {
    let Some(card) = LIBRARY.devices.iter().find(|card| wanted(card)) else {
        return NOT_FOUND;
    };
    handle.write(card);
    card.lookup_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetComputeMode(card: &Card, mode: &mut u32) -> Status {
    *mode = card.compute_mode;
    card.query_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetUtilizationRates(card: &Card, rates: &mut Utilization) -> Status {
    let first = card
        .first_utilization_percent
        .filter(|_| !card.was_sampled.swap(true, Relaxed));
    *rates = Utilization {
        gpu: first.unwrap_or(card.utilization_percent),
        memory: 0,
    };
    card.query_error
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetComputeRunningProcesses_v3(
    card: &Card,
    count: &mut u32,
    list: *mut Process,
) -> Status {
    processes(card, card.processes, count, list)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetGraphicsRunningProcesses_v3(
    card: &Card,
    count: &mut u32,
    list: *mut Process,
) -> Status {
    processes(card, card.drawing_processes, count, list)
}

unsafe fn processes(card: &Card, running: u32, count: &mut u32, list: *mut Process) -> Status {
    if card.query_error != SUCCESS {
        return card.query_error;
    }
    if std::mem::replace(count, running) < running {
        return INSUFFICIENT_SIZE;
    }
    for index in 0..running {
        let process = Process {
            pid: FOREIGN_PID + index,
            used_bytes: 0,
            instances: [u32::MAX; 2],
        };
        list.add(index as usize).write(process);
    }
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMemoryInfo_v2(card: &Card, memory: &mut Memory) -> Status {
    if card.has_only_old_memory_call {
        return FUNCTION_NOT_FOUND;
    }
    memory.total = card.total_bytes;
    memory.used = card.used_bytes;
    memory.free = card.total_bytes.saturating_sub(card.used_bytes);
    card.query_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMemoryInfo(card: &Card, memory: &mut [u64; 3]) -> Status {
    let (total, used) = (card.total_bytes, card.used_bytes);
    *memory = [total, total.saturating_sub(used), used];
    card.query_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetCount_v2(count: &mut u32) -> Status {
    *count = LIBRARY.devices.len() as u32;
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetHandleByIndex_v2(index: u32, handle: *mut &Card) -> Status {
    let wanted = LIBRARY.devices.get(index as usize);
    find(
        |card| wanted.is_some_and(|it| std::ptr::eq(it, card)),
        handle,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetSerial(card: &Card, text: *mut u8, room: u32) -> Status {
    let Some(serial) = &card.serial else {
        return NOT_SUPPORTED;
    };
    if serial.len() >= room as usize {
        return INSUFFICIENT_SIZE;
    }
    text.copy_from(format!("{serial}\0").as_ptr(), serial.len() + 1);
    card.query_error
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetFieldValues(
    card: &Card,
    count: i32,
    fields: *mut Field,
) -> Status {
    if card.crash_on_fields {
        crash();
    }
    for field in std::slice::from_raw_parts_mut(fields, count as usize) {
        let value = card.fields.get(&field.id);
        field.status = value.map_or(NOT_SUPPORTED, |_| SUCCESS);
        (field.value_type, field.value) = (UNSIGNED_LONG_LONG, value.copied().unwrap_or(0));
    }
    card.query_error.max(card.fields_error)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetCurrentClocksThrottleReasons(card: &Card, reasons: &mut u64) -> Status {
    *reasons = card.clock_reasons.unwrap_or(0);
    card.clock_reasons
        .map_or(NOT_SUPPORTED, |_| card.query_error)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetClockInfo(card: &Card, _clock: u32, megahertz: &mut u32) -> Status {
    *megahertz = card.megahertz;
    card.query_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMaxClockInfo(card: &Card, _clock: u32, megahertz: &mut u32) -> Status {
    *megahertz = card.max_megahertz;
    card.query_error
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetGpuFabricInfo(card: &Card, fabric: &mut Fabric) -> Status {
    fabric.state = card.fabric_state;
    card.query_error
}

fn tell(card: &Card, value: Option<u32>, answer: &mut u32) -> Status {
    *answer = value.unwrap_or(0);
    value.map_or(NOT_SUPPORTED, |_| card.query_error)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMinorNumber(card: &Card, minor: &mut u32) -> Status {
    tell(card, card.minor, minor)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvmlDeviceGetUUID(card: &Card, text: *mut u8, room: u32) -> Status {
    let uuid = format!("GPU-{}\0", card.uuid);
    if card.uuid.is_empty() || uuid.len() > room as usize {
        return NOT_SUPPORTED;
    }
    text.copy_from(uuid.as_ptr(), uuid.len());
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetMigMode(card: &Card, current: &mut u32, _pending: &mut u32) -> Status {
    tell(card, card.mig_mode, current)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetVirtualizationMode(card: &Card, mode: &mut u32) -> Status {
    tell(card, card.virtualization_mode, mode)
}

#[unsafe(no_mangle)]
extern "C" fn nvmlDeviceGetPciInfo_v3(card: &Card, pci: &mut Pci) -> Status {
    let address = format!("0000{}\0", card.pci_address.to_uppercase());
    pci.address[..address.len()].copy_from_slice(address.as_bytes());
    card.query_error
}
