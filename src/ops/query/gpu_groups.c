/* GROUP BY on the GPU: the launches of groups.cu. */
#include "ops/query/resident.h"

enum {
    LEAST_SLOT_BITS = 10,
    FIRST_SLOT_BITS = 21, /* The table then stays in a large second-level cache. */
    GROWTH_BITS = 3,
    MOST_PROBES = 128, /* In a table that can grow. */
};

typedef struct grouping {
    rl_resident *r;
    const rl_group_layout *layout;
    rl_find_parameters find;
    uint32_t *of_slots;
    rl_radix_room room;
    struct counters {
        unsigned long long found, listed, overflow;
    } * counters;
    /* The arrays, and the columns of the keys and the results, all on the GPU. */
    rl_found_groups found;
    uint64_t *words;
    int64_t word_count;
    ridge_column *columns;
    bool finishes;
} grouping;

/* Two halves are the most that a key has. */
bool rl_can_group_on_gpu(const rl_gathering *g) {
    const rl_group_layout *layout = &g->aggregation.groups.layout;
    bool can = !g->aggregation.side_count && !layout->has_text &&
               2 * layout->key_count <= RL_MOST_KEY_FIELDS;
    for (const rl_accumulator *a = layout->accumulators;
         a < layout->accumulators + layout->accumulator_count; a++)
        can &= !a->takes_states && a->kind != RL_SUM_WIDE && a->kind != RL_BEST_WIDE;
    for (int i = 0; i < layout->aggregate_count; i++)
        can &= !rl_holds_pointers(&layout->aggregates[i].type);
    return can;
}

/* The rest take integers of 128 bits. */
static bool can_finish(const rl_aggregate *aggregate) {
    const ridge_column *type = &aggregate->type;
    if (aggregate->form != RL_OF_ALL || aggregate->reduction > RL_REDUCE_MAX)
        return false;
    if (aggregate->reduction == RL_REDUCE_COUNT)
        return true;
    return rl_is_extreme(aggregate->reduction) ? type->type != RIDGE_U64 : !type->logical;
}

static int limbs_of(const rl_accumulator *accumulator) {
    return rl_is_binned(accumulator) ? RL_SUM_LIMBS : accumulator->words;
}

/* Lays the accumulators' arrays out from `words` on, each on a sector. Returns where they end. */
static int64_t lay_out(const rl_group_layout *layout, uint64_t *words, rl_found_groups *found) {
    const int64_t count = rl_round_up(found->count, 4);
    found->rows = words;
    int64_t used = count;
    for (int i = 0; i < layout->accumulator_count; i++) {
        const rl_accumulator *accumulator = &layout->accumulators[i];
        rl_accumulated *arrays = &found->accumulated[i];
        uint64_t **const parts[] = {&arrays->headers, &arrays->limbs, &arrays->squares};
        const int sizes[] = {rl_is_binned(accumulator), limbs_of(accumulator),
                             accumulator->kind == RL_SUM_SQUARES ? RL_SQUARE_LIMBS : 0};
        for (int j = 0; j < RL_COUNT(parts); used += count * sizes[j++])
            *parts[j] = words && sizes[j] ? words + used : NULL;
    }
    return used;
}

static void carve(void *argument) {
    grouping *g = argument;
    rl_resident *r = g->r;
    rl_find_parameters *find = &g->find;
    const int64_t slots = (int64_t)1 << find->slot_bits, most = find->most_groups;
    g->counters = rl_carve(r, sizeof *g->counters);
    find->slots = rl_carve(r, slots * (int64_t)sizeof *find->slots);
    find->places = rl_carve(r, r->table->rows * (int64_t)sizeof *find->places);
    find->list = (rl_row_list){rl_carve(r, most * (int64_t)sizeof(uint64_t)), 0, RL_SLOT_ROW_BITS};
    g->of_slots = rl_carve(r, slots * (int64_t)sizeof *g->of_slots);
    g->room = rl_carve_radix_room(r, most);
    g->found.count = most;
    g->words = rl_carve(r, lay_out(g->layout, NULL, &g->found) * (int64_t)sizeof(uint64_t));
    for (int i = 0; i < g->layout->key_count + g->finishes * g->layout->aggregate_count; i++)
        rl_carve_column(r, &g->columns[i], most);
}

