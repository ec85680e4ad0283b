/* Exports differ in the letter case of their headers, whereas the library takes names exactly. */
#include "commands/query/query.h"

#include "os/compat.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_word(char letter) {
    return letter == '_' || isalnum((unsigned char)letter);
}

static bool is_constant(const char *word) {
    return !strcasecmp(word, "pi") || !strcasecmp(word, "inf") || !strcasecmp(word, "nan");
}

static bool has_twin(const ridge_table *batch, int64_t column) {
    for (int64_t i = 0; i < batch->column_count; i++)
        if (i != column && !strcasecmp(batch->columns[i].name, batch->columns[column].name))
            return true;
    return false;
}

/* Whether the command asks for `name` in other letters, which `word` then holds. It starts as a
 * copy of the name. The same letters may also be a keyword, an alias or text. */
static bool find_spelling(const query_run *run, const char *name, char *word) {
    const size_t length = strlen(name);
    const char *text = run->text, *valid = run->table.batch.valid;
    if (valid && !strcasecmp(valid, name))
        return strcmp(memcpy(word, valid, length), name) != 0;
    for (const char *at = text; (at = strcasestr(at, name)); at++) {
        if ((at > text && is_in_word(at[-1])) || is_in_word(at[length]) ||
            !memcmp(at, word, length))
            continue;
        memcpy(word, at, length);
        if (ridge_query_use(run->query, word) & ~ridge_query_use(run->query, name))
            return !is_constant(word);
    }
    return false;
}

cli_status query_match_letter_case(query_run *run) {
    const ridge_table *batch = &run->table.batch;
    for (int64_t i = 0; i < batch->column_count && run->table.is_csv; i++) {
        char *word = strdup(batch->columns[i].name);
        if (!word)
            return CLI_FAIL(CLI_FAILED, "out of memory");
        if (find_spelling(run, batch->columns[i].name, word) && !has_twin(batch, i))
            rio_respell_column(&run->table, i, word);
        free(word);
    }
    return CLI_DONE;
}
