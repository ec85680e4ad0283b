#include "io/table/numerals.h"

/* E.164 allows 15 digits with the country code. Shorter numbers than these hardly exist. */
enum { LEAST_PHONE_DIGITS = 8, MOST_PHONE_DIGITS = 15, MOST_UNIT_BYTES = 6 };

static bool take_minus(rio_span *rest) {
    return tab_take(rest, "-") || tab_take(rest, "\u2212");
}

/* ---- Currencies and units ------------------------------------------------------------------- */

static bool take_currency_symbol(rio_span *rest) {
    uint32_t code;
    const int length = rest->begin < rest->end ? rio_decode_utf8(*rest, &code) : 0;
    RIO_TRY(length &&
            (code == '$' || (code >= U'¢' && code <= U'¥') || code == U'฿' ||
             (code >= U'₠' && code <= 0x20cf) || code == U'￥' || code == U'円' || code == U'元'));
    rest->begin += length;
    return true;
}

/* Not every ISO 4217 code, since ALL, CUP, TOP and others are also words and product codes. */
static bool is_currency_code(rio_span word) {
    static const char codes[] = "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF "
                                "IDR ILS INR ISK JPY KRW MXN MYR NGN NOK NZD PLN RON RUB SAR SEK "
                                "SGD THB TWD UAH USD VND ZAR ";
    for (const char *code = codes; rio_length(word) == 3 && *code; code += 4)
        if (!memcmp(word.begin, code, 3))
            return true;
    return rio_word_is(word, "kr");
}

/* Letters need a space between them and the digits, or EUR12 could be a name. */
static void take_currency(rio_span *rest, bool is_spaced, tab_numeral *number) {
    rio_span after = *rest;
    if (!tab_take(&after, "zł") && !tab_take(&after, "Kč")) {
        const rio_span letters = tab_take_letters(&after); /* As in US$ and R$. */
        const bool is_symbol = rio_length(letters) <= 3 && take_currency_symbol(&after);
        if (!is_symbol && !(is_currency_code(letters) &&
                            (is_spaced || tab_take_space(&(rio_span){after.begin, after.end}))))
            return;
    }
    memcpy(&number->currency, rest->begin, (size_t)(after.begin - rest->begin));
    *rest = after;
}

/* Not a single capital next to the digits, as in the seat 12A. */
static bool is_unit(rio_span text, bool is_spaced) {
    for (const char *at = text.begin; at < text.end; at++)
        RIO_TRY(tab_is_letter(*at) || *at & 0x80 || *at == '%' || (*at == '/' && at > text.begin));
    const bool is_capital = rio_length(text) == 1 && *text.begin >= 'A' && *text.begin <= 'Z';
    return rio_length(text) <= MOST_UNIT_BYTES && (is_spaced || !is_capital);
}

/* ---- Digits --------------------------------------------------------------------------------- */

/* Returns the mark, with ' ' for any space and '\'' for any apostrophe; or 0. */
static char take_group_mark(rio_span *rest) {
    return tab_take(rest, ",")                               ? ','
           : tab_take(rest, ".")                             ? '.'
           : tab_take(rest, "'") || tab_take(rest, "\u2019") ? '\''
           : tab_take_space(rest)                            ? ' '
                                                             : '\0';
}

/* Takes the groups of three that follow the first digits, and returns their number. In India all
 * but the last have two digits. */
static int take_groups(rio_span *rest, char *mark) {
    rio_span ahead = *rest;
    int groups = 0;
    *mark = take_group_mark(&ahead);
    for (int count = 1; *mark; count++) {
        const size_t digits = rio_length(tab_take_digits(&ahead));
        if (digits == 3) {
            groups = count;
            *rest = ahead;
        }
        if ((digits != 3 && (digits != 2 || *mark != ',' || groups)) ||
            take_group_mark(&ahead) != *mark)
            break;
    }
    return groups;
}

static bool take_exponent(rio_span *rest) {
    rio_span ahead = *rest;
    RIO_TRY(tab_take(&ahead, "e") || tab_take(&ahead, "E"));
    if (!tab_take(&ahead, "-"))
        tab_take(&ahead, "+");
    RIO_TRY(rio_length(tab_take_digits(&ahead)));
    *rest = ahead;
    return true;
}

/* Skips any marks. False past 64 bits. */
static bool add_digits(rio_span digits, uint64_t *magnitude) {
    *magnitude = 0;
    for (const char *at = digits.begin; at < digits.end; at++)
        RIO_TRY(!tab_is_digit(*at) || (!__builtin_mul_overflow(*magnitude, 10, magnitude) &&
                                       !__builtin_add_overflow(*magnitude, *at - '0', magnitude)));
    return true;
}

