// The burn-in's checks, whose results stay on the device. tally.rs tells how they are summed.

// Notes the bits and the group of an error, for one that a second reading does not find.
__kernel void memory_tally(__global const words *restrict in, __global uint *restrict tally, __global uint *restrict bits,
                           __global uint *restrict places, uint skipped, uint seed, uint salt, uint first_place) {
    words wrong = 0;
    IN_EACH_TURN
        wrong |= in[AT] ^ PATTERN;
    uint4 four = TO_FOUR(wrong);
    uint seen = four.x | four.y | four.z | four.w, own = get_global_id(0);
    tally[own] += salt + (seen != 0);
    if (seen != 0) {
        if (bits[own] == 0)
            places[own] = first_place + (uint)get_group_id(0);
        bits[own] |= seen;
    }
}

// Spoils each result, so that it does not pass for the next launch's.
__kernel void answers_tally(__global uint *results, __global const uint *answers, __global uint *tally, uint sets, uint salt) {
    uint own = get_global_id(0), answer = answers[own % sets];
    tally[own] += salt + (results[own] != answer);
    results[own] = ~answer;
}

__kernel void tally_sum(__global const uint *tally, __global uint *sums, uint length) {
    uint sum = 0;
    for (uint at = get_global_id(0); at < length; at += (uint)get_global_size(0))
        sum += tally[at];
    sums[get_global_id(0)] = sum;
}
