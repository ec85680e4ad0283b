/* Filling memory, and gathering listed rows. */
#include "ops/query/fields.cuh"

KERNEL(table_fill, rl_fill_parameters, THREADS, 8) {
    await_earlier_work();
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < p.count; i += gridDim.x * THREADS)
        p.words[i] = p.value;
}

KERNEL(table_take, rl_take_parameters, THREADS, 6) {
    const TileRows places(p.list.count);
    unsigned rows[ITEMS];
    await_earlier_work();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        rows[i] = row_in(p.list, p.list.items[places.at[i]]);
    rl_field source = p.source;
    for (int unit = 0; unit < p.units; unit++, source.data += source.width) {
        const Cells<ITEMS> cells(source, rows);
        with_width(source.width, [&](auto element) {
            using Element = decltype(element);
#pragma unroll
            for (int i = 0; i < ITEMS; i++) {
                if (!places.has(i))
                    continue;
                const uint64_t bits = !p.is_key        ? cells.bits[i]
                                      : cells.nulls[i] ? 0
                                                       : canonical(source, cells.bits[i]);
                reinterpret_cast<Element *>(p.target)[(int64_t)places.at[i] * p.units + unit] =
                    (Element)bits;
                if (p.nulls && !unit)
                    p.nulls[places.at[i]] = cells.nulls[i] != 0;
            }
        });
    }
}
