/* A small kernel on bytes, where instructions are scarcer than bandwidth. A thread moves a run of
 * outputs down a strip, and reads and writes whole words. Each row of inputs adds to the sums of
 * all the outputs that it lies under (the transposed direct form), so it is unpacked only once. */
#include "ops/conv/bytes.h"
#include "window/tile.cuh"

using Parameters = rl_byte_parameters;
constexpr int RUN = RL_BYTE_RUN;

/* One output's unfinished sums, for the rows from this one up. */
template <int SIDE, bool SEPARABLE> struct Delays {
    float sums[SIDE - 1] = {};

    /* pixel(j) is under the kernel's column j. Returns the sum that the row completes. */
    template <typename Pixel> __device__ float push(const float *weights, Pixel pixel) {
        const auto add_row = [&](const float *row, float sum) {
#pragma unroll
            for (int j = 0; j < SIDE; j++)
                sum = fma(row[j], pixel(j), sum);
            return sum;
        };
        const float across = SEPARABLE ? add_row(weights + SIDE, 0) : 0;
        const auto add = [&](int i, float sum) {
            return SEPARABLE ? fma(weights[i], across, sum) : add_row(weights + i * SIDE, sum);
        };
        const float complete = add(SIDE - 1, sums[SIDE - 2]);
#pragma unroll
        for (int i = SIDE - 2; i >= 0; i--)
            sums[i] = add(i, i ? sums[i - 1] : 0);
        return SEPARABLE ? complete : complete * RL_BYTE_RESCALE;
    }
};

DEVICE int64_t row_offset(const Parameters &p, int y) {
    return offset_of(p.image.rows, p.image.border,
                     p.first_row - p.above + min(y, p.rows + p.kernel_rows - 2));
}

DEVICE char *output_row(const Parameters &p, int y) {
    return plane_of(p.out, blockIdx.z, blockIdx.y * p.together) +
           (p.first_row + y - p.out.rows.first) * p.out.rows.stride +
           (p.first_column - p.out.columns.first) * p.out.columns.stride;
}

/* A thread for a few outputs of a column, which have the bits that they would have in a strip. */
template <int SIDE, bool SEPARABLE> DEVICE void sum_fringe(const Parameters &p) {
    const unsigned number = blockIdx.x * RL_BYTE_THREADS + threadIdx.x,
                   y = number / p.fringe * RL_FRINGE_ROWS;
    if (y >= (unsigned)p.rows)
        return;
    unsigned place = number % p.fringe;
    place += place < (unsigned)p.first_run * RUN ? 0 : (p.end_run - p.first_run) * RUN;
    const int x = place / p.together, channel = place % p.together;
    const char *plane = plane_of(p.image, blockIdx.z, blockIdx.y * p.together + channel);
    int64_t across[SIDE];
#pragma unroll
    for (int j = 0; j < SIDE; j++)
        across[j] = offset_of(p.image.columns, p.image.border,
                              p.first_column - p.left + x + min(j, p.kernel_columns - 1));
    Delays<SIDE, SEPARABLE> delays;
    char *target = output_row(p, y) + x * p.out.columns.stride + channel * p.out.channel_stride;
#pragma unroll 1
    for (int i = 0; i < min(p.rows - (int)y, (int)RL_FRINGE_ROWS) + SIDE - 1; i++) {
        const int64_t down = row_offset(p, y + i);
        uint32_t bytes[SIDE];
#pragma unroll
        for (int j = 0; j < SIDE; j++)
            bytes[j] = down == RL_FILLED || across[j] == RL_FILLED
                           ? (uint32_t)p.image.fill
                           : __ldg(reinterpret_cast<const uint8_t *>(plane + down + across[j]));
        const float sum =
            delays.push(p.kernel.weights, [&](int j) { return bits_as<float>(bytes[j]); });
        if (i < SIDE - 1)
            continue;
        with_conversion<float>(p.out.type, p.rounds_away, [&](auto convert) {
            *reinterpret_cast<decltype(convert(sum)) *>(target) = convert(sum);
        });
        target += p.out.rows.stride;
    }
}

template <int COUNT> struct __align__(4 * COUNT) Words {
    uint32_t at[COUNT];
};

