#include "gpu/kernel.cuh"
#include "tuning/roofs.h"

using Words = Packet<uint32_t>;
constexpr int PACKETS = RL_ROOF_BYTES_PER_BLOCK / sizeof(Words) / RL_ROOF_THREADS;

DEVICE int64_t packet_index(int i) {
    return ((int64_t)blockIdx.x * PACKETS + i) * RL_ROOF_THREADS + threadIdx.x;
}

DEVICE void load_packets(const rl_roof_parameters &p, Words (&packets)[PACKETS]) {
    await_earlier_work();
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
        packets[i] = reinterpret_cast<const Words *>(p.source)[packet_index(i)];
}

/* Scrambled bits, in case the memory system treats zeros kindly. */
KERNEL(roof_fill, rl_roof_parameters, RL_ROOF_THREADS, 4) {
    await_earlier_work();
    for (int i = 0; i < PACKETS; i++) {
        const uint32_t bits = (uint32_t)packet_index(i) * 2654435761u;
        reinterpret_cast<Words *>(p.target)[packet_index(i)] = {{bits, ~bits, bits * 3, bits * 5}};
    }
}

KERNEL(roof_read, rl_roof_parameters, RL_ROOF_THREADS, 4) {
    Words packets[PACKETS];
    load_packets(p, packets);
    uint32_t folded = 0;
    for (const Words &packet : packets)
        for (uint32_t word : packet.at)
            folded += word;
    /* Next to never true, but the compiler cannot know. */
    if (folded == 0x9e3779b9u)
        reinterpret_cast<uint32_t *>(p.target)[packet_index(0)] = folded;
}

KERNEL(roof_copy, rl_roof_parameters, RL_ROOF_THREADS, 4) {
    Words packets[PACKETS];
    load_packets(p, packets);
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
        reinterpret_cast<Words *>(p.target)[packet_index(i)] = packets[i];
}

template <typename T> DEVICE void multiply_add(const rl_roof_parameters &p) {
    await_earlier_work();
    const T factor = (T)p.factor, addend = (T)p.addend;
    T chains[RL_ROOF_CHAINS], sum = 0;
    for (int i = 0; i < RL_ROOF_CHAINS; i++)
        chains[i] = (T)(threadIdx.x + i);
#pragma unroll 32
    for (int round = 0; round < RL_ROOF_ROUNDS; round++)
        for (T &chain : chains)
            chain = fma(chain, factor, addend);
    for (T chain : chains)
        sum += chain;
    reinterpret_cast<T *>(p.target)[blockIdx.x * RL_ROOF_THREADS + threadIdx.x] = sum;
}

KERNEL(roof_f32, rl_roof_parameters, RL_ROOF_THREADS, 4) {
    multiply_add<float>(p);
}

KERNEL(roof_f64, rl_roof_parameters, RL_ROOF_THREADS, 4) {
    multiply_add<double>(p);
}
