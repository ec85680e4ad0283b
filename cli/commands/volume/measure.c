/* From one file to its findings. For a signed sum the triangles stream through, unless something
 * else needs them all. */
#include "commands/volume/volume.h"
#include "io/mesh/mesh.h"

#include <string.h>

typedef struct measurer {
    cli_session *session;
    const volume_options *options;
    volume_findings *findings;
    rio_mesh *file;
    rio_error error;
    cli_status sink_status;
    double working_seconds;
    ridge_mesh_sums sums;
    ridge_array repaired, each;
} measurer;

/* One call on one piece. It starts from the same sums however often --repeat makes it. */
typedef struct piece_call {
    const measurer *m;
    bool has_each;
    ridge_mesh_properties *solid;
    ridge_mesh_sums *sums;
    ridge_tetrahedra_result *result;
    ridge_status *refusal; /* Bad data, which is reported with its place in the file. */
} piece_call;

static ridge_mesh mesh_of(const ridge_array *corners) {
    return (ridge_mesh){.size = sizeof(ridge_mesh), .corners = corners};
}

static ridge_mesh_options mesh_options(const measurer *m) {
    const volume_options *given = m->options;
    return (ridge_mesh_options){
        .size = sizeof(ridge_mesh_options),
        .origin = {given->origin[0], given->origin[1], given->origin[2]},
        .scale = given->scale.value,
        .density = given->density.value,
        .list_bodies = true,
        .was_f32 = rio_mesh_was_f32(m->file),
    };
}

static ridge_status call_library(ridge_context *context, const ridge_array *arrays,
                                 const void *user) {
    const piece_call *call = user;
    const volume_options *given = call->m->options;
    const ridge_mesh mesh = mesh_of(&arrays[0]);
    ridge_status status;
    if (call->solid) {
        const ridge_mesh_options options = mesh_options(call->m);
        status = ridge_mesh_measure(context, &mesh, call->solid, &options);
    } else if (call->sums) {
        *call->sums = call->m->sums;
        status = ridge_mesh_add(context, &mesh, call->sums);
    } else {
        ridge_tetrahedra_options options = {
            .size = sizeof options,
            .each_as =
                given->each_as ? (ridge_volume_form)(given->each_as - 1) : RIDGE_VOLUME_SIGNED,
            .scale = given->scale.value,
        };
        memcpy(options.origin, given->origin, sizeof options.origin);
        status = ridge_tetrahedra(context, &mesh, call->has_each ? &arrays[1] : NULL, call->result,
                                  &options);
    }
    if (status != RIDGE_ERROR_DATA)
        return status;
    *call->refusal = status;
    return RIDGE_OK;
}

static cli_status refuse_file(const measurer *m) {
    return CLI_FAIL(CLI_FAILED, "%s", m->error.message);
}

/* Rows count from the first triangle that is not yet in the findings. */
static cli_status check(const measurer *m, ridge_status status) {
    if (!status)
        return CLI_DONE;
    ridge_report report = {.size = sizeof report};
    ridge_get_report(m->session->context, &report);
    if (status != RIDGE_ERROR_DATA || report.failed_row < 0)
        return CLI_FAIL(CLI_FAILED, "%s: %s", volume_file_name(m->findings->path),
                        ridge_message(m->session->context));
    rio_blame_triangle(m->file, m->findings->triangles + report.failed_row);
    return refuse_file(m);
}

static cli_status run(const measurer *m, const ridge_array *corners, piece_call call) {
    ridge_status refusal = RIDGE_OK;
    call.m = m;
    call.refusal = &refusal;
    CLI_TRY(cli_run_part(m->session,
                         &(cli_job){call_library, &call, 1, call.has_each, {*corners, m->each}}));
    return check(m, refusal);
}

static cli_status add_piece(measurer *m, const ridge_array *corners) {
    const bool has_each = m->each.ndim;
    ridge_tetrahedra_result result = {.size = sizeof result};
    if (m->options->is_signed && !m->options->soup) {
        ridge_mesh_sums sums;
        CLI_TRY(run(m, corners, (piece_call){.sums = &sums}));
        m->sums = sums;
    }
    if (m->options->soup || has_each)
        CLI_TRY(
            run(m, corners,
                (piece_call){.has_each = has_each, .result = m->options->soup ? &result : NULL}));
    /* Last, since the list of bodies lasts only until the next operation. */
    if (!m->options->is_signed && !m->options->soup)
        CLI_TRY(run(m, corners, (piece_call){.solid = &m->findings->properties}));
    m->findings->sums.signed_sum += result.signed_sum;
    m->findings->sums.absolute_sum += result.absolute_sum;
    m->findings->triangles += corners->shape[0];
    return CLI_DONE;
}

