#include "support/tables.h"

#include "expr/column.h"

#include <stdio.h>

#define PICK(choices) ((choices)[random_between(0, RL_COUNT(choices) - 1)])

static const char *const words[] = {"", "a", "ab", "abc", "b", "Ab", "caf\xc3\xa9", "cafe", "a%"};

void make_table(test_table *t, const ridge_column *models, int64_t count, int64_t rows,
                table_layout how) {
    int64_t offsets[MOST_TEST_COLUMNS], bytes = 0, widest = 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t width = rl_element_bytes(&models[i]);
        const bool is_aligned = how != AS_PACKED_STRUCTS && models[i].form != RIDGE_FORM_CHARS;
        const int64_t alignment = is_aligned ? rl_min(width, 8) : 1;
        widest = rl_max(widest, alignment);
        offsets[i] = rl_round_up(bytes, alignment);
        bytes = offsets[i] + width * (how == AS_COLUMNS ? rows : 1);
    }
    const int64_t record = how == AS_COLUMNS ? 0 : rl_round_up(bytes, widest);
    bytes = record ? record * rows : bytes;
    const int64_t words_in_all = rl_ceil_div(bytes + count * rows + 1, 8);
    t->bytes = make_array(RIDGE_U64, 1, &words_in_all, ROW_MAJOR);
    char *base = t->bytes.host.data;
    for (int64_t i = 0; i < count; i++) {
        t->host[i] = models[i];
        t->host[i].data = base + offsets[i];
        t->host[i].stride = record;
        t->host[i].nulls = models[i].nulls ? (uint8_t *)base + bytes + i * rows : NULL;
        t->given[i] = t->host[i];
    }
    t->table = (ridge_table){sizeof t->table, rows, count, t->given};
}

void place_table(ridge_context *context, test_table *t, ridge_memory memory) {
    place_array(context, &t->bytes, memory);
    char *from = t->bytes.host.data, *to = t->bytes.given.data;
    for (int64_t i = 0; i < t->table.column_count; i++) {
        t->given[i].data = to + ((char *)t->host[i].data - from);
        if (t->host[i].nulls)
            t->given[i].nulls = (uint8_t *)to + ((char *)t->host[i].nulls - from);
    }
    t->table.memory = memory;
}

static void fill_number(const ridge_column *column, char *element, bool has_edges) {
    static const double edges[] = {0, -0.0, 0.5, -2.5, 1e30, -1e-30, 710, INFINITY, -INFINITY, NAN};
    const bool is_edge = has_edges && one_in(8);
    rl_scalar value;
    if (rl_is_real(rl_kind_of(column))) {
        value.real = is_edge ? PICK(edges) : random_real(-9, 9);
        if (column->type == RIDGE_F32)
            value.f32 = (float)value.real;
    } else {
        int64_t low, high;
        rl_type_range(column->type, &low, &high);
        value.integer = !is_edge    ? random_between(rl_max(low, -20), 20)
                        : one_in(2) ? low + random_between(0, 2)
                                    : high - random_between(0, 2);
    }
    memcpy(element, &value, (size_t)rl_element_bytes(column));
}

static void fill_element(const ridge_column *column, char *element, bool has_edges) {
    const char *word = PICK(words);
    const ridge_text text = {word, (int64_t)strlen(word)};
    if (column->form == RIDGE_FORM_NUMBER)
        fill_number(column, element, has_edges);
    else if (column->form == RIDGE_FORM_BOOL)
        *element = (char)random_between(0, 2);
    else if (column->form == RIDGE_FORM_CHARS)
        memcpy(element, word, (size_t)rl_min(text.length + 1, column->width));
    else
        memcpy(element, &text, (size_t)rl_element_bytes(column));
}

void make_random_table(test_table *t, int64_t rows, bool has_pointers) {
    ridge_column models[] = {{"alive", .type = RIDGE_I16},
                             {"a", .type = RIDGE_I32},
                             {"b", .type = RIDGE_I32},
                             {"c", .type = RIDGE_I64},
                             {"d", .type = RIDGE_U8},
                             {"e", .type = RIDGE_I8},
                             {"f", .type = RIDGE_U16},
                             {"g", .type = RIDGE_I16},
                             {"h", .type = RIDGE_U32},
                             {"i", .type = RIDGE_U64},
                             {"x", .type = RIDGE_F64},
                             {"y", .type = RIDGE_F32},
                             {"z", .type = RIDGE_F32},
                             {"flag", RIDGE_FORM_BOOL},
                             {"s", RIDGE_FORM_CHARS, .width = 5},
                             {"t", RIDGE_FORM_TEXT},
                             {"u", RIDGE_FORM_STRING}};
    const int count = RL_COUNT(models) - (has_pointers ? 0 : 2);
    for (int i = 0; i < count; i++)
        models[i].nulls = one_in(4) ? (uint8_t *)t : NULL;
    make_table(t, models, count, rows, (table_layout)random_between(0, AS_PACKED_STRUCTS));
    t->table.valid = one_in(3) ? "alive" : NULL;
    for (int i = 0; i < count; i++) {
        const ridge_column *column = &t->host[i];
        const bool has_edges = one_in(rl_element_bytes(column) == 8 ? 4 : 2);
        for (int64_t row = 0; row < rows; row++) {
            char *element = rl_column_from(column, row).data;
            if (i && t->table.valid && !rl_read_cell(t->host, row).integer)
                continue;
            if (column->nulls && (column->nulls[row] = one_in(5) ? random_between(1, 255) : 0))
                continue;
            fill_element(column, element, has_edges);
            if (!i && one_in(3))
                memset(element, 0, sizeof(int16_t));
        }
    }
}