static void describe_keys(grouping *g) {
    rl_find_parameters *p = &g->find;
    int bits = p->key_count = 0;
    for (int i = 0; i < g->layout->key_count; i++)
        p->key_count +=
            rl_fields_of(&g->r->columns[g->layout->keys[i].input], p->keys + p->key_count);
    int spare = RL_TAG_BITS;
    for (int i = 0; i < p->key_count; i++) {
        bits += 8 * p->keys[i].width;
        spare -= p->keys[i].nulls != NULL;
    }
    for (int i = 0, shift = 0; i < p->key_count; i++) {
        p->tag_shifts[i] = (uint8_t)shift;
        p->tag_bits[i] = (uint8_t)(bits <= spare ? 8 * p->keys[i].width : spare / p->key_count);
        shift += p->tag_bits[i] + (p->keys[i].nulls != NULL);
    }
}

/* A table that fills gives up early, and the next is larger. The last is at most half full. */
static ridge_status find_groups(grouping *g) {
    rl_resident *r = g->r;
    rl_find_parameters *p = &g->find;
    const int most_bits = (int)rl_max(rl_bits_below((uint64_t)r->table->rows) + 1, LEAST_SLOT_BITS);
    p->seed = g->layout->seeds[0];
    for (int bits = FIRST_SLOT_BITS;; bits += GROWTH_BITS) {
        p->slot_bits = (int32_t)rl_min(bits, most_bits);
        p->most_probes = bits < most_bits ? MOST_PROBES : INT32_MAX;
        p->most_groups = rl_min(r->table->rows, ((int64_t)3 << p->slot_bits) / 5);
        RL_TRY(rl_bring_rows(r, carve, g));
        describe_keys(g);
        p->rows = (int32_t)r->rows;
        p->groups = &g->counters->found;
        RL_TRY(rl_fill_words(r->context, g->counters, sizeof *g->counters / sizeof(uint64_t), 0));
        RL_TRY(rl_fill_words(r->context, p->slots, (int64_t)1 << p->slot_bits, RL_EMPTY_SLOT));
        RL_TRY(RL_LAUNCH(r->context, groups, "groups_find", rl_ceil_div(p->rows, RL_TABLE_TILE), 0,
                         p));
        RL_TRY(rl_download(r->context, &g->found.count, p->groups, sizeof g->found.count));
        if (g->found.count <= p->most_groups)
            return RIDGE_OK;
    }
}

static ridge_status number_groups(grouping *g) {
    ridge_context *context = g->r->context;
    g->find.list.count = (int32_t)g->found.count;
    rl_find_parameters p = g->find;
    p.groups = &g->counters->listed;
    p.places = g->of_slots;
    RL_TRY(RL_LAUNCH(context, groups, "groups_list", ((int64_t)1 << p.slot_bits) / RL_TABLE_TILE,
                     16, &p));
    RL_TRY(rl_sort_items(context, &p.list, &g->room, 32, rl_bits_below((uint64_t)p.rows)));
    g->find.list = p.list;
    return RL_LAUNCH(context, groups, "groups_number", rl_ceil_div(p.list.count, RL_TABLE_THREADS),
                     0, &p);
}

static ridge_status run_accumulator(const grouping *g, const char *function, int limbs,
                                    rl_accumulate_parameters p) {
    p.groups = g->find.places;
    p.rows = g->find.rows;
    p.block_rows = (int32_t)rl_round_up(
        rl_ceil_div(p.rows, (int64_t)RL_ACCUMULATING_BLOCKS * g->r->context->gpu->multiprocessors),
        RL_TABLE_TILE);
    p.private_groups = (int32_t)rl_min(g->found.count, RL_PRIVATE_WORDS / limbs);
    for (p.copies = 1;
         p.copies < 32 && 2 * p.copies * limbs * p.private_groups <= RL_PRIVATE_WORDS;)
        p.copies *= 2;
    const int shared_bytes = p.private_groups * p.copies * limbs * (int)sizeof(uint64_t);
    return RL_LAUNCH(g->r->context, groups, function, rl_ceil_div(p.rows, p.block_rows),
                     shared_bytes, &p);
}

