//! A scratch host: its own drivers, state, sysfs and environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Driver, Exporter, Outcome, Platform, Process, Runtime};

pub const EXPORTER: &str = env!("CARGO_BIN_EXE_opencl-exporter");

pub struct Host {
    root: TempDir,
    environment: BTreeMap<String, OsString>,
}

impl Host {
    /// The rig's settings are variables, so a test overrides any of them with a flag.
    pub fn new() -> Self {
        let root = TempDir::with_prefix("opencl-host-").unwrap();
        let mut host = Self {
            root,
            environment: BTreeMap::new(),
        };
        for (variable, folder) in [
            ("OCL_ICD_VENDORS", "vendors/"),
            ("LD_LIBRARY_PATH", "lib"),
            ("HOME", "home"),
            ("TMPDIR", "tmp"),
            ("OPENCL_EXPORTER_STATE_DIRECTORY", "state"),
            ("OPENCL_EXPORTER_PATH_SYSFS", "sys"),
        ] {
            fs::create_dir(host.path(folder)).unwrap();
            host.set_env(variable, host.path(folder));
        }
        // Compiling kernels takes seconds, so all hosts share one cache.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernel-cache");
        fs::create_dir_all(&cache).unwrap();
        host.set_env("XDG_CACHE_HOME", cache);
        host.set_env("PATH", std::env::var_os("PATH").unwrap());
        host.set_env("OPENCL_EXPORTER_WEB_LISTEN_ADDRESS", "127.0.0.1:0");
        host.set_env("OPENCL_EXPORTER_ENUMERATE_INTERVAL", "200ms");
        host.set_env("OPENCL_EXPORTER_PROBE_MAX_MEMORY", "16MiB");
        host
    }

    /// A path under the host's root, such as `state/inventory.json` or `vendors/nvidia.icd`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// Replaces a file atomically, making its folders.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        replace(&path, content.as_ref());
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn set_env(&mut self, variable: &str, value: impl AsRef<OsStr>) {
        self.environment
            .insert(variable.into(), value.as_ref().into());
    }

    pub fn unset_env(&mut self, variable: &str) {
        self.environment.remove(variable);
    }

    /// Installs the test driver as `NAME.icd`, or changes what it presents from its next load on.
    pub fn install(&self, name: &str, platform: &Platform) -> Driver {
        self.install_description(name, &json!({ "platforms": [platform.0] }))
    }

    /// Installs each platform as a driver of its own: `driver0`, `driver1` and on.
    pub fn install_all(&self, platforms: &[Platform]) -> Vec<Driver> {
        let install = |(index, platform)| self.install(&format!("driver{index}"), platform);
        platforms.iter().enumerate().map(install).collect()
    }

    /// As `install`, from a whole file in the form of `tests/machines/`.
    pub fn install_description(&self, name: &str, description: &Value) -> Driver {
        let driver = Driver::describe(self.path(&format!("lib/lib{name}.so")), description);
        self.write(
            &format!("vendors/{name}.icd"),
            format!("{}\n", driver.library.display()),
        );
        driver
    }

    /// Installs a real runtime under its name in lower case, such as `pocl.icd`.
    pub fn install_runtime(&mut self, runtime: Runtime) {
        self.enable(runtime);
        let file = format!("vendors/{runtime:?}.icd").to_lowercase();
        self.write(&file, runtime.library() + "\n");
    }

    /// Sets the variables that a runtime needs.
    pub fn enable(&mut self, runtime: Runtime) {
        for (variable, value) in runtime.environment() {
            self.set_env(variable, value);
        }
    }

    /// Installs or changes the stand-in for NVML; `tests/driver/README.md` gives the form.
    pub fn install_nvml(&self, description: &Value) -> Driver {
        Driver::describe(self.path("lib/libnvidia-ml.so.1"), description)
    }

    pub fn uninstall(&self, name: &str) {
        fs::remove_file(self.path(&format!("vendors/{name}.icd"))).unwrap();
    }

    /// Puts a device into sysfs, or changes its files. `chain` is its address after those of the
    /// bridges above it, as in `0000:00:01.0/0000:1a:00.0`. The file `driver` binds a kernel driver.
    pub fn plug(&self, chain: &str, files: &[(&str, &str)]) {
        let folder = format!("sys/devices/pci0000:00/{chain}");
        fs::create_dir_all(self.path(&folder)).unwrap();
        for (name, content) in files {
            if *name == "driver" {
                let target = self.path(&format!("sys/bus/pci/drivers/{content}"));
                fs::create_dir_all(&target).unwrap();
                link(&target, &self.path(&format!("{folder}/driver")));
            } else {
                self.write(&format!("{folder}/{name}"), format!("{content}\n"));
            }
        }
        let address = chain.rsplit('/').next().unwrap();
        link(
            &self.path(&folder),
            &self.path(&format!("sys/bus/pci/devices/{address}")),
        );
    }

    pub fn unplug(&self, address: &str) {
        fs::remove_file(self.path(&format!("sys/bus/pci/devices/{address}"))).unwrap();
    }

    /// From now on, `write("stall", TEXT)` blocks every path that contains TEXT, until that file is removed.
    pub fn allow_stalls(&mut self) {
        let library = self.path("lib/stall.so");
        let mut compiler = Command::new("cc");
        compiler
            .args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"])
            .arg(&library);
        Process::spawn(compiler.arg(super::repository("tests/rig/stall.c")))
            .wait()
            .success();
        self.set_env("LD_PRELOAD", library);
        self.set_env("STALL_SWITCH", self.path("stall"));
    }

    /// Any program, in this host's environment and no other.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.root.path());
        command
    }

    /// The exporter with these arguments, not yet started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(EXPORTER);
        command.args(arguments);
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(&mut self.command(arguments))
    }

    /// Runs the exporter to its end.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// The text of each event with this name, or of this problem.
    #[track_caller]
    pub fn events(&self, name: &str) -> Vec<String> {
        let document = self.run(&["events", "--json"]).success().json();
        let events = document["events"].as_array().unwrap().iter();
        let named = events.filter(|event| event["event"] == name || event["problem"] == name);
        named
            .map(|event| event["text"].as_str().unwrap().into())
            .collect()
    }

    /// Starts the daemon with probes off, and waits until it listens.
    #[track_caller]
    pub fn start(&self, flags: &[&str]) -> Exporter {
        Exporter::start(self.command(flags).arg("--probe.disable"))
    }

    #[track_caller]
    pub fn start_probing(&self, flags: &[&str]) -> Exporter {
        Exporter::start(&mut self.command(flags))
    }
}

pub(super) fn replace(path: &Path, content: &[u8]) {
    let draft = path.with_extension("draft");
    fs::write(&draft, content).unwrap();
    fs::rename(draft, path).unwrap();
}

fn link(target: &Path, path: &Path) {
    let draft = path.with_file_name(".draft");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, &draft).unwrap();
    fs::rename(draft, path).unwrap();
}