static bool take_piece(void *user, const ridge_array *corners, double fraction) {
    measurer *m = user;
    const double started = rl_now();
    m->sink_status = add_piece(m, corners);
    m->working_seconds += rl_now() - started;
    cli_set_fraction(fraction);
    return !m->sink_status;
}

static cli_status stream(measurer *m) {
    const double started = rl_now();
    if (!rio_stream_mesh(m->file, take_piece, m))
        return m->sink_status ? m->sink_status : refuse_file(m);
    m->session->read_seconds += rl_now() - started - m->working_seconds;
    return CLI_DONE;
}

static cli_status read_whole(measurer *m, ridge_array *corners) {
    const double started = rl_now();
    if (!rio_read_whole_mesh(m->file, corners))
        return refuse_file(m);
    m->session->read_seconds += rl_now() - started;
    return CLI_DONE;
}

static cli_status begin_stage(const measurer *m, const char *stage) {
    const ridge_settings settings = cli_settings(m->session);
    cli_set_stage(stage);
    return cli_check(m->session, ridge_configure(m->session->context, &settings));
}

static cli_status repair(measurer *m, ridge_array *corners) {
    ridge_context *context = m->session->context;
    const ridge_mesh mesh = mesh_of(corners);
    const ridge_repair_options options = {sizeof options, m->options->weld.value,
                                          m->options->reorient};
    CLI_TRY(begin_stage(m, "repairing"));
    m->repaired = ridge_matrix(NULL, corners->type, corners->shape[0], 9);
    m->findings->repairs.size = sizeof m->findings->repairs;
    CLI_TRY(check(m, ridge_alloc(context, &m->repaired)));
    CLI_TRY(
        check(m, ridge_mesh_repair(context, &mesh, &m->repaired, &m->findings->repairs, &options)));
    *corners = m->repaired;
    return CLI_DONE;
}

/* `whole` is NULL if the triangles were not kept. */
static cli_status finish(measurer *m, const ridge_array *whole) {
    ridge_mesh_properties *properties = &m->findings->properties;
    const ridge_mesh_options options = mesh_options(m);
    const ridge_mesh mesh = mesh_of(whole);
    CLI_TRY(begin_stage(m, "counting edges"));
    return check(m, ridge_mesh_finish(m->session->context, &m->sums, whole ? &mesh : NULL,
                                      properties, &options));
}

static cli_status measure_in_pieces(measurer *m) {
    CLI_TRY(stream(m));
    if (m->options->soup)
        return CLI_DONE;
    CLI_TRY(finish(m, NULL));
    if (m->findings->properties.has_volume)
        return CLI_DONE;
    ridge_array corners;
    CLI_TRY(read_whole(m, &corners));
    return finish(m, &corners);
}

static cli_status measure_whole(measurer *m, bool repairs) {
    cli_session *session = m->session;
    ridge_array corners;
    CLI_TRY(read_whole(m, &corners));
    if (repairs)
        CLI_TRY(repair(m, &corners));
    if (session->output.file) {
        m->each = ridge_dense(NULL, RIDGE_F64, 1, corners.shape);
        CLI_TRY(cli_allocate_output(session, RIDGE_F64, &m->each));
    }
    cli_set_stage("computing");
    CLI_TRY(add_piece(m, &corners));
    if (m->options->is_signed && !m->options->soup)
        CLI_TRY(finish(m, &corners));
    return session->output.file ? cli_write_output(session, &m->each, false) : CLI_DONE;
}

cli_status volume_measure(cli_session *session, const volume_options *options,
                          volume_findings *findings) {
    measurer m = {session, options, findings, .sums = {.size = sizeof m.sums}};
    session->result = (cli_result){0};
    session->allocation_seconds = 0;
    cli_set_stage("reading");
    const double started = rl_now();
    if (!rio_open_mesh(findings->path, options->raw, &m.file, &m.error))
        return refuse_file(&m);
    session->read_seconds = rl_now() - started;

    const bool repairs = options->weld.value > 0 || options->reorient;
    const bool is_sum = options->is_signed || options->soup;
    findings->properties.size = sizeof findings->properties;
    const cli_status status =
        !is_sum || repairs || session->output.file || session->common.repeat > 1
            ? measure_whole(&m, repairs)
            : measure_in_pieces(&m);
    if (!status && *rio_mesh_note(m.file))
        cli_say("warning: %s: %s", volume_file_name(findings->path), rio_mesh_note(m.file));
    findings->unit = options->scale.given ? NULL : rio_mesh_unit(m.file);
    ridge_free(session->context, &m.repaired);
    ridge_free(session->context, &m.each);
    rio_close_mesh(m.file);
    return status;
}
