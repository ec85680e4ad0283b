#include "core/arena.h"

#include <string.h>

enum { ALIGNMENT = 16, LEAST_SLAB_BYTES = 8192, LEAST_ITEMS = 4 };

typedef struct rl_slab {
    struct rl_slab *next;
} rl_slab;

ridge_status rl_arena_alloc(rl_arena *arena, int64_t bytes, void **block) {
    bytes = rl_round_up(bytes, ALIGNMENT);
    if (bytes > arena->left || !arena->slabs) {
        const int64_t size = rl_max(rl_max(bytes, arena->slabs ? 0 : arena->least_slab),
                                    rl_clamp(arena->total, LEAST_SLAB_BYTES, 8 * RL_MIB));
        void *memory;
        RL_TRY(rl_host_alloc(arena->context, ALIGNMENT + size, &memory));
        *(rl_slab *)memory = (rl_slab){arena->slabs};
        arena->slabs = memory;
        arena->next = (char *)memory + ALIGNMENT;
        arena->left = size;
        arena->total += size;
    }
    *block = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return RIDGE_OK;
}

void rl_arena_clear(rl_arena *arena) {
    for (rl_slab *slab = arena->slabs, *next; slab; slab = next) {
        next = slab->next;
        rl_host_free(arena->context, slab);
    }
    *arena = (rl_arena){.context = arena->context};
}

void rl_arena_recycle(rl_arena *arena) {
    const int64_t total = arena->total;
    if (arena->slabs && arena->slabs->next) {
        rl_arena_clear(arena);
        arena->least_slab = total;
    } else if (arena->slabs) {
        arena->next = (char *)arena->slabs + ALIGNMENT;
        arena->left = total;
    }
}

ridge_status rl_attempt(rl_arena *arena, void (*work)(void *argument), void *argument) {
    jmp_buf escape;
    arena->escape = &escape;
    arena->failure = RIDGE_OK;
    if (!setjmp(escape))
        work(argument);
    arena->escape = NULL;
    return arena->failure;
}

void rl_give_up(rl_arena *arena, ridge_status status) {
    arena->failure = status;
    longjmp(*arena->escape, 1);
}

void *rl_take(rl_arena *arena, int64_t bytes) {
    void *block;
    const ridge_status status = rl_arena_alloc(arena, bytes, &block);
    if (status)
        rl_give_up(arena, status);
    return memset(block, 0, (size_t)bytes);
}

char *rl_take_text(rl_arena *arena, const char *bytes, int64_t length) {
    char *copy = rl_take(arena, length + 1);
    return length ? memcpy(copy, bytes, (size_t)length) : copy;
}

void *rl_extend(rl_arena *arena, void *list, int64_t count, int64_t item_bytes) {
    if (!count)
        return rl_take(arena, LEAST_ITEMS * item_bytes);
    if (count < LEAST_ITEMS || count & (count - 1))
        return list;
    return memcpy(rl_take(arena, 2 * count * item_bytes), list, (size_t)(count * item_bytes));
}
