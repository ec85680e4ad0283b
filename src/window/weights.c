/* Reading the weights of a sliding window, and recognising separable ones. */
#include "window/weights.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

ridge_status rl_check_weights(ridge_context *context, const char *name,
                              const ridge_array *weights) {
    RL_TRY(rl_check_shape(context, name, weights));
    if (weights->ndim != 2)
        return RL_REFUSE(context, "%s has %" PRId64 " dimension(s); it must be a matrix", name,
                         weights->ndim);
    if (!rl_element_count(weights))
        return RL_REFUSE(context, "%s is empty: its shape is %s", name,
                         rl_format_shape(weights).text);
    if (rl_element_count(weights) > RIDGE_MAX_KERNEL_WEIGHTS)
        return RL_REFUSE(context, "%s is %s; the limit is %d weights", name,
                         rl_format_shape(weights).text, RIDGE_MAX_KERNEL_WEIGHTS);
    return RIDGE_OK;
}

static ridge_status read_host_weights(ridge_context *context, const char *name,
                                      const ridge_array *weights, bool transposed, bool flipped,
                                      bool is_f64, double *matrix) {
    const int64_t rows = weights->shape[0], columns = weights->shape[1];
    const double largest = is_f64 ? DBL_MAX : FLT_MAX;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++) {
            const char *address =
                (const char *)weights->data + i * weights->strides[0] + j * weights->strides[1];
            const double weight = rl_read_element(address, weights->type);
            if (!(fabs(weight) <= largest))
                return RL_REFUSE(context,
                                 "%s has %g at row %" PRId64 ", column %" PRId64
                                 "; weights must be finite in %s",
                                 name, weight, i, j, is_f64 ? "f64" : "f32");
            const int64_t place = transposed ? j * rows + i : i * columns + j;
            matrix[flipped ? rows * columns - 1 - place : place] = weight;
        }
    return RIDGE_OK;
}

/* Converts doubles to f32 in place, unless `is_f64`. */
static void narrow(double *weights, int64_t count, bool is_f64) {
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

/* Finds vectors with matrix[i][j] = column[i] * row[j] to within a few roundings of each weight,
 * so zeros and signs match too. Whole-number matrices factor exactly. */
static bool factor(const double *matrix, int64_t rows, int64_t columns, bool is_f64, double *column,
                   double *row) {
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

ridge_status rl_prepare_weights(ridge_context *context, const char *name, const ridge_array *given,
                                rl_weights_use use, rl_weights *weights) {
    const int64_t rows = given->shape[use.transposed], columns = given->shape[!use.transposed];
    const int64_t bytes = rows * columns * (int64_t)sizeof(double);
    const int64_t factor_bytes =
        worth_separating(rows, columns) ? (rows + columns) * (int64_t)sizeof(double) : 0;
    const int64_t spare_bytes = rl_max(use.spare_bytes, factor_bytes);
    RL_TRY(rl_reserve(context, &context->operation_scratch, 2 * bytes + spare_bytes));
    double *matrix = context->operation_scratch.data, *values = matrix + rows * columns;
    ridge_array host;
    RL_TRY(rl_mirror(context, name, given, &host));
    const ridge_status status =
        read_host_weights(context, name, &host, use.transposed, use.flipped, use.is_f64, matrix);
    rl_release_mirror(context, given, &host);
    RL_TRY(status);

    const bool separable = worth_separating(rows, columns) &&
                           factor(matrix, rows, columns, use.is_f64, values, values + rows);
    if (!separable)
        memcpy(values, matrix, (size_t)bytes);
    *weights = (rl_weights){rows,
                            columns,
                            matrix,
                            values,
                            separable ? rows + columns : rows * columns,
                            separable,
                            values + rows * columns};
    narrow(values, weights->count, use.is_f64);
    return RIDGE_OK;
}

static double value_at(const rl_weights *weights, bool is_f64, int64_t index) {
    return is_f64 ? ((const double *)weights->values)[index]
                  : ((const float *)weights->values)[index];
}

void rl_scale_for_columns_first(const rl_weights *weights, bool is_f64, void *values) {
    double total = 0;
    for (int64_t i = 0; i < weights->rows; i++)
        total += fabs(value_at(weights, is_f64, i));
    int exponent = 0;
    frexp(total, &exponent);
    const double scale = ldexp(1, (int)rl_clamp(exponent, 0, FLT_MAX_EXP - 1));
    double *scaled = values;
    for (int64_t i = 0; i < weights->count; i++)
        scaled[i] = value_at(weights, is_f64, i) * (i < weights->rows ? 1 / scale : scale);
    narrow(scaled, weights->count, is_f64);
}

rl_operand rl_weights_operand(const char *name, const rl_weights *weights, bool is_f64) {
    return (rl_operand){
        .name = name,
        .role = RL_WHOLE,
        .array = ridge_matrix(weights->values, is_f64 ? RIDGE_F64 : RIDGE_F32, 1, weights->count),
    };
}
