/* Reading and writing a trace's records, whatever they mean. */
#ifndef RIDGE_WHY_RECORDS_H
#define RIDGE_WHY_RECORDS_H

#include "format.h"
#include "input.h"
#include "io/table/bytes.h"

typedef union why_record {
    why_head head;
    why_run_record run;
    why_process_record process;
    why_name_record name;
    why_gpu_record gpu;
    why_call_record call;
    why_kernel_record kernel;
    why_copy_record copy;
    why_failure_record failure;
    why_inside_record inside;
    why_sample_record sample;
    why_instruction_record instruction;
    why_accesses_record accesses;
    why_executions_record executions;
    char bytes[UINT16_MAX + 1];
} why_record;

typedef enum why_next { WHY_GOT_RECORD, WHY_CUT_SHORT, WHY_BAD_HEAD } why_next;

/* Fields that the record lacks are zero, and its text is terminated. */
why_next why_read_record(why_input *input, why_record *record);

/* Sets the head. The caller checks the stream when it closes it. */
void why_write_record(FILE *file, why_kind kind, const void *record, size_t size);
void why_write_name(FILE *file, const char *text);

#endif