void write_text(query_text *q, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    q->length +=
        vsnprintf(q->text + q->length, (size_t)(QUERY_BYTES - q->length), format, arguments);
    va_end(arguments);
    assert_true(q->length < QUERY_BYTES);
}

static void write_words(query_text *q, int depth);

/* In a pattern, N stands for a number, C for a condition, T for text and K for a constant. */
static void write_pattern(query_text *q, const char *pattern, int depth) {
    static const char *const constants[] = {"1",
                                            "2",
                                            "3",
                                            "7",
                                            "-5",
                                            "10",
                                            "64",
                                            "1000",
                                            "2147483647",
                                            "-2147483648",
                                            "4294967296",
                                            "6700417",
                                            "9223372036854775807",
                                            "-9223372036854775808",
                                            "0",
                                            "-1"};
    for (; *pattern; pattern++)
        if (*pattern == 'N')
            write_number(q, depth - 1);
        else if (*pattern == 'C')
            write_condition(q, depth - 1);
        else if (*pattern == 'T')
            write_words(q, depth - 1);
        else if (*pattern == 'K')
            write_text(q, "(%s)", constants[random_between(0, one_in(3) ? 15 : 7)]);
        else
            write_text(q, "%c", *pattern);
}

static void write_words(query_text *q, int depth) {
    if (depth > 0 && one_in(4))
        write_pattern(q, one_in(2) ? "where(C, T, T)" : "coalesce(T, T)", depth);
    else if (one_in(3))
        write_text(q, "'%s'", PICK(words));
    else
        write_text(q, "%c", "stu"[q->has_pointers ? random_between(0, 2) : 0]);
}

void write_number(query_text *q, int depth) {
    static const char *const leaves[] = {"a", "b", "c", "d", "e", "f", "g",   "h",    "i",   "x",
                                         "y", "z", "a", "x", "K", "K", "0.1", "-2.5", "flag"};
    static const char *const exact[] = {
        "(N + N)",       "(N - N)",        "(N * N)",       "(N / N)",        "(N % N)",
        "(N % K)",       "(N % K)",        "(- N)",         "abs(N)",         "min(N, N)",
        "max(N, N)",     "where(C, N, N)", "sqrt(N)",       "floor(N)",       "ceil(N)",
        "trunc(N)",      "round(N)",       "f32(N)",        "f64(N)",         "i32(N)",
        "u8(N % 7 + 7)", "i64(N)",         "(C + N)",       "coalesce(N, N)", "(N + N)",
        "(N * N)",       "pow(N, 2)",      "pow(N, 3)",     "pow(N, 0)",      "pow(N, 1)",
        "(N * K)",       "(N*N - N*N)",    "sqrt(N*N + N)", "sqrt(N - N*N)",  "sqrt(N*N + N*N)"};
    static const char *const inexact[] = {"pow(N, N)", "atan2(N, N)", "hypot(N, N)", "pow(N, 7)",
                                          "round(N, 2)"};
    if (depth <= 0 || one_in(6)) {
        write_pattern(q, PICK(leaves), depth);
    } else if (q->is_exact || !one_in(4)) {
        write_pattern(q, PICK(exact), depth);
    } else if (one_in(5)) {
        write_pattern(q, PICK(inexact), depth);
    } else {
        write_text(q, "%s", rl_function_names[random_between(RL_FN_sin, RL_FN_pow - 1)]);
        write_pattern(q, "(N)", depth);
    }
}

void write_condition(query_text *q, int depth) {
    static const char *const tests[] = {
        "(N < N)",  "(N <= N)", "(N > K)",     "(N >= N)",         "(N == N)",
        "(N != N)", "(N < N)",  "flag",        "(N in (K, K, N))", "(N not between N and N)",
        "(T = T)",  "(T < T)",  "(T <> T)",    "(T like '%a_%')",  "(T like T)",
        "isnan(N)", "(T >= T)", "(N is null)", "(T is not null)",  "isfinite(N)"};
    static const char *const logic[] = {"(C & C)", "(C | C)",    "(!C)",   "where(C, C, C)",
                                        "(C = C)", "(C | null)", "(C & C)"};
    write_pattern(q, depth > 0 && one_in(2) ? PICK(logic) : PICK(tests), depth);
}

void write_any(query_text *q, int depth) {
    write_pattern(q, one_in(6) ? "C" : q->has_pointers && one_in(6) ? "T" : "N", depth + 1);
}
