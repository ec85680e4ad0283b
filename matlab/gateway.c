/* The entry point, the session's life, and errors. */
#include "gateway.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 1024 };

static gate_session session;

static void end_call(void) {
    ridge_query_free(session.expression);
    session.expression = NULL;
    if (session.window.data)
        ridge_free(session.context, &session.window);
}

/* The library's threads are joined after this, as the file is unloaded. */
static void end_session(void) {
    end_call();
    ridge_destroy(session.context);
    session.context = NULL;
}

_Noreturn static void raise_error(const char *identifier, const char *message) {
    end_call();
    mexErrMsgIdAndTxt(identifier, "%s", message);
    __builtin_unreachable();
}

void gate_refuse(const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    raise_error("ridge:argument", message);
}

static const char *identifier_of(ridge_status status) {
    static const char *const identifiers[] = {
        [RIDGE_ERROR_ARGUMENT] = "ridge:argument", [RIDGE_ERROR_MEMORY] = "ridge:memory",
        [RIDGE_ERROR_NO_GPU] = "ridge:noGpu",      [RIDGE_ERROR_GPU_MEMORY] = "ridge:gpuMemory",
        [RIDGE_ERROR_GPU] = "ridge:gpu",           [RIDGE_ERROR_VERIFY] = "ridge:verify",
        [RIDGE_ERROR_DATA] = "ridge:data",
    };
    return (int)status < GATE_COUNT(identifiers) && identifiers[status] ? identifiers[status]
                                                                        : "ridge:failed";
}

/* The library counts rows and indices from 0, and says so. The solver's messages, which name
 * several elements, are left at that. */
static void count_from_one(char *message) {
    ridge_report report = {.size = sizeof report};
    if (ridge_get_report(session.context, &report) || !strcmp(report.operation, "solve"))
        return;
    const char *original = ridge_message(session.context);
    const char *end = strstr(original, ", counting from 0"), *first = end;
    if (!end)
        return;
    while (first > original && strchr("0123456789, ]", first[-1]))
        first--;
    const bool is_index = report.failed_ndim > 1;
    char place[24 * RIDGE_MAX_DIMS] = "";
    for (int64_t axis = 0, used = 0; axis < (is_index ? report.failed_ndim : 1); axis++)
        used += snprintf(place + used, 24, "%s%" PRId64,
                         axis       ? ", "
                         : is_index ? ""
                                    : " ",
                         1 + (is_index ? report.failed_index[axis] : report.failed_row));
    snprintf(message, MESSAGE_BYTES, "%.*s%s%s, counting from 1%s", (int)(first - original),
             original, place, is_index ? "]" : "", end + strlen(", counting from 0"));
}

void gate_check(ridge_status status) {
    if (!status)
        return;
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s",
             session.context ? ridge_message(session.context) : ridge_status_text(status));
    if (status == RIDGE_ERROR_DATA)
        count_from_one(message);
    raise_error(identifier_of(status), message);
}

static gate_operation *find_operation(const mxArray *name, int inputs) {
    static const struct {
        const char *name;
        int inputs;
        gate_operation *run;
    } operations[] = {
        {"gaussian", 1, gate_gaussian}, {"window", 1, gate_window},
        {"conv", 2, gate_conv},         {"ssim", 2, gate_ssim},
        {"matvec", 2, gate_matvec},     {"map", 2, gate_map},
        {"measure", 2, gate_measure},   {"tetrahedra", 2, gate_tetrahedra},
        {"repair", 2, gate_repair},     {"configure", 0, gate_configure},
        {"report", 0, gate_report},     {"ssimgrad", 3, gate_ssim_gradient},
        {"solve", 2, gate_solve},
    };
    char text[16];
    if (!mxGetString(name, text, sizeof text))
        for (int i = 0; i < GATE_COUNT(operations); i++)
            if (!strcmp(text, operations[i].name) && inputs == operations[i].inputs)
                return operations[i].run;
    return NULL;
}

__attribute__((visibility("default"))) void mexFunction(int nlhs, mxArray *plhs[], int nrhs,
                                                        const mxArray *prhs[]) {
    end_call(); /* The last one may have run out of memory. */
    gate_operation *run =
        nrhs >= 2 && mxIsStruct(prhs[1]) ? find_operation(prhs[0], nrhs - 2) : NULL;
    if (!run)
        gate_refuse("this MEX file serves only the +ridge package that was built with it");
    if (!session.context) {
        mexAtExit(end_session);
        gate_check(ridge_create(&session.context, NULL));
    }
    run(&session, &(gate_call){prhs[1], prhs + 2, nlhs, plhs});
    end_call();
}
