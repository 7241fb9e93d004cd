//! Planted faults, and which of them the probe and the burn-in catch. docs/burn-in.md sums them up.

use serde_json::{Value, json};

use crate::burn_in::{burn_in, small_cards};
use crate::rig::{Host, Metrics, Platform, cases, gpu, platform};

const RATE: &str = "opencl_probe_operations_per_second";
/// Of the 58 MiB that the burn-in takes. The probe takes 8.
const BEYOND_THE_PROBE_MIB: usize = 40;

/// The detail of the wrong result that the probe finds, and of the one that the burn-in finds.
fn wrong_results(card: &Platform) -> [Option<String>; 2] {
    let host = Host::new();
    host.install("nvidia", card);
    let probed = host.run(&["probe", "--json"]).json()["devices"][0].clone();
    [probed, burn_in(&host, &[]).1.remove(0)].map(|device| {
        let detail = device["detail"].as_str()?;
        assert_eq!(device["reason"], "wrong_result", "{device}");
        Some(detail.to_owned())
    })
}

fn damaged(kind: &str, at_mib: usize) -> Platform {
    small_cards(1).device_fault(0, "damage", json!({ "kind": kind, "at_mib": at_mib }))
}

fn both_catch(card: &Platform, words: &str) {
    for detail in wrong_results(card) {
        assert!(
            detail.as_ref().is_some_and(|it| it.contains(words)),
            "{detail:?}"
        );
    }
}

fn only_the_burn_in_catches(card: &Platform, words: &str) {
    let [probed, burnt] = wrong_results(card);
    assert_eq!(probed, None);
    assert!(
        burnt.as_ref().is_some_and(|it| it.contains(words)),
        "{burnt:?}"
    );
}

/// Where the probe reaches, and beyond.
fn in_memory(kind: &str, words: &str) {
    both_catch(&damaged(kind, 0), "global memory: ");
    only_the_burn_in_catches(&damaged(kind, BEYOND_THE_PROBE_MIB), words);
}

cases! {
    a_bit_stuck_at_one: in_memory("stuck_high", "1 wrong word from offset 0x2801000, in the bits 0x00000200");
    a_bit_stuck_at_zero: in_memory("stuck_low", "1 wrong word from offset 0x2801000, in the bits 0x00000200");
    a_flip_in_one_pass: in_memory("flip_once", "1 wrong word from offset 0x2801000");
    two_errors_that_cancel: in_memory("cancelling", "2 wrong words from offset 0x2801000");
    exchanged_words: in_memory("exchanged_words", "2 wrong words from offset 0x2801000");
    exchanged_pages: in_memory("exchanged_pages", "2048 wrong words from offset 0x2801000");
    a_bit_that_only_kernels_misread: in_memory("misread", "bits 0x00000200, which a second reading did not find");
    buffers_that_lie_on_each_other:
        only_the_burn_in_catches(&small_cards(1).device_fault(0, "wraps_at_mib", 32), "from offset 0x0,");
}

fn wrong_built_in(call: &str, wrong: &str) {
    only_the_burn_in_catches(
        &rewritten(json!([[call, wrong]])),
        &format!("a built-in function: {call} is "),
    );
}

cases! {
    a_rotation_of_sixteen_bits: wrong_built_in("rotate(a, b)", "rotate((ushort)a, (ushort)b)");
    a_high_product_without_its_sign: wrong_built_in("mul_hi(x, y)", "mul_hi(a, b)");
    a_sum_that_does_not_saturate: wrong_built_in("add_sat(a, b)", "a + b");
    a_conversion_that_rounds_the_wrong_way:
        wrong_built_in("convert_int_rtp((a >> 8) * 0.25f)", "convert_int_rtz((a >> 8) * 0.25f)");
    a_long_shift_that_takes_its_count_modulo_32: wrong_built_in("upsample(a, b) >> c", "upsample(a, b) >> (c & 31)");
    kernels_that_stop_running: is_caught_late(small_cards(1).device_fault(0, "skip_kernel_after", 1500));
}

fn is_caught_late(card: Platform) {
    let host = Host::new();
    host.install("nvidia", &card);
    let burnt = host
        .run(&["burn-in", "--json", "--for=1h"])
        .expect_status(1);
    assert_eq!(burnt.json()["devices"][0]["reason"], "wrong_result");
}

