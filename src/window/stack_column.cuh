/* A thread's column of inputs in one plane, read straight from global memory. A whole warp must
 * read together. */
#ifndef RL_WINDOW_STACK_COLUMN_CUH
#define RL_WINDOW_STACK_COLUMN_CUH

#include "window/stack_place.cuh"

template <typename Format> struct StackColumn {
    using Value = typename Format::Value;
    const StackPlace &place;
    const Format &format;
    const char *start; /* NULL if it is all fill. */
    const bool none_is_filled = !__ballot_sync(~0U, !start);

    /* Reads the rows row_of(i), which ascend, for i below `count`. */
    template <int COUNT, typename Row>
    __device__ void read(Value (&values)[COUNT], int count, Row row_of) const {
        const rl_image_axis &axis = place.p.image.image.rows;
        const int first = row_of(0), last = row_of(count - 1), stride = (int)axis.stride;
        const bool is_even = none_is_filled && stride == axis.stride && first >= place.top &&
                             last < place.rows + place.window_rows() - 1 &&
                             is_plain(axis, place.input_row(first), last - first + 1);
        int64_t own = 0;
        unsigned filled = 0;
        if (!is_even) {
            own = place.row_offset(row_of(threadIdx.x % WARP));
            filled = __ballot_sync(~0U, own == RL_FILLED) | (start ? 0 : ~0U);
        }
        format.with_decoder([&](auto element, auto decode) {
            using Element = decltype(element);
            Element elements[COUNT] = {};
            if (is_even) {
                auto address =
                    (int64_t)(start + (place.input_row(first) - axis.first) * axis.stride);
#pragma unroll
                for (int i = 0; i < COUNT; i++) {
                    if (i < count)
                        elements[i] = __ldg(reinterpret_cast<const Element *>(address));
                    add_product(address, stride, row_of(i + 1) - row_of(i));
                }
            } else {
#pragma unroll
                for (int i = 0; i < COUNT; i++) {
                    const int64_t offset = __shfl_sync(~0U, own, i);
                    if (!(filled >> i & 1))
                        elements[i] = __ldg(reinterpret_cast<const Element *>(start + offset));
                }
            }
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                values[i] = decode(elements[i]);
        });
        if (filled)
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                values[i] = filled >> i & 1 ? format.fill() : values[i];
    }
};

#endif
