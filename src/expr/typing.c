/* Resolving names, and fusing the stages into one program. */
#include "base/hash.h"
#include "cpu/detect.h"
#include "expr/pass.h"

#include <string.h>

/* The columns that one stage gives the next. */
typedef struct scope {
    const char **names;
    rl_value *values;
    int count;
    /* An open hash table of places from 1, negative for a repeated name. Made on first use. */
    int *places;
    uint64_t mask;
} scope;

typedef struct typing {
    rl_pass *pass;
    const ridge_table *table;
    scope scope;
} typing;

static void add(rl_arena *arena, scope *to, const char *name, rl_value value) {
    to->names = rl_extend(arena, to->names, to->count, sizeof *to->names);
    to->names[to->count] = name;
    RL_APPEND(arena, to->values, to->count, value);
}

static int *place_of(const scope *in, const char *name) {
    for (uint64_t slot = rl_hash_bytes(0, name, (int64_t)strlen(name));; slot++) {
        int *place = &in->places[slot & in->mask];
        if (!*place || !strcmp(in->names[rl_abs(*place) - 1], name))
            return place;
    }
}

static void index_names(rl_arena *arena, scope *in) {
    while (in->mask < 2 * (uint64_t)in->count)
        in->mask = 2 * in->mask + 1;
    in->places = RL_TAKE(arena, int, (int64_t)in->mask + 1);
    for (int i = 0; i < in->count; i++) {
        int *place = place_of(in, in->names[i]);
        *place = *place ? -(i + 1) : i + 1;
    }
}

static rl_value resolve(typing *t, const rl_ast *ast) {
    rl_pass *pass = t->pass;
    if (t->scope.count && !t->scope.places)
        index_names(&pass->typing, &t->scope);
    const int place = t->scope.count ? *place_of(&t->scope, ast->name) : 0;
    if (place < 0)
        rl_reject(&pass->typing, ast->span, "two columns are named \"%.100s\"", ast->name);
    if (place)
        return t->scope.values[place - 1];
    const rl_literal *constant =
        rl_find_parameter(pass->parameters, pass->parameter_count, ast->name);
    if (constant)
        return rl_literal_value(&pass->program, constant);
    if (pass->follows_groups)
        rl_reject(
            &pass->typing, ast->span,
            "\"%.100s\" must be in GROUP BY or after DISTINCT, or inside a reduction such as min()",
            ast->name);
    rl_guess guess = {.name = ast->name};
    for (int i = 0; i < t->scope.count; i++)
        rl_consider(&guess, t->scope.names[i]);
    for (int i = 0; i < pass->parameter_count; i++)
        rl_consider(&guess, pass->parameters[i].name);
    /* As when a file has another separator than was found. */
    if (!guess.best && t->scope.count == 1 && strstr(t->scope.names[0], ast->name))
        rl_reject(&pass->typing, ast->span, "unknown column \"%.100s\"; the only one is \"%.100s\"",
                  ast->name, t->scope.names[0]);
    rl_reject_name(&pass->typing, ast->span, "column", &guess);
}

static rl_value lower(typing *t, const rl_ast *ast) {
    rl_program *program = &t->pass->program;
    if (ast->opcode == RL_AST_NAME)
        return resolve(t, ast);
    if (ast->opcode == RL_AST_LITERAL)
        return rl_literal_value(program, &ast->literal);
    if (ast->opcode == RL_AST_NULL_LITERAL)
        return (rl_value){RL_INTEGER, rl_integer_node(program, RL_DTYPE_I32, 0), RL_ALWAYS,
                          .is_untyped = true};
    rl_value arguments[RL_COUNT(ast->arguments)] = {0};
    for (int i = 0; i < ast->count; i++)
        arguments[i] = lower(t, ast->arguments[i]);
    return ast->opcode == RL_AST_TEXT ? rl_apply_to_text(t->pass, ast, arguments[0])
                                      : rl_apply(program, ast, arguments);
}

static void overflows_where(rl_pass *pass, int node) {
    pass->overflow =
        rl_or(&pass->program, pass->overflow, rl_and(&pass->program, pass->keep, node));
}

/* What a stage computed is an ordinary column to the next. */
static rl_value finished(rl_pass *pass, rl_value value) {
    if (value.source)
        return value;
    overflows_where(pass, value.overflow);
    value.overflow = RL_NEVER;
    value.is_literal = value.is_untyped = false;
    return value;
}

