/* From entries to columns, in the order of the groups' first rows. */
#include "exec/tasks.h"
#include "ops/query/groups.h"

#include <math.h>
#include <stdatomic.h>

enum { PIECE_GROUPS = 4096, FLOPS_PER_VALUE = 300, SHORT_TEXT_BYTES = RL_SHORT_TEXT + 1 };

typedef struct writing {
    rl_groups *groups;
    const ridge_column *columns;
    int64_t count;
    int64_t starts[RL_MOST_PARTITIONS];
    int64_t *first_rows;
    const uint64_t **entries;
    rl_ranked *order;
    char **texts;        /* For each column, NULL or room for its short keys or its states. */
    atomic_int overflow; /* 1 more than the first column that has one, or 0. */
} writing;

static void write_text_key(const ridge_column *column, int64_t row, const uint64_t *words,
                           char *room) {
    const bool is_null = words[1] >> 56 == RL_NULL_TEXT;
    ridge_text text = {rl_pointer_in(words[0]), rl_long_length(words[1])};
    if (!text.length) {
        text = (ridge_text){memcpy(room, words, SHORT_TEXT_BYTES),
                            is_null ? 0 : (int64_t)(words[1] >> 56)};
        room[RL_SHORT_TEXT] = 0;
    }
    column->nulls[row] = is_null;
    if (column->form == RIDGE_FORM_TEXT)
        ((ridge_text *)column->data)[row] = text;
    else if (column->form == RIDGE_FORM_STRING)
        ((const char **)column->data)[row] = text.bytes;
    else
        memcpy(memset((char *)column->data + row * column->width, 0, (size_t)column->width),
               text.bytes, (size_t)text.length);
}

static void write_keys(const writing *w, int index, const uint64_t *const *entries, int64_t first,
                       int64_t count) {
    const rl_group_layout *layout = &w->groups->layout;
    const rl_group_key *key = &layout->keys[index];
    const ridge_column *column = &w->columns[index];
    const int place = layout->key_words[key->word].place;
    const int flags = key->flag_word < 0 ? -1 : layout->key_words[key->flag_word].place;
    const int64_t width = rl_element_bytes(column);
    for (int64_t i = 0, row = first; i < count && column->data; i++, row++) {
        const uint64_t *words = entries[i] + place;
        if (rl_kind_of(column) == RL_TEXT) {
            write_text_key(column, row, words, w->texts[index] + row * SHORT_TEXT_BYTES);
            continue;
        }
        const uint64_t value[] = {words[0] >> key->shift, words[width > 8]};
        memcpy((char *)column->data + row * width, value, (size_t)width);
        column->nulls[row] = flags >= 0 && entries[i][flags] >> key->flag_shift & 1;
    }
}

/* For all but the binned accumulators. */
static rl_total total_of(const rl_accumulator *accumulator, const uint64_t *state, int64_t count) {
    const uint64_t flip = accumulator->wants_least ? UINT64_MAX : 0, word = state[0] ^ flip;
    const ridge_column *type = &accumulator->type;
    const rl_wide unit = (rl_wide)1 << 64;
    rl_total total = {count};
    if (accumulator->kind == RL_SUM_INTEGERS) {
        total.integer = (int64_t)state[1] * unit + (int64_t)state[0];
    } else if (accumulator->kind == RL_SUM_WIDE) {
        total.integer = (int64_t)state[1] * unit + state[0];
        total.carry = (int64_t)state[2] + (total.integer < 0);
    } else if (accumulator->kind == RL_BEST_TEXT) {
        total.text = (ridge_text){rl_pointer_in(state[0]), (int64_t)state[1] - 1};
    } else if (accumulator->kind == RL_BEST_WIDE) {
        total.integer = (int64_t)(word ^ RL_SIGN_BIT) * unit + (state[1] ^ flip);
    } else if (rl_is_real(rl_kind_of(type))) {
        const uint64_t bits = rl_bits_of_ordered(word);
        memcpy(&total.real, &bits, sizeof bits);
        total.real = state[0] == UINT64_MAX ? NAN : total.real;
    } else if (type->form == RIDGE_FORM_NUMBER && type->type == RIDGE_U64) {
        total.integer = word;
    } else {
        total.integer = (int64_t)(word ^ RL_SIGN_BIT);
    }
    return total;
}

