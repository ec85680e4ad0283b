/* What the kernels that group and sort, and the host code that launches them, agree on. They work
 * on at most 2^30 rows, whose columns are all on the GPU. */
#ifndef RL_OPS_QUERY_LAUNCH_H
#define RL_OPS_QUERY_LAUNCH_H

#include "base/common.h"

enum {
    RL_TABLE_THREADS = 256,
    RL_TABLE_ITEMS = 4, /* For each thread, of a kernel with a block for each tile. */
    RL_TABLE_TILE = RL_TABLE_THREADS * RL_TABLE_ITEMS,
    RL_TABLE_BLOCKS = 1024, /* The most, of a kernel that loops. */
    RL_MOST_KEY_FIELDS = 24,
};

typedef enum rl_encoding {
    RL_UNSIGNED_BITS,
    RL_SIGNED_BITS,
    RL_REAL_BITS,
    RL_TRUTH_BITS
} rl_encoding;

/* A column of aligned numbers of up to 8 bytes, or a half of a column of 16. */
typedef struct rl_field {
    const char *data;
    const uint8_t *nulls;
    int64_t stride;
    int32_t width;
    rl_encoding encoding;
} rl_field;

/* A list has a word for each of some rows, with the row in its low `row_bits`. */
typedef struct rl_row_list {
    uint64_t *items;
    int32_t count, row_bits;
} rl_row_list;

/* ---- take.cu ---- */

typedef struct rl_fill_parameters {
    uint64_t *words, value;
    int64_t count;
} rl_fill_parameters;

/* The source's elements are `units` of its width each. The target is dense. */
typedef struct rl_take_parameters {
    rl_row_list list;
    rl_field source;
    char *target;
    uint8_t *nulls;
    int32_t units;
    bool is_key; /* Equal values are written alike, and NULL as 0. */
} rl_take_parameters;

/* ---- sort.cu ---- */

enum {
    RL_DIGIT_BITS = 8,
    RL_DIGITS = 1 << RL_DIGIT_BITS,
    RL_RADIX_ITEMS = 16,
    RL_RADIX_BLOCKS = 3, /* On a multiprocessor. */
    RL_RADIX_TILE = RL_TABLE_THREADS * RL_RADIX_ITEMS,
    RL_RADIX_SHARED_BYTES = RL_RADIX_TILE * 8 + (RL_TABLE_THREADS / 32 + 2) * RL_DIGITS * 4,
};

/* `counts` has a row for each digit, with a place for each block, and then each digit's total. */
typedef struct rl_radix_parameters {
    const uint64_t *from;
    uint64_t *to;
    uint32_t *counts;
    int32_t count, blocks, block_items, shift;
} rl_radix_parameters;

/* A row's keys are one string of bits, and each part gives some: a field's word less the lowest,
 * without the low bits that all rows share; or its NULL flag. */
typedef struct rl_key_part {
    rl_field field;
    uint64_t flip, lowest;
    int16_t dropped, bits;
    int16_t shift; /* To the left, for its place in an item. */
    bool is_flag, nulls_first;
} rl_key_part;

/* Over a field's flipped words, from zero on. */
typedef struct rl_word_range {
    unsigned long long highest, lowest_inverted, ones, zeros, has_null;
} rl_word_range;

typedef struct rl_key_parameters {
    rl_row_list list;
    int32_t rows, part_count;
    bool is_listed; /* Otherwise item i is to be for row i. */
    uint64_t mask;  /* Of an item's bits that the parts go to. */
    uint64_t bound;
    void *result;
    unsigned long long *counter;
    rl_key_part parts[RL_MOST_KEY_FIELDS];
} rl_key_parameters;

/* ---- groups.cu ---- */

/* A slot is empty, or has a tag above the first row of its group. Keys that fit are their own tag.
 * That of any others is a hash with one more bit set, and their rows must then be compared. */
#define RL_EMPTY_SLOT (~0ULL)
enum { RL_SLOT_ROW_BITS = 30, RL_TAG_BITS = 63 - RL_SLOT_ROW_BITS };

typedef struct rl_find_parameters {
    unsigned long long *slots;
    unsigned long long *groups; /* Their number. Once it passes the most, the kernel gives up. */
    uint32_t *places;           /* For each row, its slot; later, for each slot, its group. */
    rl_row_list list;
    uint64_t seed;
    int64_t most_groups;
    int32_t rows, slot_bits, most_probes, key_count;
    /* Each key's place in a tag: its NULL flag if it has any, and then so many bits. */
    uint8_t tag_shifts[RL_MOST_KEY_FIELDS], tag_bits[RL_MOST_KEY_FIELDS];
    rl_field keys[RL_MOST_KEY_FIELDS];
} rl_find_parameters;

enum { RL_PRIVATE_WORDS = 4096, RL_ACCUMULATING_BLOCKS = 5 /* On a multiprocessor. */ };

/* A block has `copies` of its own of the first groups' words. */
typedef struct rl_accumulate_parameters {
    rl_field values;
    uint32_t *groups;         /* For each row. */
    const uint32_t *of_slots; /* If not NULL, those are slots, and this replaces them. */
    uint64_t *headers;        /* For each group, the first word of an rl_binned. */
    unsigned long long *words;
    int32_t rows, block_rows, private_groups, copies;
    bool wants_least;
} rl_accumulate_parameters;

typedef enum rl_result_form {
    RL_COUNT_RESULT,
    RL_INTEGER_RESULT,
    RL_QUOTIENT_RESULT,
    RL_BEST_RESULT
} rl_result_form;

/* `out` is dense. Without headers, the words are two limbs of an integer. */
typedef struct rl_result_parameters {
    const uint64_t *rows, *null_counts, *headers, *words;
    rl_field out;
    unsigned long long *overflow; /* Gets the highest `rank` of those that overflow. */
    int32_t groups, rank;
    rl_result_form form;
    bool is_mean, wants_least;
} rl_result_parameters;

#endif
