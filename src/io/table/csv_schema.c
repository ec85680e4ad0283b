/* Matching --schema with a CSV file's columns. */
#include "io/table/csv.h"

/* The header's names as they are, and in any letter case; `twins` fit more than one column so. */
typedef struct spellings {
    const tab_names *exact;
    tab_names loose, twins;
} spellings;

static bool index_spellings(const tab_csv *csv, spellings *names) {
    for (int64_t i = 0; i < csv->column_count; i++) {
        const char *name = csv->views[i].name;
        tab_names *set = tab_find_name(&names->loose, name) < 0 ? &names->loose : &names->twins;
        if (tab_find_name(set, name) < 0 && !tab_add_name(set, name, i))
            return TAB_NO_MEMORY(csv->source->place);
    }
    return true;
}

static bool find_declared(const tab_csv *csv, const spellings *names, const char *name,
                          int64_t *column) {
    *column = tab_find_name(names->exact, name);
    if (*column < 0 && tab_find_name(&names->twins, name) >= 0)
        return RIO_FAIL(csv->source->place,
                        "line %" PRId64 ": several columns are '%s' in another letter case; write "
                        "it in --schema as the header does",
                        csv->header_line, name);
    if (*column < 0)
        *column = tab_find_name(&names->loose, name);
    if (*column < 0)
        return RIO_FAIL(csv->source->place,
                        "line %" PRId64 ": the header has no column '%s', which --schema names",
                        csv->header_line, name);
    return !csv->columns[*column].declared ||
           RIO_FAIL(csv->source->place, "line %" PRId64 ": --schema names the column '%s' twice",
                    csv->header_line, csv->views[*column].name);
}

static bool declare_columns(tab_csv *csv, const spellings *names, const rio_schema *schema,
                            bool *has_header) {
    *has_header = schema->count != csv->column_count;
    for (int64_t i = 0; i < schema->count; i++)
        *has_header |= tab_find_name(&names->loose, schema->fields[i].name) >= 0;
    for (int64_t i = 0; i < schema->count; i++) {
        const rio_field *field = &schema->fields[i];
        int64_t column = i;
        RIO_TRY(!*has_header || find_declared(csv, names, field->name, &column));
        csv->columns[column].declared = field;
        if (*has_header)
            continue;
        free((char *)csv->views[column].name);
        if (!(csv->views[column].name = strdup(field->name)))
            return TAB_NO_MEMORY(csv->source->place);
    }
    return true;
}

bool tab_apply_schema(tab_csv *csv, const tab_names *header, const rio_schema *schema,
                      bool *has_header) {
    spellings names = {header, {.ignores_case = true}, {.ignores_case = true}};
    const bool done =
        index_spellings(csv, &names) && declare_columns(csv, &names, schema, has_header);
    tab_free_names(&names.loose);
    tab_free_names(&names.twins);
    return done;
}