static int64_t state_bytes(const rl_accumulator *accumulator) {
    return (accumulator->words + 1) * (int64_t)sizeof(uint64_t);
}

static ridge_text exported_state(const rl_accumulator *accumulator, const uint64_t *state,
                                 int64_t count, char *room) {
    uint64_t *copy = memcpy(room, state, accumulator->words * sizeof *state);
    if (rl_is_binned(accumulator))
        rl_carry_binned((rl_binned *)copy, accumulator->kind == RL_SUM_SQUARES);
    /* The type that goes with it passes through Arrow, whose longest tick is a second. */
    const ridge_logical_type *type = accumulator->type.logical;
    if (rl_is_time(type) && type->unit < RIDGE_UNIT_SECOND) {
        const rl_wide seconds = total_of(accumulator, state, count).integer *
                                (rl_tick_length(type->unit) / rl_tick_length(RIDGE_UNIT_SECOND));
        copy[0] = (uint64_t)seconds;
        copy[1] = (uint64_t)((seconds - (int64_t)seconds) >> 64);
    }
    copy[accumulator->words] = (uint64_t)count;
    return (ridge_text){room, state_bytes(accumulator)};
}

static int64_t count_of(const rl_group_layout *layout, const rl_aggregate *aggregate,
                        const uint64_t *entry) {
    if (aggregate->form == RL_OF_STATES) {
        const rl_accumulator *accumulator = &layout->accumulators[aggregate->accumulator];
        return (int64_t)entry[accumulator->place + accumulator->words - 1];
    }
    return (
        int64_t)(entry[RL_ROWS_PLACE] -
                 (aggregate->nulls < 0 ? 0 : entry[layout->accumulators[aggregate->nulls].place]));
}

/* False if one overflows. */
static bool write_aggregates(const writing *w, int index, const uint64_t *const *entries,
                             int64_t first, int64_t rows) {
    const rl_group_layout *layout = &w->groups->layout;
    const rl_aggregate *aggregate = &layout->aggregates[index - layout->key_count];
    const rl_reduction reduction = aggregate->reduction;
    const ridge_column *column = &w->columns[index];
    bool fits = true;
    for (int64_t i = 0, row = first; i < rows; i++, row++) {
        const int64_t count = count_of(layout, aggregate, entries[i]);
        if (reduction == RL_REDUCE_COUNT) {
            ((int64_t *)column->data)[row] = count;
            continue;
        }
        const rl_accumulator *accumulator = &layout->accumulators[aggregate->accumulator];
        const uint64_t *state = entries[i] + accumulator->place;
        const bool is_state = aggregate->form == RL_TO_STATE;
        const bool is_null = !is_state && count < 1 + (reduction >= RL_REDUCE_VARIANCE);
        column->nulls[row] = is_null;
        if (is_state) {
            ((ridge_text *)column->data)[row] = exported_state(
                accumulator, state, count, w->texts[index] + row * state_bytes(accumulator));
        } else if (rl_is_binned(accumulator)) {
            const rl_binned *sum = (const rl_binned *)state;
            ((double *)column->data)[row] =
                is_null ? 0
                : reduction >= RL_REDUCE_VARIANCE
                    ? rl_binned_variance(sum, count, reduction == RL_REDUCE_DEVIATION)
                    : rl_binned_quotient(sum, reduction == RL_REDUCE_MEAN ? count : 1);
        } else {
            const rl_total total = is_null ? (rl_total){0} : total_of(accumulator, state, count);
            fits &= rl_write_total(&total, reduction, &aggregate->type, column, row);
        }
    }
    return fits;
}

static void note_overflow(writing *w, int column) {
    int known = w->overflow;
    while ((!known || known > column + 1) &&
           !atomic_compare_exchange_weak(&w->overflow, &known, column + 1)) {
    }
}

