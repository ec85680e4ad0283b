/* Tetrahedra and mesh properties. Every function's first two arguments are the mesh and indices. */
#include "core.h"

#include <math.h>

typedef struct mesh {
    ridge_mesh described;
    py_operand first, indices;
    ridge_array columns[9];
    int64_t rows;
} mesh;

static bool take_columns(py_call *call, PyObject *object, mesh *m) {
    static const char *const names[] = {"ax", "ay", "az", "bx", "by", "bz", "cx", "cy", "cz"};
    for (int i = 0; i < RL_COUNT(names); i++) {
        PyObject *column = py_hold(call, PyMapping_GetItemString(object, names[i]));
        if (!column || !py_input(call, column, names[i], &m->first))
            return false;
        m->columns[i] = m->first.view;
    }
    m->described.columns = m->columns;
    return true;
}

/* Also begins the call. */
static bool take_mesh(py_call *call, PyObject *const *arguments, mesh *m) {
    m->described = (ridge_mesh){.size = sizeof m->described};
    const ridge_array *rows = &m->first.view;
    if (arguments[1] != Py_None) {
        if (!py_input(call, arguments[0], "vertices", &m->first) ||
            !py_input(call, arguments[1], "indices", &m->indices))
            return false;
        m->described.vertices = &m->first.view;
        m->described.indices = rows = &m->indices.view;
    } else if (PyDict_Check(arguments[0])) {
        if (!take_columns(call, arguments[0], m))
            return false;
    } else {
        if (!py_input(call, arguments[0], "mesh", &m->first))
            return false;
        m->described.corners = &m->first.view;
    }
    m->rows = rows->ndim ? rows->shape[0] : 0;
    return py_begin(call);
}

/* origin, scale */
static bool read_frame(PyObject *const *arguments, double origin[3], double *scale) {
    return py_reals(arguments[0], "origin", 3, origin) && py_positive(arguments[1], "scale", scale);
}

PyObject *py_tetra_volumes(py_call *call, PyObject *const *arguments) {
    enum { FRAME = 2, EACH_AS = 4, TYPE, OUT };
    ridge_tetrahedra_options options = {.size = sizeof options};
    int form = 0;
    mesh m;
    if (!read_frame(arguments + FRAME, options.origin, &options.scale) ||
        !py_choice(arguments[EACH_AS], "each_as", "signed|absolute|determinant", 0, &form) ||
        !take_mesh(call, arguments, &m))
        return NULL;
    options.each_as = form;
    py_operand each = {{.type = RIDGE_F64, .ndim = 1, .shape = {m.rows}}, .kind = m.first.kind};
    if (!py_output(call, arguments[OUT], arguments[TYPE], &each) ||
        !PY_RUN(call, ridge_tetrahedra(call->context, &m.described, &each.view, NULL, &options)))
        return NULL;
    return py_deliver(call, &each);
}

/* mesh, indices, origin, scale */
PyObject *py_tetra_sums(py_call *call, PyObject *const *arguments) {
    ridge_tetrahedra_options options = {.size = sizeof options};
    ridge_tetrahedra_result sums = {.size = sizeof sums};
    mesh m;
    if (!read_frame(arguments + 2, options.origin, &options.scale) ||
        !take_mesh(call, arguments, &m) ||
        !PY_RUN(call, ridge_tetrahedra(call->context, &m.described, NULL, &sums, &options)))
        return NULL;
    return Py_BuildValue("dd", sums.signed_sum, sums.absolute_sum);
}

/* origin, scale, density */
static bool read_mesh_options(PyObject *const *arguments, ridge_mesh_options *options) {
    *options = (ridge_mesh_options){.size = sizeof *options};
    return read_frame(arguments, options->origin, &options->scale) &&
           py_positive(arguments[2], "density", &options->density);
}

static PyObject *number_or_none(double value) {
    return isnan(value) ? Py_NewRef(Py_None) : PyFloat_FromDouble(value);
}

static PyObject *points_or_none(const double *values, int64_t rows) {
    return isnan(values[0]) ? Py_NewRef(Py_None) : py_doubles(values, rows, 3);
}

static PyObject *body_of(const ridge_mesh_body *body) {
    const double(*bounds)[3] = body->bounds, *centroid = body->centroid;
    return Py_BuildValue(
        "{sL sL sL sN sN sd sd s[[ddd][ddd]] sN}", "first_triangle",
        (long long)body->first_triangle, "triangles", (long long)body->triangles, "cavities",
        (long long)body->cavities, "inside_out", PyBool_FromLong(body->is_inside_out), "overlaps",
        body->overlaps < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(body->overlaps), "volume",
        body->volume, "area", body->area, "bounds", bounds[0][0], bounds[0][1], bounds[0][2],
        bounds[1][0], bounds[1][1], bounds[1][2], "centroid",
        isnan(*centroid) ? Py_NewRef(Py_None)
                         : Py_BuildValue("[ddd]", centroid[0], centroid[1], centroid[2]));
}