/* The lanes up to `last` store neighbouring words. At an odd address, each takes over the last
 * bytes of the lane before. */
template <int COUNT>
DEVICE void store_words(char *target, const uint32_t (&words)[COUNT], int last) {
    constexpr int AT_ONCE = COUNT == 2 ? 2 : 4;
    using Some = Words<AT_ONCE>;
    const int lane = threadIdx.x % WARP, late = (uintptr_t)target % 4;
    if ((uintptr_t)target % sizeof(Some) == 0) {
#pragma unroll
        for (int i = 0; i < COUNT; i += AT_ONCE) {
            Some some;
            memcpy(&some, words + i, sizeof some);
            if (lane <= last)
                *reinterpret_cast<Some *>(target + 4 * i) = some;
        }
        return;
    }
    const uint32_t before = __shfl_sync(~0U, words[COUNT - 1], lane - 1);
    if (lane > last)
        return;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (i || lane || !late)
            reinterpret_cast<uint32_t *>(target - late)[i] =
                __byte_perm(i ? words[i - 1] : before, words[i], 0x7654 - 0x1111 * late);
#pragma unroll
    for (int i = 0; i < 3; i++) {
        if (!lane && late && i < 4 - late)
            target[i] = (char)(words[0] >> 8 * i);
        if (lane == last && i < late)
            target[4 * COUNT - 1 - i] = (char)(words[COUNT - 1] >> (24 - 8 * i));
    }
}

DEVICE Words<2> bytes_of(const float (&sums)[RUN]) {
    int32_t whole[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        whole[i] = nearest_int(sums[i]);
    return {{pack_bytes(whole), pack_bytes(whole + 4)}};
}

DEVICE void store_run(const Parameters &p, char *target, float (&sums)[RUN], int last) {
    if (p.out.type == RIDGE_F32) {
        uint32_t words[RUN];
        memcpy(words, sums, sizeof words);
        return store_words(target, words, last);
    }
    if (p.rounds_away)
#pragma unroll
        for (float &sum : sums)
            sum = round(sum);
    if (p.out.type == RIDGE_U8)
        return store_words(target, bytes_of(sums).at, last);
    const int32_t lowest = p.out.type == RIDGE_I16 ? INT16_MIN : 0;
    const auto saturated = [&](int i) {
        return min(max(nearest_int(sums[i]), lowest), lowest + UINT16_MAX);
    };
    uint32_t words[RUN / 2];
#pragma unroll
    for (int i = 0; i < RUN / 2; i++)
        words[i] = __byte_perm(saturated(2 * i), saturated(2 * i + 1), 0x5410);
    store_words(target, words, last);
}

/* The words that hold a run's inputs, from the one that the first lies in. */
template <int WORDS> struct InputRow {
    uint32_t words[WORDS + 1];
    unsigned skipped_bits;

    __device__ void request(const char *start) {
        skipped_bits = 8 * (unsigned)(uintptr_t)start;
#pragma unroll
        for (int i = 0; i <= WORDS; i++)
            words[i] =
                __ldg(reinterpret_cast<const uint32_t *>((uintptr_t)start & ~(uintptr_t)3) + i);
    }

    __device__ void fill(uint32_t byte) {
#pragma unroll
        for (uint32_t &word : words)
            word = byte * 0x01010101U;
        skipped_bits = 0;
    }

    __device__ void unpack(float (&pixels)[4 * WORDS]) const {
#pragma unroll
        for (int i = 0; i < 4 * WORDS; i++)
            pixels[i] = bits_as<float>(__byte_perm(
                shift_right(words[i / 4], words[i / 4 + 1], skipped_bits), 0, 0x4440 + i % 4));
    }
};

/* Calls request(row, y) for each of the rows of inputs in turn, and a few more, and
 * store(sums, is_output) after each. */
template <int SIDE, int TOGETHER, bool SEPARABLE, typename Request, typename Store>
DEVICE void sum_rows(const Parameters &p, int inputs, Request request, Store store) {
    constexpr int WORDS = RL_BYTE_WORDS(SIDE, TOGETHER), AHEAD = 2;
    InputRow<WORDS> ahead[AHEAD];
    Delays<SIDE, SEPARABLE> delays[RUN];
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        request(ahead[i], i);
#pragma unroll 1
    for (int y = 0; y < inputs; y += AHEAD)
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            float pixels[4 * WORDS], sums[RUN];
            ahead[i].unpack(pixels);
            request(ahead[i], y + i + AHEAD);
#pragma unroll
            for (int x = 0; x < RUN; x++)
                sums[x] = delays[x].push(p.kernel.weights,
                                         [&](int j) { return pixels[x + j * TOGETHER]; });
            store(sums, y + i >= SIDE - 1 && y + i < inputs);
        }
}

