/* ORDER BY on the GPU. Only the bits of the keys that differ between rows count. If those are many,
 * a sort by the first of them leaves few ties, which are compared in full. Where that fails, every
 * bit is sorted by, from the last. */
#include "ops/query/resident.h"

#include <stdlib.h>

enum {
    SPARE_PREFIX_BITS = 12, /* Beyond those that would tell evenly spread keys apart. */
    HANDS_PER_ROW = 4,
    LEAST_HANDS = RL_TABLE_THREADS,
    MOST_HANDS = 1 << 16,
    CANDIDATES_PER_HAND = 8,
    COUNTING_BYTES = 8 * RL_DIGITS * sizeof(uint32_t),
};

static int64_t blocks_for(int64_t count) {
    return rl_clamp(rl_ceil_div(count, RL_RADIX_TILE), 1, RL_TABLE_BLOCKS);
}

rl_radix_room rl_carve_radix_room(rl_resident *r, int64_t count) {
    uint64_t *spare = rl_carve(r, count * (int64_t)sizeof *spare);
    return (rl_radix_room){
        spare, rl_carve(r, (blocks_for(count) + 1) * RL_DIGITS * (int64_t)sizeof(uint32_t))};
}

static void swap_with_spare(rl_row_list *list, rl_radix_room *room) {
    uint64_t *items = list->items;
    list->items = room->spare;
    room->spare = items;
}

ridge_status rl_sort_items(ridge_context *context, rl_row_list *list, rl_radix_room *room,
                           int shift, int bits) {
    const int64_t two_waves = 2 * (int64_t)RL_RADIX_BLOCKS * context->gpu->multiprocessors;
    const int64_t each = rl_round_up(
        rl_ceil_div(list->count, rl_min(blocks_for(list->count), two_waves)), RL_RADIX_TILE);
    for (int done = 0; done < bits && list->count > 1; done += RL_DIGIT_BITS) {
        const rl_radix_parameters p = {list->items,
                                       room->spare,
                                       room->counts,
                                       list->count,
                                       (int32_t)rl_ceil_div(list->count, each),
                                       (int32_t)each,
                                       (int32_t)rl_min(shift + done, 64 - RL_DIGIT_BITS)};
        RL_TRY(RL_LAUNCH(context, sort, "radix_count", p.blocks, COUNTING_BYTES, &p));
        RL_TRY(RL_LAUNCH(context, sort, "radix_scan", RL_DIGITS, RL_TABLE_THREADS, &p));
        RL_TRY(RL_LAUNCH(context, sort, "radix_scatter", p.blocks, RL_RADIX_SHARED_BYTES, &p));
        swap_with_spare(list, room);
    }
    return RIDGE_OK;
}

typedef struct ordering {
    rl_resident *r;
    const rl_top *top;
    int stored, key_count; /* Without the sequence. */
    int64_t hands;         /* 0 for a sort of all the rows. */
    int64_t most_taken;
    rl_row_list list;
    rl_radix_room room;
    struct counters {
        unsigned long long counter;
        rl_word_range ranges[RL_MOST_KEY_FIELDS];
    } * counters;
    uint64_t *minima; /* After those. */
    ridge_column *taken;
    rl_key_part parts[RL_MOST_KEY_FIELDS];
    int part_count, bits;
} ordering;

/* Two halves and a flag are the most that a key has. */
bool rl_can_order_on_gpu(const rl_gathering *g) {
    const int64_t sequences = g->way == RL_RANKS, keys = g->top.key_count - sequences;
    bool can = 3 * keys <= RL_MOST_KEY_FIELDS && g->top.wanted;
    for (int64_t i = 0; i < g->top.rows.column_count; i++)
        can &= !rl_holds_pointers(&g->top.rows.columns[i]);
    for (int64_t i = 0; i < keys; i++)
        can &= rl_kind_of(&g->top.rows.columns[g->top.key_columns[i]]) != RL_TEXT;
    return can;
}

