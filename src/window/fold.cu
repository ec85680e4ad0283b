#include "window/fold.h"
#include "window/pixelwise.cuh"

template <typename T> DEVICE void fold_pixels(const rl_fold_parameters &p) {
    const rl_fold &fold = p.fold;
    const OwnPixels own(p.box);
    await_earlier_work();
    if (!own.rows)
        return;
    const rl_places slices = rl_places_of(&fold, RL_SLICE, own.z);
    const rl_places columns = rl_places_of(&fold, RL_COLUMN, own.x);
    const rl_places top = rl_places_of(&fold, RL_ROW, own.y);
    const rl_places bottom = rl_places_of(&fold, RL_ROW, own.y + RL_PIXELWISE_RUN - 1);
    const bool are_alone =
        rl_has_one_place(&top) && rl_has_one_place(&bottom) && own.rows == RL_PIXELWISE_RUN;
    T sums[RL_PIXELWISE_RUN] = {};
    RL_FOR_EACH_PLACE (z, slices) {
        RL_FOR_EACH_PLACE (x, columns) {
            const char *source = address_of(fold.padded, own.channel, z, fold.padded.rows.first, x);
            const auto at = [&](int64_t y) {
                return __ldg(
                    reinterpret_cast<const T *>(source + rl_inner_offset(&fold.padded.rows, y)));
            };
            if (are_alone) {
#pragma unroll
                for (int i = 0; i < RL_PIXELWISE_RUN; i++)
                    sums[i] += at(own.y + top.before + i);
                continue;
            }
#pragma unroll
            for (int i = 0; i < RL_PIXELWISE_RUN; i++) {
                const rl_places rows = rl_places_of(&fold, RL_ROW, own.y + i);
                if (i < own.rows)
                    RL_FOR_EACH_PLACE (y, rows)
                        sums[i] += at(y);
            }
        }
    }
    char *target = address_of(fold.out, own.channel, own.z, own.y, own.x);
#pragma unroll
    for (int i = 0; i < RL_PIXELWISE_RUN; i++, target += fold.out.rows.stride)
        if (i < own.rows)
            store_float(target, fold.out.type, sums[i]);
}

KERNEL(fold_f32, rl_fold_parameters, RL_PIXELWISE_THREADS, 4) {
    fold_pixels<float>(p);
}

KERNEL(fold_f64, rl_fold_parameters, RL_PIXELWISE_THREADS, 4) {
    fold_pixels<double>(p);
}
