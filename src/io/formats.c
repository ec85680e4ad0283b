/* Choosing a format: by content to read, by extension to write. */
#include "io/internal.h"
#include "io/matrix/matrix.h"

#include <string.h>
#include <strings.h>

/* ---- Reading -------------------------------------------------------------------------------- */

static const struct {
    const char *bytes;
    size_t length;
    rio_reader *read;
} signatures[] = {
    {"\x89PNG", 4, rio_read_png},   {"\xff\xd8\xff", 3, rio_read_jpeg}, {"II*\0", 4, rio_read_tiff},
    {"MM\0*", 4, rio_read_tiff},    {"II+\0", 4, rio_read_tiff},        {"MM\0+", 4, rio_read_tiff},
    {"\x93NUMPY", 6, rio_read_npy},
};

static bool read_any(rio_input *input, rio_reader *otherwise, rio_array *array) {
    for (size_t i = 0; i < RIO_COUNT(signatures); i++)
        if (input->bytes.size >= signatures[i].length &&
            !memcmp(input->bytes.data, signatures[i].bytes, signatures[i].length))
            return signatures[i].read(input, array);
    return otherwise(input, array);
}

static bool refuse_format(rio_input *input, rio_array *array) {
    (void)array;
    return RIO_FAIL(input->place,
                    "it is not a PNG, JPEG, TIFF or .npy file; convert it to one of those");
}

static bool make_image(rio_place place, rio_array *image) {
    ridge_array *view = &image->view;
    if (view->ndim == 3 && view->shape[2] == 1)
        view->ndim = 2;
    if (view->ndim < 2 || view->ndim > 4)
        return RIO_FAIL(place,
                        "the array is %" PRId64 "-D; an image has rows, columns and optional "
                        "channels, and a batch has one axis before those three",
                        view->ndim);
    if (!rio_element_count(view))
        return RIO_FAIL(place, "the image is empty: one of its axes has length 0");
    return rio_widen_to_image_type(place, image);
}

static bool read_path(const char *path, rio_reader *otherwise, bool as_image, rio_array *array,
                      rio_error *error) {
    *array = (rio_array){0};
    rio_input input;
    RIO_TRY(rio_load(path, &input, error));
    const bool done =
        read_any(&input, otherwise, array) && (!as_image || make_image(input.place, array));
    rio_free_buffer(&input.bytes);
    if (!done)
        rio_free_array(array);
    return done;
}

bool rio_read_array(const char *path, rio_array *array, rio_error *error) {
    return read_path(path, rio_read_text_matrix, false, array, error);
}

bool rio_read_matrix(const char *path, rio_array *matrix, rio_error *error) {
    return read_path(path, rio_read_exact_text, false, matrix, error);
}

bool rio_read_image(const char *path, rio_array *image, rio_error *error) {
    return read_path(path, refuse_format, true, image, error);
}

/* ---- Writing -------------------------------------------------------------------------------- */

struct rio_format {
    const char *name;
    const char *extensions[2];
    rio_writer *write;
    bool seeks, lacks_alpha;
    bool holds_any_array,
        is_text; /* If neither, it holds one row-major image within the limits below. */
    int64_t max_side, max_channels;
    ridge_type types[2]; /* Zeros for any type. */
    const char *type_names;
};

static const rio_format formats[] = {
    {"PNG",
     {"png", "png"},
     rio_write_png,
     .max_side = INT32_MAX,
     .max_channels = 4,
     .types = {RIDGE_U8, RIDGE_U16},
     .type_names = "u8 or u16"},
    {"JPEG",
     {"jpg", "jpeg"},
     rio_write_jpeg,
     .max_side = 65500,
     .max_channels = 3,
     .lacks_alpha = true,
     .types = {RIDGE_U8, RIDGE_U8},
     .type_names = "u8"},
    {"TIFF",
     {"tif", "tiff"},
     rio_write_tiff,
     .seeks = true,
     .max_side = INT32_MAX,
     .max_channels = UINT16_MAX},
    {".npy", {"npy", "npy"}, rio_write_npy, .holds_any_array = true},
    {"Matrix Market", {"mtx", "mm"}, rio_write_market, .is_text = true},
    {"text", {"txt", "dat"}, rio_write_spaced, .is_text = true},
    {"CSV", {"csv", "csv"}, rio_write_csv, .is_text = true},
    {"TSV", {"tsv", "tsv"}, rio_write_tsv, .is_text = true},
};

