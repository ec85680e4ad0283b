/* CSV. A first line that begins with "@" is a schema, and then the rest may be raw records. The
 * last byte picks the options, and the length the rarer ones. */
#include "support/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size || data[0] == 0x93)
        return FUZZ_SKIP;
    const uint8_t choice = data[--size];
    rio_table_options options = {
        .separator = choice & 16 ? ';' : 0,
        .decimal = choice & 32 ? ',' : 0,
        .encoding = choice & 64 ? "windows-1252" : NULL,
        .skip = choice & 128 ? 1 : -1,
        .threads = 1,
        .names = size % 11 == 10 ? "a,b" : NULL,
        .nulls = size % 7 == 6 ? "-999,?" : NULL,
        .date_order = size % 5 == 4 ? RIO_DAY_FIRST + size % 3 : 0,
        .totals = size % 13 == 12 ? RIO_TOTALS_SKIPPED : RIO_TOTALS_CHECKED,
    };
    rio_schema schema = {0};
    rio_error error = {""};
    const uint8_t *line_end = data[0] == '@' ? memchr(data, '\n', size) : NULL;
    if (line_end) {
        char *text = fuzz_text(data + 1, (size_t)(line_end - data - 1));
        if (fuzz_outcome(rio_parse_schema(text, &schema, &error), &error))
            options.schema = &schema;
        free(text);
        size -= (size_t)(line_end + 1 - data);
        data = line_end + 1;
    }
    if (options.schema || !line_end)
        fuzz_table(data, size, &options, choice);
    rio_free_schema(&schema);
    return 0;
}
