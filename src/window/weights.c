/* Reading the weights of a sliding window, and recognising separable ones. */
#include "window/weights.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

ridge_status rl_check_weights(ridge_context *context, const char *name,
                              const ridge_array *weights) {
    return rl_check_weights_of(context, name, weights, 2);
}

ridge_status rl_check_weights_of(ridge_context *context, const char *name,
                                 const ridge_array *weights, int64_t ndim) {
    RL_TRY(rl_check_shape(context, name, weights));
    if (weights->ndim != ndim)
        return RL_REFUSE(context, "%s has %" PRId64 " dimension(s); it must %s", name,
                         weights->ndim,
                         ndim == 1   ? "be a vector"
                         : ndim == 2 ? "be a matrix"
                                     : "have one for each axis that it slides along");
    if (!rl_element_count(weights))
        return RL_REFUSE(context, "%s is empty: its shape is %s", name,
                         rl_format_shape(weights).text);
    if (rl_element_count(weights) > RIDGE_MAX_KERNEL_WEIGHTS)
        return RL_REFUSE(context, "%s is %s; the limit is %d weights", name,
                         rl_format_shape(weights).text, RIDGE_MAX_KERNEL_WEIGHTS);
    return RIDGE_OK;
}

static ridge_status refuse_weight(ridge_context *context, const char *name, int64_t ndim,
                                  const int64_t *index, double weight, bool is_f64) {
    char place[32 * RIDGE_MAX_WINDOW_AXES];
    for (int axis = 0, used = 0; axis < ndim; axis++)
        used += snprintf(place + used, 32, "%s%s%" PRId64, axis ? ", " : "",
                         ndim == 2 ? (axis ? "column " : "row ")
                         : axis    ? ""
                                   : "index ",
                         index[axis]);
    return RL_REFUSE(context, "%s has %g at %s; weights must be finite in %s", name, weight, place,
                     is_f64 ? "f64" : "f32");
}

static ridge_status read_host_weights(ridge_context *context, const char *name,
                                      const ridge_array *given, const int *order, bool flipped,
                                      bool is_f64, double *weights) {
    const double largest = is_f64 ? DBL_MAX : FLT_MAX;
    const int64_t count = rl_element_count(given), last = given->ndim - 1;
    const int64_t length = given->shape[order[last]], stride = given->strides[order[last]];
    int64_t index[RIDGE_MAX_WINDOW_AXES] = {0};
    for (int64_t first = 0; first < count; first += length) {
        const char *line = given->data;
        for (int i = 0; i < last; i++)
            line += index[order[i]] * given->strides[order[i]];
        for (int64_t x = 0; x < length; x++) {
            const double weight = rl_read_element(line + x * stride, given->type);
            if (!(fabs(weight) <= largest)) {
                index[order[last]] = x;
                return refuse_weight(context, name, given->ndim, index, weight, is_f64);
            }
            weights[flipped ? count - 1 - first - x : first + x] = weight;
        }
        for (int64_t i = last; i-- > 0 && ++index[order[i]] == given->shape[order[i]];)
            index[order[i]] = 0;
    }
    return RIDGE_OK;
}

ridge_status rl_read_weights(ridge_context *context, const char *name, const ridge_array *given,
                             const int *order, bool flipped, bool is_f64, double *weights) {
    ridge_array host;
    RL_TRY(rl_mirror(context, name, given, &host));
    const ridge_status status =
        read_host_weights(context, name, &host, order, flipped, is_f64, weights);
    rl_release_mirror(context, given, &host);
    return status;
}

void rl_narrow_weights(double *weights, int64_t count, bool is_f64) {
    for (int64_t i = 0; i < count && !is_f64; i++) {
        const float rounded = (float)weights[i];
        memcpy((char *)weights + i * (int64_t)sizeof rounded, &rounded, sizeof rounded);
    }
}

/* The largest odd whole number that divides every weight's significand. */
static double odd_divisor(const double *weights, int64_t count) {
    uint64_t divisor = 0;
    for (int64_t i = 0; i < count && divisor != 1; i++) {
        int exponent;
        uint64_t odd = (uint64_t)ldexp(fabs(frexp(weights[i], &exponent)), DBL_MANT_DIG);
        if (odd)
            odd >>= __builtin_ctzll(odd);
        while (odd) {
            const uint64_t remainder = divisor % odd;
            divisor = odd;
            odd = remainder;
        }
    }
    return (double)divisor;
}

/* A factor that is subnormal in the arithmetic type would lose digits that the product has. */
static bool is_usable(double value, bool is_f64) {
    return value == 0 || (is_f64 ? isnormal(value) : isnormal((float)value));
}

bool rl_factor_matrix(const double *matrix, int64_t rows, int64_t columns, bool is_f64,
                      double *column, double *row) {
    const int64_t count = rows * columns;
    int64_t pivot = 0;
    for (int64_t i = 1; i < count; i++)
        if (fabs(matrix[i]) > fabs(matrix[pivot]))
            pivot = i;
    if (matrix[pivot] == 0)
        return false;

    /* Dividing the pivot's row by its greatest common divisor leaves the other factor whole.
     * Scaling it to a total below 1, by a power of two, keeps the first pass from overflowing. */
    const double *pivot_row = matrix + pivot / columns * columns;
    const double divisor = odd_divisor(pivot_row, columns);
    double total = 0;
    for (int64_t j = 0; j < columns; j++)
        total += fabs(pivot_row[j] / divisor);
    int exponent;
    frexp(total, &exponent);
    for (int64_t j = 0; j < columns; j++) {
        row[j] = ldexp(pivot_row[j] / divisor, -exponent);
        if (!is_usable(row[j], is_f64))
            return false;
    }

    /* Two short sums round less than one long one. Part of what that saves of the error bound
     * pays for the mismatch allowed here. */
    const double roundings = (double)rl_clamp(count - rows - columns - 2, 0, 64);
    const double tolerance = roundings * (is_f64 ? DBL_EPSILON : FLT_EPSILON) / 2;
    for (int64_t i = 0; i < rows; i++) {
        const double *weights = matrix + i * columns;
        column[i] = weights[pivot % columns] / row[pivot % columns];
        if (!is_usable(column[i], is_f64))
            return false;
        for (int64_t j = 0; j < columns; j++)
            if (!(fabs(column[i] * row[j] - weights[j]) <= tolerance * fabs(weights[j])))
                return false;
    }
    return true;
}

