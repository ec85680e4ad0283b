/* What a query does with a column, in the detail that decides whether text can stand in for it. */
#include "commands/query/query.h"

static void note_comparison(void *user, ridge_comparison comparison, const ridge_text *text) {
    unsigned *use = user;
    bool is_iso_date;
    if (comparison == RIDGE_COMPARED_LIKE)
        *use |= RIO_USE_PATTERN;
    else if (!text)
        *use |= RIO_USE_EQUALITY;
    else if (rio_is_time(*text, &is_iso_date))
        *use |= is_iso_date ? RIO_USE_ISO_DATE : RIO_USE_TIME;
    else if (comparison == RIDGE_COMPARED_ORDER)
        *use |= RIO_USE_TIME;
}

unsigned query_use(const query_run *run, const char *name) {
    unsigned use = ridge_query_use(run->query, name) & RIDGE_USE_ORDERED ? RIO_USE_ORDER : 0;
    ridge_query_comparisons(run->query, name, note_comparison, &use);
    return use;
}
