/* A file's findings, as a line of text or of JSON, and what to do about a mesh without a volume. */
#include "commands/volume/volume.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *volume_file_name(const char *path) {
    return strcmp(path, "-") ? path : "standard input";
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void explain_no_volume(const volume_options *options, const volume_findings *found) {
    const ridge_mesh_properties *p = &found->properties;
    const double *from = p->faulty_edge[0], *to = p->faulty_edge[1];
    const int64_t edges = p->boundary_edges ? p->boundary_edges : p->miswound_edges;
    const char *advice;
    if (p->boundary_edges)
        advice = options->weld.given
                     ? "try a larger --weld, or fill the holes in a mesh editor"
                     : "for cracks try --weld TOLERANCE, and fill holes in a mesh editor";
    else
        advice = options->reorient ? "look in a mesh editor for doubled faces and inner walls"
                                   : "try --reorient";
    cli_say("%s: no volume: the mesh is %s: %" PRId64 " edge%s %s, such as (%.7g, %.7g, %.7g) to "
            "(%.7g, %.7g, %.7g); %s%s",
            volume_file_name(found->path), p->boundary_edges ? "open" : "wound inconsistently",
            edges, plural(edges),
            p->boundary_edges ? "of one triangle only" : "run more often one way", from[0], from[1],
            from[2], to[0], to[1], to[2], advice,
            p->boundary_edges && p->miswound_edges && !options->reorient
                ? "; it is also wound inconsistently, so add --reorient"
                : "");
}

static void explain_overlap(const volume_findings *found) {
    const ridge_mesh_body *bodies = found->properties.bodies, *a = bodies;
    while (a->overlaps < 0)
        a++;
    const ridge_mesh_body *b = &bodies[a->overlaps];
    char which[128];
    if (a == b)
        snprintf(which, sizeof which,
                 "the body that begins at triangle %" PRId64 " overlaps itself",
                 a->first_triangle + 1);
    else
        snprintf(which, sizeof which,
                 "the bodies that begin at triangles %" PRId64 " and %" PRId64
                 " overlap or coincide",
                 a->first_triangle + 1, b->first_triangle + 1);
    cli_say("%s: no volume: %s; unite the bodies in a mesh editor, or see each one's volume with "
            "--json; --signed counts a common part twice",
            volume_file_name(found->path), which);
}

static void warn(const volume_options *options, const volume_findings *found) {
    const char *name = volume_file_name(found->path);
    const int64_t welded = found->repairs.welded_vertices;
    const int64_t flipped = found->repairs.flipped_triangles;
    if (welded)
        cli_say("note: %s: welded %" PRId64 " %s", name, welded,
                welded == 1 ? "vertex" : "vertices");
    const int64_t closed = found->properties.welded_vertices;
    const int64_t turned = found->properties.inside_out_shells;
    if (closed)
        cli_say("note: %s: welded %" PRId64 " %s across cracks no wider than rounding", name,
                closed, closed == 1 ? "vertex" : "vertices");
    if (turned)
        cli_say("note: %s: %" PRId64 " %s inside out, and taken the right way round", name, turned,
                turned == 1 ? "shell is" : "shells are");
    if (flipped)
        cli_say("note: %s: flipped %" PRId64 " triangle%s", name, flipped, plural(flipped));
    if (!found->triangles)
        cli_say("warning: %s: the mesh has no triangles", name);
    if (options->soup)
        return;
    if (found->properties.has_overlap)
        explain_overlap(found);
    else if (!found->properties.has_volume)
        explain_no_volume(options, found);
    else if (found->properties.volume < 0 && !isnan(found->properties.centroid[0]))
        cli_say("warning: %s: the mesh is inside out, so its signed volume is negative", name);
}

static json_t *number_or_null(double value) {
    return isnan(value) ? json_null() : json_real(value);
}

static json_t *point_or_null(const double point[3]) {
    return isnan(point[0]) ? json_null() : json_pack("[fff]", point[0], point[1], point[2]);
}

static json_t *rows_or_null(const double (*rows)[3], int count) {
    if (isnan(rows[0][0]))
        return json_null();
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, point_or_null(rows[i]));
    return list;
}

