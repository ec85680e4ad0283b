/* Schemas as users type them. */
#include "io/table/records.h"

#include "base/types.h"
#include "io/table/cells.h"
#include "io/table/names.h"
#include "os/compat.h"

bool tab_add_field(rio_place place, rio_schema *schema, rio_field field) {
    const bool is_full = schema->count == RIDGE_MAX_COLUMNS;
    rio_field *grown = field.name && !is_full
                           ? reallocarray(schema->fields, (size_t)schema->count + 1, sizeof field)
                           : NULL;
    if (!grown) {
        free(field.name);
        return is_full ? RIO_FAIL(place, "it has more than %d fields, the limit", RIDGE_MAX_COLUMNS)
                       : TAB_NO_MEMORY(place);
    }
    schema->fields = grown;
    schema->fields[schema->count++] = field;
    return true;
}

void rio_free_schema(rio_schema *schema) {
    for (int64_t i = 0; i < schema->count; i++)
        free(schema->fields[i].name);
    free(schema->fields);
    *schema = (rio_schema){0};
}

static rio_span trim(rio_span text) {
    return rio_trim(text, " \t\r\n");
}

static bool take_prefix(rio_span *text, const char *prefix) {
    RIO_TRY(rio_length(*text) >= strlen(prefix) &&
            !strncasecmp(text->begin, prefix, strlen(prefix)));
    *text = trim((rio_span){text->begin + strlen(prefix), text->end});
    return true;
}

static bool parse_bytes(rio_span text, int64_t *bytes) {
    return !rio_parse_integer(trim(text), bytes) && *bytes >= 0 && *bytes <= TAB_MAX_RECORD_BYTES;
}

/* What is in the brackets of timestamp[ms, UTC]. */
static bool parse_time_details(rio_span text, rio_time_type *time) {
    for (rio_span word; rio_next_word(&text, " ,", &word);) {
        const ridge_time_unit unit = tab_unit_named(word);
        if (unit >= RIDGE_UNIT_DAY && !time->unit)
            time->unit = unit;
        else
            RIO_TRY(time->kind == RIDGE_LOGICAL_TIMESTAMP && !time->has_zone &&
                    (time->has_zone = tab_scan_offset(word, &time->offset)));
    }
    if (time->kind == RIDGE_LOGICAL_TIMESTAMP && time->unit == RIDGE_UNIT_DAY && !time->has_zone)
        time->kind = RIDGE_LOGICAL_DATE;
    return true;
}

static bool parse_time_type(rio_span text, rio_field *field) {
    static const struct {
        const char *name;
        ridge_logical_kind kind;
    } names[] = {
        {"timestamp", RIDGE_LOGICAL_TIMESTAMP},  {"datetime", RIDGE_LOGICAL_TIMESTAMP},
        {"datetime64", RIDGE_LOGICAL_TIMESTAMP}, {"time", RIDGE_LOGICAL_TIME_OF_DAY},
        {"duration", RIDGE_LOGICAL_DURATION},    {"timedelta64", RIDGE_LOGICAL_DURATION},
    };
    *field =
        (rio_field){.type = RIDGE_I32, .size = 4, .time = {RIDGE_LOGICAL_DATE, RIDGE_UNIT_DAY}};
    if (rio_word_is(text, "date"))
        return true;
    *field = (rio_field){.type = RIDGE_I64, .size = 8};
    const char *bracket = memchr(text.begin, '[', rio_length(text));
    for (size_t i = 0; i < RIO_COUNT(names); i++)
        if (rio_word_is(trim((rio_span){text.begin, bracket ? bracket : text.end}), names[i].name))
            field->time.kind = names[i].kind;
    return field->time.kind &&
           (!bracket || (text.end[-1] == ']' &&
                         parse_time_details((rio_span){bracket + 1, text.end - 1}, &field->time)));
}

/* Ours, or NumPy's. */
static bool is_name_of(rio_span text, ridge_type type) {
    RIO_TRY(ridge_type_name(type) && !rl_is_half(type));
    char long_name[16];
    snprintf(long_name, sizeof long_name, "%s%d",
             !rl_is_integer(type)         ? "float"
             : rl_is_signed_integer(type) ? "int"
                                          : "uint",
             8 * rl_size_of(type));
    return rio_word_is(text, ridge_type_name(type)) || rio_word_is(text, long_name);
}

static bool parse_type(rio_span text, rio_field *field) {
    if (parse_time_type(text, field))
        return true;
    static const char *const aliases[RL_TYPE_TAGS] = {
        [RIDGE_I32] = "int", [RIDGE_F32] = "float", [RIDGE_F64] = "double"};
    for (ridge_type type = 0; (int)type < RL_TYPE_TAGS; type++)
        if (is_name_of(text, type) || (aliases[type] && rio_word_is(text, aliases[type]))) {
            *field = (rio_field){.type = type, .size = ridge_type_size(type)};
            return true;
        }
    if (rio_word_is(text, "bool") || rio_word_is(text, "text")) {
        const bool is_bool = rio_word_is(text, "bool");
        *field = (rio_field){.form = is_bool ? RIDGE_FORM_BOOL : RIDGE_FORM_TEXT, .size = is_bool};
        return true;
    }
    *field = (rio_field){.form = RIDGE_FORM_CHARS, .size = 1};
    RIO_TRY(take_prefix(&text, "char"));
    return !rio_length(text) ||
           (take_prefix(&text, "[") && rio_length(text) && text.end[-1] == ']' &&
            parse_bytes((rio_span){text.begin, text.end - 1}, &field->size) && field->size);
}

