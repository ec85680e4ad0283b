/* lower, upper and length. Computed text is always a choice among columns and constants, so a
 * function of it is that choice among their results. The host derives those columns before the
 * pass, and neither device's kernels need memory for new text. */
#include "exec/tasks.h"
#include "expr/letters.h"
#include "expr/pass.h"

#include <stdatomic.h>
#include <string.h>

enum { PIECE_ROWS = 8192, FLOPS_PER_ROW = 500 };

/* ---- Typing ---- */

static int derived_input(rl_pass *pass, rl_text_function function, int source) {
    const int own = (int)pass->input_count;
    for (int i = 0; i < pass->derivation_count; i++)
        if (pass->derivations[i].function == function && pass->derivations[i].source == source)
            return own + i;
    const int index = own + pass->derivation_count;
    const int origin = source < own ? source : pass->derivations[source - own].origin;
    pass->inputs = rl_extend(&pass->typing, pass->inputs, index, sizeof *pass->inputs);
    pass->inputs[index] = rl_column_of_kind(pass->inputs[source].name,
                                            function == RL_TEXT_LENGTH ? RL_INTEGER : RL_TEXT);
    RL_APPEND(&pass->typing, pass->derivations, pass->derivation_count,
              (rl_derivation){function, source, origin});
    return index;
}

static int of_constant(rl_program *program, rl_text_function function, ridge_text text) {
    if (function == RL_TEXT_LENGTH)
        return rl_integer_node(program, RL_DTYPE_I64, rl_count_characters(text));
    char *bytes = rl_take(program->arena, rl_recased_bytes(text.length) + 1);
    const int64_t length = rl_change_case(text, function == RL_TEXT_UPPER, bytes);
    if (length < 0)
        rl_give_up(program->arena, RL_REFUSE(program->arena->context, RL_NO_CASES));
    return rl_add_node(program,
                       (rl_node){RL_OP_CONSTANT, RL_DTYPE_TEXT, .constant.text = {bytes, length}});
}

/* `known` has the result for each node that has been met, or 0. */
static int of_node(rl_pass *pass, rl_text_function function, int index, int *known) {
    rl_program *program = &pass->program;
    rl_node node = program->nodes[index];
    if (known[index])
        return known[index];
    if (node.op == RL_OP_CONSTANT)
        return known[index] = of_constant(program, function, node.constant.text);
    if (node.op == RL_OP_SELECT) {
        const int yes = of_node(pass, function, node.arguments[1], known);
        const int no = of_node(pass, function, node.arguments[2], known);
        return known[index] = rl_emit(program, RL_OP_SELECT, node.arguments[0], yes, no);
    }
    node.detail = rl_input(derived_input(pass, function, node.detail / 2), false);
    if (function == RL_TEXT_LENGTH)
        node = (rl_node){RL_OP_LOAD, RL_DTYPE_I64, .detail = node.detail};
    return known[index] = rl_add_node(program, node);
}

rl_value rl_apply_to_text(rl_pass *pass, const rl_ast *ast, rl_value value) {
    rl_program *program = &pass->program;
    const rl_ast *argument = ast->arguments[0];
    if (rl_is_category(value.logical))
        value = rl_decode_categories(program, ast, value);
    if (value.is_untyped) {
        value = rl_literal_value(program, &(rl_literal){RL_TEXT, {.text = {"", 0}}});
        value.null = RL_ALWAYS;
    }
    if (value.kind != RL_TEXT)
        rl_reject(program->arena, argument->span, "%.*s is %s, where text is needed",
                  RL_QUOTE(argument->span), rl_describe(&value));
    const bool counts = ast->detail == RL_TEXT_LENGTH;
    rl_value result = rl_derived(program, counts ? RL_INTEGER : RL_TEXT, &value, &value);
    result.is_literal &= result.null == RL_NEVER;
    result.node =
        of_node(pass, ast->detail, value.node, RL_TAKE(program->arena, int, program->count));
    return counts ? rl_within(program, result, 0, (int64_t)1 << 56) : result;
}

/* ---- Deriving ---- */