static json_t *bodies_of(const ridge_mesh_properties *p) {
    json_t *list = json_array();
    for (int64_t i = 0; i < p->body_count; i++) {
        const ridge_mesh_body *body = &p->bodies[i];
        json_array_append_new(
            list,
            json_pack("{sI sI sI sb so so so so so}", "first_triangle",
                      (json_int_t)body->first_triangle, "triangles", (json_int_t)body->triangles,
                      "cavities", (json_int_t)body->cavities, "inside_out", !!body->is_inside_out,
                      "overlaps", body->overlaps < 0 ? json_null() : json_integer(body->overlaps),
                      "volume", number_or_null(body->volume), "area", number_or_null(body->area),
                      "bounds", rows_or_null(body->bounds, 2), "centroid",
                      point_or_null(body->centroid)));
    }
    return list;
}

static json_t *record_of(const volume_options *options, const volume_findings *found,
                         bool is_printed) {
    const ridge_mesh_properties *p = &found->properties;
    if (options->soup)
        return json_pack("{so sI so so}", "file", cli_json_text(found->path), "triangles",
                         (json_int_t)found->triangles, "signed_sum",
                         cli_json_number(found->sums.signed_sum), "absolute_sum",
                         cli_json_number(found->sums.absolute_sum));
    return json_pack("{so sI sb sb sI sI sf so so so so so sf ss? sI so}", "file",
                     cli_json_text(found->path), "triangles", (json_int_t)found->triangles,
                     "closed", !p->boundary_edges, "oriented", !p->miswound_edges, "boundary_edges",
                     (json_int_t)p->boundary_edges, "miswound_edges", (json_int_t)p->miswound_edges,
                     "area", p->area, "bounds", rows_or_null(p->bounds, 2), "volume",
                     number_or_null(p->volume), "mass", number_or_null(p->mass), "centroid",
                     point_or_null(p->centroid), "inertia", rows_or_null(p->inertia, 3),
                     "signed_sum", p->signed_sum, "unit", found->unit, "welded_vertices",
                     (json_int_t)found->repairs.welded_vertices + p->welded_vertices, "bodies",
                     options->is_signed || !is_printed ? json_null() : bodies_of(p));
}

static cli_status print_line(const volume_options *options, const volume_findings *found) {
    const ridge_mesh_properties *p = &found->properties;
    char text[512], *end = text;
#define APPEND(...) (end += snprintf(end, (size_t)(text + sizeof text - end), __VA_ARGS__))
    if (options->soup)
        APPEND("signed sum %.10g, absolute sum %.10g", found->sums.signed_sum,
               found->sums.absolute_sum);
    else if (p->has_volume)
        APPEND("volume %.10g", p->volume);
    else
        APPEND("no volume (%s)", p->has_overlap      ? "bodies overlap"
                                 : p->boundary_edges ? "open"
                                                     : "wound inconsistently");
    if (!options->soup) {
        if (options->density.given && p->has_volume)
            APPEND(", mass %.10g", p->mass);
        APPEND(", area %.10g", p->area);
        if (found->triangles)
            APPEND(", size %.7g x %.7g x %.7g", p->bounds[1][0] - p->bounds[0][0],
                   p->bounds[1][1] - p->bounds[0][1], p->bounds[1][2] - p->bounds[0][2]);
        if (!isnan(p->centroid[0]))
            APPEND(", centroid (%.10g, %.10g, %.10g)", p->centroid[0], p->centroid[1],
                   p->centroid[2]);
        if (p->body_count > 1)
            APPEND(", %" PRId64 " bodies", p->body_count);
    }
    if (found->unit)
        APPEND(", unit %s", found->unit);
#undef APPEND
    return cli_print("%s: %.*s, %" PRId64 " triangle%s", volume_file_name(found->path),
                     (int)(end - text), text, found->triangles, plural(found->triangles));
}

cli_status volume_print(const cli_session *session, const volume_options *options,
                        const volume_findings *findings) {
    if (!session->common.json && !session->output.is_stdout)
        CLI_TRY(print_line(options, findings));
    CLI_TRY(cli_report(session, record_of(options, findings, session->common.json)));
    warn(options, findings);
    return CLI_DONE;
}
