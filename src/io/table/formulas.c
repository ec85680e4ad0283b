/* Text that a spreadsheet would run: CSV injection, in OWASP's term. A sign alone does no harm, so
 * -5, +14155550100, @alice and "- item (new)" are not formulas. */
#include "io/table/write.h"

/* A name, as in SUM( and LOG10(, but not +1(415). A space may follow it if it is in capitals, or if
 * the first argument is text. */
static bool is_call(rio_span text, const char *bracket) {
    const char *end = rio_trim((rio_span){text.begin, bracket}, " \t\r\n").end, *begin = end;
    bool has_letter = false, has_small_letter = false;
    for (; begin > text.begin; begin--) {
        const char c = begin[-1];
        const bool is_letter = tab_is_letter(c) || c & 0x80;
        if (!is_letter && !tab_is_digit(c) && c != '_' && c != '.')
            break;
        has_letter |= is_letter;
        has_small_letter |= is_letter && (c < 'A' || c > 'Z');
    }
    return has_letter &&
           (end == bracket || !has_small_letter || (bracket + 1 < text.end && bracket[1] == '"'));
}

bool tab_is_formula(rio_span text) {
    while (text.begin < text.end && (unsigned char)*text.begin <= ' ')
        text.begin++;
    RIO_TRY(rio_length(text) > 1);
    if (*text.begin == '=')
        return true;
    RIO_TRY(*text.begin == '+' || *text.begin == '-' || *text.begin == '@');
    bool has_bar = false; /* DDE is program|topic!item. */
    for (const char *at = text.begin; at < text.end; at++) {
        has_bar |= *at == '|';
        if ((*at == '!' && has_bar) || (*at == '(' && is_call(text, at)))
            return true;
    }
    return false;
}

bool tab_may_have_formula(rio_span text) {
    return rio_span_has(text, "=(|");
}
