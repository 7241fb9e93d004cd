// In each row every item leaves its value and takes another item's, which is there only if the
// barrier works. An even factor lets each row be undone, so that no error is forgotten.
__kernel void exchange(__global uint *results, __local uint *rows, uint row_count, uint seed) {
    uint own = get_local_id(0), size = get_local_size(0);
    uint value = (own * 0x9e3779b1u ^ seed) + (uint)get_group_id(0) * seed;
    for (uint row = 0; row < row_count; row++) {
        rows[row * size + own] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = value * 6u + rows[row * size + ((own + row + 1u) & (size - 1u))];
    }
    results[get_global_id(0)] = value;
}