static int64_t round_up(int64_t bytes, int64_t alignment) {
    return (bytes + alignment - 1) / alignment * alignment;
}

static int64_t alignment_of(const rio_field *field) {
    return field->form == RIDGE_FORM_NUMBER ? field->size : 1;
}

static bool parse_field(rio_place place, rio_span item, rio_schema *schema, tab_names *names) {
    const char *colon = memrchr(item.begin, ':', rio_length(item));
    /* That of an offset is followed by its minutes. */
    if (colon && tab_is_digit(colon[1]) && memchr(item.begin, '[', (size_t)(colon - item.begin)))
        colon = memrchr(item.begin, ':', (size_t)(colon - item.begin));
    rio_span name = trim((rio_span){item.begin, colon ? colon : item.begin});
    if (!colon || !rio_length(name))
        return RIO_FAIL(place, "'%.*s' is neither NAME:TYPE nor size=BYTES", RIO_QUOTE(item));
    const char *at = memchr(colon, '@', (size_t)(item.end - colon));
    const rio_span type = trim((rio_span){colon + 1, at ? at : item.end});
    rio_field field;
    if (!parse_type(type, &field))
        return RIO_FAIL(place,
                        "'%.*s' is not a type; they are i8 to i64, u8 to u64, f32, f64, bool, "
                        "char[N], text, date, timestamp[UNIT,ZONE], time[UNIT] and duration[UNIT]",
                        RIO_QUOTE(type));
    if (schema->count) {
        const rio_field *previous = &schema->fields[schema->count - 1];
        field.offset = round_up(previous->offset + previous->size, alignment_of(&field));
    }
    if (at && !parse_bytes((rio_span){at + 1, item.end}, &field.offset))
        return RIO_FAIL(place, "in '%.*s', @ needs an offset in bytes, up to 16 MiB",
                        RIO_QUOTE(item));
    tab_strip_quotes(name, &name);
    field.name = strndup(name.begin, rio_length(name));
    RIO_TRY(tab_add_field(place, schema, field));
    if (tab_find_name(names, field.name) >= 0)
        return RIO_FAIL(place, "it names '%.*s' twice", RIO_QUOTE(name));
    return tab_add_name(names, field.name, schema->count - 1) || TAB_NO_MEMORY(place);
}

static bool check_size(rio_place place, rio_schema *schema) {
    int64_t extent = 0, alignment = 1;
    for (int64_t i = 0; i < schema->count; i++) {
        extent = TAB_MAX(extent, schema->fields[i].offset + schema->fields[i].size);
        alignment = TAB_MAX(alignment, alignment_of(&schema->fields[i]));
    }
    if (!schema->count)
        return RIO_FAIL(place, "it names no field; write one as NAME:TYPE, such as a:i32");
    if (extent > TAB_MAX_RECORD_BYTES)
        return RIO_FAIL(place, "a record takes %" PRId64 " bytes; the limit is 16 MiB", extent);
    if (schema->record_size && schema->record_size < extent)
        return RIO_FAIL(place,
                        "the fields take %" PRId64 " bytes, more than size=%" PRId64
                        "; give each field of a packed record its @OFFSET",
                        extent, schema->record_size);
    if (!schema->record_size)
        schema->record_size = round_up(extent, alignment);
    return true;
}

static bool parse_items(rio_place place, const char *text, rio_schema *schema, tab_names *names) {
    while (*text) {
        const char *end = text;
        bool is_quoted = false, is_type = false, is_bracketed = false;
        for (; *end && (is_quoted || is_bracketed || *end != ','); end++) {
            is_quoted ^= *end == '"';
            is_type |= *end == ':' && !is_quoted;
            is_bracketed = is_type && (*end == '[' || (is_bracketed && *end != ']'));
        }
        const rio_span item = trim((rio_span){text, end});
        rio_span rest = item;
        if (take_prefix(&rest, "size") && take_prefix(&rest, "=")) {
            if (!parse_bytes(rest, &schema->record_size) || !schema->record_size)
                return RIO_FAIL(place, "'%.*s' needs a size in bytes, from 1 to 16 MiB",
                                RIO_QUOTE(item));
        } else if (rio_length(item)) {
            RIO_TRY(parse_field(place, item, schema, names));
        }
        text = end + (*end == ',');
    }
    return true;
}

bool rio_parse_schema(const char *text, rio_schema *schema, rio_error *error) {
    const rio_place place = {"--schema", error};
    *schema = (rio_schema){0};
    tab_names names = {0};
    const bool done = parse_items(place, text, schema, &names) && check_size(place, schema);
    tab_free_names(&names);
    return done;
}
