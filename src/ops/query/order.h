/* Sorting. A row's keys are read as a string of 64-bit words that compare as unsigned numbers, and
 * a later word is read only where the earlier ones tie. */
#ifndef RL_OPS_QUERY_ORDER_H
#define RL_OPS_QUERY_ORDER_H

#include "ops/query/consumer.h"
#include "ops/query/words.h"

typedef struct rl_sort_key {
    ridge_column column; /* Dense, and on the host. */
    bool descends, nulls_first;
} rl_sort_key;

/* A row, with the word of its keys that is being sorted by. */
typedef struct rl_ranked {
    uint64_t word;
    int64_t row;
} rl_ranked;

/* ---- The words ----
 * NULL is the lowest or the highest word. A word of text is seven bytes, and then 1 more than the
 * bytes that are left, up to RL_TEXT_GOES_ON. An integer of 64 or 128 bits can equal NULL's word,
 * so RL_NULL_WORD then tells them apart. */

enum { RL_TEXT_WORD_BYTES = 7, RL_TEXT_GOES_ON = 9, RL_NULL_WORD = -1 };

typedef struct rl_key_word {
    int64_t key, word;
} rl_key_word;

static inline uint64_t rl_word_of_null(const rl_sort_key *key) {
    return key->nulls_first ? 0 : UINT64_MAX;
}

/* What decides among the rows that have `value` at that word. It may be past the last key. */
static inline rl_key_word rl_next_word(const rl_sort_key *keys, rl_key_word at, uint64_t value) {
    const rl_sort_key *key = &keys[at.key];
    const ridge_column *column = &key->column;
    if (rl_kind_of(column) == RL_TEXT) {
        if ((uint8_t)(key->descends ? ~value : value) == RL_TEXT_GOES_ON)
            return (rl_key_word){at.key, at.word + 1};
    } else if (column->form == RIDGE_FORM_INT128 && at.word == 0) {
        return (rl_key_word){at.key, 1};
    } else if (value == rl_word_of_null(key) && at.word != RL_NULL_WORD) {
        return (rl_key_word){at.key, RL_NULL_WORD};
    }
    return (rl_key_word){at.key + 1};
}

/* -0 is 0, and every NaN is one value above infinity. */
static inline uint64_t rl_canonical_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value != value ? 0x7ff8000000000000 : value == 0 ? 0 : bits;
}

/* order_cpu.c */
typedef struct rl_order_loops {
    /* The words of the rows from `first` on. Returns the lowest. */
    uint64_t (*read)(const rl_sort_key *key, int64_t word, int64_t first, int64_t count,
                     uint64_t *words);
    void (*reread)(const rl_sort_key *key, int64_t word, rl_ranked *rows, int64_t count);
} rl_order_loops;

/* ---- sort.c ---- */

const rl_order_loops *rl_order_loops_of(const ridge_context *context);

/* A stable sort by at least one key. *order is from rl_host_alloc, also after a failure, and lists
 * the rows. Only its first `wanted` are sure to be in place. */
ridge_status rl_sort(ridge_context *context, const rl_sort_key *keys, int64_t key_count,
                     int64_t rows, int64_t wanted, rl_ranked **order);

/* ---- sort_table.c ---- */

/* Writes all the rows, in a stable order, to dense host columns of the same elements. It sets the
 * keys' columns, which `key_columns` picks, and may overwrite the rows. */
ridge_status rl_sort_table(const rl_rows *rows, const ridge_column *to, rl_sort_key *keys,
                           const int *key_columns, int64_t key_count);

/* ---- radix.c: sorting on one thread ---- */

enum { RL_MOST_RADIX_ROWS = 1 << 18 };

typedef struct rl_ranking {
    const rl_order_loops *loops;
    const rl_sort_key *keys;
    int64_t key_count, wanted;
    rl_ranked *rows;
} rl_ranking;

/* Some of a ranking's rows, which tie before the word `at`, and hold that. */
typedef struct rl_run_of_ties {
    int64_t first, count;
    rl_key_word at;
} rl_run_of_ties;

/* The scratch memory for that many rows. */
int64_t rl_radix_bytes(int64_t rows);

void rl_sort_alone(const rl_ranking *ranking, rl_run_of_ties run, void *scratch,
                   const rl_tile *tile);

/* Makes the ranking's rows the keys' `count` from `first` on, and sorts them. */
void rl_sort_range(const rl_ranking *ranking, int64_t first, int64_t count, void *scratch,
                   const rl_tile *tile);

/* ---- take.c ---- */

/* Copies the listed rows between dense host columns. Text is not copied. */
ridge_status rl_take_rows(ridge_context *context, const ridge_column *from, const ridge_column *to,
                          int64_t column_count, const rl_ranked *order, int64_t count);

/* ---- top.c: the first k rows of a sort ---- */

typedef struct rl_top {
    rl_rows rows; /* Those that may be among them, in any order. The last column is the sequence. */
    const int *picks;
    rl_sort_key *keys; /* The last is the sequence. */
    const int *key_columns;
    int64_t key_count, wanted;
    int64_t seen, settled; /* Rows that have been offered; rows whose text is their own. */
    bool has_bound; /* The first `wanted` rows are in order, and a new one must beat the last. */
} rl_top;

/* Fill in the fields up to `wanted` first. */
rl_consumer rl_top_consumer(rl_top *top);

void rl_point_keys_at_rows(const rl_top *top);

/* The rows of the first round, which sets the bound. */
int64_t rl_first_round(const rl_top *top);

#endif
