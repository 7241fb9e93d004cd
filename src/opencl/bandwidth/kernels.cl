// OpenCL C 1.0, without 64-bit integers, so that every driver builds it.
// The host defines LANES (the words in a vector) and STEPS (the vectors of one work item).
//
// A work group covers one contiguous block, and its items take turns along it. In a GPU's
// large groups, neighbouring items so touch neighbouring vectors; in a CPU's groups of one,
// each item walks a run of its own.

#if LANES == 16
typedef uint16 words;
#define LANE_NUMBERS (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define TO_FOUR(v) (v.s0123 + v.s4567 + v.s89ab + v.scdef)
#else
typedef uint4 words;
#define LANE_NUMBERS (uint4)(0, 1, 2, 3)
#define TO_FOUR(v) v
#endif

#define FIRST (get_group_id(0) * get_local_size(0) * STEPS + get_local_id(0))
#define AT(turn) (FIRST + (turn) * get_local_size(0))

// The same pattern as in pattern.rs.
__kernel void probe_write(__global words *out, uint seed) {
    for (uint turn = 0; turn < STEPS; turn++) {
        words spread = ((uint)AT(turn) * LANES + LANE_NUMBERS) * 0x9e3779b1u;
        out[AT(turn)] = (spread ^ (spread >> 15)) + seed;
    }
}

__kernel void probe_copy(__global const words *restrict in, __global words *restrict out) {
    for (uint turn = 0; turn < STEPS; turn++)
        out[AT(turn)] = in[AT(turn)];
}

// Four streams keep more loads in flight than one. The salt differs from launch to launch,
// so that sums left by an earlier launch do not pass for this one's.
__kernel void probe_read(__global const words *restrict in, __global uint *restrict sums, uint salt) {
    words a = 0, b = 0, c = 0, d = 0;
    for (uint turn = 0; turn < STEPS / 4; turn++) {
        a += in[AT(turn)];
        b += in[AT(turn + STEPS / 4)];
        c += in[AT(turn + STEPS / 2)];
        d += in[AT(turn + STEPS / 4 * 3)];
    }
    words sum = a + b + c + d;
    uint4 four = TO_FOUR(sum);
    sums[get_global_id(0)] = four.x + four.y + four.z + four.w + salt;
}

// As near to nothing as no compiler can drop.
__kernel void probe_touch(__global uint *sums) {
    sums[get_global_id(0)] = 0;
}
