/* Memory that is taken in small pieces and given back all at once. Work that keeps all it has in
 * arenas can be abandoned from any depth, which spares a parser a status on every call. */
#ifndef RL_CORE_ARENA_H
#define RL_CORE_ARENA_H

#include "core/context.h"

#include <setjmp.h>

/* Ready for use once `context` is set and the rest is zero. */
typedef struct rl_arena {
    ridge_context *context;
    struct rl_slab *slabs;
    char *next;
    int64_t left, total, least_slab;
    jmp_buf *escape;
    ridge_status failure;
} rl_arena;

/* Uninitialised, and aligned to 16 bytes. */
ridge_status rl_arena_alloc(rl_arena *arena, int64_t bytes, void **block);
void rl_arena_clear(rl_arena *arena);

/* The same, but it keeps the memory for as much again, in one piece. */
void rl_arena_recycle(rl_arena *arena);

/* Calls `work`, within which alone the functions below may be used on this arena. Returns what it
 * gave up with, or RIDGE_OK. */
ridge_status rl_attempt(rl_arena *arena, void (*work)(void *argument), void *argument);

_Noreturn void rl_give_up(rl_arena *arena, ridge_status status);

/* Zeroed memory. Gives up if there is none. */
void *rl_take(rl_arena *arena, int64_t bytes);
#define RL_TAKE(arena, type, count) ((type *)rl_take(arena, (int64_t)sizeof(type) * (count)))

/* A terminated copy. */
char *rl_take_text(rl_arena *arena, const char *bytes, int64_t length);

/* Returns `list`, or a copy of it, with room for one item more than its `count`. The list must have
 * come from here, or be empty. */
void *rl_extend(rl_arena *arena, void *list, int64_t count, int64_t item_bytes);

#define RL_APPEND(arena, list, count, ...)                                                         \
    do {                                                                                           \
        (list) = rl_extend(arena, list, count, sizeof(__typeof__(*(list))));                       \
        (list)[count] = __VA_ARGS__;                                                               \
        (count)++;                                                                                 \
    } while (0)

#endif
