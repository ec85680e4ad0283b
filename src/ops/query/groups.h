/* Hash aggregation in two phases, as in Leis and others' morsel-driven parallelism.
 *
 * Each thread adds rows to a table of its own, which stays in the cache. Rows whose groups find no
 * room there are spilled by their hashes to partitions. After each round, one thread for each
 * partition adds those rows to the partition's table, and merges into it any thread's table that
 * has gone stale. So few groups never leave the threads, and many are each held once.
 *
 * Every accumulator is associative and commutative, and a group notes its first row. The result
 * therefore depends neither on the threads nor on the hash, whose seed is random. */
#ifndef RL_OPS_QUERY_GROUPS_H
#define RL_OPS_QUERY_GROUPS_H

#include "ops/query/binned.h"
#include "ops/query/order.h"

/* ---- layout.c: keys and accumulators as 64-bit words ----
 * A block of rows is encoded as lanes, each with a word for every row. A group is an entry, with
 * its words at their places. Both only grow, as batches bring the first NULLs of a column. */

enum { RL_FIRST_ROW_PLACE, RL_ROWS_PLACE, RL_HEADER_WORDS };

/* Text takes two words. Up to RL_SHORT_TEXT bytes lie in them, with the length in the last byte.
 * Otherwise that byte is a tag, the rest of its word the length, and the first word a pointer. */
enum { RL_SHORT_TEXT = 15, RL_NULL_TEXT = 0xfe, RL_LONG_TEXT = 0xff };

static inline int64_t rl_long_length(uint64_t second) {
    return second >> 56 == RL_LONG_TEXT ? (int64_t)(second << 8 >> 8) : 0;
}

typedef enum rl_word_role {
    RL_PLAIN_WORD,
    RL_TEXT_WORD, /* The first of its two. */
    RL_FLAG_WORD, /* NULL flags of wide keys. It leaves the hash alone while it is 0. */
} rl_word_role;

typedef struct rl_word_of_key {
    rl_word_role role;
    int lane, place;
} rl_word_of_key;

/* Keys of up to 32 bits share words, each with its NULL flag above it. NULL's value is 0. */
typedef struct rl_group_key {
    ridge_column type;
    int input;
    int word, shift;
    int flag_word, flag_shift; /* The first is -1 until it needs one. */
} rl_group_key;

typedef enum rl_accumulation {
    RL_COUNT_NULLS,
    RL_SUM_INTEGERS, /* Two signed words, the low one first. */
    RL_SUM_WIDE,     /* Of 192 bits, from two lanes. */
    RL_SUM_REALS,    /* An rl_binned. */
    RL_SUM_SQUARES,  /* Likewise. */
    RL_BEST_WORD,    /* The highest word. Lanes are in order, or its reverse, and NULL is 0. */
    RL_BEST_WIDE,    /* The same for two words, the high one first. */
    RL_BEST_TEXT,    /* A pointer, and 1 more than the length or 0 for none. */
} rl_accumulation;

typedef struct rl_accumulator {
    rl_accumulation kind;
    ridge_column type;
    int input, lane, place, words;
    bool wants_least;
    /* Its lanes are text that holds other accumulators, each with its count in one more word. */
    bool takes_states;
} rl_accumulator;

typedef struct rl_aggregate {
    rl_reduction reduction;
    rl_reduction_form form; /* Not RL_OF_DISTINCT. */
    int input;
    ridge_column type;      /* Of its values. */
    int accumulator, nulls; /* Set by the layout: accumulators, or -1. */
} rl_aggregate;

typedef struct rl_group_layout {
    rl_group_key *keys;
    rl_word_of_key *key_words;
    rl_aggregate *aggregates;
    rl_accumulator *accumulators;
    int key_count, key_word_count, aggregate_count, accumulator_count;
    int lanes, words;
    int flags; /* In use. */
    bool has_text_keys, has_text;
    uint64_t seeds[2];
} rl_group_layout;

/* Needs the keys' and the aggregates' inputs and types. */
ridge_status rl_lay_out_groups(rl_arena *arena, rl_group_layout *layout);

/* Whether a column can be NULL that could not be before; and adding the words for that. */
bool rl_meets_new_nulls(const rl_group_layout *layout, const ridge_column *columns);
void rl_admit_nulls(rl_group_layout *layout, const ridge_column *columns);

/* ---- encode_cpu.c, find_cpu.c, accumulate_cpu.c: one table, and one block of rows ---- */

typedef struct rl_group_table {
    uint64_t *entries;
    rl_hash_table index;
    int64_t count, capacity;
    char *text; /* Room for long keys and extremes. */
    int64_t text_left;
    bool has_met_misfit; /* A state was not of its accumulator's size. */
} rl_group_table;

