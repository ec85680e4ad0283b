/* What a query does with a column, in the detail that decides whether text can stand in for it. */
#include "commands/query/query.h"

#include "ops/query/query.h"

static unsigned use_beside(const rl_term *other, rl_verb verb) {
    bool is_iso_date;
    if (other->verb != RL_IS_LITERAL || other->literal.kind != RL_TEXT)
        return other->verb == RL_IS_NULL_LITERAL ? 0 : RIO_USE_EQUALITY;
    if (rio_is_time(other->literal.value.text, &is_iso_date))
        return is_iso_date ? RIO_USE_ISO_DATE : RIO_USE_TIME;
    return verb == RL_DO_EQUAL || verb == RL_DO_UNEQUAL ? 0 : RIO_USE_TIME;
}

static unsigned use_in(const rl_term *term, const char *name) {
    if (!term || !term->count || !rl_mentions(term, name))
        return 0;
    const rl_verb verb = term->verb;
    const bool compares =
        verb == RL_DO_EQUAL || verb == RL_DO_UNEQUAL || verb == RL_DO_LESS || verb == RL_DO_AT_MOST;
    unsigned use = 0;
    for (int i = 0; i < term->count; i++) {
        const rl_term *argument = term->arguments[i];
        if (argument->verb == RL_IS_NAME && rl_mentions(argument, name))
            use |= verb == RL_DO_LIKE ? RIO_USE_PATTERN
                   : compares         ? use_beside(term->arguments[!i], verb)
                                      : 0;
        use |= use_in(argument, name);
    }
    return use;
}

unsigned query_use(const query_run *run, const char *name) {
    const rl_stage *stage = &run->query->stages[0];
    const rl_items *lists[] = {&stage->outputs, &stage->groups, &stage->order};
    unsigned use = use_in(stage->condition, name);
    for (int list = 0; list < RL_COUNT(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            use |= use_in(lists[list]->at[i].term, name);
    return use | (ridge_query_use(run->query, name) & RIDGE_USE_ORDERED ? RIO_USE_ORDER : 0);
}