#[test]
fn built_ins_that_do_not_build_are_a_note() {
    let host = Host::new();
    host.install("nvidia", &rewritten(json!([["mad_sat(", "unknown("]])));
    let (status, devices) = burn_in(&host, &[]);
    let notes = devices[0]["notes"].to_string();
    assert!(
        status == 0 && notes.contains("built-in functions did not build"),
        "{notes}"
    );
}

fn rewritten(pairs: Value) -> Platform {
    small_cards(1).device_fault(0, "rewrite", pairs)
}

/// Adds `code` at the end of each round, in the kernel of one type.
fn in_each_round(of: &str, code: &str) -> Platform {
    let name = format!("#define NAME arithmetic_{of}");
    rewritten(json!([
        [name, format!("#define FAULTY\n{name}")],
        ["#undef NAME", "#undef FAULTY\n#undef NAME"],
        [
            "count += m;",
            format!("count += m;\n#ifdef FAULTY\n{code}\n#endif\n")
        ],
    ]))
}

fn one_wrong_product(of: &str) {
    let card = in_each_round(of, "if (done == 0 && get_global_id(0) == 5) s2 += 1;");
    both_catch(&card, &format!("{of} arithmetic: 1 of "));
}

cases! {
    a_wrong_product_in_int32: one_wrong_product("int32");
    a_wrong_product_in_fp32: one_wrong_product("fp32");
    a_wrong_product_in_fp64: one_wrong_product("fp64");
    // After three rounds every other value is as it was.
    a_loop_cut_short_by_a_whole_period:
        both_catch(&in_each_round("fp32", "if (done + 4 == rounds) break;"), "fp32 arithmetic: ");
    a_lost_barrier: both_catch(&rewritten(json!([["barrier(CLK_LOCAL_MEM_FENCE);", ""]])), "local memory: ");
    a_lost_atomic: both_catch(&rewritten(json!([["atom_add(", "if (own != 9) atom_add("]])), "atomics: 1 of 7");
}

/// The types that have a rate after a probe that passed, and the daemon's log.
fn rated(card: &Platform) -> (Vec<String>, String) {
    let host = Host::new();
    host.install("nvidia", card);
    let exporter = host.start_probing(&[]);
    let metrics = exporter.until_probed(1);
    assert_eq!(metrics.value("opencl_probe_success"), 1.0);
    let rates = metrics.select(RATE).into_iter();
    let types = rates.map(|rate| rate.label("type").to_owned());
    (
        types.collect(),
        exporter.end(rustix::process::Signal::TERM).stderr,
    )
}

#[test]
fn a_device_without_doubles_has_two_rates_and_no_warning() {
    let (types, log) = rated(&platform("rpi-vc4cl"));
    assert_eq!(types, ["int32", "fp32"]);
    assert!(!log.contains("left out"), "{log}");
}

cases! {
    doubles_that_do_not_build_are_left_out: left_out("VECTOR double", "fp64 did not", &["int32", "fp32"]);
    atomics_that_do_not_build_are_left_out: left_out("atom_add(", "atomics did not", &["int32", "fp32", "fp64"]);
}

fn left_out(spoilt: &str, logged: &str, types: &[&str]) {
    let card = rewritten(json!([[
        spoilt,
        format!("{spoilt} unknown_to_the_compiler")
    ]]));
    let (found, log) = rated(&card);
    assert_eq!(found, types);
    assert!(
        log.contains(logged) && log.contains("CL_BUILD_PROGRAM_FAILURE"),
        "{log}"
    );
}

#[test]
fn the_three_rates_are_in_the_metrics_the_table_and_the_json() {
    let host = Host::new();
    host.install("nvidia", &gpu(1));
    let run = |arguments: &[&str]| host.run(&[arguments, &["--probe.max-memory=4MiB"]].concat());
    let metrics = Metrics::parse(&run(&["metrics"]).stdout);
    let (table, json) = (run(&["probe"]).stdout, run(&["probe", "--json"]).json());
    for of in ["int32", "fp32", "fp64"] {
        let in_json = &json["devices"][0]["probe"]["operations_per_second"][of];
        for rate in [
            metrics.value(&format!("{RATE}{{type='{of}'}}")),
            in_json.as_f64().unwrap(),
        ] {
            assert!((1e4..1e14).contains(&rate), "{of}: {rate}");
        }
        assert!(table.contains(&of.to_uppercase()), "{table}");
    }
    assert_eq!(table.matches("op/s").count(), 3, "{table}");
}
