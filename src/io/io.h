/* Ridgeline's file formats.
 *
 * A call returns true, or false with the cause in its rio_error. Nothing here prints or needs a
 * ridge_context, and calls on different objects may run on different threads. A path must outlive
 * the object opened from it, and "-" is standard input or output. */
#ifndef RIDGE_IO_IO_H
#define RIDGE_IO_IO_H

#include "io/image/metadata.h"
#include "os/files.h"
#include "ridgeline.h"

#include <stdbool.h>
#include <stdio.h>

/* "FILE: line or byte: cause; what to do". It may quote any bytes of the file or its name. */
typedef struct rio_error {
    char message[RL_PATH_MAX + 512];
} rio_error;

/* Memory that is allocated, or mapped read-only from a file. */
typedef struct rio_buffer {
    unsigned char *data;
    size_t size;
    enum { RIO_FROM_MALLOC, RIO_ALIGNED, RIO_MAPPED } origin;
} rio_buffer;

/* ---- Reading -------------------------------------------------------------------------------- */

enum { RIO_NOTE_BYTES = 512 };

typedef struct rio_array {
    ridge_array view; /* Read-only, and contiguous in some order of its axes. */
    bool is_bool;     /* NumPy's bool, as u8 values of 0 and 1. */
    rio_metadata metadata;
    /* What was converted or left out, for the user to see. Usually empty. */
    char note[RIO_NOTE_BYTES];
    rio_buffer storage;
    /* Only from rio_read_matrix. If it has a format, `view` has just the type and the shape, and
     * `storage` holds the values. */
    ridge_sparse sparse;
    rio_buffer indices[2];
} rio_array;

typedef struct rio_format rio_format;

/* Reads PNG, JPEG, TIFF, WebP or .npy, told apart by content. The result is not empty, and has a
 * type that the library's images may have. A .npy keeps its 1 to 4 axes. The others give (rows,
 * columns) if grey, (rows, columns, channels), or (pages, rows, columns, channels). */
bool rio_read_image(const char *path, rio_array *image, rio_error *error);

/* The same, but CMYK does not become RGB if `format` can hold it. */
bool rio_read_image_for(const char *path, const rio_format *format, rio_array *image,
                        rio_error *error);

/* Whether a regular file begins as one of those formats does. */
bool rio_looks_like_image(const char *path);

/* Reads any of those formats in its own type, or else text as an f64 matrix. Grey pages have three
 * axes, so that they broadcast with a grey image. */
bool rio_read_array(const char *path, rio_array *array, rio_error *error);

/* As rio_read_array, but it also reads Matrix Market and SciPy's sparse .npz, on so many threads.
 * Text of whole numbers alone is i64, and f16 becomes f32. */
bool rio_read_matrix(const char *path, int threads, rio_array *matrix, rio_error *error);

/* Also safe on a zeroed array, which is what a failed read leaves. */
void rio_free_array(rio_array *array);

/* Parses all of `text` as a decimal number, "inf" or "nan", correctly rounded and whatever the
 * locale. Returns 0, EINVAL, or ERANGE if it is too large. */
int rio_parse_double(const char *text, size_t length, double *value);
int rio_parse_float(const char *text, size_t length, float *value);

enum { RIO_NUMBER_BYTES = 32 };

/* Writes the shortest text that reads back as the same number, with no terminator, in room for
 * RIO_NUMBER_BYTES. A float never looks like an integer. Returns the end. */
char *rio_print_number(char *text, ridge_type type, const void *value);

/* ---- Writing -------------------------------------------------------------------------------- */

/* A regular file is written under a temporary name and replaced only by rio_commit_output. Pipes
 * and devices are written directly. */
typedef struct rio_output {
    FILE *file;
    const char *name; /* For messages. */
    bool is_stdout;
    /* NULL, or what rio_plan_array and rio_write_array are to carry over, as far as they can. */
    const rio_metadata *metadata;
    char target[RL_PATH_MAX];
    /* Set before that file exists, else empty, so a signal handler may unlink it at any time. */
    char temporary[RL_PATH_MAX];
} rio_output;

bool rio_open_output(const char *path, rio_output *output, rio_error *error);

/* Whether two open outputs would end in one place, however their paths are spelt. */
bool rio_is_same_output(const rio_output *a, const rio_output *b);

/* Reports any write that has failed, or fails now. */
bool rio_flush_output(rio_output *output, rio_error *error);

/* Closes the output, reports any write that failed, and puts the file in place. */
bool rio_commit_output(rio_output *output, rio_error *error);

/* Leaves the old file as it was. Does nothing to a zeroed or committed output. */
void rio_discard_output(rio_output *output);

/* The format of an extension such as "png", in any letter case, or NULL. */
const rio_format *rio_format_named(const char *extension);

/* The format of a path's extension, or NULL. */
const rio_format *rio_format_of_path(const char *path);

/* The same among the formats for a vector or a matrix, which are .npy, Matrix Market and text. The
 * path is used if `extension` is NULL. */
const rio_format *rio_vector_format(const char *extension, const char *path);

bool rio_format_holds(const rio_format *format, ridge_type type);

/* Readies a contiguous descriptor for ridge_alloc, before any work is spent on its values: sets its
 * type, checks that the format can hold it, and makes it row-major if the format needs that. */
bool rio_plan_array(const rio_output *output, const rio_format *format, ridge_type type,
                    ridge_array *array, rio_error *error);

/* Adds to `note` what the format would lose of the output's metadata, if that matters. */
void rio_note_losses(const rio_output *output, const rio_format *format, char note[RIO_NOTE_BYTES]);

/* Writes a host array that is laid out as rio_plan_array left it. */
bool rio_write_array(rio_output *output, const rio_format *format, const ridge_array *array,
                     bool has_alpha, rio_error *error);

#endif