typedef struct rl_lanes {
    _Alignas(RL_CACHE_LINE) uint32_t hashes[RL_BLOCK];
    int64_t rows[RL_BLOCK];
    uint64_t *entries[RL_BLOCK];
    int64_t count, first_row;
    const uint64_t **lanes; /* Into `room`, or the input. */
    uint64_t (*room)[RL_BLOCK];
    uint64_t *spare_entry; /* Takes the rows that have no group. */
} rl_lanes;

/* A direct-mapped cache before a thread's table: for each value of a cheap hash, the group
 * that last had it. Keys that collide only go to the table, so the hash need not be secret. */
typedef struct rl_memo {
    uint32_t *notes; /* Each is the first word of an entry, and 0 at first. */
    int bits;
    int64_t latest_row; /* No group's first row is later. */
} rl_memo;

/* For a spilled row: its hash below its distance from the round's first row, and then its lanes. */
typedef struct rl_chunk {
    struct rl_chunk *next;
    uint64_t records[];
} rl_chunk;

/* The low word is signed too, so the high one changes only when that overflows. */
static inline void rl_add_integer(uint64_t *sum, uint64_t value) {
    int64_t low;
    if (__builtin_expect(__builtin_add_overflow((int64_t)*sum, (int64_t)value, &low), false))
        sum[1] += low < 0 ? 1 : UINT64_MAX;
    *sum = (uint64_t)low;
}

/* Every thread has a chunk open for every partition, so wide rows make short chunks. */
static inline int64_t rl_chunk_rows(const rl_group_layout *layout) {
    return rl_clamp(16 * RL_BLOCK / (1 + layout->lanes), 1, RL_BLOCK);
}

typedef struct rl_group_loops {
    void (*encode)(const rl_group_layout *layout, const rl_block *block, rl_lanes *lanes);
    /* Fills the hashes and the rows' numbers. */
    void (*hash)(const rl_group_layout *layout, rl_lanes *lanes);
    /* Sets each row's entry and counts the row, making groups while there is room. Lists the rows
     * that found none, and returns their number. The table has the room for text that they need. */
    int64_t (*find)(const rl_group_layout *layout, rl_group_table *table, rl_lanes *lanes,
                    uint8_t *missed);
    /* Instead of those two, for a table that has a group, and room for one for each row. Returns
     * how many rows the memo did not know. */
    int64_t (*recall)(const rl_group_layout *layout, rl_group_table *table, rl_lanes *lanes,
                      rl_memo *memo);
    void (*accumulate)(const rl_group_layout *layout, rl_group_table *table, const rl_lanes *lanes);
} rl_group_loops;

/* ---- group_table.c ---- */

/* The most room for text that adding the lanes can take. */
int64_t rl_text_needed(const rl_group_layout *layout, const rl_lanes *lanes);

/* The entry of one row, by a full comparison of its keys: a new one if need be, or else NULL. */
uint64_t *rl_find_group(const rl_group_layout *layout, rl_group_table *table, const rl_lanes *lanes,
                        int64_t row);

void rl_offer_text(const rl_accumulator *accumulator, rl_group_table *table, uint64_t *state,
                   uint64_t pointer, uint64_t length);

/* Adds another accumulator of the same kind. */
void rl_merge_accumulator(const rl_accumulator *accumulator, rl_group_table *table, uint64_t *state,
                          const uint64_t *other);

static inline bool rl_is_binned(const rl_accumulator *accumulator) {
    return accumulator->kind == RL_SUM_REALS || accumulator->kind == RL_SUM_SQUARES;
}

static inline void *rl_pointer_in(uint64_t word) {
    return (void *)(uintptr_t)word;
}

/* ---- groups.c, partitions.c ---- */

enum { RL_MOST_PARTITIONS = 256 };

/* A thread's own. */
typedef struct rl_grouper {
    rl_lanes lanes;
    rl_group_table table;
    rl_memo memo;
    int64_t memo_debt; /* Grows while it misses more than one row in eight. */
    int memo_rest;     /* Blocks to take without it, since that grew too large. */
    char *memory;
    bool is_ready, is_full, is_handed_over;
    int64_t absorbed, spilled; /* Rows since the table was last empty: until it filled; past it. */
    int bypass;                /* Blocks to spill without a look at the table. */
    /* For each partition: the chunks of spilled rows, and the room left in the first. */
    rl_chunk *chunks[RL_MOST_PARTITIONS];
    uint64_t *next[RL_MOST_PARTITIONS], *end[RL_MOST_PARTITIONS];
    /* Once it is handed over: its full slots by partition, and those that each has yet to merge. */
    uint64_t *slots;
    int32_t firsts[RL_MOST_PARTITIONS], ends[RL_MOST_PARTITIONS];
} rl_grouper;

