//! The command `list`, the same properties as metrics, and the generated manual and completions.

use std::fs;

use serde_json::Value;

use crate::inventory::host_with_a_lost_card;
use crate::rig::{
    EXPORTER, Host, Metrics, Platform, Process, gpu, machine, machine_names, platform,
};

const COMMANDS: [&str; 8] = [
    "list", "probe", "metrics", "check", "doctor", "forget", "pause", "resume",
];

fn host_with(platform: &Platform) -> Host {
    let host = Host::new();
    host.install("vendor", platform);
    host
}

fn properties(recorded: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let fields = recorded.as_object().unwrap().iter();
    fields.filter(|(name, value)| name.starts_with("CL_") && !value.is_null())
}

/// The words of each line, with one space between them.
fn lines(text: &str) -> Vec<String> {
    let squeeze = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    text.lines().map(squeeze).collect()
}

#[test]
fn json_and_all_give_back_every_property_of_every_recorded_machine() {
    for name in machine_names() {
        let (host, platforms) = (Host::new(), machine(&name));
        host.install_all(&platforms);
        let listing = host.run(&["list", "--json"]).success().json();
        let decoded = host.run(&["list", "--all"]).success().stdout;
        let listed = listing["platforms"].as_array().unwrap();
        assert_eq!(listed.len(), platforms.len(), "{name}");
        let mut pairs = Vec::new();
        for (recorded, listed) in platforms.iter().zip(listed) {
            let devices = listed["devices"].as_array().unwrap();
            assert_eq!(devices.len(), recorded.devices().len(), "{name}");
            assert!(
                devices.iter().all(|device| device["device_id"].is_string()),
                "{name}"
            );
            pairs.push((&recorded.0, listed));
            pairs.extend(recorded.devices().iter().zip(devices));
        }
        for (recorded, listed) in pairs {
            for (property, value) in properties(recorded) {
                let value = value
                    .as_str()
                    .map_or(value.clone(), |text| text.trim().into());
                assert_eq!(listed[property], value, "{name}: {property}");
                assert!(
                    decoded.contains(&format!("  {property} ")),
                    "{name}: {property}"
                );
            }
        }
    }
}

#[test]
fn all_decodes_bit_fields_enums_and_sizes() {
    let host = Host::new();
    host.install_all(&[platform("gtx690"), platform("rocm-gfx1030"), gpu(1)]);
    let listing = lines(&host.run(&["list", "--all"]).success().stdout);
    for line in [
        "CL_DEVICE_TYPE gpu",
        "CL_DEVICE_VENDOR_ID 0x10de",
        "CL_DEVICE_AVAILABLE yes",
        "CL_DEVICE_ERROR_CORRECTION_SUPPORT no",
        "CL_DEVICE_LOCAL_MEM_SIZE 49152 (48 KiB)",
        "CL_DEVICE_MAX_CLOCK_FREQUENCY 1019 MHz",
        "CL_DEVICE_MAX_WORK_ITEM_SIZES 1024 x 1024 x 64",
        "CL_DEVICE_GLOBAL_MEM_CACHE_TYPE read_write",
        "CL_DEVICE_QUEUE_PROPERTIES out_of_order, profiling",
        "CL_DEVICE_SINGLE_FP_CONFIG denormals, inf_nan, round_to_nearest, round_to_zero, round_to_inf, fma",
        "CL_DEVICE_TOPOLOGY_AMD 0000:0c:00.0",
        "CL_DEVICE_UUID_KHR b2394fc3-c4fb-d2f3-e4b5-69e777473709",
    ] {
        assert!(
            listing.iter().any(|own| own == line),
            "{line}: {listing:#?}"
        );
    }
}

#[test]
fn the_table_is_aligned_in_human_units_and_costs_no_context() {
    let host = Host::new();
    let drivers = host.install_all(&[platform("rocm-gfx1030"), gpu(1)]);
    let table = host.run(&["list"]).success().stdout;
    let row = "0000:1a:00.0 NVIDIA GeForce RTX 2080 Ti gpu not tested 68 10.8 GiB 48 KiB 1545 MHz 470.63.01 NVIDIA CUDA";
    assert!(lines(&table).iter().any(|line| line == row), "{table}");
    let column = Vec::from_iter(
        table
            .lines()
            .map(|line| line.find("TYPE").or(line.find("gpu"))),
    );
    assert!(column[0].is_some() && column == [column[0]; 3], "{table}");
    assert!(drivers.iter().all(|driver| driver.count("context") == 0));
}

#[test]
fn a_remembered_card_is_listed_as_missing() {
    let table = host_with_a_lost_card().run(&["list"]).success().stdout;
    let row = table.lines().find(|row| row.starts_with("0000:1b:00.0"));
    assert!(row.unwrap().contains("missing"), "{table}");
}

#[test]
fn a_driver_that_crashes_is_one_line_and_the_rest_still_prints() {
    let host = host_with(&gpu(1).device_fault(0, "build_error", 1));
    host.install("crasher", &platform("gtx690").fault("crash_on_list", 1));
    for arguments in [&["list"][..], &["list", "--all"]] {
        let text = host.run(arguments).success().stdout;
        assert_eq!(text.matches("crasher").count(), 1, "{text}");
        assert!(
            text.contains("SIGSEGV") && text.contains("RTX 2080 Ti"),
            "{text}"
        );
    }
    let listing = host.run(&["list", "--json"]).success().json();
    assert_eq!(listing["failed_drivers"][0]["driver"], "crasher");
    assert_eq!(listing["platforms"][0]["driver"], "vendor");
}