static ridge_status accumulate(grouping *g) {
    g->word_count = lay_out(g->layout, g->words, &g->found);
    RL_TRY(rl_fill_words(g->r->context, g->words, g->word_count, 0));
    /* Counting needs no values. */
    const rl_field nothing = {(const char *)g->counters, .width = 1};
    RL_TRY(run_accumulator(g, "groups_count", 1,
                           (rl_accumulate_parameters){nothing, .of_slots = g->of_slots,
                                                      .words = (void *)g->found.rows}));
    for (int i = 0; i < g->layout->accumulator_count; i++) {
        const rl_accumulator *accumulator = &g->layout->accumulators[i];
        const rl_accumulated *arrays = &g->found.accumulated[i];
        const ridge_column *input = &g->r->columns[accumulator->input];
        rl_accumulate_parameters p = {nothing, .headers = arrays->headers, (void *)arrays->limbs,
                                      .wants_least = accumulator->wants_least};
        p.values.nulls = input->nulls;
        if (accumulator->kind == RL_COUNT_NULLS) {
            RL_TRY(input->nulls ? run_accumulator(g, "groups_count", 1, p) : RIDGE_OK);
            continue;
        }
        rl_field fields[2];
        rl_fields_of(input, fields);
        p.values = fields[0];
        if (arrays->headers)
            RL_TRY(run_accumulator(g, "groups_bases", 1, p));
        const char *function = arrays->headers                     ? "groups_sum_reals"
                               : accumulator->kind == RL_BEST_WORD ? "groups_best"
                                                                   : "groups_sum_integers";
        RL_TRY(run_accumulator(g, function, limbs_of(accumulator), p));
        p.words = (void *)arrays->squares;
        if (arrays->squares)
            RL_TRY(run_accumulator(g, "groups_sum_squares", RL_SQUARE_LIMBS, p));
    }
    return RIDGE_OK;
}

static ridge_status write_results(const grouping *g) {
    ridge_context *context = g->r->context;
    const rl_group_layout *layout = g->layout;
    const ridge_column *columns = g->columns + layout->key_count;
    bool can_overflow = false;
    for (int i = 0; i < layout->aggregate_count; i++) {
        const rl_aggregate *aggregate = &layout->aggregates[i];
        const rl_accumulated arrays = aggregate->accumulator < 0
                                          ? (rl_accumulated){0}
                                          : g->found.accumulated[aggregate->accumulator];
        rl_field fields[2];
        rl_fields_of(&columns[i], fields);
        const rl_result_parameters p = {
            g->found.rows,
            aggregate->nulls < 0 ? NULL : g->found.accumulated[aggregate->nulls].limbs,
            arrays.headers,
            arrays.limbs,
            fields[0],
            &g->counters->overflow,
            (int32_t)g->found.count,
            layout->aggregate_count - i,
            !arrays.limbs                         ? RL_COUNT_RESULT
            : rl_is_extreme(aggregate->reduction) ? RL_BEST_RESULT
            : fields[0].encoding == RL_REAL_BITS  ? RL_QUOTIENT_RESULT
                                                  : RL_INTEGER_RESULT,
            aggregate->reduction == RL_REDUCE_MEAN,
            aggregate->reduction == RL_REDUCE_MIN,
        };
        can_overflow |= p.form == RL_INTEGER_RESULT;
        RL_TRY(RL_LAUNCH(context, groups, "groups_result", rl_ceil_div(p.groups, RL_TABLE_THREADS),
                         0, &p));
    }
    int64_t rank = 0;
    if (can_overflow)
        RL_TRY(rl_download(context, &rank, &g->counters->overflow, sizeof rank));
    return rank ? rl_refuse_total(context, &columns[layout->aggregate_count - rank]) : RIDGE_OK;
}

/* Flags that stay on the GPU would have to be fetched, only to learn that they are all clear. */
static void drop_clear_flags(const grouping *g) {
    const ridge_query *query = g->r->query;
    const rl_group_layout *layout = g->layout;
    for (int64_t i = 0; i < query->second.output_count; i++) {
        const int64_t source = query->second.outputs[i].source - 1,
                      aggregate = source - layout->key_count;
        if (source >= 0 && (aggregate < 0 ? !g->r->columns[source].nulls
                                          : layout->aggregates[aggregate].nulls < 0))
            query->results.columns[i].nulls = NULL;
    }
}

