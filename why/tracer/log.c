#include "os/compat.h"
#include "os/guest.h"
#include "os/threads.h"
#include "tracer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 30, GROWTH_BYTES = 1 << 18 };

typedef struct known_name {
    const char *text;
    uint32_t number;
} known_name;

static struct {
    rl_mutex lock;
    rl_log_file log;
    size_t used;
    void *names;
    uint32_t name_count;
    bool is_ours;
    uint64_t *dropped;
} file = {.lock = RL_MUTEX_INIT};

/* The kind is stored last: a reader stops at a record that has none. */
static void *append(why_kind kind, const void *body, size_t body_bytes) {
    const size_t size =
        (sizeof(why_head) + body_bytes + WHY_ALIGNMENT - 1) & -(size_t)WHY_ALIGNMENT;
    if (file.used + size > file.log.allocated && !rl_grow_log(&file.log, GROWTH_BYTES))
        return NULL;
    why_head *head = (why_head *)(file.log.bytes + file.used);
    memcpy(head + 1, body, body_bytes);
    head->size = (uint16_t)size;
    __atomic_store_n(&head->kind, kind, __ATOMIC_RELEASE);
    file.used += size;
    return head;
}

static void disown(void) {
    file.is_ours = false;
}

static bool open_file(const char *folder) {
    char prefix[RL_PATH_MAX];
    snprintf(prefix, sizeof prefix, "%s/%020llu-", folder, (unsigned long long)rl_nanoseconds());
    if (!rl_open_log(&file.log, prefix, MOST_BYTES) || !rl_grow_log(&file.log, GROWTH_BYTES))
        return false;
    file.is_ours = true;
    rl_on_fork(disown);
    return true;
}

why_process_record *log_open(const char *folder) {
    if (!open_file(folder))
        return NULL;
    const why_process_record first = {.pid = rl_process_id()};
    why_process_record *process = log_add(WHY_RECORD_PROCESS, &first, sizeof first);
    file.dropped = &process->dropped;
    return process;
}

why_inside_record *log_open_inside(const char *folder) {
    if (!open_file(folder))
        return NULL;
    why_inside_record *inside = log_add(WHY_RECORD_INSIDE, &(why_inside_record){0}, sizeof *inside);
    file.dropped = &inside->dropped;
    return inside;
}

bool log_is_ours(void) {
    return file.is_ours;
}

void *log_add(why_kind kind, const void *record, size_t size) {
    rl_lock(&file.lock);
    void *copy = append(kind, (const why_head *)record + 1, size - sizeof(why_head));
    rl_unlock(&file.lock);
    if (!copy)
        log_dropped(1);
    return copy;
}

static int compare_names(const void *a, const void *b) {
    return strncmp(((const known_name *)a)->text, ((const known_name *)b)->text,
                   WHY_MOST_NAME_BYTES - 1);
}

static uint32_t add_name(const char *text) {
    const size_t length = strnlen(text, WHY_MOST_NAME_BYTES - 1);
    known_name *name = calloc(1, sizeof *name + length + 1);
    if (!name)
        return 0;
    name->text = memcpy(name + 1, text, length);
    if (!tsearch(name, &file.names, compare_names)) {
        free(name);
        return 0;
    }
    if (append(WHY_RECORD_NAME, name->text, length + 1))
        name->number = ++file.name_count;
    return name->number;
}

uint32_t log_name(const char *text) {
    if (!text)
        return 0;
    rl_lock(&file.lock);
    known_name **known = tfind(&(known_name){text}, &file.names, compare_names);
    const uint32_t number = known ? (*known)->number : add_name(text);
    rl_unlock(&file.lock);
    return number;
}

void log_span(why_role role, uint64_t start, uint64_t end) {
    const why_call_record call = {.start = start, .end = end, .role = role};
    log_add(WHY_RECORD_CALL, &call, offsetof(why_call_record, bytes));
}

void log_dropped(uint64_t count) {
    __atomic_fetch_add(file.dropped, count, __ATOMIC_RELAXED);
}
