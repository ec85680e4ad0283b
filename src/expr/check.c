/* Comparing what a pass gave with the reference, row by row. */
#include "expr/pass.h"
#include "expr/reference.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A reduction by the reference. */
typedef struct tally {
    rl_total total;
    double magnitude, error;
    bool is_doubtful;
} tally;

typedef struct checking {
    const rl_pass *pass;
    const rl_request *request;
    const ridge_table *table;
    rl_arena *arena;
    ridge_status status;
    int64_t kept, failed_row;
    const rl_total *before;
    ridge_column *targets;
    rl_named_truth *scopes[2];
    tally *tallies;
    rl_difference worst;
} checking;

enum { CHECKED_ROWS_PER_POLL = 1024 };

typedef enum outcome_of_row { DROPPED, KEPT, FAILS, UNKNOWN } outcome_of_row;

static void copy_to_host(rl_arena *arena, ridge_column *column, ridge_memory memory, int64_t rows) {
    for (int nulls = 0; nulls <= (column->nulls != NULL); nulls++) {
        const rl_strided from = rl_strided_of(column, nulls, memory);
        rl_operand records = {0};
        rl_set_records(&records, &from, RL_INPUT, rows, 1);
        void *dense = rl_take(arena, rows * from.width);
        rl_check_in_attempt(arena, rl_fetch_records(arena->context, &records, rows, dense));
        if (nulls) {
            column->nulls = dense;
        } else {
            column->data = dense;
            column->stride = 0;
        }
    }
}

static bool needs_snapshot(const rl_request *request) {
    return request->table->memory == RIDGE_MEMORY_GPU || request->in_place;
}

static void take_snapshot(void *argument) {
    const checking *c = argument;
    ridge_table *table = (ridge_table *)c->table;
    ridge_column *columns = RL_TAKE(c->arena, ridge_column, table->column_count);
    for (int64_t i = 0; i < table->column_count; i++) {
        columns[i] = table->columns[i];
        copy_to_host(c->arena, &columns[i], table->memory, table->rows);
    }
    table->columns = columns;
}

ridge_status rl_snapshot(const rl_request *request, rl_arena *arena, ridge_table *table) {
    *table = *request->table;
    if (!needs_snapshot(request))
        return RIDGE_OK;
    return rl_attempt(arena, take_snapshot, &(checking){.table = table, .arena = arena});
}

static _Noreturn void disagree(const checking *c, int64_t row, const char *what) {
    c->pass->context->report.share_of_bound = INFINITY;
    rl_give_up(c->arena,
               RL_FAIL(c->pass->context, RIDGE_ERROR_VERIFY,
                       "verification failed: the reference differs in %s, at row %" PRId64, what,
                       c->request->first_row + row));
}

/* Takes a row through one stage, into `next`. */
static outcome_of_row follow_stage(const rl_stage *stage, rl_row *row, rl_named_truth *next) {
    if (stage->condition) {
        const rl_truth test = rl_reference(stage->condition, row);
        if (test.is_doubtful || test.overflows)
            return test.is_doubtful ? UNKNOWN : FAILS;
        if (test.cell.is_null || !test.cell.integer)
            return DROPPED;
    }
    int64_t count = 0;
    for (int i = 0; i < stage->outputs.count; i++) {
        const rl_item *output = &stage->outputs.at[i];
        for (int64_t j = 0; j < row->count && !output->ast; j++)
            next[count++] = row->columns[j];
        if (!output->ast)
            continue;
        const rl_truth *passed = rl_passed_column(output->ast, row);
        rl_truth truth = passed ? *passed : rl_reference(output->ast, row);
        if (truth.overflows)
            return truth.is_doubtful ? UNKNOWN : FAILS;
        truth.is_literal = truth.is_untyped = false;
        next[count++] = (rl_named_truth){output->name, truth};
    }
    row->columns = next;
    row->count = count;
    return KEPT;
}

