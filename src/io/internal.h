/* What the readers and writers share. */
#ifndef RIDGE_IO_INTERNAL_H
#define RIDGE_IO_INTERNAL_H

#include "base/types.h"
#include "io/io.h"
#include "os/memory.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the codecs swap bytes for this order");

#define RIO_COUNT(array) (sizeof(array) / sizeof *(array))
#define RIO_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define RIO_TRY(call)                                                                              \
    do {                                                                                           \
        if (!(call))                                                                               \
            return false;                                                                          \
    } while (0)

/* ---- Messages ------------------------------------------------------------------------------- */

/* The file that a message is about, and where the message goes. */
typedef struct rio_place {
    const char *name;
    rio_error *error;
} rio_place;

RIO_PRINTF(2) void rio_set_error(rio_place place, const char *format, ...);
#define RIO_FAIL(...) (rio_set_error(__VA_ARGS__), false)

/* Each reports errno as the reason, and returns false. */
bool rio_read_failed(rio_place place);
bool rio_write_failed(rio_place place);

/* Does nothing if `note` says that already. */
RIO_PRINTF(2) void rio_add_note(char note[RIO_NOTE_BYTES], const char *format, ...);

/* Warns that a viewer would turn or flip the image, given its TIFF or EXIF orientation. */
void rio_note_orientation(rio_array *image, unsigned orientation);

/* ---- Files ---------------------------------------------------------------------------------- */

/* What follows the last point, or "". */
const char *rio_extension(const char *path);

/* Whether an input's name ends in this lower-case extension, perhaps before .gz or .zst. */
bool rio_has_extension(const char *path, const char *extension);

/* Names the input in *place, and otherwise is rl_open_file. */
rl_file rio_open_input(const char *path, bool never_waits, rio_error *error, rio_place *place);

/* A file without a name, in TMPDIR. */
bool rio_open_temporary(rio_place place, FILE **file);

/* Writes all of such a file to `target`. */
bool rio_copy_temporary(rio_place place, FILE *file, FILE *target);

/* Reports errno as the reason why such a file failed. Returns false. */
bool rio_temporary_failed(rio_place place);

/* ---- Memory --------------------------------------------------------------------------------- */

/* `bytes` is a double so that a product of sizes from a header cannot wrap. */
bool rio_allocate(rio_place place, double bytes, rio_buffer *buffer);
void rio_free_buffer(rio_buffer *buffer);

/* Zeros, of which only the pages that are written take memory. Leaves the message to the caller. */
bool rio_allocate_zeros(double bytes, rio_buffer *buffer);

/* Gives `image` row-major storage with the axes (rows, columns) or (rows, columns, channels). */
bool rio_allocate_image(rio_place place, ridge_type type, int64_t rows, int64_t columns,
                        int64_t channels, rio_array *image);

int64_t rio_element_count(const ridge_array *array);
bool rio_is_row_major(const ridge_array *array);
bool rio_is_column_major(const ridge_array *array);

static inline int64_t rio_channels(const ridge_array *image) {
    return image->ndim > 2 ? image->shape[image->ndim - 1] : 1;
}

static inline unsigned char *rio_row(const ridge_array *image, int64_t row) {
    return (unsigned char *)image->data + row * image->strides[0];
}

/* ---- Conversions: each replaces the array's storage and keeps its order of axes ------------- */

bool rio_swap_bytes(rio_place place, rio_array *array);

/* From the bits of f16 to f32. */
bool rio_widen_halves(rio_place place, rio_array *array);

/* From i8 to i16, and from u32, i64 or u64 to f64. Fails rather than change a value. */
bool rio_widen_to_image_type(rio_place place, rio_array *array);

/* ---- Formats -------------------------------------------------------------------------------- */

/* A whole file in memory. */
typedef struct rio_input {
    rio_place place;
    rio_buffer bytes;
    int threads; /* That a reader may use. 0 counts as 1. */
} rio_input;

/* Decompresses gzip and zstd. After success, release input->bytes with rio_free_buffer. */
bool rio_load(const char *path, rio_input *input, rio_error *error);

/* Fills a zeroed array, which the caller frees on failure. May take over input->bytes. */
typedef bool rio_reader(rio_input *input, rio_array *array);

/* `array` has passed the format's limits. The caller checks the stream when it closes it. */
typedef bool rio_writer(rio_place place, FILE *file, const ridge_array *array, bool has_alpha);

rio_reader rio_read_jpeg, rio_read_npy, rio_read_png, rio_read_text_matrix, rio_read_tiff;
rio_reader rio_read_exact_text, rio_read_npz;
rio_writer rio_write_jpeg, rio_write_npy, rio_write_png, rio_write_tiff;

/* Deflate spends at least 2 bits on a match, which gives at most 258 bytes. */
enum { RIO_DEFLATE_MAX_RATIO = 1032 };

/* Refuses a header whose image needs at least `least_bytes`, if the file is smaller. */
bool rio_check_promise(const rio_input *input, int64_t rows, int64_t columns, double least_bytes);

#endif
