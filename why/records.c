#include "records.h"

#include "os/compat.h"

why_next why_read_record(why_input *input, why_record *record) {
    _Static_assert(sizeof record->gpu > sizeof record->sample &&
                       sizeof record->gpu > sizeof record->accesses,
                   "the card is the largest but names");
    memset(record, 0, sizeof record->gpu);
    if (why_read_bytes(input, &record->head, sizeof record->head) < sizeof record->head)
        return WHY_CUT_SHORT;
    const size_t size = record->head.size;
    if (!record->head.kind || !size || size % WHY_ALIGNMENT)
        return WHY_BAD_HEAD;
    if (why_read_bytes(input, record->bytes + sizeof record->head, size - sizeof record->head) <
        size - sizeof record->head)
        return WHY_CUT_SHORT;
    record->bytes[size] = '\0';
    if (record->head.kind == WHY_RECORD_NAME)
        record->name.text[WHY_MOST_NAME_BYTES - 1] = '\0';
    if (record->head.kind == WHY_RECORD_GPU)
        record->gpu.name[sizeof record->gpu.name - 1] = '\0';
    return WHY_GOT_RECORD;
}

static void write_body(FILE *file, why_kind kind, const void *body, size_t bytes) {
    static const char zeros[WHY_ALIGNMENT];
    const size_t padding = -(sizeof(why_head) + bytes) % WHY_ALIGNMENT;
    const why_head head = {kind, (uint16_t)(sizeof head + bytes + padding)};
    fwrite(&head, sizeof head, 1, file);
    fwrite_unlocked(body, 1, bytes, file);
    fwrite_unlocked(zeros, 1, padding, file);
}

void why_write_record(FILE *file, why_kind kind, const void *record, size_t size) {
    write_body(file, kind, (const why_head *)record + 1, size - sizeof(why_head));
}

void why_write_name(FILE *file, const char *text) {
    char cut[WHY_MOST_NAME_BYTES];
    *(char *)mempcpy(cut, text, strnlen(text, sizeof cut - 1)) = '\0';
    write_body(file, WHY_RECORD_NAME, cut, strlen(cut) + 1);
}