static outcome_of_row follow_row(const checking *c, int64_t index, rl_row *row) {
    const ridge_table *table = c->table;
    if (table->valid) {
        const int64_t valid = rl_find_column(table->columns, table->column_count, table->valid, 0);
        if (!rl_read_cell(&table->columns[valid], index).integer)
            return DROPPED;
    }
    for (int64_t i = 0; i < table->column_count; i++) {
        const ridge_column *column = &table->columns[i];
        c->scopes[0][i] = (rl_named_truth){column->name, rl_truth_of_cell(column, index)};
    }
    *row = (rl_row){c->scopes[0], table->column_count, c->pass->parameters,
                    c->pass->parameter_count, c->arena};
    outcome_of_row result = KEPT;
    for (int i = 0; i < c->pass->stage_count && result == KEPT; i++)
        result = follow_stage(&c->pass->stages[i], row, c->scopes[(i + 1) % 2]);
    return result;
}

static rl_truth as_stored(const checking *c, const rl_target *target, const rl_row *row) {
    const rl_truth truth = row->columns[target->takes].truth;
    const bool converts = target->column.form == RIDGE_FORM_NUMBER &&
                          !rl_same_element(&target->column, &c->pass->columns[target->takes]);
    return converts ? rl_reference_cast(truth, target->column.type) : truth;
}

/* Whether a kept row overflows on its way into a target or a reduction. */
static bool fails_late(const checking *c, const rl_row *row) {
    const rl_request *request = c->request;
    for (int i = 0; i < request->target_count; i++)
        if (request->targets[i].takes >= 0 && as_stored(c, &request->targets[i], row).overflows)
            return true;
    for (int64_t i = 0; i < row->count && request->reductions; i++)
        if (request->reductions[i] != RL_REDUCE_COUNT && !row->columns[i].truth.type.kind &&
            row->columns[i].truth.cell.integer > INT64_MAX)
            return true;
    return false;
}

static bool agrees(checking *c, const rl_cell *got, const rl_truth *truth) {
    const rl_cell *expected = &truth->cell;
    if (truth->is_doubtful)
        return true;
    if (got->is_null || expected->is_null)
        return got->is_null == expected->is_null;
    if (got->kind == RL_TEXT)
        return got->text.length == expected->text.length &&
               (!got->text.length ||
                !memcmp(got->text.bytes, expected->text.bytes, (size_t)got->text.length));
    if (!rl_is_real(got->kind))
        return !rl_is_real(expected->kind) && got->integer == expected->integer;
    rl_compare(&c->worst, got->real, expected->real, truth->error);
    return got->kind == expected->kind && c->worst.share_of_bound <= 1;
}

static void check_targets(checking *c, int64_t index, int64_t place, const rl_row *row) {
    for (int i = 0; i < c->request->target_count; i++) {
        const rl_target *target = &c->request->targets[i];
        const bool is_flag = target->takes == RL_TAKES_FLAG;
        if (!is_flag && !row)
            continue;
        rl_truth truth = {.cell.integer = is_flag ? row != NULL : c->request->first_row + index};
        if (target->takes >= 0)
            truth = as_stored(c, target, row);
        const rl_cell got =
            rl_read_cell(&c->targets[i], is_flag || c->request->keeps_places ? index : place);
        if (!agrees(c, &got, &truth))
            disagree(c, index, target->column.name);
    }
}

static void add_to_tally(tally *t, rl_reduction reduction, const rl_truth *truth) {
    const rl_cell *cell = &truth->cell;
    rl_total *total = &t->total;
    t->is_doubtful |= truth->is_doubtful;
    if (cell->is_null)
        return;
    const bool is_first = !total->count++, sums = reduction < RL_REDUCE_MIN;
    const bool wants_less = reduction == RL_REDUCE_MIN;
    if (!rl_is_real(cell->kind)) {
        if (sums)
            rl_add_to_total(total, cell->integer, 0);
        else if (is_first || wants_less == (cell->integer < total->integer))
            total->integer = cell->integer;
    } else if (sums) {
        rl_add_real_to_total(total, cell->real);
        t->magnitude += fabs(cell->real);
        t->error += truth->error;
    } else {
        if (is_first || isnan(cell->real) ||
            (wants_less ? cell->real < total->real : cell->real > total->real))
            total->real = cell->real;
        t->error = fmax(t->error, truth->error);
    }
}