typedef struct rl_partition {
    _Alignas(RL_CACHE_LINE) rl_group_table table;
    bool lacks_entries;
    int64_t lacks_text;
} rl_partition;

/* All zero is ready for rl_clear_groups. */
typedef struct rl_groups {
    ridge_context *context;
    const rl_group_loops *loops;
    rl_arena arena; /* Holds the partitions' text too. */
    rl_group_layout layout;
    int64_t first_row, rows_seen; /* Of the round; up to its end. */

    rl_grouper *groupers;
    int threads;
    int64_t local_capacity, local_text;
    /* Where groups come and go, as in sorted input: the rows that fill a thread's table. Else 0. */
    int64_t filling_rows;
    rl_buffer spill;
    int64_t spilled_chunks;

    rl_partition *partitions; /* NULL until something goes there. */
    int partition_bits;
    void *partition_memory;
} rl_groups;

/* The keys are the columns that `keys` picks. The aggregates are copied. */
ridge_status rl_start_groups(ridge_context *context, rl_groups *groups, const ridge_column *columns,
                             const int *keys, int key_count, const rl_aggregate *aggregates,
                             int aggregate_count);
void rl_clear_groups(rl_groups *groups);

/* The consumer, and its functions. Their `state` is the groups. */
rl_consumer rl_groups_consumer(rl_groups *groups);
ridge_status rl_begin_grouping(void *state, const ridge_column *columns, int64_t first_row,
                               int64_t *rows);
void rl_group_block(void *state, const rl_block *block, int thread);
ridge_status rl_end_grouping(void *state);

/* The part of rl_begin_grouping that rows need which are grouped elsewhere. They must not pass a
 * multiple of RL_TERMS_PER_CARRY. */
ridge_status rl_admit_rows(rl_groups *groups, const ridge_column *columns, int64_t first_row);

/* Adds the groupers' spilled rows, and their tables that are handed over, to the partitions. */
ridge_status rl_merge_groupers(rl_groups *groups, rl_grouper *groupers, int count);

/* Moves every group to the partitions. */
ridge_status rl_settle_groups(rl_groups *groups);

/* By the hash's top bits, since a table's index goes by the low ones. */
static inline int rl_partition_of(int bits, uint32_t hash) {
    return (int)((uint64_t)hash << bits >> 32);
}

typedef struct rl_handover {
    rl_groups *groups;
    rl_grouper *groupers;
    int count;
} rl_handover;

/* The second half of that, for about `rows` rows and groups in all. */
ridge_status rl_fill_partitions(rl_handover *from, int64_t rows);
ridge_status rl_refuse_misfit(ridge_context *context);

/* Gives each partition room for this many entries of the layout, from those of `old_words`. */
ridge_status rl_move_partitions(rl_groups *groups, int64_t capacity, int old_words);

/* rl_carry_binned for every sum in the partitions. */
ridge_status rl_carry_partitions(rl_groups *groups);

/* Of those that are settled. */
int64_t rl_count_groups(const rl_groups *groups);

/* ---- found_groups.c ---- */

/* An accumulator's words for every group. Those of a binned sum are in two arrays, or three; and an
 * integer sum has a limb for each 32 bits. */
typedef struct rl_accumulated {
    uint64_t *headers, *limbs, *squares;
} rl_accumulated;

typedef struct rl_found_groups {
    int64_t count;
    rl_rows keys;
    uint64_t *first_rows, *rows;
    rl_accumulated *accumulated;
} rl_found_groups;

/* Their first rows count from `first_row`. */
ridge_status rl_merge_found_groups(rl_groups *groups, const rl_found_groups *found,
                                   int64_t first_row);

/* ---- group_results.c ---- */

/* Fills the data of dense columns, with room for the groups in the order of their first rows: the
 * keys, and then the aggregates. A key without data is left out. Text points into the groups.
 * Afterwards they take no more rows. */
ridge_status rl_write_groups(rl_groups *groups, const ridge_column *columns);

/* ---- totals.c ---- */

/* The column of a reduction's results, without data. It may point at `type`, and at the argument's
 * logical type. */
ridge_column rl_reduced_column(const ridge_column *argument, rl_reduction reduction,
                               ridge_logical_type *type);

/* Writes a count, a sum, a mean or an extreme, but not its NULL flag. False if it overflows. */
bool rl_write_total(const rl_total *total, rl_reduction reduction, const ridge_column *argument,
                    const ridge_column *column, int64_t row);
ridge_status rl_refuse_total(ridge_context *context, const ridge_column *column);

#endif
