/* Which workloads and devices the command line asks for. */
#include "commands/bench/workload.h"
#include "os/compat.h"

#include <stdlib.h>
#include <string.h>

#define OPERATIONS(X) X(conv) X(ssim) X(volume) X(matvec) X(solve) X(map) X(query)
#define DECLARE(name) extern const bench_operation bench_##name;
#define ADDRESS(name) &bench_##name,
#define SPELLING(name) " " #name
OPERATIONS(DECLARE)
const bench_operation *const bench_operations[] = {OPERATIONS(ADDRESS) NULL};

/* Returns how many whole numbers there were, or 0 if anything is wrong. */
static int parse_list(const char *text, const char *separators, int64_t *values, int capacity) {
    for (int count = 0; count < capacity; text++) {
        const size_t length = strcspn(text, separators);
        double value;
        if (rio_parse_double(text, length, &value) || value != floor(value) || value < 1 ||
            value > (double)BENCH_MAX_ELEMENTS)
            break;
        values[count++] = (int64_t)value;
        text += length;
        if (!*text)
            return count;
    }
    return 0;
}

cli_status bench_parse_shape(const cli_option *option, const char *text, void *field) {
    bench_shape *shape = field;
    shape->axes = parse_list(text, "xX,", shape->length, BENCH_MAX_AXES);
    double elements = 1;
    for (int axis = 0; axis < shape->axes; axis++)
        elements *= (double)shape->length[axis];
    if (!shape->axes || elements > (double)BENCH_MAX_ELEMENTS)
        return CLI_FAIL(CLI_USAGE,
                        "--%s takes lengths such as 1300x1300, of at most 2^40 elements, not '%s'",
                        option->name, text);
    return CLI_DONE;
}

static int compare_sizes(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

cli_status bench_parse_sizes(const cli_option *option, const char *text, void *field) {
    bench_sizes *sizes = field;
    sizes->count = parse_list(text, ",", sizes->elements, BENCH_MAX_SIZES);
    if (!sizes->count)
        return CLI_FAIL(CLI_USAGE,
                        "--%s takes up to %d counts from 1 to 2^40, such as 1000,2e6, not '%s'",
                        option->name, BENCH_MAX_SIZES, text);
    qsort(sizes->elements, (size_t)sizes->count, sizeof *sizes->elements, compare_sizes);
    return CLI_DONE;
}

cli_status bench_check_operands(const cli_session *session) {
    for (int i = 0; i < session->operand_count; i++) {
        const bench_operation *const *operation = bench_operations;
        while (*operation && strcasecmp((*operation)->name, session->operands[i]) != 0)
            operation++;
        if (!*operation)
            return CLI_FAIL(CLI_USAGE, "there is no operation '%s'; choose from%s",
                            session->operands[i], OPERATIONS(SPELLING));
    }
    return CLI_DONE;
}

bool bench_is_selected(const cli_session *session, const bench_operation *operation) {
    for (int i = 0; i < session->operand_count; i++)
        if (!strcasecmp(operation->name, session->operands[i]))
            return true;
    return !session->operand_count;
}

bool bench_takes_type(const bench_operation *operation, ridge_type type) {
    return strstr(operation->types, ridge_type_name(type));
}

bench_workload bench_default(const cli_session *session, const bench_operation *operation,
                             int64_t elements) {
    bench_workload work = {
        operation, session->context, {1, {elements}}, RIDGE_U8, operation->kernel};
    if (operation->least_axes == 2) {
        const int64_t side = llround(fmax(sqrt((double)elements), (double)operation->least_length));
        work.shape = (bench_shape){2, {side, side}};
    }
    char first_type[8];
    snprintf(first_type, sizeof first_type, "%.*s", (int)strcspn(operation->types, "|"),
             operation->types);
    work.type = rl_type_named(first_type);
    return work;
}

int64_t bench_elements(const bench_shape *shape) {
    int64_t elements = 1;
    for (int axis = 0; axis < shape->axes; axis++)
        elements *= shape->length[axis];
    return elements;
}

cli_status bench_find_gpu(cli_session *session, const char *follows, bool *has_gpu) {
    const ridge_device device = cli_settings(session).device;
    *has_gpu = false;
    if (device == RIDGE_DEVICE_CPU)
        return CLI_DONE;
    ridge_array probe = bench_vector(RIDGE_U8, 1);
    probe.memory = RIDGE_MEMORY_GPU;
    const ridge_status status = ridge_alloc(session->context, &probe);
    *has_gpu = !status;
    if (status && device == RIDGE_DEVICE_GPU)
        return cli_check(session, status);
    if (status)
        cli_say("note: %s; %s", ridge_message(session->context), follows);
    return cli_check(session, ridge_free(session->context, &probe));
}
