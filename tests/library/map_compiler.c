/* The kernels of expressions over arrays go through the real NVRTC, which needs no GPU.
 * Runs on: cpu. */
#include "gpu/compile.h"
#include "ops/map/kernel.h"
#include "ops/query/query.h"
#include "support/arrays.h"

typedef struct program {
    const char *text;
    ridge_type type;
    int64_t rows, columns;
    ridge_border border;
    bool is_stepped;
} program;

/* Runs it on the CPU, which leaves a plan that is bound to the arrays. */
static ridge_query *planned(ridge_context *context, const program *p) {
    ridge_argument u = {"u", ridge_matrix(NULL, p->type, p->rows, p->columns)}, out;
    const ridge_map_options options = {sizeof options, p->border, .update = &u.name, p->is_stepped};
    ridge_query *expression;
    assert_ok(context, ridge_map_parse(context, p->text, &expression));
    assert_ok(context, ridge_alloc(context, &u.array));
    memset(u.array.data, 0, (size_t)rl_dense_bytes(&u.array));
    assert_ok(context, ridge_map_describe(expression, &u, 1, &out, 1, &options));
    assert_ok(context, ridge_alloc(context, &out.array));
    assert_ok(context, ridge_map_run(expression, &u, 1, &out.array, 1, &options));
    assert_ok(context, ridge_free(context, &u.array));
    assert_ok(context, ridge_free(context, &out.array));
    return expression;
}

static const rl_source *source_for(rl_map_job *job, int64_t steps, bool is_staged) {
    rl_view views[16] = {0};
    assert_true(job->job.operand_count <= RL_COUNT(views));
    rl_bind_job(job, 0, steps);
    for (int i = 0; i < job->job.operand_count && !is_staged; i++)
        views[i].data = (char *)views;
    const rl_source *source;
    assert_ok(job->plan->context, rl_write_map_kernel(&job->job, views, &source));
    return source;
}

static void compile(ridge_context *context, const rl_source *source) {
    void *image;
    const ridge_status status = rl_build_image(context, source, 75, &image);
    if (status && strstr(ridge_message(context), "not found"))
        skip();
    assert_ok(context, status);
    rl_host_free(context, image);
}

TEST(loop_nests_compile_for_the_oldest_gpu) {
    static const program programs[] = {
        {"u[1,-1] * erfc(u) + f32(bf16(u))", RIDGE_F16, 40, 64, RIDGE_BORDER_MIRROR},
        {"xor(u // 7, u >> 1) > index(1)", RIDGE_U8, 40, 67},
        {"e = exp(u - max(u, axis=1, keepdims=true)); e / sum(e, axis=1, keepdims=true)",
         RIDGE_BF16, 300, 512},
        {"argmin(u, axis=0) + var(u, axis=0)", RIDGE_F64, 3000, 40},
        {"sum(u) + prod(u)", RIDGE_I64, 300, 300},
    };
    for (int i = 0; i < RL_COUNT(programs); i++) {
        ridge_query *expression = planned(context, &programs[i]);
        const rl_map_plan *plan = expression->running_plan.plan;
        for (int stage = 0; stage < plan->stage_count; stage++)
            compile(context, source_for(&plan->jobs[stage], 1, i % 2));
        ridge_query_free(expression);
    }
}

TEST(register_tiles_compile_for_the_oldest_gpu) {
    static const program programs[] = {
        {"u + 0.2*(u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4*u)", RIDGE_F32, 512, 512,
         RIDGE_BORDER_KEEP, true},
        {"t = u[0,-1] + u[0,1]; u8(t[-1,0] + t[1,0])", RIDGE_U8, 500, 501, RIDGE_BORDER_WRAP, true},
    };
    for (int i = 0; i < RL_COUNT(programs); i++) {
        ridge_query *expression = planned(context, &programs[i]);
        const rl_map_plan *plan = expression->running_plan.plan;
        assert_non_null(plan->stencil);
        const int64_t steps = rl_register_tile_steps(plan, 100);
        assert_true(steps > 1);
        compile(context, source_for(&plan->stencil->fused, steps, i % 2));
        ridge_query_free(expression);
    }
}

TEST(the_source_holds_no_names_and_no_constants) {
    static const program programs[] = {
        {"secret = u[1,0] * 12345.5; sum(secret, axis=1)", RIDGE_F32, 40, 64},
        {"\"*/ #error\" = u[1,0] * 2.25; sum(\"*/ #error\", axis=1)", RIDGE_F32, 40, 64},
    };
    ridge_query *expressions[2];
    const char *sources[2];
    for (int i = 0; i < 2; i++) {
        expressions[i] = planned(context, &programs[i]);
        const rl_map_plan *plan = expressions[i]->running_plan.plan;
        sources[i] = source_for(plan->jobs, 1, false)->text;
    }
    assert_string_equal(sources[0], sources[1]);
    for (int i = 0; i < 2; i++)
        ridge_query_free(expressions[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(loop_nests_compile_for_the_oldest_gpu),
        CASE(register_tiles_compile_for_the_oldest_gpu),
        CASE(the_source_holds_no_names_and_no_constants),
    };
    return RUN_TESTS(tests);
}
