/* ridgeline._core: the library's calls, for the package's functions to pass their arguments to.
 *
 * A function that returns bool, or an object, has set a Python exception if it returns false or
 * NULL. */
#ifndef PY_CORE_H
#define PY_CORE_H

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL py_numpy_api
#ifndef PY_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "base/common.h"
#include "base/names.h"

#include <stdlib.h>
#include <string.h>

#define PY_FAIL(type, ...) (PyErr_Format(type, __VA_ARGS__), false)

/* ---- call.c ---- */

/* A context, which belongs to one Python thread and one GPU. */
typedef struct py_session {
    struct thread_data *thread;
    struct py_session *next;
    ridge_context *context;
    int64_t gpu_index;
    bool is_busy;
    PyObject *expressions, *queries; /* What it has parsed: see parsed.c. */
} py_session;

/* One call from Python. Its arrays come first, since they decide its GPU and stream. */
typedef struct py_call {
    ridge_settings settings;
    int64_t gpu_index;
    bool must_wait;    /* An array on the GPU has an owner that does not use the call's stream. */
    bool keeps_report; /* It is a chore, which report() passes over. */
    bool takes_halves; /* Its arrays may be f16 and bf16. */
    PyObject *held;    /* NULL, or a list of what must outlast the call. */
    py_session *session;
    ridge_context *context;
    ridge_array named_kernel;
    PyThreadState *thread;
    double next_signal_check;
} py_call;

/* Each has its number of arguments, after which comes a dictionary of the common options. */
#define PY_FUNCTIONS(X)                                                                            \
    X(conv, 12)                                                                                    \
    X(gaussian, 10)                                                                                \
    X(window, 13)                                                                                  \
    X(psnr, 3)                                                                                     \
    X(ssim, 20)                                                                                    \
    X(ssim_gradient, 20)                                                                           \
    X(tensor_ssim_plan, 4)                                                                         \
    X(tensor_ssim, 10)                                                                             \
    X(tensor_conv, 7)                                                                              \
                                                                                                   \
    X(named_kernel, 1)                                                                             \
    X(tetra_volumes, 7)                                                                            \
    X(tetra_sums, 4)                                                                               \
    X(mesh_properties, 7)                                                                          \
    X(mesh_add, 3)                                                                                 \
    X(mesh_finish, 4)                                                                              \
    X(matvec, 7)                                                                                   \
    X(solve, 8)                                                                                    \
    X(analyse, 1)                                                                                  \
    X(analyse_transpose, 1)                                                                        \
    X(parse, 2)                                                                                    \
    X(evaluate, 6)                                                                                 \
    X(mentions, 2)                                                                                 \
    X(are_plain_arrays, 1)                                                                         \
    X(query_columns, 6)                                                                            \
    X(query_arrow, 4)                                                                              \
    X(batches_from_columns, 1)                                                                     \
    X(batches_to_columns, 1)                                                                       \
    X(batches_to_stream, 1)                                                                        \
    X(allocate_on_gpu, 2)                                                                          \
    X(allocate_pinned, 1)                                                                          \
    X(to_dlpack, 7)                                                                                \
    X(outline, 2)                                                                                  \
    X(narrow, 2)                                                                                   \
    X(copy, 3)                                                                                     \
    X(report, 0)                                                                                   \
    X(synchronize, 0)                                                                              \
    X(measure_roofs, 0)

typedef PyObject *py_function(py_call *call, PyObject *const *arguments);
#define DECLARE(name, count) py_function py_##name;
PY_FUNCTIONS(DECLARE)
#undef DECLARE

PyObject *py_enter(py_function *function, PyObject *const *arguments, PyObject *options);

/* Gives the call its session and context. */
bool py_begin(py_call *call);

/* Makes the library's latest report the call's, whatever it goes on to run. */
bool py_keep_report(py_call *call);

/* Takes over `object`, which may be NULL after a failure, and returns it until the call ends. */
PyObject *py_hold(py_call *call, PyObject *object);

/* Raises the exception for a status, with the context's message. */
bool py_check(ridge_context *context, ridge_status status);
bool py_raise(ridge_status status, const char *message, int64_t row);

/* Makes a library call under the call's settings and without the GIL, and checks its status. */
#define PY_RUN(call, status) (py_release_gil(call), py_regain_gil(call, (status)))
void py_release_gil(py_call *call);
bool py_regain_gil(py_call *call, ridge_status status);

/* ---- report.c ---- */

PyObject *py_report_of(ridge_context *context);

/* ---- options.c ----
 * Each leaves *value alone if the object is None. */

