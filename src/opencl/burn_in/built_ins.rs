//! The built-in functions of OpenCL C 1.0 that have an exact answer. The operands come from a buffer,
//! so that no compiler can fold them, and stay within what the specification guarantees.

use crate::model::{ProbeOutcome, Text};
use crate::opencl::bench::Bench;
use crate::opencl::kernels::Attempts;
use crate::opencl::session::Argument;
use crate::opencl::stop::Step;
use crate::properties::{EXTENSIONS, PROFILE};

const ITEMS: usize = 2048;
const EDGES: [u32; 12] = [
    0,
    1,
    2,
    31,
    32,
    0xffff,
    0x1_0000,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0xffff_fffe,
    0xffff_ffff,
];

/// `a`, `b` and `c` are `uint`, and `x`, `y` and `z` the same bits as `int`. Here they are wide
/// enough for every answer, of which the low 32 bits count.
#[derive(Clone, Copy)]
struct Operands {
    a: i128,
    b: i128,
    c: i128,
    x: i128,
    y: i128,
    z: i128,
}

/// An expression in OpenCL C, and its value.
type Check = (&'static str, fn(Operands) -> i128);

const OF_32_BITS: &[Check] = &[
    ("abs(a)", |it| it.a),
    ("abs(x)", |it| it.x.abs()),
    ("abs_diff(a, b)", |it| (it.a - it.b).abs()),
    ("abs_diff(x, y)", |it| (it.x - it.y).abs()),
    ("add_sat(a, b)", |it| unsigned(it.a + it.b, 32)),
    ("add_sat(x, y)", |it| signed(it.x + it.y, 32)),
    ("sub_sat(a, b)", |it| unsigned(it.a - it.b, 32)),
    ("sub_sat(x, y)", |it| signed(it.x - it.y, 32)),
    ("mad_sat(a, b, c)", |it| unsigned(it.a * it.b + it.c, 32)),
    ("mad_sat(x, y, z)", |it| signed(it.x * it.y + it.z, 32)),
    ("hadd(a, b)", |it| (it.a + it.b) >> 1),
    ("hadd(x, y)", |it| (it.x + it.y) >> 1),
    ("rhadd(a, b)", |it| (it.a + it.b + 1) >> 1),
    ("rhadd(x, y)", |it| (it.x + it.y + 1) >> 1),
    ("clz(a)", |it| (it.a as u32).leading_zeros().into()),
    ("clz(x)", |it| (it.a as u32).leading_zeros().into()),
    ("max(a, b)", |it| it.a.max(it.b)),
    ("max(x, y)", |it| it.x.max(it.y)),
    ("min(a, b)", |it| it.a.min(it.b)),
    ("min(x, y)", |it| it.x.min(it.y)),
    ("mul_hi(a, b)", |it| (it.a * it.b) >> 32),
    ("mul_hi(x, y)", |it| (it.x * it.y) >> 32),
    ("mad_hi(a, b, c)", |it| ((it.a * it.b) >> 32) + it.c),
    // A signed sum must not overflow.
    ("mad_hi(x, y, z >> 2)", |it| {
        ((it.x * it.y) >> 32) + (it.z >> 2)
    }),
    ("rotate(a, b)", |it| {
        (it.a as u32).rotate_left(it.b as u32).into()
    }),
    ("rotate(x, y)", |it| {
        (it.a as u32).rotate_left(it.b as u32).into()
    }),
    // These take 24 bits at most.
    ("mul24(a >> 8, b >> 24)", |it| (it.a >> 8) * (it.b >> 24)),
    ("mul24(x >> 8, y >> 25)", |it| (it.x >> 8) * (it.y >> 25)),
    ("mad24(a >> 24, b >> 8, c)", |it| {
        (it.a >> 24) * (it.b >> 8) + it.c
    }),
    ("mad24(x >> 25, y >> 8, z >> 2)", |it| {
        (it.x >> 25) * (it.y >> 8) + (it.z >> 2)
    }),
    ("upsample((ushort)a, (ushort)b)", |it| {
        it.a << 16 | it.b & 0xffff
    }),
    ("upsample((short)(x >> 16), (ushort)b)", |it| {
        it.x >> 16 << 16 | it.b & 0xffff
    }),
    ("convert_uchar(a)", |it| it.a & 0xff),
    ("convert_ushort(x)", |it| it.a & 0xffff),
    ("convert_int_sat(a)", |it| signed(it.a, 32)),
    ("convert_uint_sat(x)", |it| unsigned(it.x, 32)),
    ("convert_char_sat(x)", |it| signed(it.x, 8)),
    ("convert_uchar_sat(x)", |it| unsigned(it.x, 8)),
    ("convert_short_sat(x)", |it| signed(it.x, 16)),
    ("convert_ushort_sat(a)", |it| unsigned(it.a, 16)),
    // Each float is exact, so only the named rounding plays a part.
    ("as_uint(convert_float(x >> 8))", |it| {
        ((it.x >> 8) as f32).to_bits().into()
    }),
    ("as_uint(convert_float(a >> 8))", |it| {
        ((it.a >> 8) as f32).to_bits().into()
    }),
    ("convert_int_rte((x >> 8) * 0.25f)", |it| {
        quarter(it).round_ties_even() as i128
    }),
    ("convert_int_rtz((x >> 8) * 0.25f)", |it| {
        quarter(it).trunc() as i128
    }),
    // Oclgrind 21.10 takes a negative number the wrong way in these two.
    ("convert_int_rtp((a >> 8) * 0.25f)", |it| {
        ((it.a >> 8) + 3) / 4
    }),
    ("convert_int_rtn((a >> 8) * 0.25f)", |it| (it.a >> 8) / 4),
    ("convert_int_sat((x >> 8) * 1024.0f)", |it| {
        signed((it.x >> 8) * 1024, 32)
    }),
];

/// A shift takes its count modulo 64.
const OF_64_BITS: &[Check] = &[
    ("upsample(a, b) >> 16", |it| (it.a << 32 | it.b) >> 16),
    ("((ulong)a * b) >> 32", |it| (it.a * it.b) >> 32),
    ("((long)x * y) >> 32", |it| (it.x * it.y) >> 32),
    ("upsample(a, b) * upsample(c, a)", |it| it.b * it.a),
    ("(upsample(a, b) * upsample(c, a)) >> 32", |it| {
        (it.a << 32 | it.b).wrapping_mul(it.c << 32 | it.a) >> 32
    }),
    ("upsample(a, b) << c", |it| {
        (it.a << 32 | it.b) << (it.c & 63)
    }),
    ("(upsample(a, b) << c) >> 32", |it| {
        (it.a << 32 | it.b) << (it.c & 63) >> 32
    }),
    ("upsample(a, b) >> c", |it| {
        (it.a << 32 | it.b) >> (it.c & 63)
    }),
    ("upsample(x, b) >> c", |it| {
        (it.x << 32 | it.b) >> (it.c & 63)
    }),
];

fn unsigned(value: i128, bits: u32) -> i128 {
    value.clamp(0, (1 << bits) - 1)
}

fn signed(value: i128, bits: u32) -> i128 {
    value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
}

fn quarter(operands: Operands) -> f64 {
    (operands.x >> 8) as f64 / 4.0
}

/// Gives a note if the test is left out.
pub fn check(bench: &Bench) -> Step<Option<Text>> {
    let answers = &bench.device.report.properties;
    let is_full = PROFILE.text(answers).map(|it| &**it) == Some("FULL_PROFILE");
    let has_64_bits = is_full || EXTENSIONS.words(answers).any(|it| it == "cles_khr_int64");
    let checks = [OF_32_BITS, if has_64_bits { OF_64_BITS } else { &[] }].concat();
    let build = || {
        let program = bench.compile(&source(&checks))?;
        Ok((bench.kernel(&program, c"built_ins")?, program))
    };
    let built = match bench.attempts.make(Attempts::OF_KERNELS, build) {
        Ok(built) => built,
        Err(cause) => {
            let note = format!("the test of built-in functions did not build: {cause}");
            return Ok(Some(note.into()));
        }
    };
    let operands = Vec::from_iter((0..ITEMS).map(operands));
    let inputs = bench.buffer(3 * ITEMS)?;
    let results = bench.buffer(checks.len() * ITEMS)?;
    bench.upload(&inputs, 0, operands.as_flattened())?;
    // Groups of one item, in which a CPU runtime uses its scalar functions. In larger ones Intel's
    // 2026.2 takes its vector `mad_sat`, which is wrong on every host.
    let arguments = [Argument::Buffer(&results), Argument::Buffer(&inputs)];
    bench.launch(&built.0, &arguments, (ITEMS, 1))?;
    let found = bench.fetch(&results, 0..checks.len() * ITEMS)?;
    for ((expression, value), found) in checks.iter().zip(found.chunks(ITEMS)) {
        for (&words, &found) in operands.iter().zip(found) {
            let ([a, b, c], [x, y, z]) =
                (words.map(i128::from), words.map(|it| i128::from(it as i32)));
            let expected = value(Operands { a, b, c, x, y, z }) as u32;
            if found != expected {
                let what = format!(
                    "{expression} is {found:#010x} and not {expected:#010x}, for the operands {a:#x}, {b:#x} and {c:#x}"
                );
                return Err(ProbeOutcome::wrong_result("a built-in function", what).into());
            }
        }
    }
    Ok(None)
}

/// Every pair of edges, and then numbers of every length and both signs.
fn operands(item: usize) -> [u32; 3] {
    let any = || match fastrand::bool() {
        true => fastrand::u32(..),
        false => (fastrand::i32(..) >> fastrand::u32(..32)) as u32,
    };
    match EDGES.get(item / EDGES.len()) {
        Some(&edge) => [edge, EDGES[item % EDGES.len()], any()],
        None => [any(), any(), any()],
    }
}

fn source(checks: &[Check]) -> String {
    let line = |(number, (expression, _)): (usize, &Check)| {
        format!("    results[{number} * {ITEMS} + own] = (uint)({expression});\n")
    };
    format!(
        "__kernel void built_ins(__global uint *results, __global const uint *inputs) {{\n    \
         uint own = get_global_id(0), a = inputs[3 * own], b = inputs[3 * own + 1], c = inputs[3 * own + 2];\n    \
         int x = as_int(a), y = as_int(b), z = as_int(c);\n{}}}\n",
        String::from_iter(checks.iter().enumerate().map(line))
    )
}
