/* The machine as a table, and as JSON. */
#include "commands/machine/machine.h"

#include <inttypes.h>

static double f32_over_f64(const ridge_roofs *roofs) {
    return roofs->f32_flops_per_second / roofs->f64_flops_per_second;
}

static void print_roofs(const char *label, const ridge_roofs *roofs) {
    printf("  %-14sread %.1f GB/s, copy %.1f GB/s, FMA %.0f GFLOP/s f32 and %.0f f64\n", label,
           roofs->read_bytes_per_second / 1e9, roofs->copy_bytes_per_second / 1e9,
           roofs->f32_flops_per_second / 1e9, roofs->f64_flops_per_second / 1e9);
}

static void print_link(const char *label, double up, double down, const char *remark) {
    printf("  %-14sup %.1f GB/s, down %.1f GB/s%s\n", label, up / 1e9, down / 1e9, remark);
}

static void print_gpu(const ridge_machine *m) {
    cli_print("GPU: %s, compute capability %" PRId64 ".%" PRId64 ", %" PRId64 " multiprocessors",
              m->gpu_name, m->capability / 10, m->capability % 10, m->multiprocessors);
    printf("  %-14s%.1f GiB, with %.0f MiB of L2 cache\n", "memory",
           (double)m->gpu_memory_bytes / (1 << 30), (double)m->gpu_cache_bytes / (1 << 20));
    print_roofs("roofs", m->gpu);
    printf("  %-14s1/%.0f of f32\n", "f64 rate", f32_over_f64(m->gpu));
    printf("  %-14s%" PRId64 " threads, %" PRId64 " registers, %" PRId64 " KiB shared\n", "a block",
           m->threads_per_block, m->registers_per_block, m->shared_bytes_per_block / 1024);
    printf("  %-14s%" PRId64 " threads, %" PRId64 " registers, %" PRId64 " KiB shared, %" PRId64
           " blocks\n",
           "an SM", m->threads_per_multiprocessor, m->registers_per_multiprocessor,
           m->shared_bytes_per_multiprocessor / 1024, m->blocks_per_multiprocessor);
    printf("  %-14s%" PRId64 " blocks along x\n", "a grid", m->blocks_per_grid);
    printf("  %-14s%.1f us to launch and wait; %.0f ms to start CUDA\n", "latency",
           1e6 * m->launch_seconds, 1e3 * m->startup_seconds);
    puts("Link:");
    print_link("pinned", m->pinned_upload, m->pinned_download, "");
    print_link("pageable", m->pageable_upload, m->pageable_download, ", as cudaMemcpy copies it");
    print_link("staged", m->staged_upload, m->staged_download, ", as Ridgeline copies it");
    printf("  %-14s%.1f GB/s read by a kernel\n", "mapped", m->mapped_read / 1e9);
    printf("  %-14s%.1f GB/s\n", "pinning", m->pinning / 1e9);
}

void machine_print(const ridge_machine *m) {
    cli_print("CPU: %s, %s, %" PRId64 " thread%s", m->cpu_name, m->instruction_set, m->cpu_threads,
              m->cpu_threads > 1 ? "s" : "");
    print_roofs("all threads", m->cpu);
    print_roofs("one thread", m->core);
    if (m->gpu)
        print_gpu(m);
    else
        cli_print("GPU: %s", *m->note ? m->note : "none");
    cli_print("Profile: %s", *m->profile_path ? m->profile_path : "none");
}

static json_t *roofs_json(const ridge_roofs *roofs) {
    return json_pack("{sf sf sf sf}", "read_bytes_per_second", roofs->read_bytes_per_second,
                     "copy_bytes_per_second", roofs->copy_bytes_per_second, "f32_flops_per_second",
                     roofs->f32_flops_per_second, "f64_flops_per_second",
                     roofs->f64_flops_per_second);
}

#define COUNT(field) #field, (json_int_t)m->field
#define RATE(field) #field, m->field

static json_t *gpu_json(const ridge_machine *m) {
    return json_pack("{so sf sI sI sI so sf s{sI sI sI sI sI sI sI sI} sf sf}", "name",
                     cli_json_text(m->gpu_name), "capability", (double)m->capability / 10,
                     COUNT(multiprocessors), "memory_bytes", (json_int_t)m->gpu_memory_bytes,
                     "cache_bytes", (json_int_t)m->gpu_cache_bytes, "roofs", roofs_json(m->gpu),
                     "f64_to_f32", 1 / f32_over_f64(m->gpu), "limits", COUNT(blocks_per_grid),
                     COUNT(threads_per_block), COUNT(registers_per_block),
                     COUNT(shared_bytes_per_block), COUNT(threads_per_multiprocessor),
                     COUNT(blocks_per_multiprocessor), COUNT(registers_per_multiprocessor),
                     COUNT(shared_bytes_per_multiprocessor), RATE(launch_seconds),
                     RATE(startup_seconds));
}

static json_t *link_json(const ridge_machine *m) {
    return json_pack("{sf sf sf sf sf sf sf sf}", RATE(pinned_upload), RATE(pinned_download),
                     RATE(pageable_upload), RATE(pageable_download), RATE(staged_upload),
                     RATE(staged_download), RATE(mapped_read), RATE(pinning));
}

json_t *machine_json(const ridge_machine *m) {
    return json_pack("{s{so ss sI so so} so so so so}", "cpu", "name", cli_json_text(m->cpu_name),
                     "instruction_set", m->instruction_set, "threads", (json_int_t)m->cpu_threads,
                     "roofs", roofs_json(m->cpu), "one_thread", roofs_json(m->core), "gpu",
                     m->gpu ? gpu_json(m) : json_null(), "link",
                     m->gpu ? link_json(m) : json_null(), "note", cli_json_text(m->note), "profile",
                     cli_json_text(m->profile_path));
}
