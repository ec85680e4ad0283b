#include "io/table/cells.h"

bool tab_has_paired_quotes(rio_span text) {
    for (const char *at; (at = memchr(text.begin, '"', rio_length(text))); text.begin = at + 2)
        RIO_TRY(at + 1 < text.end && at[1] == '"');
    return true;
}

bool tab_read_text(rio_span field, bool is_padded, char **spare, rio_span *text) {
    rio_span inside;
    if (!tab_strip_quotes(field, &inside)) {
        *text = is_padded ? tab_trim(field) : field;
        return false;
    }
    *text = inside;
    if (!memchr(inside.begin, '"', rio_length(inside)))
        return true;
    text->begin = *spare;
    for (const char *at = inside.begin; at < inside.end; at += 1 + (*at == '"'))
        *(*spare)++ = *at;
    text->end = *spare;
    return true;
}

/* ---- NULL ----------------------------------------------------------------------------------- */

static bool is_listed(rio_span text, const char *list) {
    rio_span rest = {list, strchr(list, '\0')};
    for (rio_span name; rio_next_word(&rest, ",", &name);) {
        name = tab_trim(name);
        if (rio_length(name) == rio_length(text) &&
            !memcmp(name.begin, text.begin, rio_length(text)))
            return true;
    }
    return false;
}

/* As spreadsheets, databases, Python and pandas write a missing value. */
static bool is_null_word(rio_span text) {
    static const char *const words[] = {"na", "n/a", "#n/a", "null", "none", "\\n", "<na>", "nat"};
    for (size_t i = 0; i < RIO_COUNT(words) && rio_length(text) <= 4; i++)
        if (rio_word_is(text, words[i]))
            return true;
    return false;
}

bool tab_is_null_text(rio_span text, bool is_quoted, const tab_reading *reading) {
    const rio_span trimmed = tab_trim(text);
    if (text.begin == text.end)
        return !is_quoted || reading->has_values;
    if (reading->nulls)
        return is_listed(trimmed, reading->nulls);
    if (reading->has_codes)
        return rio_length(text) == 2 && RIO_BEGINS_WITH(text, "\\N");
    return (!is_quoted && tab_means_null(text)) || (reading->has_values && is_null_word(trimmed));
}

/* ---- Values --------------------------------------------------------------------------------- */

static unsigned classify_text(bool is_quoted, bool has_null_words, bool expects_time,
                              tab_cell *cell) {
    const rio_span text = cell->text;
    if (expects_time && tab_scan_time(text, &cell->time))
        return TAB_SAW_TIME;
    /* "3 days" and "9 AM" are numerals with a unit too. */
    const bool is_numeral = tab_scan_numeral(text, &cell->number);
    if ((!is_numeral || cell->number.seen & TAB_SAW_MEASURE) && tab_scan_time(text, &cell->time))
        return TAB_SAW_TIME;
    cell->time.traits = 0;
    if (is_numeral)
        return cell->number.seen;
    if (rio_word_is(text, "true") || rio_word_is(text, "false"))
        return TAB_SAW_BOOL;
    if (has_null_words && is_null_word(text))
        return TAB_SAW_BLANK;
    /* R puts quotes around all text, so that its bare NA is NULL among any codes. */
    return !is_quoted && tab_is_code(text) ? TAB_SAW_CODE : TAB_SAW_WORD;
}

static unsigned classify(rio_span field, const char *nulls, bool expects_time, tab_cell *cell) {
    const bool is_quoted = tab_strip_quotes(field, &field);
    const rio_span text = cell->text = tab_trim(field);
    cell->time.traits = 0;
    if (text.begin == text.end)
        return cell->seen = is_quoted ? TAB_SAW_BLANK : 0;
    if (nulls ? is_listed(text, nulls) : !is_quoted && tab_means_null(text))
        return cell->seen = 0;
    return cell->seen = classify_text(is_quoted, !nulls, expects_time, cell);
}

unsigned tab_classify(rio_span field, const char *nulls, tab_cell *cell) {
    return classify(field, nulls, false, cell);
}

static bool read_time(tab_cell *cell, const tab_reading *reading, void *value) {
    const rio_time_type *type = &reading->time;
    tab_time *time = &cell->time;
    int64_t ticks;
    if (!(cell->seen & TAB_SAW_TIME)) {
        RIO_TRY(reading->has_ticks && tab_numeral_value(&cell->number, 0, RIDGE_I64, &ticks));
    } else {
        RIO_TRY(!(time->traits & ~reading->accepted_traits));
        if (!(time->traits & TAB_TIME_ZONED))
            time->offset = type->offset;
        RIO_TRY((time->offset == type->offset || type->has_mixed_offsets ||
                 (reading->is_declared && reading->accepted_traits & TAB_TIME_LOCAL)) &&
                tab_time_ticks(time, reading->date_order, type->unit, &ticks));
    }
    memcpy(value, &ticks, tab_value_size(reading));
    return reading->type == RIDGE_I64 || ticks == (int32_t)ticks;
}

bool tab_read_value(rio_span field, const tab_reading *reading, void *value, uint8_t *is_null) {
    tab_cell cell;
    const unsigned seen = classify(field, reading->nulls, reading->time.kind, &cell);
    RIO_TRY(!(seen & ~reading->accepted));
    const bool is_float = reading->type == RIDGE_F32 || reading->type == RIDGE_F64;
    *is_null = !(seen & TAB_SAW_VALUE) || (seen & TAB_SAW_NAN && !is_float);
    if (*is_null) {
        memset(value, 0, tab_value_size(reading));
        return true;
    }
    if (reading->time.kind)
        return read_time(&cell, reading, value);
    if (reading->form == RIDGE_FORM_BOOL) {
        *(uint8_t *)value = rio_word_is(cell.text, "true") || rio_word_is(cell.text, "1");
        return seen & TAB_SAW_BOOL || *(uint8_t *)value || rio_word_is(cell.text, "0");
    }
    return (!cell.number.currency || cell.number.currency == reading->currency) &&
           tab_numeral_value(&cell.number, reading->decimal, reading->type, value);
}