/* The second pass has its own loads and stores, which a small window does not repay. */
static bool worth_separating(int64_t rows, int64_t columns) {
    return rows * columns > 2 * (rows + columns) + 8;
}

/* The matrix is in the scratch memory, with room for the values after it. */
static void derive_values(double *matrix, int64_t rows, int64_t columns, bool may_separate,
                          bool is_f64, rl_weights *weights) {
    double *values = matrix + rows * columns;
    const bool separable =
        may_separate && rl_factor_matrix(matrix, rows, columns, is_f64, values, values + rows);
    if (!separable)
        memcpy(values, matrix, (size_t)(rows * columns) * sizeof *values);
    *weights = (rl_weights){rows,
                            columns,
                            matrix,
                            values,
                            separable ? rows + columns : rows * columns,
                            separable,
                            values + rows * columns};
    rl_narrow_weights(values, weights->count, is_f64);
}

ridge_status rl_prepare_weights(ridge_context *context, const char *name, const ridge_array *given,
                                rl_weights_use use, rl_weights *weights) {
    const int64_t rows = given->shape[use.transposed], columns = given->shape[!use.transposed];
    const int64_t bytes = rows * columns * (int64_t)sizeof(double);
    const bool may_separate = !use.stays_whole && worth_separating(rows, columns);
    const int64_t factor_bytes = may_separate ? (rows + columns) * (int64_t)sizeof(double) : 0;
    const int64_t spare_bytes = rl_max(use.spare_bytes, factor_bytes);
    RL_TRY(rl_reserve(context, &context->operation_scratch, 2 * bytes + spare_bytes));
    double *matrix = context->operation_scratch.data;
    RL_TRY(rl_read_weights(context, name, given,
                           (int[RIDGE_MAX_WINDOW_AXES]){use.transposed, !use.transposed},
                           use.flipped, use.is_f64, matrix));
    derive_values(matrix, rows, columns, may_separate, use.is_f64, weights);
    return RIDGE_OK;
}

ridge_status rl_prepare_factors(ridge_context *context, const double *column, int64_t rows,
                                const double *row, int64_t columns, bool is_f64,
                                rl_weights *weights) {
    const bool separates = worth_separating(rows, columns);
    const int64_t count = separates ? rows + columns : rows * columns;
    RL_TRY(rl_reserve(context, &context->operation_scratch, 3 * count * (int64_t)sizeof(double)));
    double *exact = context->operation_scratch.data, *values = exact + count;
    if (!separates) {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                exact[i * columns + j] = column[i] * row[j];
        derive_values(exact, rows, columns, false, is_f64, weights);
        return RIDGE_OK;
    }
    memcpy(exact, column, (size_t)rows * sizeof *exact);
    memcpy(exact + rows, row, (size_t)columns * sizeof *exact);
    double total = 0;
    for (int64_t j = 0; j < columns; j++)
        total += fabs(row[j]);
    int exponent = 0;
    frexp(total, &exponent);
    const double scale = ldexp(1, (int)rl_clamp(exponent, 0, FLT_MAX_EXP - 1));
    for (int64_t i = 0; i < count; i++)
        values[i] = exact[i] * (i < rows ? scale : 1 / scale);
    rl_narrow_weights(values, count, is_f64);
    *weights = (rl_weights){rows, columns, NULL, values, count, true, values + count, exact};
    return RIDGE_OK;
}

bool rl_are_equal(const double *values, int64_t count) {
    return !memcmp(values, values + 1, (size_t)(count - 1) * sizeof *values);
}

bool rl_is_uniform(const rl_weights *weights) {
    return weights->matrix ? rl_are_equal(weights->matrix, weights->rows * weights->columns)
                           : rl_are_equal(weights->factors, weights->rows) &&
                                 rl_are_equal(weights->factors + weights->rows, weights->columns);
}

void rl_scale_for_columns_first(const rl_weights *weights, bool is_f64, void *values) {
    double total = 0;
    for (int64_t i = 0; i < weights->rows; i++)
        total += fabs(rl_value_at(weights, is_f64, i));
    int exponent = 0;
    frexp(total, &exponent);
    const double scale = ldexp(1, (int)rl_clamp(exponent, 0, FLT_MAX_EXP - 1));
    double *scaled = values;
    for (int64_t i = 0; i < weights->count; i++)
        scaled[i] = rl_value_at(weights, is_f64, i) * (i < weights->rows ? 1 / scale : scale);
    rl_narrow_weights(scaled, weights->count, is_f64);
}

rl_operand rl_weights_operand(const char *name, const rl_weights *weights, bool is_f64) {
    return (rl_operand){
        .name = name,
        .role = RL_WHOLE,
        .array = ridge_matrix(weights->values, is_f64 ? RIDGE_F64 : RIDGE_F32, 1, weights->count),
    };
}
