/* The operations on meshes. Each takes faces and vertices, or else {} and the corners. */
#include "gateway.h"

#include <string.h>

typedef struct mesh_views {
    ridge_array faces, points;
    ridge_mesh mesh;
    int64_t count;
} mesh_views;

static void view_mesh(const gate_call *call, mesh_views *views) {
    views->points = gate_view(call->inputs[1], 2);
    views->mesh = (ridge_mesh){.size = sizeof views->mesh};
    if (mxIsCell(call->inputs[0])) {
        views->mesh.corners = &views->points;
        views->count = views->points.shape[0];
        return;
    }
    views->faces = gate_view(call->inputs[0], 2);
    views->mesh.vertices = &views->points;
    views->mesh.indices = &views->faces;
    views->mesh.first_index = 1;
    views->count = views->faces.shape[0];
}

/* A struct array, whose indices count from 1. */
static mxArray *bodies_of(const ridge_mesh_properties *properties) {
    const char *names[] = {"first_triangle", "triangles", "cavities", "inside_out", "overlaps",
                           "volume",         "area",      "bounds",   "centroid"};
    mxArray *list =
        mxCreateStructMatrix((mwSize)properties->body_count, 1, GATE_COUNT(names), names);
    for (int64_t i = 0; i < properties->body_count; i++) {
        const ridge_mesh_body *body = &properties->bodies[i];
        mxArray *bounds = mxCreateDoubleMatrix(2, 3, mxREAL);
        mxArray *centroid = mxCreateDoubleMatrix(1, 3, mxREAL);
        for (int k = 0; k < 6; k++)
            ((double *)mxGetData(bounds))[k] = body->bounds[k % 2][k / 2];
        memcpy(mxGetData(centroid), body->centroid, sizeof body->centroid);
        mxArray *values[] = {mxCreateDoubleScalar((double)body->first_triangle + 1),
                             mxCreateDoubleScalar((double)body->triangles),
                             mxCreateDoubleScalar((double)body->cavities),
                             mxCreateLogicalScalar(body->is_inside_out),
                             mxCreateDoubleScalar((double)body->overlaps + 1),
                             mxCreateDoubleScalar(body->volume),
                             mxCreateDoubleScalar(body->area),
                             bounds,
                             centroid};
        for (int field = 0; field < GATE_COUNT(names); field++)
            mxSetFieldByNumber(list, (mwIndex)i, field, values[field]);
    }
    return list;
}

void gate_measure(gate_session *session, const gate_call *call) {
    mesh_views views;
    view_mesh(call, &views);
    ridge_mesh_options options = {.size = sizeof options,
                                  .scale = gate_positive(call, "Scale"),
                                  .density = gate_positive(call, "Density"),
                                  .is_signed = gate_flag(call, "Signed"),
                                  .list_bodies = true};
    gate_numbers(call, "Origin", 3, options.origin);
    ridge_mesh_properties properties = {.size = sizeof properties};
    gate_check(ridge_mesh_measure(session->context, &views.mesh, &properties, &options));

    mxArray *record = call->outputs[0] = gate_struct();
    GATE_SET_FIELD(record, properties, triangles);
    gate_set(record, "closed", mxCreateLogicalScalar(!properties.boundary_edges));
    gate_set(record, "oriented", mxCreateLogicalScalar(!properties.miswound_edges));
    GATE_SET_FIELD(record, properties, boundary_edges);
    GATE_SET_FIELD(record, properties, miswound_edges);
    GATE_SET_FIELD(record, properties, area);
    gate_set_numbers(record, "bounds", 2, 3, (const double *)properties.bounds);
    GATE_SET_FIELD(record, properties, volume);
    GATE_SET_FIELD(record, properties, mass);
    gate_set_numbers(record, "centroid", 1, 3, properties.centroid);
    gate_set_numbers(record, "inertia", 3, 3, (const double *)properties.inertia);
    GATE_SET_FIELD(record, properties, signed_sum);
    GATE_SET_FIELD(record, properties, welded_vertices);
    gate_set(record, "bodies", bodies_of(&properties));
}

/* Gives the sums, and each volume. */
void gate_tetrahedra(gate_session *session, const gate_call *call) {
    static const char *const forms[] = {[RIDGE_VOLUME_SIGNED] = "signed",
                                        [RIDGE_VOLUME_ABSOLUTE] = "absolute",
                                        [RIDGE_VOLUME_DETERMINANT] = "determinant"};
    mesh_views views;
    view_mesh(call, &views);
    ridge_tetrahedra_options options = {.size = sizeof options,
                                        .each_as = GATE_CHOICE(call, "EachAs", forms),
                                        .scale = gate_positive(call, "Scale")};
    gate_numbers(call, "Origin", 3, options.origin);
    ridge_array each = ridge_dense(NULL, RIDGE_F64, 1, &views.count);
    if (call->wanted > 1)
        call->outputs[1] = gate_create(&each);
    ridge_tetrahedra_result result = {.size = sizeof result};
    gate_check(ridge_tetrahedra(session->context, &views.mesh, call->wanted > 1 ? &each : NULL,
                                &result, &options));
    mxArray *record = call->outputs[0] = gate_struct();
    GATE_SET_FIELD(record, result, signed_sum);
    GATE_SET_FIELD(record, result, absolute_sum);
}

/* Gives the repaired corners, and how many vertices were welded. */
void gate_repair(gate_session *session, const gate_call *call) {
    mesh_views views;
    view_mesh(call, &views);
    const ridge_repair_options options = {.size = sizeof options,
                                          .weld = gate_number(call, "Weld"),
                                          .reorient = gate_flag(call, "Reorient")};
    ridge_array corners = ridge_matrix(NULL, views.points.type, views.count, 9);
    call->outputs[0] = gate_create(&corners);
    ridge_repair_result result = {.size = sizeof result};
    gate_check(ridge_mesh_repair(session->context, &views.mesh, &corners, &result, &options));
    if (call->wanted > 1)
        call->outputs[1] = mxCreateDoubleScalar((double)result.welded_vertices);
}