static const rio_format *find_format(const char *extension, bool for_vector) {
    for (size_t i = 0; i < RIO_COUNT(formats); i++)
        if ((formats[i].holds_any_array || formats[i].is_text == for_vector) &&
            (!strcasecmp(extension, formats[i].extensions[0]) ||
             !strcasecmp(extension, formats[i].extensions[1])))
            return &formats[i];
    return NULL;
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : "";
}

const rio_format *rio_format_named(const char *extension) {
    return find_format(extension, false);
}

const rio_format *rio_format_of_path(const char *path) {
    return find_format(extension_of(path), false);
}

const rio_format *rio_vector_format(const char *extension, const char *path) {
    return find_format(extension ? extension : extension_of(path), true);
}

static bool check_limits(rio_place place, const rio_format *format, const ridge_array *array) {
    if (format->holds_any_array)
        return true;
    if (format->is_text)
        return array->ndim == 1 || array->ndim == 2 ||
               RIO_FAIL(place,
                        "%s holds a vector or a matrix, not a %" PRId64 "-D array; write .npy",
                        format->name, array->ndim);
    if (array->ndim != 2 && array->ndim != 3)
        return RIO_FAIL(place, "%s holds one image, not a %" PRId64 "-D array; write .npy",
                        format->name, array->ndim);
    const int64_t channels = rio_channels(array);
    if (channels > format->max_channels || (format->lacks_alpha && channels == 2))
        return RIO_FAIL(place, "%s cannot hold %" PRId64 " channels%s; write %s", format->name,
                        channels, channels <= 4 ? " (it has no alpha)" : "",
                        channels <= 4 ? ".png, .tif or .npy" : ".npy");
    if (array->shape[0] > format->max_side || array->shape[1] > format->max_side)
        return RIO_FAIL(place, "%s holds at most %" PRId64 " pixels a side; write .npy",
                        format->name, format->max_side);
    if (format->types[0] && array->type != format->types[0] && array->type != format->types[1])
        return RIO_FAIL(place, "%s cannot hold %s values; write .tif or .npy, or use --type %s",
                        format->name, ridge_type_name(array->type), format->type_names);
    return true;
}

static bool holds_layout(const rio_format *format, const ridge_array *array) {
    return rio_is_row_major(array) || (format->holds_any_array && rio_is_column_major(array));
}

bool rio_plan_array(const rio_output *output, const rio_format *format, ridge_type type,
                    ridge_array *array, rio_error *error) {
    if (!holds_layout(format, array))
        memset(array->strides, 0, sizeof array->strides);
    array->type = type;
    return check_limits((rio_place){output->name, error}, format, array);
}

static bool copy_from_start(FILE *source, FILE *target) {
    RIO_TRY(!fseeko(source, 0, SEEK_SET));
    char block[65536];
    for (size_t size; (size = fread(block, 1, sizeof block, source));)
        RIO_TRY(fwrite(block, 1, size, target) == size);
    return !ferror(source);
}

bool rio_write_array(rio_output *output, const rio_format *format, const ridge_array *array,
                     bool has_alpha, rio_error *error) {
    const rio_place place = {output->name, error};
    RIO_TRY(check_limits(place, format, array));
    if (!holds_layout(format, array))
        return RIO_FAIL(place, "the array's strides are not those that rio_plan_array chose");
    if (!format->seeks || output->temporary[0])
        return format->write(place, output->file, array, has_alpha);

    /* A pipe cannot seek, so the file is made elsewhere first. */
    FILE *spool = tmpfile();
    if (!spool)
        return rio_write_failed(place);
    const bool written = format->write(place, spool, array, has_alpha) &&
                         (copy_from_start(spool, output->file) || rio_write_failed(place));
    fclose(spool);
    return written;
}
