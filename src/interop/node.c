/* A consumer may take any child away from its parent, so each node owns its memory. */
#include "interop/arrow.h"
#include "os/memory.h"

enum { ALIGNMENT = 64, MOST_BUFFERS = 4 };

/* The start of a block. */
typedef struct owner {
    ridge_allocator *allocator;
    void *user;
    const void *buffers[MOST_BUFFERS];
    void *adopted; /* NULL, or a second block. */
} owner;

/* Returns aligned space for `bytes`, after the first `header` bytes of *block. */
static char *allocate(rl_arena *arena, size_t header, int64_t bytes, void **block) {
    const ridge_create_options *fixed = &arena->context->fixed;
    const size_t alignment = bytes >= 2 * (int64_t)RL_HUGE_PAGE ? RL_HUGE_PAGE : ALIGNMENT;
    *block = fixed->allocator(fixed->allocator_user, NULL, header + alignment + (size_t)bytes);
    if (!*block)
        rl_give_up(arena,
                   RL_FAIL(arena->context, RIDGE_ERROR_MEMORY, "out of memory for an Arrow array"));
    char *space = (char *)*block + header;
    space += -(uintptr_t)space % alignment;
    if (alignment == RL_HUGE_PAGE)
        rl_prefer_huge_pages(space, (size_t)bytes);
    return space;
}

static char *allocate_node(rl_arena *arena, int64_t bytes, owner **made) {
    const ridge_create_options *fixed = &arena->context->fixed;
    void *block;
    char *space = allocate(arena, sizeof(owner), bytes, &block);
    *(*made = block) = (owner){fixed->allocator, fixed->allocator_user};
    return space;
}

void *rl_new_arrow_buffer(rl_arena *arena, int64_t bytes, void **block) {
    return allocate(arena, 0, bytes, block);
}

void rl_free_arrow_buffer(ridge_context *context, void *block) {
    if (block)
        context->fixed.allocator(context->fixed.allocator_user, block, 0);
}

void rl_adopt_arrow_buffer(struct ArrowArray *array, void **block) {
    ((owner *)array->private_data)->adopted = *block;
    *block = NULL;
}

/* For schemas and arrays alike. The children and the dictionary lie at the start of the space. */
#define DEFINE_NODE(name, Type)                                                                    \
    static void release_##name(Type *node) {                                                       \
        for (int64_t i = 0; i < node->n_children; i++)                                             \
            if (node->children[i]->release)                                                        \
                node->children[i]->release(node->children[i]);                                     \
        if (node->dictionary && node->dictionary->release)                                         \
            node->dictionary->release(node->dictionary);                                           \
        owner *block = node->private_data;                                                         \
        node->release = NULL;                                                                      \
        if (block->adopted)                                                                        \
            block->allocator(block->user, block->adopted, 0);                                      \
        block->allocator(block->user, block, 0);                                                   \
    }                                                                                              \
                                                                                                   \
    /* Returns the `bytes` that are the node's to fill. */                                         \
    static char *start_##name(rl_arena *arena, const struct ArrowSchema *field, int64_t bytes,     \
                              Type *node) {                                                        \
        const int64_t count = field->n_children, nodes = count + (field->dictionary != NULL);      \
        const int64_t links = rl_round_up(nodes * (sizeof(Type) + sizeof(void *)), ALIGNMENT);     \
        owner *block;                                                                              \
        Type *below = memset(allocate_node(arena, links + bytes, &block), 0, (size_t)links);       \
        *node = (Type){.n_children = count,                                                        \
                       .children = (Type **)(below + nodes),                                       \
                       .dictionary = field->dictionary ? below + count : NULL,                     \
                       .release = release_##name,                                                  \
                       .private_data = block};                                                     \
        for (int64_t i = 0; i < count; i++)                                                        \
            node->children[i] = below + i;                                                         \
        return (char *)below + links;                                                              \
    }

DEFINE_NODE(schema, struct ArrowSchema)
DEFINE_NODE(array, struct ArrowArray)

void rl_start_arrow_array(rl_arena *arena, const struct ArrowSchema *field, int64_t length,
                          const int64_t *sizes, int buffer_count, struct ArrowArray *array) {
    int64_t bytes = 0;
    for (int i = 0; i < buffer_count; i++)
        bytes += rl_round_up(sizes[i], ALIGNMENT);
    char *space = start_array(arena, field, bytes, array);
    array->length = length;
    array->n_buffers = buffer_count;
    array->buffers = ((owner *)array->private_data)->buffers;
    for (int i = 0; i < buffer_count; space += rl_round_up(sizes[i++], ALIGNMENT))
        array->buffers[i] = space;
}

/* Metadata is a count of pairs, and then each key and value after its length. */
static ridge_text next_string(const char **at) {
    const ridge_text string = {*at + 4, rl_arrow_integer(*at, 0, 4)};
    *at = string.bytes + string.length;
    return string;
}

/* Returns its size. *pair becomes the bytes of the pair with that key, if there is one. */
static int64_t scan_metadata(const char *metadata, const char *key, ridge_text *pair) {
    if (!metadata)
        return 0;
    const char *at = metadata + 4;
    for (int64_t left = rl_arrow_integer(metadata, 0, 4); left > 0; left--) {
        const char *start = at;
        const ridge_text name = next_string(&at);
        next_string(&at);
        if (key && (size_t)name.length == strlen(key) && !memcmp(name.bytes, key, strlen(key)))
            *pair = (ridge_text){start, at - start};
    }
    return at - metadata;
}

const char *rl_arrow_metadata_without(rl_arena *arena, const char *metadata, const char *key) {
    ridge_text pair = {0};
    const int64_t size = scan_metadata(metadata, key, &pair);
    if (!pair.bytes)
        return metadata;
    const int32_t count = (int32_t)rl_arrow_integer(metadata, 0, 4) - 1;
    const int64_t before = pair.bytes - metadata;
    char *copy = memcpy(rl_take(arena, size), metadata, (size_t)before);
    memcpy(copy + before, pair.bytes + pair.length, (size_t)(size - before - pair.length));
    return count ? memcpy(copy, &count, sizeof count) : NULL;
}

bool rl_is_arrow_extension(const struct ArrowSchema *field) {
    ridge_text pair = {0};
    scan_metadata(field->metadata, "ARROW:extension:name", &pair);
    return pair.bytes;
}

void rl_start_arrow_schema(rl_arena *arena, const struct ArrowSchema *model,
                           struct ArrowSchema *schema) {
    const char *name = model->name ? model->name : "";
    const size_t metadata_bytes = (size_t)scan_metadata(model->metadata, NULL, NULL);
    const size_t format_bytes = strlen(model->format) + 1, name_bytes = strlen(name) + 1;
    char *space =
        start_schema(arena, model, (int64_t)(metadata_bytes + format_bytes + name_bytes), schema);
    schema->metadata = metadata_bytes ? memcpy(space, model->metadata, metadata_bytes) : NULL;
    schema->format = memcpy(space + metadata_bytes, model->format, format_bytes);
    schema->name = memcpy(space + metadata_bytes + format_bytes, name, name_bytes);
    schema->flags = model->flags;
}

void rl_copy_arrow_schema(rl_arena *arena, const struct ArrowSchema *model,
                          struct ArrowSchema *schema) {
    rl_start_arrow_schema(arena, model, schema);
    for (int64_t i = 0; i < model->n_children; i++)
        rl_copy_arrow_schema(arena, model->children[i], schema->children[i]);
    if (model->dictionary)
        rl_copy_arrow_schema(arena, model->dictionary, schema->dictionary);
}
