/* Writing an array in the format that an extension names. */
#include "io/format.h"
#include "io/matrix/matrix.h"
#include "os/compat.h"

static const rio_format formats[] = {
    {"PNG",
     {"png", "apng"},
     .encode = rio_encode_png,
     .holds_pages = true,
     .holds_alpha = true,
     .max_side = INT32_MAX,
     .max_channels = 4,
     .types = {RIDGE_U8, RIDGE_U16},
     .type_names = "u8 or u16"},
    {"JPEG",
     {"jpg", "jpeg", "jpe", "jfif"},
     .encode = rio_encode_jpeg,
     .holds_cmyk = true,
     .max_side = 65500,
     .max_channels = 3,
     .types = {RIDGE_U8, RIDGE_U8},
     .type_names = "u8"},
    {"TIFF",
     {"tif", "tiff"},
     .encode = rio_encode_tiff,
     .seeks = true,
     .holds_pages = true,
     .holds_alpha = true,
     .holds_cmyk = true,
     .holds_tiff_tags = true,
     .max_side = INT32_MAX,
     .max_channels = UINT16_MAX},
    {"WebP",
     {"webp"},
     .encode = rio_encode_webp,
     .holds_pages = true,
     .holds_alpha = true,
     .max_side = 16383,
     .max_channels = 4,
     .types = {RIDGE_U8, RIDGE_U8},
     .type_names = "u8"},
    {".npy", {"npy"}, rio_write_npy},
    {"Matrix Market", {"mtx", "mm"}, rio_write_market, .is_text = true},
    {"text", {"txt", "dat"}, rio_write_spaced, .is_text = true},
    {"CSV", {"csv"}, rio_write_csv, .is_text = true},
    {"TSV", {"tsv"}, rio_write_tsv, .is_text = true},
};

static const rio_format *find_format(const char *extension, bool for_vector) {
    for (const rio_format *format = formats; format < formats + RIO_COUNT(formats); format++)
        for (size_t i = 0; i < RIO_COUNT(format->extensions) && format->extensions[i]; i++)
            if ((for_vector ? !format->encode : !format->is_text) &&
                !strcasecmp(extension, format->extensions[i]))
                return format;
    return NULL;
}

const rio_format *rio_format_named(const char *extension) {
    return find_format(extension, false);
}

const rio_format *rio_format_of_path(const char *path) {
    return find_format(rio_extension(path), false);
}

const rio_format *rio_vector_format(const char *extension, const char *path) {
    return find_format(extension ? extension : rio_extension(path), true);
}

static const rio_metadata *metadata_of(const rio_output *output) {
    static const rio_metadata none;
    return output->metadata ? output->metadata : &none;
}

static bool check_image(rio_place place, const rio_format *format, const ridge_array *array,
                        const rio_metadata *metadata) {
    if (array->ndim < 2 || array->ndim > 4)
        return RIO_FAIL(place, "%s holds images, not a %" PRId64 "-D array; write .npy",
                        format->name, array->ndim);
    if (!rio_element_count(array))
        return RIO_FAIL(place, "%s cannot hold an empty image; write .npy", format->name);
    if (rio_page_count(array) > 1 && !format->holds_pages)
        return RIO_FAIL(place,
                        "%s holds one image, not a batch of %" PRId64 " pages; write .tif or .npy",
                        format->name, rio_page_count(array));
    const ridge_array page = rio_page_view(array, 0);
    const int64_t channels = page.shape[2];
    const bool is_cmyk = metadata->colours == RIO_CMYK && channels == 4;
    if (!is_cmyk && (channels > format->max_channels || (!format->holds_alpha && channels == 2)))
        return RIO_FAIL(place, "%s cannot hold %" PRId64 " channels%s; write %s", format->name,
                        channels, channels <= 4 ? " (it has no alpha)" : "",
                        channels <= 4 ? ".png, .tif or .npy" : ".npy");
    if (page.shape[0] > format->max_side || page.shape[1] > format->max_side)
        return RIO_FAIL(place, "%s holds at most %" PRId64 " pixels a side; write .npy",
                        format->name, format->max_side);
    if (!rio_format_holds(format, array->type))
        return RIO_FAIL(place, "%s cannot hold %s values; write .tif or .npy, or use --type %s",
                        format->name, ridge_type_name(array->type), format->type_names);
    return true;
}