static void carve(void *argument) {
    ordering *o = argument;
    rl_resident *r = o->r;
    const int64_t listed = o->hands ? CANDIDATES_PER_HAND * o->hands : r->table->rows;
    o->most_taken = o->hands ? listed : rl_min(listed, o->top->wanted);
    o->list.items = rl_carve(r, listed * (int64_t)sizeof(uint64_t));
    o->room = rl_carve_radix_room(r, listed);
    o->counters = rl_carve(r, (int64_t)sizeof *o->counters + o->hands * (int64_t)sizeof(uint64_t));
    o->minima = r->memory ? (uint64_t *)(o->counters + 1) : NULL;

    for (int i = 0; i < o->stored; i++) {
        o->taken[i] = r->columns[o->top->picks[i]];
        rl_carve_column(r, &o->taken[i], o->most_taken);
    }
}

static ridge_status bring_rows(ordering *o) {
    rl_resident *r = o->r;
    RL_TRY(rl_bring_rows(r, carve, o));
    o->list.row_bits = rl_bits_below((uint64_t)r->rows);
    o->list.count = (int32_t)r->rows;
    o->part_count = 0;
    for (int i = 0; i < o->key_count; i++) {
        const rl_sort_key *key = &o->top->keys[i];
        rl_field fields[2];
        const int count = rl_fields_of(&r->columns[o->top->picks[o->top->key_columns[i]]], fields);
        for (int j = 0; j < count; j++)
            o->parts[o->part_count++] = (rl_key_part){fields[j], key->descends ? UINT64_MAX : 0,
                                                      .nulls_first = key->nulls_first};
    }
    return rl_fill_words(r->context, o->counters,
                         (int64_t)(sizeof *o->counters / sizeof(uint64_t)) + o->hands, 0);
}

/* ---- All the rows ---- */

/* Replaces the parts with those that tell rows apart. The second half of a key needs no flag, since
 * its first has one. */
static ridge_status measure_keys(ordering *o) {
    ridge_context *context = o->r->context;
    const int count = o->part_count;
    rl_key_part given[RL_MOST_KEY_FIELDS];
    for (int i = 0; i < count; i++) {
        const rl_key_parameters p = {.rows = o->list.count,
                                     .result = &o->counters->ranges[i],
                                     .parts = {given[i] = o->parts[i]}};
        RL_TRY(RL_LAUNCH(context, sort, "sort_range", blocks_for(p.rows), 0, &p));
    }
    rl_word_range ranges[RL_MOST_KEY_FIELDS];
    RL_TRY(rl_download(context, ranges, o->counters->ranges, count * (int64_t)sizeof *ranges));
    o->part_count = o->bits = 0;
    for (int i = 0; i < count; i++) {
        rl_key_part part = given[i];
        if (ranges[i].has_null && (!i || given[i - 1].field.nulls != part.field.nulls)) {
            o->parts[o->part_count++] =
                (rl_key_part){part.field, .bits = 1, .is_flag = true, part.nulls_first};
            o->bits++;
        }
        const uint64_t varying = ranges[i].ones & ranges[i].zeros;
        if (!varying)
            continue;
        part.lowest = ~ranges[i].lowest_inverted;
        part.dropped = (int16_t)__builtin_ctzll(varying);
        part.bits =
            (int16_t)(64 - rl_leading_zeros(ranges[i].highest - part.lowest) - part.dropped);
        o->parts[o->part_count++] = part;
        o->bits += part.bits;
    }
    return RIDGE_OK;
}

static uint64_t key_mask(const ordering *o, int bits) {
    return (((uint64_t)1 << bits) - 1) << o->list.row_bits;
}