#[test]
fn colour_is_for_a_terminal_without_no_color() {
    let mut host = host_with(&gpu(1));
    host.set_env("TERM", "xterm");
    host.set_env("EXPORTER", EXPORTER);
    let on_a_terminal = |host: &Host| {
        let arguments = [
            "--quiet",
            "--return",
            "--command",
            "\"$EXPORTER\" list",
            "/dev/null",
        ];
        let text = Process::spawn(host.program("script").args(arguments))
            .wait()
            .success()
            .stdout;
        assert!(text.contains("RTX 2080 Ti"), "{text}");
        text
    };
    assert!(on_a_terminal(&host).contains("\x1b[32mnot tested"));
    assert!(!host.run(&["list"]).success().stdout.contains('\x1b'));
    host.set_env("NO_COLOR", "1");
    assert!(!on_a_terminal(&host).contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let host = host_with(&gpu(1));
    for line in [
        "list",
        "list --json",
        "check",
        "doctor",
        "metrics --probe.disable",
        "manual",
    ] {
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = host.command(&Vec::from_iter(line.split(' ')));
        let output = command.stdout(closed).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}

#[test]
fn capabilities_are_series_only_when_asked_for() {
    let host = host_with(&platform("gtx690").only(&[0]));
    let scrape = |flags: &[&str]| {
        let arguments = [&["metrics", "--probe.disable"], flags].concat();
        Metrics::parse(&host.run(&arguments).success().stdout)
    };
    let (plain, full) = (scrape(&[]), scrape(&["--collector.capabilities"]));
    full.lint();
    for (selector, value) in [
        ("opencl_device_extension_info{extension='cl_khr_fp64'}", 1.0),
        ("opencl_device_max_image_pixels{extent='3d_depth'}", 4096.0),
        ("opencl_device_max_work_item_size{dimension='2'}", 64.0),
        ("opencl_device_native_vector_width{type='double'}", 1.0),
        (
            "opencl_device_floating_point_capability{precision='single',flag='fma'}",
            1.0,
        ),
        (
            "opencl_device_floating_point_capability{precision='single',flag='soft_float'}",
            0.0,
        ),
        ("opencl_device_address_size_bytes", 4.0),
        ("opencl_device_timer_resolution_seconds", 1e-6),
    ] {
        assert_eq!(full.value(selector), value, "{selector}");
        assert!(!plain.has(selector), "{selector}");
    }
}

#[test]
fn a_probed_device_costs_this_many_series_without_and_with_capabilities() {
    let host = host_with(&platform("gtx690").only(&[0]));
    let counts = [&["metrics"][..], &["metrics", "--collector.capabilities"]].map(|arguments| {
        let samples = Metrics::parse(&host.run(arguments).success().stdout).samples;
        samples
            .iter()
            .filter(|sample| sample.labels.contains_key("device_id"))
            .count()
    });
    assert_eq!(counts, [50, 110]);
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let host = Host::new();
    host.write(
        "completions.bash",
        host.run(&["completions", "bash"]).success().stdout,
    );
    let script = r#"source completions.bash
        read -r _ _ function _ < <(complete -p opencl-exporter | grep -o '. -F .*')
        COMP_WORDS=(opencl-exporter "$@") COMP_CWORD=$#
        "$function" opencl-exporter "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}""#;
    let complete = |words: &[&str]| {
        let mut bash = host.program("bash");
        Process::spawn(bash.args(["-c", script, "bash"]).args(words))
            .wait()
            .success()
            .stdout
    };
    assert_eq!(complete(&["doc"]), "doctor\n");
    assert_eq!(complete(&["metrics", "--out"]), "--output\n");
    assert_eq!(complete(&["--probe.int"]), "--probe.interval\n");
}

#[test]
fn zsh_and_fish_get_every_command_too() {
    for shell in ["zsh", "fish"] {
        let script = Host::new().run(&["completions", shell]).success().stdout;
        for word in COMMANDS.iter().chain(&["probe.interval"]) {
            assert!(script.contains(word), "{shell}: {word}");
        }
    }
}

#[test]
fn the_manual_renders_without_a_warning_and_has_every_flag_of_every_command() {
    let host = Host::new();
    let roff = host.write("page.1", host.run(&["manual"]).success().stdout);
    let mut groff = host.program("groff");
    groff.args(["-k", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n"]);
    let page = Process::spawn_reading(&mut groff, fs::File::open(roff).unwrap())
        .wait()
        .success();
    assert_eq!(page.stderr, "");
    for command in COMMANDS {
        assert!(
            lines(&page.stdout).iter().any(|line| line == command),
            "{command}"
        );
    }
    let helps = COMMANDS.map(|command| host.run(&[command, "-h"]).success().stdout);
    let helps = helps.concat() + &host.run(&["-h"]).success().stdout;
    for line in helps
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("--"))
    {
        let flag = line.split(' ').next().unwrap();
        assert!(page.stdout.contains(flag), "{flag}");
    }
}
