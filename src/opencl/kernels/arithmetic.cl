// The host includes this once for each type, and defines what is undefined at the end.
// answer.rs tells why the result is exact, and works it out without the loop.
//
// `a * b + c` is exact here whether it is fused or not. `mad` promises no accuracy, and `fma`
// is emulated on some devices.

#define STEP(a0, a1, a2, a3, a4, a5) \
    y = m * z + y; z -= y; \
    s0 = a0 * y + s0; s1 = a1 * y + s1; s2 = a2 * y + s2; \
    s3 = a3 * y + s3; s4 = a4 * y + s4; s5 = a5 * y + s5;
#define MIX(digest, value) digest = (digest ^ (digest >> 15)) * 31u + value;

__kernel void NAME(__global uint *results, __global const VECTOR *inputs, uint rounds) {
    __global const VECTOR *in = inputs + (uint)get_global_id(0) % SETS * 16;
    VECTOR m = in[0], count = in[1], y = in[2], z = in[3];
    VECTOR a0 = in[4], a1 = in[5], a2 = in[6], a3 = in[7], a4 = in[8], a5 = in[9];
    VECTOR s0 = in[10], s1 = in[11], s2 = in[12], s3 = in[13], s4 = in[14], s5 = in[15];
    for (uint done = 0; done < rounds; done++) {
        // With the same order twice, a compiler would merge two integer products into one.
        STEP(a0, a1, a2, a3, a4, a5)
        STEP(a5, a4, a3, a2, a1, a0)
        count += m;
    }

    BITS_VECTOR bits = AS_BITS(count);
    MIX(bits, AS_BITS(y)) MIX(bits, AS_BITS(z))
    MIX(bits, AS_BITS(s0)) MIX(bits, AS_BITS(s1)) MIX(bits, AS_BITS(s2))
    MIX(bits, AS_BITS(s3)) MIX(bits, AS_BITS(s4)) MIX(bits, AS_BITS(s5))
    // Not `vstore`, on which Clover's compiler can crash.
    union { BITS_VECTOR all; BITS lanes[WIDTH]; } mixed;
    mixed.all = bits;
    BITS digest = 0;
    for (uint lane = 0; lane < WIDTH; lane++)
        MIX(digest, mixed.lanes[lane])
    // Two shifts, since one of 32 would wrap around in a 32-bit type.
    results[get_global_id(0)] = (uint)(digest ^ (digest >> 16 >> 16));
}

#undef NAME
#undef VECTOR
#undef WIDTH
#undef BITS
#undef BITS_VECTOR
#undef AS_BITS
#undef SETS
#undef STEP
#undef MIX
