//! The trouble that a description can ask for. 0 is off; an `_error` is the status to return.

use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use opencl_sys::cl_int;
use serde::Deserialize;

use crate::damage::Damage;
use crate::files;
use crate::system::{self, crash};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlatformFaults {
    pub crash_on_load: u8,
    pub hang_on_load: u8,
    /// Ends the process with status 0.
    pub exit_on_load: u8,
    /// Starts a child that inherits every descriptor and never ends, logged as `waiting`.
    pub fork_on_load: u8,
    pub crash_on_list: u8,
    pub hang_on_list: u8,
    /// Lists devices only once `<library>.gate` is gone.
    pub wait_on_list: u8,
    pub list_error: cl_int,
    pub crash_at_exit: u8,
    pub hang_at_exit: u8,
    pub ignore_sigterm: u8,
    /// Writes more than a pipe holds to standard output and standard error.
    pub noise: u8,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceFaults {
    /// Makes up a UUID at each load.
    pub new_uuid: u8,
    pub context_error: cl_int,
    pub buffer_error: cl_int,
    pub launch_error: cl_int,
    pub read_error: cl_int,
    /// A job holds all but this many MiB: more is refused with `full_error`, when a buffer is
    /// created or, with `full_at_launch`, only when a kernel needs it.
    pub free_mib: usize,
    pub full_error: cl_int,
    pub full_at_launch: u8,
    /// From every `clRelease` call.
    pub release_error: cl_int,
    /// Accepts a launch, then gives this as the event's execution status.
    pub execution_error: cl_int,
    /// Fails with `CL_BUILD_PROGRAM_FAILURE` and a build log.
    pub build_error: u8,
    pub crash_in_kernel: u8,
    pub hang_in_kernel: u8,
    /// Launches only once `<library>.gate` is gone.
    pub wait_in_kernel: u8,
    /// Reports success and runs nothing.
    pub skip_kernel: u8,
    /// The same, once this many launches have run.
    pub skip_kernel_after: usize,
    /// Flips one bit in every read.
    pub corrupt: u8,
    /// The same in this read only, counted from 1.
    pub corrupt_read: usize,
    /// The same, counted from the latest launch.
    pub corrupt_read_after_launch: usize,
    /// Reports success for a write from the host, and moves nothing.
    pub skip_write: u8,
    pub damage: Option<Damage>,
    /// A buffer that is created beyond this many MiB lies on the first one of its size.
    pub wraps_at_mib: usize,
    /// Replaces each first text by the second in a program's source, as a faulty unit or compiler would.
    pub rewrite: Vec<(String, String)>,
    /// Saves each program as `<library>.sources/<hash>.cl`.
    pub save_sources: u8,
    /// The device is listed only while this path exists, such as its driver's link in a real sysfs.
    pub listed_while: Option<PathBuf>,
    /// `slow` holds only from this many seconds after the first launch.
    pub slow_after_seconds: f64,
    /// Kernels take this many times as long, on the wall clock and on the device's timer.
    pub slow: u32,
    /// The device's timer alone runs this many times as fast.
    pub timer_factor: f64,
    pub zero_timestamps: u8,
    /// Waits for each launch, and logs its microseconds as `kernel_time`.
    pub log_kernel_time: u8,
    /// Refuses a queue with profiling.
    pub no_profiling: u8,
}

impl PlatformFaults {
    pub fn on_load(&self) {
        system::on_load(self);
        // SAFETY: plain libc calls; the handlers are functions of this library, which is never unloaded.
        unsafe {
            if self.exit_on_load != 0 {
                libc::exit(0);
            }
            if self.crash_at_exit != 0 {
                libc::atexit(crash);
            }
            if self.hang_at_exit != 0 {
                libc::atexit(hang);
            }
        }
        if self.noise != 0 {
            let noise = "{\"driver\": \x1b[31mchatter\n".repeat(8000);
            let _ = stdout().write_all(noise.as_bytes());
            let _ = stderr().write_all(noise.as_bytes());
        }
        if std::fs::remove_file(files::beside("blip")).is_ok() {
            crash();
        }
        stumble(self.crash_on_load, self.hang_on_load, 0);
    }
}

impl DeviceFaults {
    /// How many times as long a kernel takes now.
    pub fn slowness(&self) -> u32 {
        static FIRST_LAUNCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        let has_begun = FIRST_LAUNCH.elapsed().as_secs_f64() >= self.slow_after_seconds;
        if has_begun { self.slow.max(1) } else { 1 }
    }

    pub fn is_full_with(&self, bytes: usize) -> bool {
        self.full_error != 0 && bytes > self.free_mib << 20
    }
}

/// Crashes, hangs or waits at the gate, whichever is on.
pub fn stumble(crashes: u8, hangs: u8, waits: u8) {
    if crashes != 0 {
        crash();
    }
    if hangs != 0 {
        hang();
    }
    let gate = files::beside("gate");
    if waits != 0 && gate.exists() {
        files::log("waiting", 0);
        while gate.exists() {
            sleep(Duration::from_millis(10));
        }
    }
}

pub extern "C" fn hang() {
    files::log("waiting", 0);
    loop {
        sleep(Duration::from_secs(3600));
    }
}