/* `choices` is as in the command's help, such as "same|full|valid". The first is `first`. */
bool py_choice(PyObject *object, const char *name, const char *choices, int first, int *value);
bool py_flag(PyObject *object, bool *value);
bool py_real(PyObject *object, const char *name, double *value);
/* These two refuse 0, which the library would take for the default. */
bool py_positive(PyObject *object, const char *name, double *value);
bool py_count(PyObject *object, const char *name, int64_t most, int64_t *value);
bool py_reals(PyObject *object, const char *name, int count, double *values);
bool py_type(PyObject *object, const char *name, ridge_type *value);
bool py_any_type(PyObject *object, const char *name, ridge_type *value); /* f16 and bf16 too. */
bool py_common_options(PyObject *options, ridge_settings *settings);

/* The UTF-8 of a str without NUL characters, which lasts as long as the object. */
const char *py_text(PyObject *object, const char *name);

/* ---- operands.c ---- */

typedef struct py_operand {
    ridge_array view;
    bool is_bool;
    PyObject *object; /* For an output, the array that it is written to. */
    PyObject *kind;   /* An array of the library that results should come in; NULL for NumPy. */
} py_operand;

#define PY_PINNED_CAPSULE "ridgeline.pinned"

/* 0 if it is none of ours. Only the second knows f16 and bf16. */
ridge_type py_type_of(const PyArray_Descr *dtype);
ridge_type py_any_type_of(const PyArray_Descr *dtype);

/* `found` is NULL, or what the array holds instead. */
bool py_refuse_type(const py_call *call, const char *name, PyObject *found);

/* Calls a function of ridgeline._kinds, with arguments as for Py_BuildValue, in brackets. */
PyObject *py_ask(py_call *call, const char *function, const char *format, ...);

/* Describes the memory of a NumPy array of any dtype, and leaves the type 0 if it is not ours. */
bool py_view_numpy(PyObject *object, const char *name, bool is_written, py_operand *operand);

bool py_input(py_call *call, PyObject *object, const char *name, py_operand *operand);

/* The caller's array for a result. It may hold truth values only if `is_bool`. */
bool py_target(py_call *call, PyObject *object, const char *name, bool is_bool,
               py_operand *operand);

/* Makes a dense array like out->view, ->is_bool and ->kind. */
bool py_allocate(py_call *call, py_operand *out);

/* Memory for the call: a dense array of `type`, with the shape, device and order of `like`. */
bool py_temporary(py_call *call, const py_operand *like, ridge_type type, ridge_array *view);

/* Refuses an array whose shape is not that of `model`. */
bool py_check_shape(const char *name, const ridge_array *array, const char *model_name,
                    const ridge_array *model);

/* py_target, or py_allocate if `given` is None. `type` is the option of that name. */
bool py_output(py_call *call, PyObject *given, PyObject *type, py_operand *out);

/* A new reference to an output, in the caller's kind. */
PyObject *py_deliver(py_call *call, const py_operand *out);

/* The shape, the dtype, and the strides of a dense array with the same order of axes. */
PyObject *py_outline_of(const py_operand *operand);

/* A NumPy array of the values, with `rows` 0 for a vector. */
PyObject *py_doubles(const double *values, int64_t rows, int64_t columns);

/* ---- convert.c ----
 * Those that take the call need its context. */

bool py_is_empty(const ridge_array *array);

/* Whether no magnitude in an array of integers needs more than so many bits. */
bool py_fits_bits(py_call *call, const ridge_array *array, int bits, bool *fits);

/* Copies numbers into a float type, or into an integer type that holds them. */
bool py_convert(py_call *call, const py_operand *source, const ridge_array *target);

/* Lets an input of truth values be read as the numbers 0 and 1, whatever its bytes are. */
bool py_normalise_bools(py_call *call, py_operand *operand);

/* Points an input's view at the same numbers in `type`, or refuses one that would change. */
bool py_widen(py_call *call, const char *name, ridge_type type, py_operand *operand);

/* From f64 to i8, u32, i64 or u64, as ridge_conv stores its own integer types. */
bool py_round_and_saturate(py_call *call, const ridge_array *values, ridge_rounding rounding,
                           const ridge_array *out);

/* ---- axes.c ---- */

/* How many axes the caller's images have, and which of them the library takes last. Zeroed,
 * it stands for arrays that the library takes as they are. */
typedef struct py_axes {
    int ndim, channel;
} py_axes;

/* Without a `channel_axis`, a last axis that is too long for channels is refused, unless the image
 * has four axes and the caller `expects_nchw`. */
bool py_read_axes(PyObject *channel_axis, const char *name, const ridge_array *image,
                  bool expects_nchw, py_axes *axes);

/* The same for volumes, of which one with three axes has no channels. */
bool py_read_volume_axes(PyObject *channel_axis, const char *name, const ridge_array *volume,
                         py_axes *axes);

