/* What scipy.sparse.save_npz writes: a ZIP archive with a .npy for each of the matrix's arrays.
 * CSR, CSC and COO are used as they are, and the library checks them. DIA and BSR become COO. */
#include "io/matrix/matrix.h"
#include "io/npy.h"
#include "io/zip.h"

enum { SHAPE, DATA, INDICES, INDPTR, ROW, COL, OFFSETS, PARTS };

static const char *const part_names[PARTS] = {"shape.npy", "data.npy", "indices.npy", "indptr.npy",
                                              "row.npy",   "col.npy",  "offsets.npy"};

typedef struct npz {
    rio_place place;
    char format[4];
    int64_t shape[2];
    rio_array parts[PARTS];
} npz;

static bool refuse(const npz *z, const char *what) {
    return RIO_FAIL(z->place,
                    "the sparse matrix's %s is missing or wrong; save it again with "
                    "scipy.sparse.save_npz",
                    what);
}

/* Three letters, as bytes or as UTF-32. */
static bool read_format(npz *z, const rio_input *member) {
    rio_npy_header header;
    RIO_TRY(rio_read_npy_header(member, &header));
    const size_t width = !strcmp(header.descr, "<U3") ? 4 : 1;
    if ((size_t)(member->bytes.data + member->bytes.size - header.end) != 3 * width)
        return refuse(z, "format.npy");
    for (size_t i = 0; i < 3; i++)
        z->format[i] = (char)header.end[i * width];
    return true;
}

static bool read_member(npz *z, rio_zip *zip) {
    int part = 0;
    while (part < PARTS && strcmp(zip->member, part_names[part]) != 0)
        part++;
    if (part < PARTS ? z->parts[part].view.type != 0 : strcmp(zip->member, "format.npy") != 0)
        return true;
    rio_input member = {z->place};
    const bool is_read =
        rio_load_member(zip, &member.bytes) &&
        (RIO_BEGINS_WITH(rio_span_of(&member.bytes), RIO_NPY_MAGIC) || refuse(z, zip->member)) &&
        (part < PARTS ? rio_read_npy(&member, &z->parts[part]) : read_format(z, &member));
    rio_free_buffer(&member.bytes);
    return is_read;
}

static bool has_indices(const npz *z, int part) {
    const ridge_array *view = &z->parts[part].view;
    return (view->ndim == 1 && (view->type == RIDGE_I32 || view->type == RIDGE_I64)) ||
           refuse(z, part_names[part]);
}

static bool has_data(const npz *z, int64_t ndim) {
    const ridge_array *view = &z->parts[DATA].view;
    return (view->type && view->ndim == ndim) || refuse(z, part_names[DATA]);
}

static int64_t length_of(const npz *z, int part) {
    return z->parts[part].view.shape[0];
}

static int64_t index_at(const npz *z, int part, int64_t i) {
    const ridge_array *view = &z->parts[part].view;
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(view->type == RIDGE_I32 ? (void *)&narrow : &wide, rio_row(view, i),
           (size_t)view->strides[0]);
    return narrow + wide;
}

static bool take_arrays(npz *z, ridge_sparse_format format, int rows, int columns,
                        rio_array *array) {
    RIO_TRY(has_indices(z, rows) && has_indices(z, columns) && has_data(z, 1));
    rio_array *parts[] = {&z->parts[rows], &z->parts[columns], &z->parts[DATA]};
    rio_make_coo(z->shape, parts[2]->view.type, 0, array);
    array->sparse.format = format;
    array->sparse.rows = parts[0]->view;
    array->sparse.columns = parts[1]->view;
    array->sparse.values = parts[2]->view;
    for (int i = 0; i < 3; i++) {
        *(i < 2 ? &array->indices[i] : &array->storage) = parts[i]->storage;
        parts[i]->storage = (rio_buffer){0};
    }
    return true;
}

/* With room for all the data. */
static bool start_coo(const npz *z, rio_array *array) {
    const ridge_array *data = &z->parts[DATA].view;
    const double count = (double)rio_element_count(data);
    RIO_TRY(rio_allocate(z->place, count * sizeof(int32_t), &array->indices[0]) &&
            rio_allocate(z->place, count * sizeof(int32_t), &array->indices[1]) &&
            rio_allocate(z->place, count * (double)ridge_type_size(data->type), &array->storage));
    rio_make_coo(z->shape, data->type, 0, array);
    return true;
}

