/* What surrounds every call: the thread's contexts, the GIL, signals and exceptions. */
#include "core.h"
#include "os/clock.h"
#include "os/threads.h"

/* Under contention each look at the signals can wait 5 ms for the GIL. */
static const double signal_seconds = 0.05;

/* A thread has several sessions if it uses several GPUs, or if a call makes another: from a signal
 * handler, a finaliser or the producer of an Arrow stream. */
typedef struct thread_data {
    py_session *sessions, *latest;
    PyObject *kept_report; /* The latest, if a chore has replaced it in its context. */
} thread_data;

static void free_thread_data(PyObject *capsule) {
    thread_data *data = PyCapsule_GetPointer(capsule, NULL);
    for (py_session *session = data->sessions, *next; session; session = next) {
        next = session->next;
        /* Its thread was lost in a fork, or is still running as Python exits. */
        if (session->is_busy)
            continue;
        Py_XDECREF(session->expressions);
        Py_XDECREF(session->queries);
        ridge_destroy(session->context);
        free(session);
    }
    Py_XDECREF(data->kept_report);
    free(data);
}

static thread_data *this_thread(void) {
    static PyObject *key;
    if (!key && !(key = PyUnicode_InternFromString("ridgeline")))
        return NULL;
    PyObject *state = PyThreadState_GetDict();
    PyObject *capsule = state ? PyDict_GetItem(state, key) : NULL;
    if (capsule)
        return PyCapsule_GetPointer(capsule, NULL);
    thread_data *data = state ? calloc(1, sizeof *data) : NULL;
    if (!data || !(capsule = PyCapsule_New(data, NULL, free_thread_data))) {
        free(data);
        PyErr_NoMemory();
        return NULL;
    }
    const int failed = PyDict_SetItem(state, key, capsule);
    Py_DECREF(capsule);
    return failed ? NULL : data;
}

static py_session *idle_session(thread_data *data, int64_t gpu_index) {
    py_session **link = &data->sessions;
    for (; *link; link = &(*link)->next)
        if (!(*link)->is_busy && (*link)->gpu_index == gpu_index)
            return *link;
    py_session *session = calloc(1, sizeof *session);
    const ridge_create_options options = {.size = sizeof options, .gpu_index = gpu_index};
    if (!session || ridge_create(&session->context, &options)) {
        free(session);
        PyErr_NoMemory();
        return NULL;
    }
    session->thread = data;
    session->gpu_index = gpu_index;
    return *link = session;
}

bool py_begin(py_call *call) {
    thread_data *data = this_thread();
    if (!data)
        return false;
    if (call->keeps_report && !data->kept_report && !(data->kept_report = py_report(call, NULL)))
        return false;
    call->session = idle_session(data, rl_max(call->gpu_index, 0));
    if (!call->session)
        return false;
    call->session->is_busy = true;
    call->context = call->session->context;
    return true;
}

bool py_keep_report(py_call *call) {
    thread_data *data = call->session->thread;
    Py_CLEAR(data->kept_report);
    data->latest = call->session;
    call->keeps_report = true;
    return (data->kept_report = py_report_of(call->context));
}

static void end(const py_call *call) {
    thread_data *data = call->session->thread;
    call->session->is_busy = false;
    if (call->keeps_report)
        return;
    data->latest = call->session;
    Py_CLEAR(data->kept_report);
}

PyObject *py_report(py_call *call, PyObject *const *arguments) {
    (void)call, (void)arguments;
    thread_data *data = this_thread();
    if (!data)
        return NULL;
    if (data->kept_report)
        return Py_NewRef(data->kept_report);
    return data->latest && !data->latest->is_busy ? py_report_of(data->latest->context)
                                                  : Py_NewRef(Py_None);
}

PyObject *py_synchronize(py_call *call, PyObject *const *arguments) {
    (void)arguments;
    const thread_data *data = this_thread();
    if (!data)
        return NULL;
    for (const py_session *session = data->sessions; session; session = session->next) {
        call->context = session->context;
        if (!session->is_busy && !PY_RUN(call, ridge_synchronize(call->context)))
            return NULL;
    }
    return Py_NewRef(Py_None);
}

/* Python runs signal handlers on the main thread only. One that raises cancels the call. */
static int check_signals(void *user, double fraction) {
    (void)fraction;
    py_call *call = user;
    const double now = rl_coarse_now(), due = call->next_signal_check;
    if (now < due || !call->thread)
        return 0;
    call->next_signal_check = now + signal_seconds;
    if (!due)
        return 0;
    /* A daemon thread's call must not hold up the exit. */
    if (!rl_is_main_thread())
        return !Py_IsInitialized();
    PyEval_RestoreThread(call->thread);
    const bool has_raised = PyErr_Occurred() || PyErr_CheckSignals();
    call->thread = PyEval_SaveThread();
    return has_raised;
}

PyObject *py_enter(py_function *function, PyObject *const *arguments, PyObject *options) {
    py_call call = {.settings = {.size = sizeof call.settings, .progress = check_signals},
                    .gpu_index = -1};
    call.settings.progress_user = &call;
    PyObject *result =
        py_common_options(options, &call.settings) ? function(&call, arguments) : NULL;
    if (call.named_kernel.data)
        ridge_free(call.context, &call.named_kernel);
    /* Before the session is given up, since some of these are its queries. */
    Py_XDECREF(call.held);
    if (call.session)
        end(&call);
    return result;
}

PyObject *py_hold(py_call *call, PyObject *object) {
    if (!object)
        return NULL;
    const bool is_held =
        (call->held || (call->held = PyList_New(0))) && !PyList_Append(call->held, object);
    Py_DECREF(object);
    return is_held ? object : NULL;
}

bool py_raise(ridge_status status, const char *message, int64_t row) {
    if (status == RIDGE_ERROR_CANCELLED && PyErr_Occurred())
        return false;
    PyObject *errors = PyImport_ImportModule("ridgeline._errors");
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "iyL", status, message, (long long)row)
               : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    return false;
}

bool py_check(ridge_context *context, ridge_status status) {
    if (!status)
        return true;
    ridge_report report = {.size = sizeof report, .failed_row = -1};
    if (status == RIDGE_ERROR_DATA)
        ridge_get_report(context, &report);
    return py_raise(status, ridge_message(context), report.failed_row);
}

void py_release_gil(py_call *call) {
    ridge_settings settings = call->settings;
    /* The library then waits for that stream alone, and not for the whole GPU. */
    if (call->must_wait && settings.stream == RIDGE_STREAM_LEGACY)
        settings.stream = NULL;
    ridge_configure(call->context, &settings); /* py_common_options has checked them. */
    call->thread = PyEval_SaveThread();
}

bool py_regain_gil(py_call *call, ridge_status status) {
    if (!status && call->must_wait && call->settings.stream != RIDGE_STREAM_LEGACY)
        status = ridge_synchronize(call->context);
    PyEval_RestoreThread(call->thread);
    call->thread = NULL;
    return py_check(call->context, status);
}