static void check_totals(checking *c) {
    /* The longest chain of additions within a block, on either device. */
    const double chain = 128;
    for (int64_t i = 0; i < c->pass->output_count; i++) {
        const tally *t = &c->tallies[i];
        const rl_total *got = &c->request->totals[i];
        const bool has_value = got->count && c->request->reductions[i] != RL_REDUCE_COUNT;
        bool is_right = got->count == t->total.count;
        if (has_value && !rl_is_real(c->pass->outputs[i].kind)) {
            is_right &= got->integer == t->total.integer && got->carry == t->total.carry;
        } else if (has_value && !(t->magnitude > DBL_MAX)) {
            const bool sums = c->request->reductions[i] < RL_REDUCE_MIN;
            const double value = sums ? rl_real_total_over(got, 1) : got->real;
            const double size = t->magnitude + (t->magnitude > 0 ? fabs(value) : 0);
            rl_compare(&c->worst, value, sums ? rl_real_total_over(&t->total, 1) : t->total.real,
                       t->error + chain * DBL_EPSILON * size);
            is_right &= c->worst.share_of_bound <= 1;
        }
        if (!is_right && !t->is_doubtful)
            disagree(c, c->table->rows, c->pass->columns[i].name);
    }
}

static void prepare(checking *c) {
    const rl_request *request = c->request;
    int64_t width = c->table->column_count, widest = width;
    for (int i = 0; i < c->pass->stage_count; i++) {
        const rl_items *outputs = &c->pass->stages[i].outputs;
        int64_t next = 0;
        for (int j = 0; j < outputs->count; j++)
            next += outputs->at[j].ast ? 1 : width;
        widest = rl_max(widest, width = next);
    }
    for (int i = 0; i < 2; i++)
        c->scopes[i] = RL_TAKE(c->arena, rl_named_truth, widest);
    c->tallies = RL_TAKE(c->arena, tally, width);
    for (int64_t i = 0; i < width && c->before; i++)
        c->tallies[i].total = c->before[i];
    c->targets = RL_TAKE(c->arena, ridge_column, request->target_count);
    for (int i = 0; i < request->target_count && !c->status; i++) {
        const rl_target *target = &request->targets[i];
        const bool stays = request->keeps_places || target->takes == RL_TAKES_FLAG;
        c->targets[i] = target->column;
        if (target->memory == RIDGE_MEMORY_GPU)
            copy_to_host(c->arena, &c->targets[i], target->memory,
                         stays ? c->table->rows : c->kept);
    }
}

static bool has_doubt(const rl_row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (row->columns[i].truth.is_doubtful || row->columns[i].truth.error > 0)
            return true;
    return false;
}

/* Where an inexact function leaves it open whether a row is kept, nothing later can be placed. */
static void check_rows(void *argument) {
    checking *c = argument;
    const rl_request *request = c->request;
    prepare(c);
    int64_t kept = 0;
    for (int64_t index = 0; index < c->table->rows && kept < request->limit; index++) {
        rl_row row;
        rl_check_in_attempt(c->arena, rl_poll_at(c->pass->context, index, CHECKED_ROWS_PER_POLL));
        const outcome_of_row outcome = follow_row(c, index, &row);
        const bool fails = outcome == FAILS || (outcome == KEPT && fails_late(c, &row));
        const bool failed = c->status && index == c->failed_row;
        if (outcome == UNKNOWN || (fails && failed) ||
            (fails != failed && outcome == KEPT && has_doubt(&row)))
            return;
        if (fails != failed)
            disagree(c, index, "whether there is a result");
        if (!c->status && outcome == KEPT && kept == c->kept && !request->reductions)
            disagree(c, index, "the number of rows");
        if (!c->status)
            check_targets(c, index, kept, outcome == KEPT ? &row : NULL);
        for (int64_t i = 0; outcome == KEPT && request->reductions && i < row.count; i++)
            add_to_tally(&c->tallies[i], request->reductions[i], &row.columns[i].truth);
        kept += outcome == KEPT;
    }
    if (c->status || (kept != c->kept && !request->reductions))
        disagree(c, c->table->rows, "the number of rows");
    if (request->reductions)
        check_totals(c);
}

ridge_status rl_check_pass(const rl_pass *pass, const ridge_table *table, const rl_total *before,
                           ridge_status status, int64_t kept, rl_arena *arena) {
    ridge_report *report = &pass->context->report;
    checking c = {pass, pass->request, table, arena, status, kept, report->failed_row, before};
    const ridge_status outcome = rl_attempt(arena, check_rows, &c);
    report->largest_difference = fmax(report->largest_difference, c.worst.largest);
    report->share_of_bound = fmax(report->share_of_bound, c.worst.share_of_bound);
    return outcome ? outcome : status;
}
