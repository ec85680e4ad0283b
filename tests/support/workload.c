#include "support/workload.h"

workload make_workload(const int64_t *shape, int64_t kernel_size, ridge_border border, layout how) {
    workload work = {.options = {.size = sizeof work.options, .border = border}};
    work.image = make_array(RIDGE_I16, 3, shape, how);
    work.kernel = make_array(RIDGE_I8, 2, (int64_t[]){kernel_size, kernel_size}, ROW_MAJOR);
    work.out = make_array(RIDGE_F32, 3, shape, how);
    work.expected = make_array(RIDGE_F32, 3, shape, ROW_MAJOR);
    fill_random(&work.image.host, -99, 99);
    fill_random(&work.kernel.host, -9, 9);

    ridge_context *cpu;
    assert_int_equal(ridge_create(&cpu, NULL), RIDGE_OK);
    SET(cpu, device, RIDGE_DEVICE_CPU);
    assert_ok(cpu, ridge_conv(cpu, &work.image.host, &work.kernel.host, &work.expected.host,
                              &work.options));
    ridge_destroy(cpu);
    return work;
}

void free_workload(ridge_context *context, workload *work) {
    free_array(context, &work->image);
    free_array(context, &work->kernel);
    free_array(context, &work->out);
    free_array(context, &work->expected);
}

ridge_status run_workload(ridge_context *context, const workload *work) {
    return ridge_conv(context, &work->image.given, &work->kernel.given, &work->out.given,
                      &work->options);
}

void check_workload(ridge_context *context, const workload *work) {
    fetch_array(context, &work->out);
    assert_same_elements(&work->out.host, &work->expected.host);
    assert_gaps_untouched(&work->out);
}
