/* Arrow's `take`: gathering rows of any layout into a new array of the same type. */
#include "interop/arrow.h"

#include <stdlib.h>

enum { TYPE_IDS = 128 };

typedef struct taking {
    rl_arena *arena;
    const char *name;
    const struct ArrowSchema *field;
    rl_arrow_type type;
    const rl_arrow_runs *runs;
    const uint8_t *nulls;
    struct ArrowArray *out;
} taking;

/* A walk over the rows that are taken. */
typedef struct cursor {
    const struct ArrowArray *array;
    int64_t index; /* In the array's buffers. */
    int64_t row;   /* In the result. */
    int64_t run, left;
} cursor;

static bool next(const taking *t, cursor *c) {
    c->row += c->array != NULL;
    c->index++;
    if (!c->left) {
        if (c->run == t->runs->count)
            return false;
        const rl_arrow_run *run = &t->runs->at[c->run++];
        c->array = run->array;
        c->index = run->array->offset + run->first;
        c->left = run->count;
    }
    c->left--;
    rl_check_in_attempt(t->arena, rl_poll_at(t->arena->context, c->row, RL_ROWS_PER_POLL));
    return true;
}

void rl_add_arrow_run(rl_arena *arena, rl_arrow_runs *runs, rl_arrow_run run) {
    rl_arrow_run *last = runs->count ? &runs->at[runs->count - 1] : NULL;
    if (run.first < 0 || run.count < 0 || (run.count && run.first > run.array->length - run.count))
        rl_give_up(arena,
                   RL_REFUSE(arena->context, "an Arrow array refers to rows that its child lacks"));
    runs->rows += run.count;
    if (last && last->array == run.array && last->first + last->count == run.first)
        last->count += run.count;
    else if (run.count)
        RL_APPEND(arena, runs->at, runs->count, run);
}

static char *buffer(const taking *t, int index) {
    return (char *)t->out->buffers[index];
}

static bool is_valid(const taking *t, const cursor *c) {
    const void *bits = c->array->buffers[0];
    return !(t->nulls && t->nulls[c->row]) &&
           (!c->array->null_count || !bits || rl_arrow_bit(bits, c->index));
}

/* Starts an array whose first buffer is its validity, and whose others have these sizes. */
static void start(const taking *t, int buffer_count, int64_t second, int64_t third) {
    const int64_t sizes[] = {rl_ceil_div(t->runs->rows, 8), second, third, sizeof(int64_t)};
    rl_start_arrow_array(t->arena, t->field, t->runs->rows, sizes, buffer_count, t->out);
    char *bits = memset(buffer(t, 0), 0, (size_t)sizes[0]);
    for (cursor c = {0}; next(t, &c);) {
        bits[c.row / 8] |= (char)(is_valid(t, &c) << c.row % 8);
        t->out->null_count += !is_valid(t, &c);
    }
}

static void put_integer(const taking *t, void *to, int64_t index, int64_t width, int64_t value) {
    if (width < 8 && value >> (8 * width - 1))
        rl_refuse_arrow(t->arena, t->name, "would outgrow its offsets; give it a large type");
    memcpy((char *)to + index * width, &value, (size_t)width);
}

static void take_child(const taking *t, int64_t child, const rl_arrow_runs *runs) {
    rl_take_arrow(t->arena, t->name, t->field->children[child], runs, NULL,
                  t->out->children[child]);
}

static void take_bits(const taking *t) {
    const int64_t bytes = rl_ceil_div(t->runs->rows, 8);
    start(t, 2, bytes, 0);
    char *bits = memset(buffer(t, 1), 0, (size_t)bytes);
    for (cursor c = {0}; next(t, &c);)
        bits[c.row / 8] |= (char)(rl_arrow_bit(c.array->buffers[1], c.index) << c.row % 8);
}

static void take_fixed(const taking *t) {
    const int64_t width = t->type.width;
    start(t, 2, t->runs->rows * width, 0);
    char *to = buffer(t, 1);
    for (int64_t i = 0; i < t->runs->count && width; i++) {
        const rl_arrow_run *run = &t->runs->at[i];
        memcpy(to, (const char *)run->array->buffers[1] + (run->array->offset + run->first) * width,
               (size_t)(run->count * width));
        to += run->count * width;
    }
}

