//! Settings that are mistyped are named, and stop no service.

use crate::rig::{EXPORTER, Host, Outcome, Process, cases, gpu, until};

fn is_named_and_not_counted(typed: &str) {
    let host = Host::new();
    host.install("nvidia", &gpu(2));
    let flag = format!("--devices.expect={typed}");
    let names_it = |text: &str| text.contains(typed) && text.contains("MATCH=COUNT");
    assert!(names_it(
        &host.run(&["check", &flag]).expect_status(3).stdout
    ));
    assert!(names_it(
        &host.run(&["doctor", &flag]).expect_status(1).stdout
    ));

    let exporter = host.start(&[&flag, "--devices.expect=gpu=2"]);
    let metrics = exporter.until_ready();
    assert!(metrics.problems().is_empty() && names_it(&exporter.log()));
    assert_eq!(metrics.values("opencl_devices_expected"), [2.0]);
    let page = exporter.get("/").text().to_owned();
    assert!(page.contains("Cannot tell") && page.contains("MATCH=COUNT"));
    for check in [&["check"][..], &["check", "--cached"]] {
        assert!(names_it(&host.run(check).expect_status(3).stdout));
    }
}

cases! {
    counts_with_a_space_between_them: is_named_and_not_counted("gpu=8 cpu=0");
    a_comparison: is_named_and_not_counted("gpu>=2");
    a_double_sign: is_named_and_not_counted("gpu==2");
}

#[test]
fn an_exclusion_that_matches_nothing_is_a_warning_once() {
    let host = Host::new();
    let driver = host.install("nvidia", &gpu(2));
    let flags = ["--probe.exclude=RTX 2080", "--devices.exclude=1b:00.0"];
    let exporter = host.start(&flags);
    until("the log names it", || {
        exporter.log().contains("RTX 2080\\\" matches no device")
    });
    driver.until_rounds(3);
    assert_eq!(exporter.log().matches("matches no device").count(), 1);
    let findings = host.run(&["doctor"]).success().stdout;
    assert_eq!(
        findings.matches("matches no device").count(),
        1,
        "{findings}"
    );
    let probed = host.run(&["probe", flags[0]]).success();
    assert!(probed.stderr.contains("matches no device"), "{probed:?}");
}

/// Runs a command beside a service whose `/etc/default/opencl-exporter` has this text.
fn with_settings(text: &str, command: &str) -> Outcome {
    let mut host = Host::new();
    host.install("nvidia", &gpu(1));
    host.write("default/opencl-exporter", text);
    host.write("var/opencl-exporter/reserve", "");
    host.unset_env("OPENCL_EXPORTER_STATE_DIRECTORY");
    let script =
        "mount --bind default /etc/default && mount --bind var /var/lib && exec \"$0\" \"$1\"";
    let arguments = [
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        EXPORTER,
        command,
    ];
    Process::spawn(host.program("unshare").args(arguments)).wait()
}

fn has_no_effect(text: &str, cause: &str) {
    let names_it =
        |said: &str| said.contains("/etc/default/opencl-exporter, line 1") && said.contains(cause);
    assert!(names_it(&with_settings(text, "check").success().stderr));
    assert!(names_it(&with_settings(text, "doctor").stdout));
}

cases! {
    an_export_is_named: has_no_effect("export OPENCL_EXPORTER_DEVICES_EXPECT=gpu=2\n", "leave out `export`");
    a_byte_order_mark_is_named: has_no_effect("\u{feff}OPENCL_EXPORTER_DEVICES_EXPECT=gpu=2\r\n", "byte order mark");
    a_misspelt_name_is_named: has_no_effect("OPENCL_EXPORTER_DEVICE_EXPECT=gpu=2", "no flag has this variable");
    a_port_is_named: has_no_effect("OPENCL_EXPORTER_PORT=9000", "no flag has this variable");
    flags_are_named: has_no_effect("ARGS=\"--devices.expect=gpu=8\"", "in place of a flag");
    an_open_quote_is_named: has_no_effect("RUSTICL_ENABLE=\"iris\nOPENCL_EXPORTER_DEVICES_EXPECT=gpu=2\n", "close its quote");
}

#[test]
fn a_bad_value_names_its_file() {
    let refused =
        with_settings("\nOPENCL_EXPORTER_PROBE_INTERVAL=often\n", "list").expect_status(2);
    assert!(
        refused
            .stderr
            .contains("/etc/default/opencl-exporter, line 2"),
        "{refused:?}"
    );
}