typedef struct deriving {
    rl_text_function function;
    const ridge_column *source, *valid; /* The second may be NULL. */
    int64_t rows;
    void *values;
    int64_t *places; /* The bytes that each piece needs, and then where they begin. */
    char *bytes;
    atomic_bool lacks_cases;
} deriving;

static ridge_text text_in(const deriving *d, int64_t row) {
    const ridge_column *source = d->source;
    if ((source->nulls && source->nulls[row]) || (d->valid && !rl_read_cell(d->valid, row).integer))
        return (ridge_text){"", 0};
    return rl_text_at(source, row);
}

static void measure_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const deriving *d = argument;
    int64_t length = 0;
    for (int64_t row = piece * PIECE_ROWS; row < rl_min((piece + 1) * PIECE_ROWS, d->rows); row++)
        length += text_in(d, row).length;
    d->places[piece] = rl_recased_bytes(length);
}

static void derive_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    deriving *d = argument;
    const int64_t first = piece * PIECE_ROWS, end = rl_min(first + PIECE_ROWS, d->rows);
    if (d->function == RL_TEXT_LENGTH) {
        for (int64_t row = first; row < end; row++)
            ((int64_t *)d->values)[row] = rl_count_characters(text_in(d, row));
        return;
    }
    char *next = d->bytes + d->places[piece];
    for (int64_t row = first; row < end; row++) {
        const int64_t length = rl_change_case(text_in(d, row), d->function == RL_TEXT_UPPER, next);
        if (length < 0) {
            d->lacks_cases = true;
            return;
        }
        ((ridge_text *)d->values)[row] = (ridge_text){next, length};
        next += length;
    }
}

static ridge_status derive(rl_arena *arena, deriving *d) {
    rl_tasks tasks = {measure_piece, d, rl_ceil_div(d->rows, PIECE_ROWS),
                      FLOPS_PER_ROW * (double)d->rows};
    if (d->function != RL_TEXT_LENGTH) {
        void *block;
        RL_TRY(rl_arena_alloc(arena, tasks.count * (int64_t)sizeof *d->places, &block));
        d->places = block;
        RL_TRY(rl_run_tasks(arena->context, &tasks));
        RL_TRY(rl_arena_alloc(arena, rl_exclusive_scan(d->places, tasks.count), &block));
        d->bytes = block;
    }
    tasks.run = derive_piece;
    RL_TRY(rl_run_tasks(arena->context, &tasks));
    return d->lacks_cases ? RL_FAIL(arena->context, RIDGE_ERROR_DATA, RL_NO_CASES) : RIDGE_OK;
}

ridge_status rl_derive_columns(rl_pass *pass, ridge_table *table) {
    rl_arena *arena = &pass->derived;
    const int64_t own = table->column_count;
    if (table->memory == RIDGE_MEMORY_GPU)
        return RL_REFUSE(pass->context, "lower, upper and length need a table on the host");
    if (table->memory == RIDGE_MEMORY_PINNED)
        RL_TRY(rl_await_stream(pass->context));
    rl_arena_recycle(arena);
    void *block;
    RL_TRY(rl_arena_alloc(arena, (own + pass->derivation_count) * (int64_t)sizeof(ridge_column),
                          &block));
    ridge_column *columns = memcpy(block, table->columns, own * sizeof *columns);
    const ridge_column *valid =
        table->valid ? &columns[rl_find_column(columns, own, table->valid, 0)] : NULL;
    for (int i = 0; i < pass->derivation_count; i++) {
        const rl_derivation *derivation = &pass->derivations[i];
        ridge_column *column = &columns[own + i];
        *column = pass->inputs[own + i];
        RL_TRY(rl_arena_alloc(arena, table->rows * rl_element_bytes(column), &column->data));
        RL_TRY(derive(arena, &(deriving){derivation->function, &columns[derivation->source], valid,
                                         table->rows, column->data}));
    }
    table->memory = RIDGE_MEMORY_HOST;
    table->columns = columns;
    table->column_count += pass->derivation_count;
    return RIDGE_OK;
}