/* By the keys' bits from `first` to before `end`, counted from the most significant. */
static ridge_status sort_by_bits(ordering *o, int first, int end, bool is_listed) {
    rl_key_parameters p = {o->list, .is_listed = is_listed, key_mask(o, end - first)};
    for (int i = 0, after = 0; i < o->part_count && after < end; i++) {
        after += o->parts[i].bits;
        if (after <= first)
            continue;
        p.parts[p.part_count] = o->parts[i];
        p.parts[p.part_count++].shift = (int16_t)(o->list.row_bits + end - after);
    }
    RL_TRY(RL_LAUNCH(o->r->context, sort, "sort_encode", rl_ceil_div(p.list.count, RL_TABLE_TILE),
                     0, &p));
    return rl_sort_items(o->r->context, &o->list, &o->room, o->list.row_bits, end - first);
}

static ridge_status settle_ties(ordering *o, int prefix, bool *is_sorted) {
    ridge_context *context = o->r->context;
    rl_key_parameters p = {o->list, .part_count = o->part_count, .mask = key_mask(o, prefix),
                           .result = o->room.spare, &o->counters->counter};
    memcpy(p.parts, o->parts, sizeof p.parts);
    RL_TRY(RL_LAUNCH(context, sort, "sort_ties", rl_ceil_div(p.list.count, RL_TABLE_TILE), 0, &p));
    swap_with_spare(&o->list, &o->room);
    unsigned long long is_out_of_order = 0;
    RL_TRY(rl_download(context, &is_out_of_order, p.counter, sizeof is_out_of_order));
    *is_sorted = !is_out_of_order;
    return RIDGE_OK;
}

static ridge_status sort_all(ordering *o) {
    RL_TRY(measure_keys(o));
    const int room = 64 - (int)rl_max(o->list.row_bits, 1);
    const int prefix =
        (int)rl_min(rl_round_up(o->list.row_bits + SPARE_PREFIX_BITS, RL_DIGIT_BITS), room);
    RL_TRY(sort_by_bits(o, 0, (int)rl_min(o->bits, prefix), false));
    bool is_sorted = o->bits <= prefix;
    if (!is_sorted)
        RL_TRY(settle_ties(o, prefix, &is_sorted));
    const int step = room / RL_DIGIT_BITS * RL_DIGIT_BITS;
    for (int end = o->bits; end > 0 && !is_sorted; end -= step)
        RL_TRY(sort_by_bits(o, (int)rl_max(end - step, 0), end, end < o->bits));
    o->list.count = (int32_t)rl_min(o->list.count, o->top->wanted);
    return RIDGE_OK;
}

/* ---- The first few ---- */

static int descending(const void *a, const void *b) {
    return (*(const uint64_t *)a < *(const uint64_t *)b) -
           (*(const uint64_t *)a > *(const uint64_t *)b);
}

/* Lists the candidates in the order of their rows. Ties in the first key can make them too many. */
static ridge_status find_candidates(ordering *o, bool *are_few) {
    ridge_context *context = o->r->context;
    const int64_t bytes = o->hands * (int64_t)sizeof(uint64_t);
    const int64_t blocks = rl_round_up(blocks_for(o->r->rows), o->hands / RL_TABLE_THREADS);
    rl_key_parameters p = {{o->list.items, (int32_t)o->most_taken},
                           (int32_t)o->r->rows,
                           .mask = (uint64_t)o->hands - 1,
                           .result = o->minima,
                           &o->counters->counter,
                           {o->parts[0]}};
    void *minima;
    RL_TRY(rl_arena_alloc(&o->r->arena, bytes, &minima));
    RL_TRY(RL_LAUNCH(context, sort, "top_minima", blocks, 0, &p));
    RL_TRY(rl_download(context, minima, o->minima, bytes));
    qsort(minima, (size_t)o->hands, sizeof(uint64_t), descending);
    p.bound = ~((const uint64_t *)minima)[o->top->wanted - 1];
    RL_TRY(RL_LAUNCH(context, sort, "top_candidates", blocks, 0, &p));
    int64_t count = 0;
    RL_TRY(rl_download(context, &count, p.counter, sizeof count));
    *are_few = count <= o->most_taken;
    o->list.count = *are_few ? (int32_t)count : 0;
    return rl_sort_items(context, &o->list, &o->room, 0, o->list.row_bits);
}