/* The option `axes`, which leaves a count of 0 if it is None. */
bool py_read_window_axes(PyObject *given, PyObject *channel_axis, const ridge_array *image,
                         ridge_axes *axes);

/* One number for all of those axes, or a sequence with one for each. */
bool py_per_axis(PyObject *given, const char *name, const ridge_axes *axes, double *values);
bool py_wholes_per_axis(PyObject *given, const char *name, const ridge_axes *axes, int64_t *values);

/* Leaves an array of any other number of axes alone. */
void py_vector_as_row(ridge_array *array);

void py_to_library_order(py_axes axes, ridge_array *array);
void py_to_callers_order(py_axes axes, ridge_array *array);

/* ---- images.c ---- */

/* The type that the library computes on for an image of this one. */
ridge_type py_image_type(ridge_type type);

/* py_input that also takes 16-bit floats, as f32. */
bool py_image(py_call *call, PyObject *object, const char *name, py_operand *image);

/* `choices` and `first` are as for py_choice. */
bool py_border(PyObject *object, const char *choices, ridge_border *value);

/* The options border and fill of a filter, and its option round. */
bool py_read_border(PyObject *named, PyObject *given_fill, ridge_border *border, double *fill);
bool py_read_rounding(PyObject *given, ridge_rounding *rounding);

/* Has `run` write the output, or if the library does not store its type an array of f64 first. */
typedef bool py_filter(py_call *call, void *argument, ridge_array *out);
bool py_fill_image(py_call *call, py_filter *run, void *argument, ridge_rounding rounding,
                   const py_operand *out);

/* A matrix, from an array or a name, for images with these axes. Needs the call's context. */
bool py_weights(py_call *call, PyObject *object, const char *name, py_axes axes,
                ridge_array *weights);

/* ---- ssim.c, conv.c ---- */

/* How many arguments py_read_ssim_options reads. The last is the window, which it leaves alone. */
enum { PY_SSIM_OPTIONS = 15 };

typedef struct py_ssim_options {
    ridge_ssim_options options;
    ridge_array window;
    double scale_weights[RIDGE_MAX_SSIM_SCALES];
} py_ssim_options;

bool py_read_ssim_options(PyObject *const *arguments, py_ssim_options *read);

/* From shape, anchor, border and fill. */
bool py_read_conv_options(PyObject *const *arguments, const ridge_array *kernel,
                          ridge_conv_options *options);

/* ---- sparse.c ---- */

/* It is sparse if that has a format, and otherwise all in `values`. */
typedef struct py_matrix {
    py_operand values;
    ridge_sparse sparse;
    bool transpose; /* As asked for, unless the matrix is the `T` of an analysis. */
} py_matrix;

/* The second needs the call's context. */
bool py_read_matrix(py_call *call, PyObject *object, bool transpose, py_matrix *matrix);
bool py_ready_matrix(py_call *call, py_matrix *matrix);

/* For a call that cannot transpose: the sparse matrix, with `transpose` applied. */
ridge_sparse py_oriented(const py_matrix *matrix);

/* ---- dlpack.c ---- */

bool py_view_dlpack(py_call *call, PyObject *capsule, const char *name, bool is_written,
                    py_operand *operand);

/* ---- parsed.c ---- */

/* The query or expression for `text`, a str or a tuple of stages, with the parameters in the
 * dictionary set, if there is one. It lasts for the call, and the session keeps it for the next if
 * `is_kept`. */
ridge_query *py_parsed(py_call *call, PyObject *text, bool is_expression, PyObject *parameters,
                       bool is_kept);

/* ---- columns.c ---- */

/* Memory that lasts for the call, zeroed. */
void *py_scratch(py_call *call, int64_t count, size_t size);

/* Describes a dictionary of vectors. With a query, only the columns that it uses are described and
 * counted, and the names of the others follow them. *kind is as in py_operand. */
bool py_table(py_call *call, PyObject *columns, const ridge_query *query, bool is_written,
              ridge_table *table, PyObject **kind);

/* New arrays for a result. */
typedef struct py_columns {
    ridge_table table;
    py_operand *values, *nulls;
} py_columns;

bool py_allocate_columns(py_call *call, const ridge_column *like, int64_t count, int64_t rows,
                         PyObject *kind, py_columns *made);

/* Adds to a dictionary by the name of a result's column, which must be new. */
bool py_add_named(PyObject *columns, const char *name, PyObject *value);

/* A dictionary of their first `rows` rows. */
PyObject *py_deliver_columns(py_call *call, const py_columns *made, int64_t rows);

/* A dictionary of NumPy copies of a host table's dense columns. */
PyObject *py_copy_columns(py_call *call, const ridge_table *table);

#endif