template <int SIDE, int TOGETHER, bool SEPARABLE> DEVICE void sum_strip(const Parameters &p) {
    const int lane = threadIdx.x % WARP;
    const unsigned strip =
        (blockIdx.x - p.fringe_blocks) * (RL_BYTE_THREADS / WARP) + threadIdx.x / WARP;
    const int top = strip / p.strips_across * p.strip_rows;
    const int first = p.first_run + strip % p.strips_across * WARP;
    const int inputs = min(p.rows - top, p.strip_rows) + SIDE - 1;
    const int last = min(p.end_run - first, WARP) - 1;
    if (top >= p.rows)
        return;
    const char *source = plane_of(p.image, blockIdx.z, blockIdx.y * TOGETHER) + p.source +
                         (first + min(lane, last)) * RUN;
    const int64_t stride = p.out.rows.stride, input_row = p.first_row - p.above + top;
    char *target = output_row(p, top) + (first + lane) * RUN * (p.out.columns.stride / TOGETHER);
    target -= (SIDE - 1) * stride;

    /* Most strips need no branch. */
    if (p.out.type == RIDGE_U8 && !p.rounds_away && ((uintptr_t)target | stride) % RUN == 0 &&
        top + inputs < p.rows + p.kernel_rows && is_plain(p.image.rows, input_row, inputs)) {
        source += rl_inner_offset(&p.image.rows, input_row);
        return sum_rows<SIDE, TOGETHER, SEPARABLE>(
            p, inputs,
            [&](auto &row, int y) {
                row.request(source);
                source += y + 1 < inputs ? p.image.rows.stride : 0;
            },
            [&](const float(&sums)[RUN], bool is_output) {
                const Words<2> words = bytes_of(sums);
                if (is_output && lane <= last)
                    *reinterpret_cast<Words<2> *>(target) = words;
                target += stride;
            });
    }
    const int64_t own_row = row_offset(p, top + lane);
    sum_rows<SIDE, TOGETHER, SEPARABLE>(
        p, inputs,
        [&](auto &row, int y) {
            const int64_t down = __shfl_sync(~0U, own_row, y);
            if (down == RL_FILLED)
                row.fill((uint32_t)p.image.fill);
            else
                row.request(source + down);
        },
        [&](float(&sums)[RUN], bool is_output) {
            if (is_output)
                store_run(p, target, sums, last);
            target += stride;
        });
}

#define BYTES(form, separable, side, together)                                                     \
    KERNEL(conv_bytes_##form##_##side##_##together, Parameters, RL_BYTE_THREADS,                   \
           side > 7   ? 3                                                                          \
           : side > 3 ? 4                                                                          \
                      : 6) {                                                                       \
        await_earlier_work();                                                                      \
        admit_later_work();                                                                        \
        if (blockIdx.x < (unsigned)p.fringe_blocks)                                                \
            sum_fringe<side, separable>(p);                                                        \
        else                                                                                       \
            sum_strip<side, together, separable>(p);                                               \
    }
#define FOR_ALL_CHANNELS(...) BYTES(__VA_ARGS__, 1) BYTES(__VA_ARGS__, 3) BYTES(__VA_ARGS__, 4)
FOR_ALL_CHANNELS(dense, false, 3)
FOR_ALL_CHANNELS(dense, false, 5)
FOR_ALL_CHANNELS(separable, true, 5)
FOR_ALL_CHANNELS(separable, true, 7)
FOR_ALL_CHANNELS(separable, true, 9)