static void lower_stage(typing *t, const rl_stage *stage) {
    rl_pass *pass = t->pass;
    rl_program *program = &pass->program;
    if (stage->condition) {
        const rl_value test =
            rl_as_condition(program, stage->condition, lower(t, stage->condition));
        overflows_where(pass, test.overflow);
        pass->keep = rl_and(program, pass->keep, rl_unless(program, test.node, test.null));
    }
    scope next = {0};
    for (int i = 0; i < stage->outputs.count; i++) {
        const rl_item *output = &stage->outputs.at[i];
        if (output->ast)
            add(&pass->typing, &next, output->name, finished(pass, lower(t, output->ast)));
        for (int j = 0; j < t->scope.count && !output->ast; j++)
            add(&pass->typing, &next, t->scope.names[j], t->scope.values[j]);
        if (next.count > 2 * RIDGE_MAX_COLUMNS)
            rl_give_up(&pass->typing, RL_REFUSE(pass->context, "the query has too many columns"));
    }
    t->scope = next;
}

static const char *copy_name(rl_arena *arena, const char *name) {
    return name ? rl_take_text(arena, name, (int64_t)strlen(name)) : NULL;
}

static void lower_inputs(typing *t) {
    rl_pass *pass = t->pass;
    rl_program *program = &pass->program;
    const ridge_table *table = t->table;
    pass->input_count = table->column_count;
    pass->inputs = NULL;
    pass->derivation_count = 0;
    pass->valid = copy_name(&pass->typing, table->valid);
    pass->keep = RL_ALWAYS;
    if (table->valid) {
        const int index = (int)rl_find_column(table->columns, table->column_count, table->valid, 0);
        const rl_value flag = rl_column_value(program, &table->columns[index], index, RL_ALWAYS);
        const rl_dtype dtype = program->nodes[flag.node].dtype;
        const int is_set = dtype == RL_DTYPE_BOOL ? flag.node
                                                  : rl_emit(program, RL_OP_UNEQUAL, flag.node,
                                                            rl_integer_node(program, dtype, 0), 0);
        pass->keep = rl_unless(program, is_set, flag.null);
    }
    for (int i = 0; i < table->column_count; i++) {
        pass->inputs = rl_extend(&pass->typing, pass->inputs, i, sizeof *pass->inputs);
        ridge_column *column = &pass->inputs[i];
        *column = table->columns[i];
        column->name = copy_name(&pass->typing, column->name);
        rl_check_in_attempt(&pass->typing, rl_keep_logical(&pass->typing, &column->logical));
        add(&pass->typing, &t->scope, column->name,
            rl_column_value(program, column, i, pass->keep));
    }
}

static void describe_outputs(typing *t) {
    static uint8_t can_be_null;
    rl_pass *pass = t->pass;
    pass->output_count = t->scope.count;
    pass->outputs = t->scope.values;
    pass->columns = RL_TAKE(&pass->typing, ridge_column, t->scope.count);
    pass->sources = RL_TAKE(&pass->typing, int64_t, t->scope.count);
    for (int i = 0; i < t->scope.count; i++) {
        const rl_value *value = &t->scope.values[i];
        ridge_column *column = &pass->columns[i];
        *column = rl_column_of_kind(t->scope.names[i], value->kind);
        pass->sources[i] = value->source - 1;
        if (value->source) {
            const ridge_column *input = &pass->inputs[value->source - 1];
            *column = (ridge_column){column->name, input->form, input->type, .width = input->width};
        } else if (value->cast && !rl_is_half(value->cast)) {
            column->type = value->cast;
        } else if (rl_is_decimal(value->logical)) {
            *column = (ridge_column){column->name, RIDGE_FORM_INT128};
        }
        column->logical = value->logical;
        column->nulls = value->null == RL_NEVER ? NULL : &can_be_null;
    }
}

static void type_all(void *argument) {
    typing *t = argument;
    rl_pass *pass = t->pass;
    rl_start_program(&pass->program, &pass->typing);
    pass->overflow = RL_NEVER;
    lower_inputs(t);
    for (int i = 0; i < pass->stage_count; i++)
        lower_stage(t, &pass->stages[i]);
    describe_outputs(t);
}

static bool is_typed_for(const rl_pass *pass, const ridge_table *table) {
    if (!pass->is_typed || pass->input_count != table->column_count ||
        !pass->valid != !table->valid || (pass->valid && strcmp(pass->valid, table->valid) != 0))
        return false;
    for (int64_t i = 0; i < table->column_count; i++) {
        const ridge_column *known = &pass->inputs[i], *given = &table->columns[i];
        if (!rl_same_type(known, given) || !known->nulls != !given->nulls ||
            strcmp(known->name, given->name) != 0)
            return false;
    }
    return true;
}

ridge_status rl_type_pass(rl_pass *pass, const ridge_table *table) {
    if (is_typed_for(pass, table))
        return RIDGE_OK;
    RL_TRY(rl_detect_isa(pass->context));
    pass->is_typed = pass->is_lowered = false;
    rl_arena_clear(&pass->typing);
    const ridge_status status = rl_attempt(&pass->typing, type_all, &(typing){pass, table});
    pass->is_typed = !status;
    return status;
}
