/* Generated kernels go through the real NVRTC, which needs no GPU, and through the disk cache.
 * Runs on: cpu. */
#include "gpu/compile.h"
#include "ops/query/query.h"
#include "os/folders.h"
#include "support/tables.h"

#include <stdio.h>

static const char trivial[] = "extern \"C\" __global__ void generated() {}";

static void need_nvrtc(ridge_context *context) {
    const rl_source source = rl_source_of(trivial);
    void *image;
    if (rl_build_image(context, &source, 75, &image)) {
        assert_non_null(strstr(ridge_message(context), "not found"));
        skip();
    }
    rl_host_free(context, image);
}

/* The source for a query over resident rows. It lasts as long as the query. */
static const rl_source *source_for(ridge_query *query, const ridge_table *table) {
    ridge_context *context = query->context;
    rl_pass *last, *pass = &query->first;
    assert_ok(context, rl_type_query(query, table, &last));
    rl_request request = {.table = table, .limit = INT64_MAX};
    if (query->split.is_grouped)
        request.reductions = query->split.reductions;
    else
        assert_ok(context, rl_bind_results(&query->results, pass, pass->output_count,
                                           &(ridge_query_options){.want = RIDGE_WANT_COLUMNS |
                                                                          RIDGE_WANT_INDICES},
                                           RIDGE_MEMORY_HOST, &request));
    pass->request = &request;
    assert_ok(context, rl_lower_pass(pass));
    const rl_job job = rl_job_of_pass(pass, table->rows);
    rl_view views[100];
    assert_true(job.operand_count <= RL_COUNT(views));
    for (int i = 0; i < job.operand_count; i++)
        views[i] =
            (rl_view){job.operands[i].array.data, .strides = {job.operands[i].array.strides[0]}};
    const rl_source *source;
    assert_ok(context, rl_write_kernel(&job, views, &source));
    pass->request = NULL;
    return source;
}

TEST(random_queries_compile_for_old_and_new_gpus) {
    need_nvrtc(context);
    for (int i = trial_count(12); i > 0; i--) {
        test_table t;
        make_random_table(&t, 10, false);
        query_text q = {0};
        write_text(&q, i % 3 ? "GET ALL, abs(" : "GET min(x), sum(c), mean(");
        write_number(&q, 4);
        write_text(&q, ") FROM input WHEN ");
        write_condition(&q, 3);
        ridge_query *query;
        void *image;
        assert_ok(context, ridge_query_parse(context, q.text, &query));
        assert_ok(context,
                  rl_build_image(context, source_for(query, &t.table), i % 2 ? 75 : 90, &image));
        rl_host_free(context, image);
        ridge_query_free(query);
        free_array(context, &t.bytes);
    }
}

TEST(the_source_holds_no_names_and_no_constants) {
    test_table t;
    make_random_table(&t, 10, false);
    const char *texts[] = {"GET a % 7 AS one FROM input WHEN s = 'secret' & x < 12345.5",
                           "GET a % 1001 AS \"*/ #error\" FROM input WHEN s = '\"; }' & x < 2.25"};
    ridge_query *queries[2];
    for (int i = 0; i < 2; i++)
        assert_ok(context, ridge_query_parse(context, texts[i], &queries[i]));
    const char *source = source_for(queries[0], &t.table)->text;
    assert_string_equal(source, source_for(queries[1], &t.table)->text);
    assert_null(strstr(source, "modulo"));
    for (int i = 0; i < 2; i++)
        ridge_query_free(queries[i]);
    free_array(context, &t.bytes);
}

TEST(powers_are_products_and_equal_parts_are_shared) {
    test_table t;
    make_random_table(&t, 10, false);
    const char *texts[] = {"GET sqrt(x*x + y*y) FROM input",
                           "GET sqrt(pow(x, 2) + y ** (1 + 1)) FROM input",
                           "GET where(1 < 2, sqrt(x*x + y*y), x*x) FROM input"};
    for (int i = 0; i < RL_COUNT(texts); i++) {
        ridge_query *query;
        assert_ok(context, ridge_query_parse(context, texts[i], &query));
        const char *source = source_for(query, &t.table)->text;
        int products = 0;
        for (const char *at = source; (at = strstr(at, "multiply(")); at++)
            products++;
        /* The nodes are written once more for the kept rows, if there is a filter. */
        assert_int_equal(products, t.table.valid ? 4 : 2);
        assert_null(strstr(source, "pow"));
        ridge_query_free(query);
    }
    free_array(context, &t.bytes);
}

static bool damage_file(void *count, const char *path, int error) {
    static const char remains[100];
    ++*(int *)count;
    return !error && rl_replace_file(path, &(rl_file_part){remains, sizeof remains}, 1);
}

TEST(the_disk_cache_is_used_and_survives_damage) {
    need_nvrtc(context);
    char folder[RL_PATH_MAX];
    assert_true(rl_make_temporary_folder("ridge-cache-", folder));
    rl_set_variable("RIDGE_CACHE_DIR", folder);
    const rl_source source = rl_source_of(trivial);
    /* Only the cache can answer for this one. */
    const rl_source broken = {"#error", {source.key[0], source.key[1]}};
    void *image;
    assert_ok(context, rl_build_image(context, &source, 80, &image));
    rl_host_free(context, image);
    assert_ok(context, rl_build_image(context, &broken, 80, &image));
    rl_host_free(context, image);
    assert_fails(context, rl_build_image(context, &broken, 86, &image), RIDGE_ERROR_NO_GPU,
                 "error");

    int files = 0;
    assert_true(rl_walk_folder(folder, damage_file, &files));
    assert_int_equal(files, 1);
    assert_fails(context, rl_build_image(context, &broken, 80, &image), RIDGE_ERROR_NO_GPU,
                 "error");
    assert_ok(context, rl_build_image(context, &source, 80, &image));
    rl_host_free(context, image);
    rl_set_variable("RIDGE_CACHE_DIR", "");
    rl_remove_folder(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_queries_compile_for_old_and_new_gpus),
        CASE(the_source_holds_no_names_and_no_constants),
        CASE(powers_are_products_and_equal_parts_are_shared),
        CASE(the_disk_cache_is_used_and_survives_damage),
    };
    return RUN_TESTS(tests);
}