static unsigned judge_length(rio_span whole, bool is_negative, bool has_fraction) {
    uint64_t magnitude;
    if (!add_digits(whole, &magnitude) || magnitude > (uint64_t)INT64_MAX + is_negative)
        return has_fraction ? 0 : TAB_SAW_DIGITS;
    return (uint64_t)(double)magnitude == magnitude ? 0 : TAB_SAW_LONG;
}

static unsigned sure_of(char decimal) {
    return decimal == '.' ? TAB_SAW_SURE_POINT : decimal == ',' ? TAB_SAW_SURE_COMMA : 0;
}

static bool take_number(rio_span *rest, tab_numeral *number) {
    rio_span whole = tab_take_digits(rest), fraction = {0};
    const rio_span after_first = *rest;
    const size_t first_digits = rio_length(whole);
    char group_mark = 0, decimal = 0;
    int groups = first_digits >= 1 && first_digits <= 3 && *whole.begin != '0'
                     ? take_groups(rest, &group_mark)
                     : 0;
    if (groups == 1 && take_exponent(&(rio_span){rest->begin, rest->end})) {
        *rest = after_first;
        groups = 0;
    }
    whole.end = rest->begin;
    if (tab_take(rest, ".") || tab_take(rest, ",")) {
        decimal = rest->begin[-1];
        fraction = tab_take_digits(rest);
    }
    RIO_TRY((first_digits || rio_length(fraction)) && (!groups || decimal != group_mark));
    const bool has_exponent = !groups && take_exponent(rest);
    number->digits = (rio_span){whole.begin, rest->begin};

    unsigned seen = sure_of(decimal) | (decimal || has_exponent ? TAB_SAW_FLOAT : 0);
    if (groups == 1 && !decimal && sure_of(group_mark))
        seen |= group_mark == '.' ? TAB_SAW_LONE_POINT : TAB_SAW_LONE_COMMA;
    else if (groups)
        seen |=
            TAB_SAW_GROUPS | (sure_of(group_mark) ? TAB_SAW_SURE_MARK ^ sure_of(group_mark) : 0);
    if (groups && !decimal && (group_mark == ' ' || (group_mark == '.' && groups == 3)))
        seen |= TAB_SAW_WEAK;
    if (first_digits > 1 && *whole.begin == '0')
        seen |= TAB_SAW_DIGITS;
    if (rio_length(whole) > 15 && !has_exponent && !rio_length(rio_trim(fraction, "0")))
        seen |= judge_length(whole, number->is_negative, decimal);
    number->seen = seen;
    return true;
}

static bool scan_word(rio_span word, tab_numeral *number) {
    number->digits = word;
    if (rio_word_is(word, "nan"))
        number->seen = TAB_SAW_NAN;
    else if (rio_word_is(word, "inf") || rio_word_is(word, "infinity"))
        number->seen = TAB_SAW_NUMBER | TAB_SAW_FLOAT;
    return number->seen;
}

/* What stands before the digits. Returns whether that has a sign. */
static bool take_prefix(rio_span *rest, tab_numeral *number) {
    number->is_negative = take_minus(rest);
    const bool is_signed = number->is_negative || tab_take(rest, "+");
    if (rest->begin < rest->end && !tab_is_digit(*rest->begin))
        take_currency(rest, false, number);
    if (!number->currency)
        return is_signed;
    while (tab_take_space(rest)) {
    }
    return is_signed || (number->is_negative = take_minus(rest));
}