bool rio_format_holds(const rio_format *format, ridge_type type) {
    return !format->types[0] || type == format->types[0] || type == format->types[1];
}

static bool check_limits(rio_place place, const rio_output *output, const rio_format *format,
                         const ridge_array *array) {
    if (array->type == RIDGE_BF16)
        return RIO_FAIL(place, "%s cannot hold bf16 values; use --type f32", format->name);
    if (format->encode)
        return check_image(place, format, array, metadata_of(output));
    return !format->is_text || array->ndim == 1 || array->ndim == 2 ||
           RIO_FAIL(place, "%s holds a vector or a matrix, not a %" PRId64 "-D array; write .npy",
                    format->name, array->ndim);
}

/* Whether each page is row-major with its channels before its rows, and the pages are in order. */
static bool is_planar(const ridge_array *array) {
    RIO_TRY(array->ndim == 3 || array->ndim == 4);
    const ridge_array page = rio_page_view(array, 0);
    return rio_is_row_major(&(ridge_array){
        .type = array->type,
        .ndim = 4,
        .shape = {rio_page_count(array), page.shape[2], page.shape[0], page.shape[1]},
        .strides = {array->strides[0], page.strides[2], page.strides[0], page.strides[1]}});
}

static bool holds_layout(const rio_output *output, const rio_format *format,
                         const ridge_array *array) {
    if (rio_is_row_major(array))
        return true;
    if (format->encode)
        return format->holds_tiff_tags && metadata_of(output)->is_planar && is_planar(array);
    return !format->is_text && rio_is_column_major(array);
}

bool rio_plan_array(const rio_output *output, const rio_format *format, ridge_type type,
                    ridge_array *array, rio_error *error) {
    if (!holds_layout(output, format, array))
        memset(array->strides, 0, sizeof array->strides);
    array->type = type;
    return check_limits((rio_place){output->name, error}, output, format, array);
}

void rio_note_losses(const rio_output *output, const rio_format *format,
                     char note[RIO_NOTE_BYTES]) {
    const rio_metadata *metadata = metadata_of(output);
    if (rio_is_georeferenced(metadata) && !format->holds_tiff_tags)
        rio_add_note(note, "%s cannot hold the georeference, as .tif does", format->name);
    if (metadata->orientation && !format->encode)
        rio_add_note(note, "%s cannot hold orientation %d, so the result may look turned",
                     format->name, metadata->orientation);
    if (metadata->alpha == RIO_PREMULTIPLIED_ALPHA && !format->encode)
        rio_add_note(note, "the colours are premultiplied by alpha, as they were stored");
}

static bool write_to(rio_place place, FILE *file, const rio_format *format,
                     const ridge_array *array, const rio_metadata *metadata) {
    if (!format->encode)
        return format->write(place, file, array, false);
    if (metadata->alpha != RIO_PREMULTIPLIED_ALPHA || format->holds_tiff_tags)
        return format->encode(place, file, array, metadata);
    rio_array straight = {0};
    const bool written = rio_unpremultiply(place, array, metadata, &straight) &&
                         format->encode(place, file, &straight.view, metadata);
    rio_free_array(&straight);
    return written;
}

bool rio_write_array(rio_output *output, const rio_format *format, const ridge_array *array,
                     bool has_alpha, rio_error *error) {
    (void)has_alpha;
    const rio_place place = {output->name, error};
    RIO_TRY(check_limits(place, output, format, array));
    if (!holds_layout(output, format, array))
        return RIO_FAIL(place, "the array's strides are not those that rio_plan_array chose");
    if (!format->seeks || output->temporary[0])
        return write_to(place, output->file, format, array, metadata_of(output));

    /* A pipe cannot seek, so the file is made elsewhere first. */
    FILE *spool;
    RIO_TRY(rio_open_temporary(place, &spool));
    const bool written = write_to(place, spool, format, array, metadata_of(output)) &&
                         rio_copy_temporary(place, spool, output->file);
    fclose(spool);
    return written;
}