/* Distinct dictionaries are joined, and the indices into the later ones moved on. */
static void take_dictionary(const taking *t) {
    const int64_t width = t->type.width;
    rl_arrow_run *seen = NULL;
    int64_t count = 0, found = 0, shift = 0;
    rl_arrow_runs whole = {0};
    const struct ArrowArray *latest = NULL;
    for (cursor c = {0}; next(t, &c);) {
        const struct ArrowArray *dictionary = c.array->dictionary;
        if (c.array != latest) {
            for (found = shift = 0;
                 found < count &&
                 !rl_same_arrow_array(t->field->dictionary, seen[found].array, dictionary);
                 found++)
                shift += seen[found].count;
            if (found == count) {
                RL_APPEND(t->arena, seen, count, (rl_arrow_run){dictionary, 0, dictionary->length});
                rl_add_arrow_run(t->arena, &whole, seen[found]);
            }
            latest = c.array;
        }
        if (!shift || !is_valid(t, &c))
            continue;
        if (t->field->flags & ARROW_FLAG_DICTIONARY_ORDERED)
            rl_refuse_arrow(t->arena, t->name,
                            "has ordered dictionaries that differ between batches");
        int64_t index = 0;
        memcpy(&index, buffer(t, 1) + c.row * width, (size_t)width);
        put_integer(t, buffer(t, 1), c.row, width, index + shift);
    }
    rl_take_arrow(t->arena, t->name, t->field->dictionary, &whole, NULL, t->out->dictionary);
}

static ridge_text text_at(const taking *t, const cursor *c) {
    return is_valid(t, c) ? rl_arrow_text(t->arena, t->name, &t->type, c->array, c->index)
                          : (ridge_text){"", 0};
}

static void take_binary(const taking *t) {
    const bool is_view = t->type.layout == RL_ARROW_BINARY_VIEW;
    const int64_t width = t->type.width, least = is_view ? RL_ARROW_INLINE_BYTES + 1 : 0;
    int64_t used = 0;
    for (cursor c = {0}; next(t, &c);) {
        const int64_t length = text_at(t, &c).length;
        used += length >= least ? length : 0;
    }
    start(t, 3 + is_view, (t->runs->rows + 1) * width, used);
    memset(buffer(t, 1), 0, (size_t)((t->runs->rows + 1) * width));
    if (is_view)
        put_integer(t, buffer(t, 3), 0, 8, used);
    used = 0;
    for (cursor c = {0}; next(t, &c);) {
        const ridge_text text = text_at(t, &c);
        char *view = buffer(t, 1) + c.row * width;
        if (is_view) {
            put_integer(t, view, 0, 4, text.length);
            memcpy(view + 4, text.bytes, (size_t)(text.length < least ? text.length : 4));
        }
        if (text.length < least)
            continue;
        memcpy(buffer(t, 2) + used, text.bytes, (size_t)text.length);
        if (is_view)
            put_integer(t, view, 3, 4, used);
        used += text.length;
        if (!is_view)
            put_integer(t, buffer(t, 1), c.row + 1, width, used);
    }
}

static void take_list(const taking *t) {
    const bool is_view = t->type.layout == RL_ARROW_LIST_VIEW;
    const int64_t width = t->type.width, bytes = (t->runs->rows + 1) * width;
    rl_arrow_runs items = {0};
    start(t, 2 + is_view, bytes, bytes);
    put_integer(t, buffer(t, 1), 0, width, 0);
    for (cursor c = {0}; next(t, &c);) {
        const void *const *from = c.array->buffers;
        const int64_t first = rl_arrow_integer(from[1], c.index, width);
        const int64_t count = !is_valid(t, &c) ? 0
                              : is_view        ? rl_arrow_integer(from[2], c.index, width)
                                        : rl_arrow_integer(from[1], c.index + 1, width) - first;
        rl_add_arrow_run(t->arena, &items, (rl_arrow_run){c.array->children[0], first, count});
        put_integer(t, buffer(t, 1), c.row + 1, width, items.rows);
        if (is_view)
            put_integer(t, buffer(t, 2), c.row, width, count);
    }
    take_child(t, 0, &items);
}

/* For the layouts in which each child has `items` rows for each of its parent's. */
static void take_children(const taking *t, int64_t items) {
    for (int64_t child = 0; child < t->field->n_children; child++) {
        rl_arrow_runs rows = {0};
        for (int64_t i = 0; i < t->runs->count; i++) {
            const rl_arrow_run *run = &t->runs->at[i];
            rl_add_arrow_run(t->arena, &rows,
                             (rl_arrow_run){run->array->children[child],
                                            (run->array->offset + run->first) * items,
                                            run->count * items});
        }
        take_child(t, child, &rows);
    }
}

