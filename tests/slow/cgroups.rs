//! A real memory limit and a really unkillable worker, through version 1 control groups.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use crate::rig::{EXPORTER, Host, Metrics, Process, Runtime, gpu, is_alive, platform, until};

/// A new group below the test's own, so that every limit on the test still applies.
struct Group(PathBuf);

impl Group {
    fn new(controller: &str, name: &str) -> Self {
        let memberships = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = memberships
            .lines()
            .find_map(|line| line.split_once(&format!(":{controller}:")));
        let (_, own) =
            own.unwrap_or_else(|| panic!("this needs the version 1 {controller} controller"));
        let path = format!(
            "/sys/fs/cgroup/{controller}{own}/opencl-test-{}-{name}",
            std::process::id()
        );
        fs::create_dir(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
        Self(path.into())
    }

    fn set(&self, file: &str, value: impl ToString) {
        fs::write(self.0.join(file), value.to_string()).unwrap();
    }

    /// Until it is thawed, a frozen process outlives SIGKILL, like one in uninterruptible sleep.
    fn freeze(&self, pid: u32) {
        self.set("cgroup.procs", pid);
        self.set("freezer.state", "FROZEN");
        until("it is frozen", || {
            fs::read_to_string(self.0.join("freezer.state")).unwrap() == "FROZEN\n"
        });
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = fs::write(self.0.join("freezer.state"), "THAWED");
        // A group can be removed only once its processes have ended.
        for _ in 0..100 {
            if fs::remove_dir(&self.0).is_ok() {
                return;
            }
            sleep(Duration::from_millis(50));
        }
    }
}

#[test]
#[ignore = "needs root"]
fn an_unkillable_worker_is_counted_and_none_piles_up_behind_it() {
    let (host, group) = (Host::new(), Group::new("freezer", "pile"));
    let stuck = host.install("stuck", &gpu(1).fault("hang_on_list", 1));
    let good = host.install("good", &platform("rocm-gfx1030"));
    let exporter = host.start(&["--enumerate.timeout=3s"]);
    let worker = stuck.until_waiting();
    group.freeze(worker);
    host.install("stuck", &gpu(1));

    let metrics = exporter.until_values("opencl_exporter_stuck_workers{driver='stuck'}", &[1.0]);
    assert_eq!(metrics.value("opencl_driver_up{driver='stuck'}"), 0.0);
    good.until_rounds(20);
    assert_eq!(stuck.count("load"), 1);

    group.set("freezer.state", "THAWED");
    let metrics = exporter.until_present(2, 0);
    assert_eq!(metrics.sum("opencl_exporter_stuck_workers"), 0.0);
    assert!(!is_alive(worker));
}

#[test]
#[ignore = "needs root"]
fn an_unkillable_worker_holds_back_the_commands_after_its_daemon_has_gone() {
    let (host, group) = (Host::new(), Group::new("freezer", "commands"));
    let stuck = host.install("stuck", &gpu(1).fault("hang_on_list", 1));
    let exporter = host.start(&["--enumerate.timeout=3s"]);
    let worker = stuck.until_waiting();
    group.freeze(worker);
    host.install("stuck", &gpu(1));
    exporter.until_values("opencl_exporter_stuck_workers", &[1.0]);
    exporter.stop();

    let line = host.run(&["check"]).expect_status(2).stdout;
    assert!(line.contains(&format!("process {worker}")), "{line}");
    assert_eq!(stuck.count("load"), 1);
    host.run(&["pause", "--all", "--timeout=1s"])
        .expect_status(1);

    group.set("freezer.state", "THAWED");
    host.run(&["pause", "--all"]).success();
    host.run(&["resume"]).success();
    host.run(&["check"]).success();
}

#[test]
#[ignore = "needs root"]
fn an_unkillable_probe_blocks_neither_other_drivers_probes_nor_a_stop() {
    let (host, group) = (Host::new(), Group::new("freezer", "probe"));
    let stuck = host.install("stuck", &gpu(1).device_fault(0, "hang_in_kernel", 1));
    let exporter = host.start_probing(&["--probe.timeout=15s", "--probe.interval=1s"]);
    group.freeze(stuck.until_waiting());
    exporter.until_values("opencl_exporter_stuck_workers", &[1.0]);

    host.install("good", &platform("rocm-gfx1030"));
    let metrics = exporter.until_values("opencl_probe_success", &[0.0, 1.0]);
    assert_eq!(
        metrics.sum("opencl_probe_failures_total{reason='timeout'}"),
        1.0
    );
    assert_eq!(stuck.count("context"), 1);
    host.run(&["pause", "--timeout=1s"]).expect_status(1);
    exporter.stop();
}

#[test]
#[ignore = "needs root"]
fn a_probe_of_host_memory_stays_well_within_the_groups_limit() {
    const LIMIT: f64 = 400e6;
    let (mut host, group) = (Host::new(), Group::new("memory", "limit"));
    host.install_runtime(Runtime::Pocl);
    host.unset_env("OPENCL_EXPORTER_PATH_SYSFS");
    host.unset_env("OPENCL_EXPORTER_PROBE_MAX_MEMORY");
    group.set("memory.limit_in_bytes", LIMIT);

    let script = "echo $$ > \"$1/cgroup.procs\" && exec \"$0\" metrics";
    let output = Process::spawn(
        host.program("sh")
            .args(["-c", script, EXPORTER])
            .arg(&group.0),
    )
    .wait()
    .success();
    let metrics = Metrics::parse(&output.stdout);
    assert_eq!(
        metrics.value("opencl_probe_success"),
        1.0,
        "{}",
        output.stderr
    );
    assert!(metrics.value("opencl_probe_buffer_bytes") <= LIMIT / 2.0);
}