static int64_t hands_for(int64_t wanted, int64_t rows) {
    int64_t hands = LEAST_HANDS;
    while (hands <= MOST_HANDS && hands / HANDS_PER_ROW < wanted)
        hands *= 2;
    return hands <= MOST_HANDS && CANDIDATES_PER_HAND * hands < rows ? hands : 0;
}

/* ---- The result ---- */

static ridge_status take(const ordering *o, const ridge_column *to, int64_t count) {
    const rl_resident *r = o->r;
    for (int64_t i = 0; i < count; i++)
        RL_TRY(rl_take_listed(r->context, o->list, &r->columns[o->top->picks[i]], &to[i], false));
    return RIDGE_OK;
}

static ridge_status take_into_callers(const ordering *o) {
    const rl_resident *r = o->r;
    const ridge_table *into = r->options->into;
    for (int64_t i = 0; i < into->column_count && o->list.count; i++)
        RL_TRY(rl_check_resident_column(r->context, &into->columns[i]));
    RL_TRY(take(o, into->columns, into->column_count));
    return rl_complete_result(r, o->list.count);
}

static ridge_status deliver(ordering *o) {
    const rl_resident *r = o->r;
    const ridge_table *into = r->options->into;
    const rl_split *split = &r->query->split;
    const int64_t visible = r->query->first.output_count - split->order.count;
    const int32_t skipped = (int32_t)rl_min(split->offset, o->list.count);
    o->list.items += skipped;
    o->list.count -= skipped;
    ridge_table table = rl_table_of(o->taken, visible, o->list.count);
    table.memory = RIDGE_MEMORY_GPU;
    bool is_direct;
    RL_TRY(rl_can_sort_into(r->query, &table, into, &is_direct));
    for (int64_t i = 0; i < visible && is_direct; i++)
        is_direct = rl_is_aligned_column(&into->columns[i]);
    if (is_direct)
        return take_into_callers(o);
    RL_TRY(take(o, o->taken, visible));
    rl_pass *pass = &r->query->gathering->copying;
    rl_forget_pass(pass);
    RL_TRY(rl_type_pass(pass, &table));
    return rl_deliver(r, pass, visible, &table);
}

ridge_status rl_order_on_gpu(rl_resident *r, rl_rows *found) {
    rl_gathering *g = r->query->gathering;
    const int sequences = g->way == RL_RANKS;
    ordering o = {r, &g->top, (int)g->top.rows.column_count - sequences,
                  (int)g->top.key_count - sequences, hands_for(g->top.wanted, r->table->rows)};
    void *taken;
    RL_TRY(rl_arena_alloc(&r->arena, o.stored * (int64_t)sizeof *o.taken, &taken));
    o.taken = taken;
    for (int i = 0; i < o.stored; i++)
        r->is_needed[g->top.picks[i]] = true;
    RL_TRY(bring_rows(&o));
    bool are_few = false;
    if (o.hands && r->rows)
        RL_TRY(find_candidates(&o, &are_few));
    if (!are_few && r->rows) {
        if (o.hands) {
            o.hands = 0;
            RL_TRY(bring_rows(&o));
        }
        RL_TRY(sort_all(&o));
    }
    if (!are_few && rl_can_deliver(r))
        return deliver(&o);
    RL_TRY(take(&o, o.taken, o.stored));
    RL_TRY(rl_start_rows(r->context, found, o.taken, NULL, o.stored));
    RL_TRY(rl_download_rows(found, o.taken, o.list.count));
    g->is_in_order = !are_few && r->result;
    return RIDGE_OK;
}