static void take_union(const taking *t) {
    const bool is_dense = t->type.layout == RL_ARROW_DENSE_UNION;
    const int64_t rows = t->runs->rows;
    rl_start_arrow_array(t->arena, t->field, rows, (int64_t[]){rows, 4 * rows}, 1 + is_dense,
                         t->out);
    for (cursor c = {0}; next(t, &c);)
        buffer(t, 0)[c.row] = ((const char *)c.array->buffers[0])[c.index];
    if (!is_dense) {
        take_children(t, 1);
        return;
    }
    /* The format lists each child's type id. */
    char *ids = strchr(t->field->format, ':');
    for (int64_t child = 0; child < t->field->n_children; child++) {
        const long id = *ids ? strtol(ids + 1, &ids, 10) : TYPE_IDS;
        rl_arrow_runs items = {0};
        for (cursor c = {0}; next(t, &c);) {
            if ((uint8_t)buffer(t, 0)[c.row] != id)
                continue;
            put_integer(t, buffer(t, 1), c.row, 4, items.rows);
            rl_add_arrow_run(t->arena, &items,
                             (rl_arrow_run){c.array->children[child],
                                            rl_arrow_integer(c.array->buffers[1], c.index, 4), 1});
        }
        take_child(t, child, &items);
    }
}

/* The first run that ends after `index`. */
static int64_t run_of(const struct ArrowArray *ends, int64_t width, int64_t index) {
    int64_t low = 0, high = ends->length;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (rl_arrow_integer(ends->buffers[1], ends->offset + middle, width) > index)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void take_run_ends(const taking *t) {
    const int64_t rows = t->runs->rows,
                  width = rl_parse_arrow_format(t->field->children[0]->format).width;
    struct ArrowArray *ends;
    rl_arrow_runs values = {0};
    rl_arrow_run latest = {0};
    rl_start_arrow_array(t->arena, t->field, rows, NULL, 0, t->out);
    rl_start_arrow_array(t->arena, t->field->children[0], 0, (int64_t[]){0, rows * width}, 2,
                         ends = t->out->children[0]);
    ends->buffers[0] = NULL;
    for (cursor c = {0}; next(t, &c);) {
        const rl_arrow_run value = {c.array->children[1],
                                    run_of(c.array->children[0], width, c.index), 1};
        if (value.array != latest.array || value.first != latest.first)
            rl_add_arrow_run(t->arena, &values, latest = value);
        ends->length = values.rows;
        put_integer(t, (void *)ends->buffers[1], values.rows - 1, width, c.row + 1);
    }
    take_child(t, 1, &values);
}

static void check_shapes(const taking *t) {
    static const int buffers[] = {
        [RL_ARROW_BITS] = 2,        [RL_ARROW_FIXED] = 2,     [RL_ARROW_BINARY] = 3,
        [RL_ARROW_LIST] = 2,        [RL_ARROW_LIST_VIEW] = 3, [RL_ARROW_BINARY_VIEW] = 3,
        [RL_ARROW_FIXED_LIST] = 1,  [RL_ARROW_STRUCT] = 1,    [RL_ARROW_SPARSE_UNION] = 1,
        [RL_ARROW_DENSE_UNION] = 2, [RL_ARROW_RUN_END] = 0};
    const rl_arrow_layout layout = t->type.layout;
    const bool is_list = layout == RL_ARROW_LIST || layout == RL_ARROW_LIST_VIEW;
    if (layout == RL_ARROW_UNKNOWN || (is_list && t->field->n_children != 1) ||
        (layout == RL_ARROW_RUN_END && t->field->n_children != 2))
        rl_refuse_arrow(t->arena, t->name, "has a format that is not known; leave it out");
    for (int64_t i = 0; i < t->runs->count; i++) {
        const struct ArrowArray *array = t->runs->at[i].array;
        if (array->n_buffers < buffers[layout] || array->n_children != t->field->n_children ||
            !array->dictionary != !t->field->dictionary)
            rl_refuse_arrow(t->arena, t->name, "is not of its schema");
    }
}

void rl_take_arrow(rl_arena *arena, const char *name, const struct ArrowSchema *field,
                   const rl_arrow_runs *runs, const uint8_t *nulls, struct ArrowArray *array) {
    const taking t = {arena, name, field, rl_parse_arrow_format(field->format), runs, nulls, array};
    check_shapes(&t);
    switch (t.type.layout) {
    case RL_ARROW_BITS:
        take_bits(&t);
        break;
    case RL_ARROW_FIXED:
        take_fixed(&t);
        if (field->dictionary)
            take_dictionary(&t);
        break;
    case RL_ARROW_BINARY:
    case RL_ARROW_BINARY_VIEW:
        take_binary(&t);
        break;
    case RL_ARROW_LIST:
    case RL_ARROW_LIST_VIEW:
        take_list(&t);
        break;
    case RL_ARROW_FIXED_LIST:
    case RL_ARROW_STRUCT:
        start(&t, 1, 0, 0);
        take_children(&t, t.type.layout == RL_ARROW_STRUCT ? 1 : t.type.width);
        break;
    case RL_ARROW_SPARSE_UNION:
    case RL_ARROW_DENSE_UNION:
        take_union(&t);
        break;
    case RL_ARROW_RUN_END:
        take_run_ends(&t);
        break;
    default:
        rl_start_arrow_array(arena, field, runs->rows, NULL, 0, array);
        array->null_count = runs->rows;
    }
}
