/* A most-significant-digit radix sort for rows that fit a core's own cache. A digit has about as
 * many values as there are rows, so one pass leaves them nearly in order, and one insertion sort
 * over them all finishes. Rows that tie then read their next word. */
#include "ops/query/order.h"

enum { MOST_INSERTED = 24, MOST_DIGIT_BITS = 15, ROWS_AHEAD = 32, LEAST_POLLED_ROWS = 4096 };

/* `to` may be `from`. */
static void insertion_sort(rl_ranked *to, const rl_ranked *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const rl_ranked next = from[i];
        int64_t place = i;
        for (; place && to[place - 1].word > next.word; place--)
            to[place] = to[place - 1];
        to[place] = next;
    }
}

static int bits_in(uint64_t value) {
    return 64 - __builtin_clzll(value);
}

/* A stable sort by the words alone. */
static void radix_sort(rl_ranked *rows, int64_t count, rl_ranked *spare, uint32_t *counts) {
    if (count <= MOST_INSERTED) {
        insertion_sort(rows, rows, count);
        return;
    }
    uint64_t low = rows->word, high = low;
    bool falls = false;
    for (int64_t i = 1; i < count; i++) {
        const uint64_t word = rows[i].word;
        falls |= word < high;
        low = word < low ? word : low;
        high = word > high ? word : high;
    }
    if (!falls)
        return;
    const int bits = (int)rl_min(bits_in((uint64_t)count), MOST_DIGIT_BITS);
    const int shift = (int)rl_max(bits_in(high - low) - bits, 0);
    const uint64_t digits = ((high - low) >> shift) + 1;
    memset(counts, 0, digits * sizeof *counts);
    for (int64_t i = 0; i < count; i++)
        counts[(rows[i].word - low) >> shift]++;
    uint32_t sum = 0, largest = 0;
    for (uint64_t digit = 0; digit < digits; digit++) {
        const uint32_t size = counts[digit];
        counts[digit] = sum;
        sum += size;
        largest = size > largest ? size : largest;
    }
    for (int64_t i = 0; i < count; i++)
        spare[counts[(rows[i].word - low) >> shift]++] = rows[i];
    /* The deeper sorts use the counts too, so the large buckets are found again by their digits. */
    for (int64_t first = 0; first + MOST_INSERTED < count && largest > MOST_INSERTED && shift;) {
        const uint64_t digit = (spare[first].word - low) >> shift;
        int64_t end = first + MOST_INSERTED;
        if ((spare[end].word - low) >> shift != digit) {
            first++;
            continue;
        }
        while (end < count && (spare[end].word - low) >> shift == digit)
            end++;
        radix_sort(spare + first, end - first, rows + first, counts);
        first = end;
    }
    insertion_sort(rows, spare, count);
}

int64_t rl_radix_bytes(int64_t rows) {
    return rows * (int64_t)sizeof(rl_ranked) +
           rl_min(2 * rows, 1 << MOST_DIGIT_BITS) * (int64_t)sizeof(uint32_t);
}

/* Ties read their next word from anywhere in its column. */
static void prefetch_ties(const rl_ranked *rows, const ridge_column *column, int64_t *ahead,
                          int64_t until) {
    const int64_t width = rl_element_bytes(column);
    for (; *ahead < until; ++*ahead)
        if (rows[*ahead].word == rows[*ahead - 1].word)
            for (int64_t i = *ahead - 1; i <= *ahead; i++)
                __builtin_prefetch((const char *)column->data + rows[i].row * width);
}

/* Only a run of at most half the rows recurs, so long texts cannot exhaust the stack. */
void rl_sort_alone(const rl_ranking *ranking, rl_run_of_ties run, void *scratch,
                   const rl_tile *tile) {
    rl_ranked *rows = ranking->rows, *spare = scratch;
    for (rl_run_of_ties largest = {0}; run.count > 1; run = largest, largest.count = 0) {
        if (run.count >= LEAST_POLLED_ROWS && run.at.word && rl_tile_is_cancelled(tile))
            return;
        radix_sort(rows + run.first, run.count, spare, (uint32_t *)(spare + run.count));
        const int64_t end = run.first + run.count, stop = rl_min(end - 1, ranking->wanted);
        for (int64_t first = run.first, ahead = 0, next; first < stop; first = next) {
            const uint64_t word = rows[first].word;
            for (next = first + 1; next < end && rows[next].word == word;)
                next++;
            if (next == first + 1)
                continue;
            const rl_run_of_ties ties = {first, next - first,
                                         rl_next_word(ranking->keys, run.at, word)};
            if (ties.at.key == ranking->key_count)
                continue;
            const rl_sort_key *key = &ranking->keys[ties.at.key];
            ahead = rl_max(ahead, next + 1);
            prefetch_ties(rows, &key->column, &ahead, rl_min(next + ROWS_AHEAD, end));
            ranking->loops->reread(key, ties.at.word, rows + first, ties.count);
            if (2 * ties.count > run.count)
                largest = ties;
            else
                rl_sort_alone(ranking, ties, scratch, tile);
        }
    }
}

void rl_sort_range(const rl_ranking *ranking, int64_t first, int64_t count, void *scratch,
                   const rl_tile *tile) {
    uint64_t *words = scratch;
    ranking->loops->read(ranking->keys, 0, first, count, words);
    for (int64_t i = 0; i < count; i++)
        ranking->rows[i] = (rl_ranked){words[i], first + i};
    rl_sort_alone(ranking, (rl_run_of_ties){0, count}, scratch, tile);
}
