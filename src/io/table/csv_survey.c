/* Tallying what the fields of a column look like. */
#include "io/table/csv.h"

#include "base/calendar.h"
#include "os/threads.h"

/* A piece's survey ends after a few words. A verdict takes those of many pieces, in case all the
 * strays are at the top. */
enum { WORDS_IN_PIECE = 32, WORDS_IN_COLUMN = WORDS_IN_PIECE * TAB_PIECES / 2 };

/* A field is of a sort if it shows any of its bits. */
static const struct {
    unsigned seen, traits;
} sorts[TAB_SORTS] = {
    [TAB_NUMBERS] = {TAB_SAW_NUMERAL & ~TAB_SAW_NAN},
    [TAB_INSTANTS] = {0, TAB_TIME_INSTANT},
    [TAB_SPANS] = {0, TAB_TIME_SPAN},
    [TAB_BOOLS] = {TAB_SAW_BOOL},
    [TAB_WORDS] = {TAB_SAW_TEXT},
    [TAB_ODD_NUMBERS] = {TAB_SAW_DIGITS | TAB_SAW_MEASURE},
    [TAB_LONG_NUMBERS] = {TAB_SAW_LONG},
    [TAB_POINTS] = {TAB_SAW_SURE_POINT},
    [TAB_COMMAS] = {TAB_SAW_SURE_COMMA},
    [TAB_LOCAL_TIMES] = {0, TAB_TIME_LOCAL},
    [TAB_ZONED_TIMES] = {0, TAB_TIME_ZONED},
    [TAB_SWAPPABLE_DATES] = {0, TAB_TIME_SWAPPABLE},
    [TAB_MONTH_FIRST_DATES] = {0, TAB_TIME_NOT_DMY},
    [TAB_DAY_FIRST_DATES] = {0, TAB_TIME_NOT_MDY},
    [TAB_VAGUE_TIMES] = {0, TAB_TIME_VAGUE | TAB_TIME_MINUTES},
};

static int64_t count_values(const tab_tally *tally) {
    return tally->counts[TAB_NUMBERS] + tally->counts[TAB_INSTANTS] + tally->counts[TAB_SPANS];
}

/* However often one spelling such as "unknown" occurs, it is a single stray. */
bool tab_has_few_strays(const tab_tally *tally) {
    const int64_t values = count_values(tally);
    return values && (values >= tally->counts[TAB_WORDS] ||
                      (values > 1 && tally->words.low == tally->words.high));
}

static bool has_words(const tab_tally *tally, int64_t least) {
    return tally->counts[TAB_WORDS] >= least && tally->words.low != tally->words.high &&
           !tab_has_few_strays(tally);
}

bool tab_is_plain_text(const tab_tally *tally) {
    return has_words(tally, WORDS_IN_COLUMN);
}

bool tab_has_codes(const tab_tally *tally) {
    const int64_t all = count_values(tally) + tally->counts[TAB_BOOLS] + tally->counts[TAB_WORDS];
    return tally->codes && 10 * tally->codes >= 9 * all;
}

static void widen(tab_range *range, uint64_t key) {
    if (!key)
        return;
    range->low = range->low ? TAB_MIN(range->low, key) : key;
    range->high = TAB_MAX(range->high, key);
}

/* FNV-1a of the first bytes. */
static uint64_t hash_of(rio_span text) {
    uint64_t hash = 0xcbf29ce484222325 + rio_length(text);
    for (size_t i = 0; i < TAB_MIN(rio_length(text), 64); i++)
        hash = (hash ^ (unsigned char)text.begin[i]) * 0x100000001b3;
    return hash | 1;
}

static void add_time(tab_tally *tally, const tab_time *time) {
    const unsigned traits = time->traits;
    if (traits & TAB_TIME_VAGUE)
        return;
    if (traits & TAB_TIME_ZONED)
        widen(&tally->offsets, RL_DAY_SECONDS + (int64_t)time->offset);
    if (traits & TAB_TIME_UNORDERED && !(traits & TAB_TIME_NOT_YMD)) {
        tally->first_parts |= 1U << time->date[0] % 32;
        tally->last_parts |= 1U << time->date[2] % 32;
    }
    rio_date_order order = RIO_DAY_FIRST;
    while (traits & tab_ruled_out(order))
        order++;
    for (ridge_time_unit unit = RIDGE_UNIT_MICROSECOND; unit <= RIDGE_UNIT_ATTOSECOND; unit++)
        if (!(tally->unfit_units >> unit & 1) && !tab_time_ticks(time, order, unit, &(int64_t){0}))
            tally->unfit_units |= 1U << unit;
}

