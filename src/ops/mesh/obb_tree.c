#include "ops/mesh/obb_tree.h"

#include "os/threads.h"

#define UNSPLIT 0
#define SPLITTING UINT32_MAX

enum { SAMPLES = 32 };

void rl_set_obb_node(const rl_obb_forest *forest, uint32_t first, uint32_t count,
                     rl_obb_node *node) {
    const uint32_t *items = forest->items + first;
    rl_obb_of_boxes(forest->boxes, items, count, &node->box);
    node->first = first;
    node->count = count;
    node->lightest = node->heaviest = *items;
    for (uint32_t i = 1; i < count && forest->weights; i++) {
        if (rl_is_lighter(forest, items[i], node->lightest))
            node->lightest = items[i];
        if (rl_is_lighter(forest, node->heaviest, items[i]))
            node->heaviest = items[i];
    }
    atomic_init(&node->children, UNSPLIT);
}

/* Meshes are too regular for choices from fixed places. */
static int64_t random_between(int64_t low, int64_t high, int64_t salt) {
    const uint64_t random = rl_mix(rl_mix((uint64_t)(low << 32 | salt)) + (uint64_t)high);
    return low + (int64_t)((random >> 32) * (uint64_t)(high - low + 1) >> 32);
}

/* Of the node's six directions, the one along which the items' far ends spread over the most of
 * their own widths. That cuts a stack of plates between plates, and nested boxes by size. */
static void choose_direction(const rl_obb_forest *forest, const rl_obb_node *node,
                             double direction[3]) {
    const rl_obb *box = &node->box;
    const uint32_t samples = (uint32_t)rl_min(node->count, SAMPLES);
    double best = -1;
    for (int k = 0; k < 3; k++) {
        double low[] = {INFINITY, INFINITY}, high[] = {-INFINITY, -INFINITY};
        double width = 1e-9 * (box->half[0] + box->half[1] + box->half[2]);
        for (uint32_t i = 0; i < samples; i++) {
            const int64_t at = samples == node->count ? i : random_between(0, node->count - 1, i);
            const rl_obb *item = &forest->boxes[forest->items[node->first + at]];
            const double middle = rl_height(item->centre, box->centre, box->axes[k]);
            const double radius = rl_obb_radius(item, box->axes[k]);
            width += radius;
            for (int back = 0; back < 2; back++) {
                low[back] = rl_lesser(low[back], radius + (back ? -middle : middle));
                high[back] = rl_greater(high[back], radius + (back ? -middle : middle));
            }
        }
        for (int back = 0; back < 2; back++) {
            const double spread = (high[back] - low[back]) / width;
            if (best >= 0 && !(spread > best))
                continue;
            best = spread;
            for (int axis = 0; axis < 3; axis++)
                direction[axis] = back ? -box->axes[k][axis] : box->axes[k][axis];
        }
    }
}

/* Quickselect: leaves no key before `middle` that is above one after it. */
static void select_median(double *keys, uint32_t *items, int64_t middle, int64_t high) {
    for (int64_t low = 0; low < high;) {
        const double pivot = keys[random_between(low, high, 0)];
        int64_t left = low, right = high;
        while (left <= right) {
            while (keys[left] < pivot)
                left++;
            while (keys[right] > pivot)
                right--;
            if (left > right)
                break;
            const double key = keys[left];
            const uint32_t item = items[left];
            keys[left] = keys[right];
            items[left++] = items[right];
            keys[right] = key;
            items[right--] = item;
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
}

static uint32_t split(rl_obb_forest *forest, const rl_obb_node *node) {
    uint32_t *items = forest->items + node->first;
    double *keys = forest->keys + node->first, direction[3] = {0};
    const uint32_t half = node->count / 2;
    if (node->count > 2) {
        choose_direction(forest, node, direction);
        for (uint32_t i = 0; i < node->count; i++) {
            const rl_obb *item = &forest->boxes[items[i]];
            keys[i] = rl_height(item->centre, node->box.centre, direction) +
                      rl_obb_radius(item, direction);
        }
        select_median(keys, items, half, node->count - 1);
    }
    const uint32_t children = atomic_fetch_add(&forest->node_count, 2);
    rl_set_obb_node(forest, node->first, half, &forest->nodes[children]);
    rl_set_obb_node(forest, node->first + half, node->count - half, &forest->nodes[children + 1]);
    return children;
}

rl_obb_node *rl_obb_children(rl_obb_forest *forest, rl_obb_node *node) {
    uint32_t children = node->children;
    if (children == UNSPLIT &&
        atomic_compare_exchange_strong(&node->children, &children, SPLITTING))
        node->children = children = split(forest, node);
    for (; children == SPLITTING; children = node->children)
        rl_yield();
    return &forest->nodes[children];
}