static void write_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    writing *w = argument;
    const rl_group_layout *layout = &w->groups->layout;
    const int64_t end = rl_min((piece + 1) * PIECE_GROUPS, w->count);
    for (int64_t first = piece * PIECE_GROUPS; first < end; first += RL_BLOCK) {
        const int64_t count = rl_min(RL_BLOCK, end - first);
        const uint64_t *entries[RL_BLOCK];
        for (int64_t i = 0; i < count; i++)
            entries[i] = w->entries[w->order[first + i].row];
        for (int64_t i = 0; i < count; i++) {
            __builtin_prefetch(entries[i]);
            __builtin_prefetch(entries[i] + layout->words - 1);
        }
        for (int i = 0; i < layout->key_count + layout->aggregate_count; i++)
            if (i < layout->key_count)
                write_keys(w, i, entries, first, count);
            else if (!write_aggregates(w, i, entries, first, count))
                note_overflow(w, i);
    }
}

static void list_partition(void *argument, int64_t index, const rl_tile *tile) {
    (void)tile;
    const writing *w = argument;
    const rl_group_table *table = &w->groups->partitions[index].table;
    for (int64_t group = 0, place = w->starts[index]; group < table->count; group++, place++) {
        w->entries[place] = table->entries + group * w->groups->layout.words;
        w->first_rows[place] = (int64_t)w->entries[place][RL_FIRST_ROW_PLACE];
    }
}

/* Without keys there is a group even of no rows. */
static ridge_status list_groups(writing *w) {
    rl_groups *groups = w->groups;
    if (!groups->partitions) {
        const int64_t bytes = groups->layout.words * (int64_t)sizeof(uint64_t);
        void *empty;
        RL_TRY(rl_arena_alloc(&groups->arena, bytes, &empty));
        w->entries[0] = memset(empty, 0, (size_t)bytes);
        w->first_rows[0] = 0;
        return RIDGE_OK;
    }
    const int64_t partitions = (int64_t)1 << groups->partition_bits;
    for (int64_t i = 0; i < partitions; i++)
        w->starts[i] = groups->partitions[i].table.count;
    rl_exclusive_scan(w->starts, partitions);
    return rl_run_tasks(groups->context, &(rl_tasks){list_partition, w, partitions,
                                                     FLOPS_PER_VALUE * (double)w->count});
}

static ridge_status write_in_order(writing *w) {
    rl_groups *groups = w->groups;
    const rl_group_layout *layout = &groups->layout;
    const int columns = layout->key_count + layout->aggregate_count;
    void *block;
    RL_TRY(rl_arena_alloc(&groups->arena, columns * (int64_t)sizeof *w->texts, &block));
    w->texts = block;
    for (int i = 0; i < columns; i++) {
        const rl_aggregate *aggregate =
            i < layout->key_count ? NULL : &layout->aggregates[i - layout->key_count];
        int64_t bytes = !aggregate && rl_kind_of(&w->columns[i]) == RL_TEXT ? SHORT_TEXT_BYTES : 0;
        if (aggregate && aggregate->form == RL_TO_STATE)
            bytes = state_bytes(&layout->accumulators[aggregate->accumulator]);
        RL_TRY(rl_arena_alloc(&groups->arena, w->count * bytes, &block));
        w->texts[i] = block;
    }
    RL_TRY(list_groups(w));
    const rl_sort_key key = {{.type = RIDGE_I64, w->first_rows}};
    RL_TRY(rl_sort(groups->context, &key, 1, w->count, w->count, &w->order));
    RL_TRY(rl_run_tasks(groups->context,
                        &(rl_tasks){write_piece, w, rl_ceil_div(w->count, PIECE_GROUPS),
                                    FLOPS_PER_VALUE * (double)(w->count * columns)}));
    return w->overflow ? rl_refuse_total(groups->context, &w->columns[w->overflow - 1]) : RIDGE_OK;
}

ridge_status rl_write_groups(rl_groups *groups, const ridge_column *columns) {
    ridge_context *context = groups->context;
    writing w = {groups, columns, rl_count_groups(groups)};
    void *block;
    RL_TRY(rl_host_alloc(context, (w.count + 1) * (int64_t)(sizeof(int64_t) + sizeof(void *)),
                         &block));
    w.first_rows = block;
    w.entries = (const uint64_t **)(w.first_rows + w.count + 1);
    const ridge_status status = write_in_order(&w);
    rl_host_free(context, w.order);
    rl_host_free(context, block);
    rl_host_free(context, groups->partition_memory);
    groups->partition_memory = NULL;
    return status;
}
