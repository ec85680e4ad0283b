/* The MEX file behind the +ridge package. The package's functions apply MATLAB's conventions, and
 * then call ridge.internal.ridgeline(OPERATION, OPTIONS, ARRAYS...), where OPTIONS is a struct.
 *
 * An error, or the host running out of memory, leaves by a jump that frees only the host's own
 * arrays. So all that the library allocates belongs to the session, never to a stack frame. */
#ifndef RIDGE_MATLAB_GATEWAY_H
#define RIDGE_MATLAB_GATEWAY_H

#include <mex.h>
#include <ridgeline.h>
#include <stdbool.h>

#define GATE_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* ---- The session (gateway.c) ---------------------------------------------------------------- */

typedef struct gate_session {
    ridge_context *context; /* Lasts until the MEX file is cleared. */
    /* These last for one call. */
    ridge_query *expression;
    ridge_array window;
} gate_session;

/* Raises ridge:argument. */
__attribute__((format(printf, 1, 2))) _Noreturn void gate_refuse(const char *format, ...);

/* Raises the library's failure, if this is one. */
void gate_check(ridge_status status);

/* `wanted` is the number of outputs, of which the first is always made. */
typedef struct gate_call {
    const mxArray *options;
    const mxArray *const *inputs;
    int wanted;
    mxArray **outputs;
} gate_call;

typedef void gate_operation(gate_session *session, const gate_call *call);

gate_operation gate_conv, gate_gaussian, gate_window;      /* filters.c */
gate_operation gate_ssim, gate_ssim_gradient;              /* arrays.c */
gate_operation gate_matvec, gate_solve;                    /* matrices.c */
gate_operation gate_map;                                   /* expressions.c */
gate_operation gate_measure, gate_tetrahedra, gate_repair; /* meshes.c */
gate_operation gate_configure, gate_report;                /* settings.c */

/* ---- Values (values.c) ---------------------------------------------------------------------- */

/* The array in place, with axes of length 1 added until it has `least_ndim`. Logicals are u8. */
ridge_array gate_view(const mxArray *value, int64_t least_ndim);

/* Makes an uninitialised array of that type and shape, and points `array` at it. */
mxArray *gate_create(ridge_array *array);

/* Fields of a scalar struct. A matrix's `values` are row-major. */
mxArray *gate_struct(void);
void gate_set(mxArray *record, const char *name, mxArray *value);
void gate_set_number(mxArray *record, const char *name, double value);
void gate_set_numbers(mxArray *record, const char *name, int rows, int columns,
                      const double *values);
#define GATE_SET_FIELD(record, from, field) gate_set_number(record, #field, (double)(from).field)

/* ---- Options (values.c) ---------------------------------------------------------------------
 * One that is absent or empty reads as NULL or 0, the library's default. A wrong one is refused. */

const mxArray *gate_option(const gate_call *call, const char *name);
bool gate_flag(const gate_call *call, const char *name);
double gate_number(const gate_call *call, const char *name);
double gate_positive(const gate_call *call, const char *name);
int64_t gate_whole(const gate_call *call, const char *name, int64_t least, int64_t most);
void gate_numbers(const gate_call *call, const char *name, int count, double *values);

/* The option's place among the names, ignoring case. A NULL name is no choice. */
int gate_choice(const gate_call *call, const char *name, const char *const *names, int count);
#define GATE_CHOICE(call, name, names) gate_choice(call, name, names, GATE_COUNT(names))

/* The type of the class that the option names. */
ridge_type gate_type(const gate_call *call, const char *name);

#endif
