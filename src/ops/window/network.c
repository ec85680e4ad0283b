/* Selection networks: Batcher's merge exchange sort, less the comparators that cannot affect the
 * wanted wire. */
#include "ops/window/window.h"

#include <string.h>

static int64_t merge_exchange(int inputs, rl_comparator *comparators) {
    int top = 1;
    while (2 * top < inputs)
        top *= 2;
    int64_t count = 0;
    for (int bit = top; bit; bit /= 2)
        for (int span = 2 * top; span > bit; span /= 2) {
            const bool is_first = span == 2 * top;
            const int distance = is_first ? bit : span - bit;
            for (int i = 0; i + distance < inputs; i++)
                if ((i & bit) == (is_first ? 0 : bit))
                    comparators[count++] = (rl_comparator){(uint8_t)i, (uint8_t)(i + distance)};
        }
    return count;
}

int64_t rl_selection_network(int inputs, int rank, rl_comparator *comparators) {
    const int64_t count = merge_exchange(inputs, comparators);
    bool matters[RL_MOST_NETWORK_INPUTS] = {0};
    matters[rank] = true;
    int64_t first = count;
    for (int64_t i = count; i-- > 0;) {
        const rl_comparator each = comparators[i];
        if (matters[each.low] || matters[each.high]) {
            matters[each.low] = matters[each.high] = true;
            comparators[--first] = each;
        }
    }
    memmove(comparators, comparators + first, (size_t)(count - first) * sizeof *comparators);
    return count - first;
}