static void add_cell(tab_tally *tally, const tab_cell *cell) {
    const unsigned seen = cell->seen, traits = cell->time.traits;
    tally->seen |= seen;
    tally->traits |= traits;
    for (tab_sort kind = 0; kind < TAB_KINDS; kind++)
        tally->counts[kind] += seen & sorts[kind].seen || traits & sorts[kind].traits;
    tally->codes += seen == TAB_SAW_CODE;
    if (seen & TAB_SAW_TEXT) {
        widen(&tally->words, hash_of(cell->text));
    } else if (seen & sorts[TAB_NUMBERS].seen) {
        widen(&tally->widths, rio_length(cell->text));
        widen(&tally->currencies, cell->number.currency);
    } else if (traits) {
        add_time(tally, &cell->time);
    }
}

static void merge_range(tab_range *into, tab_range from) {
    widen(into, from.low);
    widen(into, from.high);
}

static void merge(tab_tally *into, const tab_tally *from) {
    into->seen |= from->seen;
    into->traits |= from->traits;
    for (tab_sort kind = 0; kind < TAB_KINDS; kind++)
        into->counts[kind] += from->counts[kind];
    into->codes += from->codes;
    merge_range(&into->words, from->words);
    merge_range(&into->widths, from->widths);
    merge_range(&into->offsets, from->offsets);
    merge_range(&into->currencies, from->currencies);
    into->unfit_units |= from->unfit_units;
    into->first_parts |= from->first_parts;
    into->last_parts |= from->last_parts;
}

static void keep_example(const tab_csv *csv, const tab_piece *piece, int64_t row, rio_span text,
                         tab_example *example) {
    /* Finding a line can take a pass over the piece. */
    const int64_t file = csv->files->current;
    const int64_t known = !example->line || example->file > file ? INT64_MAX
                          : example->file < file                 ? 0
                                                                 : example->line;
    if (known <= piece->first_line + row)
        return;
    const int64_t line = tab_line_of_row(csv, piece, row);
    if (known < line)
        return;
    example->file = file;
    example->line = line;
    snprintf(example->text, sizeof example->text, "%.*s", RIO_QUOTE(text));
}

void tab_survey_column(tab_csv *csv, const tab_piece *piece, int64_t index) {
    static rl_mutex lock = RL_MUTEX_INIT;
    tab_tally tally = {0};
    int64_t rows[TAB_SORTS];
    rio_span texts[TAB_SORTS] = {0};
    for (int64_t row = 0; row < piece->rows; row++) {
        tab_cell cell;
        tab_classify(tab_fields(piece, csv->column_count, row, index, index), csv->options.nulls,
                     &cell);
        const unsigned new_seen = cell.seen & ~tally.seen;
        const unsigned new_traits = cell.time.traits & ~tally.traits;
        for (tab_sort sort = 0; new_seen | new_traits && sort < TAB_SORTS; sort++)
            if (!texts[sort].begin &&
                (new_seen & sorts[sort].seen || new_traits & sorts[sort].traits)) {
                rows[sort] = row;
                texts[sort] = cell.text;
            }
        add_cell(&tally, &cell);
        if (cell.seen & TAB_SAW_WORD && has_words(&tally, WORDS_IN_PIECE) && !tab_has_codes(&tally))
            break;
    }
    tab_csv_column *column = &csv->columns[index];
    rl_lock(&lock);
    merge(&column->tally, &tally);
    for (tab_sort sort = 0; sort < TAB_SORTS; sort++)
        if (texts[sort].begin)
            keep_example(csv, piece, rows[sort], texts[sort], &column->examples[sort]);
    rl_unlock(&lock);
}