bool tab_scan_numeral(rio_span text, tab_numeral *number) {
    *number = (tab_numeral){0};
    RIO_TRY(rio_length(text) && rio_length(text) <= TAB_MAX_NUMBER_BYTES);
    rio_span rest = text;
    /* Most numerals are short plain integers. */
    if (rio_length(tab_take_digits(&rest)) < 16 && rest.begin == rest.end &&
        (*text.begin != '0' || rio_length(text) == 1)) {
        *number = (tab_numeral){TAB_SAW_NUMBER, .digits = text};
        return true;
    }
    rest = text;
    const bool is_signed = take_prefix(&rest, number);
    if (!number->currency && rest.begin < rest.end && tab_is_letter(*rest.begin))
        return scan_word(rest, number);
    if (number->currency && rest.begin == rest.end && rest.end[-1] == '-') {
        static const char zero[] = "0"; /* Excel's accounting format writes it as $-. */
        *number = (tab_numeral){
            TAB_SAW_NUMBER | TAB_SAW_CURRENCY, false, {zero, zero + 1}, number->currency};
        return true;
    }
    /* Accounts write (12.50), ($12.50), $(12.50) or 12.50- for a negative amount. */
    const bool is_accounted =
        !is_signed && rest.begin < rest.end &&
        (rest.end[-1] == '-' || (rest.end[-1] == ')' && tab_take(&rest, "(")));
    rest.end -= is_accounted;
    if (is_accounted && !number->currency)
        RIO_TRY(!take_prefix(&rest, number));
    number->is_negative |= is_accounted;
    RIO_TRY(take_number(&rest, number));

    unsigned seen = number->seen;
    if (rest.begin < rest.end) {
        const bool is_spaced = tab_take_space(&rest);
        RIO_TRY(!number->currency);
        take_currency(&rest, is_spaced, number);
        RIO_TRY(rest.begin == rest.end || (!number->currency && is_unit(rest, is_spaced)));
        seen |= number->currency ? 0 : TAB_SAW_MEASURE;
    }
    const size_t digits = rio_length(number->digits);
    if (number->currency)
        seen = (seen & ~TAB_SAW_WEAK) | TAB_SAW_CURRENCY;
    else if (is_accounted && !(seen & TAB_SAW_FLOAT))
        seen |= TAB_SAW_WEAK;
    else if (*text.begin == '+' && !(seen & ~TAB_SAW_DIGITS) && digits >= LEAST_PHONE_DIGITS &&
             digits <= MOST_PHONE_DIGITS)
        seen |= TAB_SAW_PHONE;
    number->seen = seen | (seen & TAB_SAW_NUMERAL ? 0 : TAB_SAW_NUMBER) |
                   (number->is_negative ? TAB_SAW_NEGATIVE : 0);
    const bool may_overflow =
        seen & TAB_SAW_FLOAT && (digits > 300 || rio_span_has(number->digits, "eE"));
    return !may_overflow || tab_numeral_value(number, seen & TAB_SAW_SURE_COMMA ? ',' : '.',
                                              RIDGE_F64, &(double){0});
}

/* ---- Values --------------------------------------------------------------------------------- */

static bool to_integer(const tab_numeral *number, ridge_type type, void *value) {
    uint64_t magnitude;
    RIO_TRY(add_digits(number->digits, &magnitude));
    const bool is_signed =
        type == RIDGE_I64 || type == RIDGE_I32 || type == RIDGE_I16 || type == RIDGE_I8;
    const int64_t size = ridge_type_size(type);
    const uint64_t largest = UINT64_MAX >> (64 - 8 * size + is_signed);
    RIO_TRY(magnitude <= (!number->is_negative ? largest : is_signed ? largest + 1 : 0));
    const uint64_t bits = number->is_negative ? -magnitude : magnitude;
    memcpy(value, &bits, (size_t)size);
    return true;
}

static bool to_float(const tab_numeral *number, char decimal, ridge_type type, void *value) {
    char plain[TAB_MAX_NUMBER_BYTES + 1], *end = plain + number->is_negative;
    *plain = '-';
    for (const char *at = number->digits.begin; at < number->digits.end; at++)
        if (*at == decimal)
            *end++ = '.';
        else if (tab_is_digit(*at) || tab_is_letter(*at) || *at == '-')
            *end++ = *at;
    const size_t length = (size_t)(end - plain);
    return !(type == RIDGE_F32 ? rio_parse_float(plain, length, value)
                               : rio_parse_double(plain, length, value));
}

bool tab_numeral_value(const tab_numeral *number, char decimal, ridge_type type, void *value) {
    const unsigned seen = number->seen;
    RIO_TRY(!(seen & TAB_SAW_SURE_MARK & ~sure_of(decimal)) &&
            (decimal || !(seen & TAB_SAW_LONE_MARK)));
    if (type == RIDGE_F32 || type == RIDGE_F64)
        return to_float(number, decimal, type, value);
    const unsigned lone_decimal = decimal == '.' ? TAB_SAW_LONE_POINT : TAB_SAW_LONE_COMMA;
    return !(seen & (TAB_SAW_FLOAT | TAB_SAW_NAN | lone_decimal)) &&
           to_integer(number, type, value);
}

int64_t tab_last_place(const tab_numeral *number, char decimal) {
    rio_span rest = number->digits;
    int64_t exponent = 0;
    for (const char *at = rest.begin; at < rest.end; at++)
        if ((*at | 0x20) == 'e') {
            rio_parse_integer((rio_span){at + 1, rest.end}, &exponent);
            rest.end = at;
        }
    const char *mark = memchr(rest.begin, decimal, rio_length(rest));
    return TAB_MAX(exponent, INT32_MIN) - (mark ? rest.end - mark - 1 : 0);
}
