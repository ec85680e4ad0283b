/* inside CASE slow|cured launches one kernel 50 times, and prints the time and the result's sum. */
#include "cases.cuh"

__global__ void fill(float *matrix, size_t rows, size_t columns, bool is_by_rows) {
    const size_t i = thread_index();
    if (i < rows * columns)
        matrix[i] = noise(is_by_rows ? i : i % rows * columns + i / rows);
}

float *random_matrix(size_t rows, size_t columns, bool is_by_rows) {
    float *matrix = on_gpu<float>(rows * columns);
    fill<<<(rows * columns + BLOCK - 1) / BLOCK, BLOCK>>>(matrix, rows, columns, is_by_rows);
    return matrix;
}

/* The first million numbers are enough to compare two versions. */
static double sum_of(const Work &work) {
    std::vector<float> result(std::min<size_t>(work.count, 1000000));
    copy(result.data(), work.result, result.size());
    double sum = 0;
    for (const float value : result)
        sum += value;
    return sum;
}

int main(int count, char **words) {
    std::string names;
    for (const Case &each : cases)
        names += (names.empty() ? "" : "|") + std::string(each.name);
    const std::string name = choose(words[1], names);
    const bool is_slow = choose(count > 2 ? words[2] : nullptr, "slow|cured") == "slow";
    for (const Case &each : cases) {
        if (each.name != name)
            continue;
        const Work work = each.prepare(is_slow);
        check(cudaDeviceSynchronize());
        timed([&] {
            for (int pass = 0; pass < 50; pass++)
                work.launch();
        });
        printf("%.9g\n", sum_of(work));
    }
}
