/* Reading an array in whichever format its content shows. */
#include "io/format.h"
#include "io/span.h"

static rio_reader *find_reader(rio_span start) {
    static const struct {
        const char *bytes;
        size_t length;
        rio_reader *read;
    } signatures[] = {
        {"\x89PNG", 4, rio_read_png},   {"\xff\xd8\xff", 3, rio_read_jpeg},
        {"II*\0", 4, rio_read_tiff},    {"MM\0*", 4, rio_read_tiff},
        {"II+\0", 4, rio_read_tiff},    {"MM\0+", 4, rio_read_tiff},
        {"\x93NUMPY", 6, rio_read_npy},
    };
    for (size_t i = 0; i < RIO_COUNT(signatures); i++)
        if (rio_begins_with(start, signatures[i].bytes, signatures[i].length))
            return signatures[i].read;
    const bool is_riff = rio_length(start) >= 12 && RIO_BEGINS_WITH(start, "RIFF");
    return is_riff && !memcmp(start.begin + 8, "WEBP", 4) ? rio_read_webp : NULL;
}

bool rio_looks_like_image(const char *path) {
    const rl_file file = rl_open_file(path, true);
    RIO_TRY(file != RL_NO_FILE);
    char start[16];
    const int64_t count = rl_read_file_at(file, start, sizeof start, 0);
    rl_close_file(file);
    return count > 0 && find_reader((rio_span){start, start + count});
}

static bool refuse_format(rio_input *input, rio_array *array) {
    (void)array;
    return RIO_FAIL(input->place,
                    "it is not a PNG, JPEG, TIFF, WebP or .npy file; convert it to one of those");
}

static bool make_image(rio_place place, rio_array *image) {
    const ridge_array *view = &image->view;
    if (view->ndim < 1 || view->ndim > 4)
        return RIO_FAIL(place,
                        "the array is %" PRId64 "-D; an image has rows, columns and optional "
                        "channels, and a batch has one axis before those three",
                        view->ndim);
    if (!rio_element_count(view))
        return RIO_FAIL(place, "the image is empty: one of its axes has length 0");
    if (image->is_bool)
        rio_add_note(image->note, "bool values were read as u8, 0 and 1");
    return rio_widen_to_image_type(place, image);
}

/* `text_reader` is NULL for an image, and `format` is NULL or where the result will go. */
static bool read_input(rio_input *input, rio_reader *text_reader, const rio_format *format,
                       rio_array *array) {
    rio_reader *read = find_reader(rio_span_of(&input->bytes));
    if (text_reader == rio_read_exact_text && RIO_BEGINS_WITH(rio_span_of(&input->bytes), "PK\3\4"))
        read = rio_read_npz;
    RIO_TRY((read ? read : text_reader ? text_reader : refuse_format)(input, array));
    if (array->view.type == RIDGE_F16 && text_reader != rio_read_text_matrix)
        RIO_TRY(rio_widen_halves(input->place, array));
    if (array->metadata.colours == RIO_CMYK && !(format && format->holds_cmyk))
        RIO_TRY(rio_cmyk_to_rgb(input->place, array));
    if (!text_reader)
        return make_image(input->place, array);
    if (array->metadata.page_count > 1 && rio_channels(&array->view) == 1)
        array->view.ndim = 3;
    return true;
}

static bool read_path(const char *path, rio_reader *text_reader, const rio_format *format,
                      int threads, rio_array *array, rio_error *error) {
    *array = (rio_array){0};
    rio_input input;
    RIO_TRY(rio_load(path, &input, error));
    input.threads = threads;
    const bool done = read_input(&input, text_reader, format, array);
    rio_free_buffer(&input.bytes);
    if (!done)
        rio_free_array(array);
    return done;
}

bool rio_read_array(const char *path, rio_array *array, rio_error *error) {
    return read_path(path, rio_read_text_matrix, NULL, 1, array, error);
}

bool rio_read_matrix(const char *path, int threads, rio_array *matrix, rio_error *error) {
    return read_path(path, rio_read_exact_text, NULL, threads, matrix, error);
}

bool rio_read_image(const char *path, rio_array *image, rio_error *error) {
    return read_path(path, NULL, NULL, 1, image, error);
}

bool rio_read_image_for(const char *path, const rio_format *format, rio_array *image,
                        rio_error *error) {
    return read_path(path, NULL, format, 1, image, error);
}
