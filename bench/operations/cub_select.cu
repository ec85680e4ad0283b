/* CUB's DeviceSelect as the filter's peer, with the condition compiled in as CONDITION. */
#include <cub/device/device_select.cuh>
#include <thrust/iterator/zip_iterator.h>

template <int FIELDS> struct alignas(FIELDS == 4 ? 16 : 4) Record { int at[FIELDS]; };

struct Keeps {
    __device__ bool test(int a, int b, int c) const {
        return CONDITION;
    }
    template <int FIELDS> __device__ bool operator()(const Record<FIELDS> &row) const {
        return (FIELDS == 3 || row.at[FIELDS - 1]) && test(row.at[0], row.at[1], row.at[2]);
    }
    template <typename Tuple> __device__ bool operator()(const Tuple &row) const {
        return test(thrust::get<0>(row), thrust::get<1>(row), thrust::get<2>(row));
    }
};

/* `fields` is 0 for three separate columns, or else the number of ints in a struct. With `scratch`
 * NULL, it only sets *bytes. */
extern "C" int select_rows(void *scratch, size_t *bytes, int *const *in, int *const *out, int *kept,
                           int rows, int fields) {
    const auto select = [&](auto from, auto to) {
        return cub::DeviceSelect::If(scratch, *bytes, from, to, kept, rows, Keeps());
    };
    if (fields == 3)
        return select((Record<3> *)in[0], (Record<3> *)out[0]);
    if (fields == 4)
        return select((Record<4> *)in[0], (Record<4> *)out[0]);
    return select(thrust::make_zip_iterator(in[0], in[1], in[2]),
                  thrust::make_zip_iterator(out[0], out[1], out[2]));
}
