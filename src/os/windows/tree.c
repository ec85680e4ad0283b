/* The search tree of POSIX, as a treap. A node's priority is a hash of its address. */
#include "os/compat.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct node {
    const void *key; /* First, as callers take a node for a pointer to its key. */
    struct node *children[2];
} node;

/* The finaliser of SplitMix64. */
static uint64_t priority(const node *n) {
    uint64_t bits = (uintptr_t)n;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    return (bits ^ bits >> 27) * 0x94d049bb133111eb;
}

/* The link that leads to the key, or the null one where it belongs. */
static node **find_link(const void *key, node **link, rl_comparison *compare) {
    for (int order; *link && (order = compare(key, (*link)->key));)
        link = &(*link)->children[order > 0];
    return link;
}

void *tfind(const void *key, void *const *root, rl_comparison *compare) {
    return *find_link(key, (node **)root, compare);
}

void *tsearch(const void *key, void **root, rl_comparison *compare) {
    node *added = tfind(key, root, compare), **link = (node **)root;
    if (added || !(added = malloc(sizeof *added)))
        return added;
    while (*link && priority(*link) > priority(added))
        link = &(*link)->children[compare(key, (*link)->key) > 0];
    /* The subtree there is split by the key. */
    node *rest = *link, **ends[] = {&added->children[0], &added->children[1]};
    added->key = key;
    *link = added;
    while (rest) {
        const bool is_greater = compare(key, rest->key) < 0;
        *ends[is_greater] = rest;
        ends[is_greater] = &rest->children[!is_greater];
        rest = *ends[is_greater];
    }
    *ends[0] = *ends[1] = NULL;
    return added;
}

/* Gives NULL if the key is not there, and otherwise a pointer that means nothing. */
void *tdelete(const void *key, void **root, rl_comparison *compare) {
    node **link = find_link(key, (node **)root, compare), *gone = *link;
    if (!gone)
        return NULL;
    /* Its subtrees are joined. */
    node *sides[] = {gone->children[0], gone->children[1]};
    while (sides[0] && sides[1]) {
        const bool side = priority(sides[1]) > priority(sides[0]);
        *link = sides[side];
        link = &sides[side]->children[!side];
        sides[side] = *link;
    }
    *link = sides[0] ? sides[0] : sides[1];
    free(gone);
    return root;
}

void tdestroy(void *root, void (*release)(void *key)) {
    node *n = root;
    if (!n)
        return;
    tdestroy(n->children[0], release);
    tdestroy(n->children[1], release);
    release((void *)n->key);
    free(n);
}
