/* Vectors and matrices as text. A vector is one column. */

#include "io/matrix/matrix.h"

static ridge_array as_matrix(const ridge_array *array) {
    ridge_array matrix = *array;
    if (array->ndim == 1)
        matrix.shape[1] = 1;
    return matrix;
}

/* Runs through axis `inner` first, and puts `separator` between its elements. */
static bool write_elements(rio_place place, FILE *file, const ridge_array *array, int inner,
                           char separator) {
    const ridge_array matrix = as_matrix(array);
    for (int64_t i = 0; i < matrix.shape[!inner]; i++)
        for (int64_t j = 0; j < matrix.shape[inner]; j++) {
            char text[RIO_NUMBER_BYTES + 1];
            const char *element =
                (const char *)matrix.data + i * matrix.strides[!inner] + j * matrix.strides[inner];
            char *end = rio_print_number(text, matrix.type, element);
            *end++ = j + 1 < matrix.shape[inner] ? separator : '\n';
            if (!fwrite(text, (size_t)(end - text), 1, file))
                return rio_write_failed(place);
        }
    return true;
}

bool rio_write_spaced(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    return write_elements(place, file, array, 1, ' ');
}

bool rio_write_csv(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    return write_elements(place, file, array, 1, ',');
}

bool rio_write_tsv(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    return write_elements(place, file, array, 1, '\t');
}

bool rio_write_market(rio_place place, FILE *file, const ridge_array *array, bool has_alpha) {
    (void)has_alpha;
    const ridge_array matrix = as_matrix(array);
    fprintf(file, "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
            rl_is_integer(matrix.type) ? "integer" : "real", matrix.shape[0], matrix.shape[1]);
    return write_elements(place, file, array, 0, '\n');
}