/* Zeros are only padding in these formats. */
static void add_entry(rio_array *array, int64_t row, int64_t column, const void *value) {
    ridge_sparse *coo = &array->sparse;
    const size_t size = (size_t)coo->values.strides[0];
    const int64_t at = coo->values.shape[0];
    if (!memcmp(value, &(uint64_t){0}, size))
        return;
    ((int32_t *)coo->rows.data)[at] = (int32_t)row;
    ((int32_t *)coo->columns.data)[at] = (int32_t)column;
    memcpy(rio_row(&coo->values, at), value, size);
    coo->rows.shape[0] = coo->columns.shape[0] = coo->values.shape[0] = at + 1;
}

static bool read_diagonals(const npz *z, rio_array *array) {
    const ridge_array *data = &z->parts[DATA].view;
    RIO_TRY(has_indices(z, OFFSETS) && has_data(z, 2) &&
            (data->shape[0] == length_of(z, OFFSETS) || refuse(z, part_names[OFFSETS])) &&
            start_coo(z, array));
    for (int64_t k = 0; k < data->shape[0]; k++) {
        const int64_t offset = rl_clamp(index_at(z, OFFSETS, k), -z->shape[0], z->shape[1]);
        const int64_t end = rl_min(rl_min(data->shape[1], z->shape[1]), z->shape[0] + offset);
        for (int64_t column = rl_max(offset, 0); column < end; column++)
            add_entry(array, column - offset, column, rio_row(data, k) + column * data->strides[1]);
    }
    return true;
}

static bool read_blocks(const npz *z, rio_array *array) {
    const ridge_array *data = &z->parts[DATA].view;
    RIO_TRY(has_indices(z, INDICES) && has_indices(z, INDPTR) && has_data(z, 3));
    const int64_t height = data->shape[1], width = data->shape[2];
    if (!height || !width || length_of(z, INDICES) != data->shape[0])
        return refuse(z, part_names[DATA]);
    if (length_of(z, INDPTR) != z->shape[0] / height + 1 || index_at(z, INDPTR, 0))
        return refuse(z, part_names[INDPTR]);
    RIO_TRY(start_coo(z, array));
    for (int64_t row = 0, block = 0; row < z->shape[0] / height; row++) {
        const int64_t end = index_at(z, INDPTR, row + 1);
        if (end < block || end > data->shape[0])
            return refuse(z, part_names[INDPTR]);
        for (; block < end; block++) {
            const int64_t column = index_at(z, INDICES, block);
            if (column < 0 || column >= z->shape[1] / width)
                return refuse(z, part_names[INDICES]);
            for (int64_t i = 0; i < height; i++)
                for (int64_t j = 0; j < width; j++)
                    add_entry(array, row * height + i, column * width + j,
                              rio_row(data, block) + i * data->strides[1] + j * data->strides[2]);
        }
    }
    return true;
}

static bool read_matrix(npz *z, rio_zip *zip, rio_array *array) {
    for (bool is_found = true; is_found;)
        RIO_TRY(rio_next_member(zip, &is_found) && (!is_found || read_member(z, zip)));
    if (!z->format[0])
        return RIO_FAIL(z->place, "the archive is not from scipy.sparse.save_npz; save a dense "
                                  "array with np.save");
    RIO_TRY(has_indices(z, SHAPE));
    if (length_of(z, SHAPE) != 2)
        return RIO_FAIL(z->place, "the sparse array is %" PRId64 "-D; reshape it to a matrix",
                        length_of(z, SHAPE));
    for (int axis = 0; axis < 2; axis++) {
        z->shape[axis] = index_at(z, SHAPE, axis);
        if (z->shape[axis] < 0 || z->shape[axis] > RIDGE_MAX_SPARSE_SIDE)
            return RIO_FAIL(z->place, "the limit for a sparse matrix is %d rows and columns",
                            RIDGE_MAX_SPARSE_SIDE);
    }
    if (z->parts[DATA].view.type == RIDGE_F16)
        RIO_TRY(rio_widen_halves(z->place, &z->parts[DATA]));
    return !strcmp(z->format, "csr")   ? take_arrays(z, RIDGE_SPARSE_CSR, INDPTR, INDICES, array)
           : !strcmp(z->format, "csc") ? take_arrays(z, RIDGE_SPARSE_CSC, INDICES, INDPTR, array)
           : !strcmp(z->format, "coo") ? take_arrays(z, RIDGE_SPARSE_COO, ROW, COL, array)
           : !strcmp(z->format, "dia") ? read_diagonals(z, array)
           : !strcmp(z->format, "bsr") ? read_blocks(z, array)
                                       : refuse(z, "format.npy");
}

bool rio_read_npz(rio_input *input, rio_array *array) {
    npz z = {input->place};
    rio_zip zip;
    const bool is_read = rio_open_zip(input, &zip) && read_matrix(&z, &zip, array);
    rio_close_zip(&zip);
    for (int part = 0; part < PARTS; part++)
        rio_free_array(&z.parts[part]);
    return is_read;
}
