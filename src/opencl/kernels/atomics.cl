// Every item adds to one of a few counters. `atom_add` is the name that OpenCL 1.0 has too.
__kernel void tally(__global uint *counters, uint counter_count, uint seed) {
    uint own = get_global_id(0);
    atom_add(&counters[own % counter_count], (own * seed) | 1u);
}