static ridge_status finish(const grouping *g) {
    const rl_resident *r = g->r;
    ridge_query *query = r->query;
    const rl_split *split = &query->split;
    rl_gathering *gathering = query->gathering;
    RL_TRY(write_results(g));
    ridge_table table = rl_table_of(g->columns, gathering->output_count, g->found.count);
    table.memory = RIDGE_MEMORY_GPU;
    bool is_plain = rl_can_deliver(r) && !split->order.count && !split->deduplicates &&
                    !split->offset && split->limit == INT64_MAX;
    for (int64_t i = 0; i < query->second.output_count; i++)
        is_plain &= rl_kind_of(&query->second.columns[i]) != RL_TEXT;
    if (is_plain) {
        RL_TRY(rl_blame_groups(r->context,
                               rl_deliver(r, &query->second, query->second.output_count, &table)));
        if (query->results.table.memory == RIDGE_MEMORY_GPU && !r->options->into)
            drop_clear_flags(g);
        return RIDGE_OK;
    }
    ridge_status status =
        rl_start_rows(r->context, &gathering->groups, g->columns, NULL, table.column_count);
    if (!status)
        status = rl_download_rows(&gathering->groups, g->columns, table.rows);
    gathering->has_groups = !status;
    if (status)
        rl_clear_rows(&gathering->groups);
    return status;
}

static ridge_status download(const grouping *g, rl_found_groups *found) {
    rl_resident *r = g->r;
    const int64_t word = sizeof(uint64_t), count = g->found.count;
    void *block;
    RL_TRY(rl_arena_alloc(&r->arena, (g->word_count + count) * word, &block));
    uint64_t *words = block;
    RL_TRY(rl_download(r->context, words, g->words, g->word_count * word));
    RL_TRY(rl_download(r->context, words + g->word_count, g->find.list.items, count * word));
    RL_TRY(rl_start_rows(r->context, &found->keys, g->columns, NULL, g->layout->key_count));
    RL_TRY(rl_download_rows(&found->keys, g->columns, count));
    found->count = count;
    found->first_rows = words + g->word_count;
    found->accumulated = g->found.accumulated;
    lay_out(g->layout, words, found);
    return RIDGE_OK;
}

static ridge_status start(grouping *g) {
    rl_resident *r = g->r;
    const rl_gathering *gathering = r->query->gathering;
    const rl_group_layout *layout = g->layout;
    const int64_t width = gathering->output_count;
    void *block;
    RL_TRY(rl_arena_alloc(&r->arena, layout->accumulator_count * (int64_t)sizeof(rl_accumulated),
                          &block));
    g->found.accumulated = block;
    RL_TRY(rl_arena_alloc(
        &r->arena, width * (int64_t)(sizeof(ridge_column) + sizeof(ridge_logical_type)), &block));
    g->columns = block;
    g->finishes = r->result;
    for (int i = 0; i < layout->aggregate_count; i++)
        g->finishes &= can_finish(&layout->aggregates[i]);
    if (g->finishes)
        rl_describe_groups(&gathering->grouping, g->columns,
                           (ridge_logical_type *)(g->columns + width));
    else
        memcpy(g->columns, gathering->columns, (size_t)layout->key_count * sizeof *g->columns);
    for (int i = 0; i < layout->key_count; i++)
        r->is_needed[layout->keys[i].input] = true;
    for (int i = 0; i < layout->accumulator_count; i++)
        r->is_needed[layout->accumulators[i].input] = true;
    return RIDGE_OK;
}

ridge_status rl_group_on_gpu(rl_resident *r, rl_found_groups *found) {
    grouping g = {r, &r->query->gathering->aggregation.groups.layout};
    RL_TRY(start(&g));
    RL_TRY(find_groups(&g));
    if (!g.found.count)
        return RIDGE_OK;
    RL_TRY(number_groups(&g));
    RL_TRY(accumulate(&g));
    for (int i = 0; i < g.layout->key_count; i++)
        RL_TRY(rl_take_listed(r->context, g.find.list, &r->columns[i], &g.columns[i], true));
    return g.finishes ? finish(&g) : download(&g, found);
}