static PyObject *bodies_of(const ridge_mesh_properties *p) {
    PyObject *list = PyList_New(p->body_count);
    for (int64_t i = 0; list && i < p->body_count; i++) {
        PyObject *body = PyErr_CheckSignals() ? NULL : body_of(&p->bodies[i]);
        if (!body || PyList_SetItem(list, i, body))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *fields_of(const ridge_mesh_properties *p, bool is_signed) {
    PyObject *bodies = is_signed ? Py_NewRef(Py_None) : bodies_of(p);
    if (!bodies)
        return NULL;
    return Py_BuildValue("LLLdNNNNNdLN", (long long)p->triangles, (long long)p->boundary_edges,
                         (long long)p->miswound_edges, p->area, points_or_none(p->bounds[0], 2),
                         number_or_none(p->volume), number_or_none(p->mass),
                         points_or_none(p->centroid, 0), points_or_none(p->inertia[0], 3),
                         p->signed_sum, (long long)p->welded_vertices, bodies);
}

PyObject *py_mesh_properties(py_call *call, PyObject *const *arguments) {
    enum { OPTIONS = 2, REPAIRS = 5, SIGNED };
    ridge_mesh_options options;
    ridge_repair_options repairs = {.size = sizeof repairs};
    ridge_repair_result changes = {.size = sizeof changes};
    PyObject *weld;
    bool is_signed = false;
    int reorient;
    mesh m;
    if (!read_mesh_options(arguments + OPTIONS, &options) ||
        !PyArg_ParseTuple(arguments[REPAIRS], "Op", &weld, &reorient) ||
        !py_real(weld, "weld", &repairs.weld) || !py_flag(arguments[SIGNED], &is_signed) ||
        !take_mesh(call, arguments, &m))
        return NULL;
    repairs.reorient = reorient;
    options.is_signed = is_signed;
    options.list_bodies = true;
    py_operand repaired = {{.type = m.first.view.type, .ndim = 2, .shape = {m.rows, 9}}};
    if (reorient || repairs.weld) {
        if (!py_allocate(call, &repaired) ||
            !PY_RUN(call, ridge_mesh_repair(call->context, &m.described, &repaired.view, &changes,
                                            &repairs)))
            return NULL;
        m.described = (ridge_mesh){.size = sizeof m.described, .corners = &repaired.view};
    }
    ridge_mesh_properties properties = {.size = sizeof properties};
    if (!PY_RUN(call, ridge_mesh_measure(call->context, &m.described, &properties, &options)))
        return NULL;
    properties.welded_vertices += changes.welded_vertices;
    return fields_of(&properties, is_signed);
}

/* mesh, indices, reference point. Returns the bytes of the piece's sums. */
PyObject *py_mesh_add(py_call *call, PyObject *const *arguments) {
    ridge_mesh_sums sums = {.size = sizeof sums, .has_reference = true};
    mesh m;
    if (!py_reals(arguments[2], "reference", 3, sums.reference) ||
        !take_mesh(call, arguments, &m) ||
        !PY_RUN(call, ridge_mesh_add(call->context, &m.described, &sums)))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)&sums, sizeof sums);
}

/* A list of what py_mesh_add gave, origin, scale, density */
PyObject *py_mesh_finish(py_call *call, PyObject *const *arguments) {
    ridge_mesh_options options;
    ridge_mesh_sums sums = {.size = sizeof sums}, piece;
    if (!read_mesh_options(arguments + 1, &options) || !py_begin(call))
        return NULL;
    for (Py_ssize_t i = 0; i < PyList_Size(arguments[0]); i++) {
        PyObject *bytes = PyList_GetItem(arguments[0], i);
        if (PyBytes_Size(bytes) != sizeof piece)
            return PyErr_Format(PyExc_ValueError,
                                "the sums come from another version of Ridgeline");
        memcpy(i ? &piece : &sums, PyBytes_AsString(bytes), sizeof piece);
        if (i && !py_check(call->context, ridge_mesh_merge(call->context, &piece, &sums)))
            return NULL;
    }
    ridge_mesh_properties properties = {.size = sizeof properties};
    if (!PY_RUN(call, ridge_mesh_finish(call->context, &sums, NULL, &properties, &options)))
        return NULL;
    return fields_of(&properties, true);
}
