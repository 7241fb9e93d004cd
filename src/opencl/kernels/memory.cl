// OpenCL C 1.0, without 64-bit integers, so that every driver builds it.
// The host defines LANES (the words in a vector) and STEPS (the vectors of one work item).
//
// A work group covers one contiguous block, and its items take turns along it. In a GPU's
// large groups, neighbouring items so touch neighbouring vectors; in a CPU's groups of one,
// each item walks runs of its own.

#if LANES == 16
typedef uint16 words;
#define LANE_NUMBERS (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define TO_FOUR(v) (v.s0123 | v.s4567 | v.s89ab | v.scdef)
#else
typedef uint4 words;
#define LANE_NUMBERS (uint4)(0, 1, 2, 3)
#define TO_FOUR(v) v
#endif

// Several streams keep more of memory at work on some processors, and many slow others down.
#define STREAMS 4
#define IN_EACH_TURN for (uint along = 0; along < STEPS / STREAMS; along++) for (uint stream = 0; stream < STREAMS; stream++)
#define TURN (stream * (STEPS / STREAMS) + along)
// OpenCL 1.0 has no offset for a launch, so `skipped` counts the groups before the first.
#define AT (uint)(((skipped + get_group_id(0)) * STEPS + TURN) * get_local_size(0) + get_local_id(0))

// The same pattern as in pattern.rs.
#define SPREAD (AT * (LANES * 0x9e3779b1u) + LANE_NUMBERS * 0x9e3779b1u)
#define PATTERN (SPREAD ^ (SPREAD >> 15) ^ seed)

__kernel void memory_write(__global words *out, uint skipped, uint seed) {
    IN_EACH_TURN
        out[AT] = PATTERN;
}

__kernel void memory_copy(__global const words *restrict in, __global words *restrict out, uint skipped) {
    IN_EACH_TURN
        out[AT] = in[AT];
}

// The salt differs from launch to launch, so that results left by an earlier launch do not pass for this one's.
__kernel void memory_verify(__global const words *restrict in, __global uint *restrict results, uint skipped, uint seed, uint salt) {
    words wrong = 0;
    IN_EACH_TURN
        wrong |= in[AT] ^ PATTERN;
    uint4 four = TO_FOUR(wrong);
    results[get_global_id(0)] = (four.x | four.y | four.z | four.w) ^ (salt + (uint)get_global_id(0));
}

// As near to nothing as no compiler can drop.
__kernel void touch(__global uint *results) {
    results[get_global_id(0)] = 0;
}
