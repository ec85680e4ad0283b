/* ridge volume */
#include "commands/volume/volume.h"

#include <math.h>
#include <string.h>

static cli_status parse_point(const cli_option *option, const char *text, void *field) {
    double *point = field;
    const char *rest = text;
    for (int axis = 0; axis < 3; axis++) {
        rest += strspn(rest, " ");
        const size_t length = strcspn(rest, ", ");
        const bool is_number =
            !rio_parse_double(rest, length, &point[axis]) && isfinite(point[axis]);
        rest += length + strspn(rest + length, " ");
        if (!is_number || *rest++ != (axis < 2 ? ',' : '\0'))
            return CLI_FAIL(CLI_USAGE, "--%s takes three numbers such as 0,1.5,-2, not '%s'",
                            option->name, text);
    }
    return CLI_DONE;
}

static cli_status parse_factor(const cli_option *option, const char *text, void *field) {
    const cli_number *number = field;
    CLI_TRY(cli_parse_number(option, text, field));
    if (!(number->value >= 1e-50 && number->value <= 1e50))
        return CLI_FAIL(CLI_USAGE, "--%s takes a number from 1e-50 to 1e50, not '%s'", option->name,
                        text);
    return CLI_DONE;
}

static cli_status parse_distance(const cli_option *option, const char *text, void *field) {
    const cli_number *number = field;
    CLI_TRY(cli_parse_number(option, text, field));
    if (!(number->value >= 0 && isfinite(number->value)))
        return CLI_FAIL(CLI_USAGE, "--%s takes a distance such as 1e-6, not '%s'", option->name,
                        text);
    return CLI_DONE;
}

#define FIELD(name) offsetof(volume_options, name)

static const cli_option option_table[] = {
    {"density", "D", parse_factor, FIELD(density), "for mass and inertia (default: 1)"},
    {"scale", "S", parse_factor, FIELD(scale), "multiply lengths by S: 0.1 turns mm into cm"},
    {"weld", "TOLERANCE", parse_distance, FIELD(weld), "join vertices this near, before scaling"},
    {"reorient", NULL, cli_parse_flag, FIELD(reorient), "wind shells outward, cavities inward"},
    {"signed", NULL, cli_parse_flag, FIELD(is_signed), "one pass: sum the triangles as wound"},
    {"each", "OUT.npy", cli_parse_text, FIELD(each), "write each tetrahedron's volume; also -o"},
    {"each-as", "signed|absolute|determinant", cli_parse_choice, FIELD(each_as),
     "what --each writes (default: signed)"},
    {"origin", "X,Y,Z", parse_point, FIELD(origin),
     "the fourth corner, before scaling (default: 0)"},
    {"soup", NULL, cli_parse_flag, FIELD(soup), "no check: only sum the tetrahedra"},
    {"raw", "f32|f64", cli_parse_type, FIELD(raw), "MESH is bare records of nine numbers"},
    {0},
};

static cli_status open_each(cli_session *session, const volume_options *options) {
    const cli_common_options *common = &session->common;
    const char *path = options->each ? options->each : common->output;
    if (options->each && common->output)
        return CLI_FAIL(CLI_USAGE, "--each and -o both name the file of volumes; give one");
    if (!path && options->each_as)
        return CLI_FAIL(CLI_USAGE, "--each-as needs --each OUT.npy");
    if (!path)
        return CLI_DONE;
    const rio_format *format = common->format      ? rio_format_named(common->format)
                               : strcmp(path, "-") ? rio_format_of_path(path)
                                                   : rio_format_named("npy");
    if (format != rio_format_named("npy"))
        return CLI_FAIL(CLI_USAGE,
                        "each tetrahedron's volume is written as .npy, not '%s'; to save the "
                        "other results, redirect standard output",
                        common->format ? common->format : path);
    if (session->operand_count > 1)
        return CLI_FAIL(CLI_USAGE, "%s takes one mesh at a time", options->each ? "--each" : "-o");
    session->common.format = "npy";
    return cli_open_array_output(session, path);
}

static cli_status run_volume(cli_session *session, const void *given) {
    const volume_options *options = given;
    if (options->soup && options->density.given)
        return CLI_FAIL(CLI_USAGE, "a soup of triangles has no mass; drop --soup or --density");
    CLI_TRY(open_each(session, options));
    const bool needs_volume = !options->soup && !session->output.file;
    cli_status worst = CLI_DONE;
    for (int i = 0; i < session->operand_count; i++) {
        volume_findings findings = {.path = session->operands[i]};
        if (volume_measure(session, options, &findings)) {
            worst = CLI_FAILED;
            continue;
        }
        CLI_TRY(volume_print(session, options, &findings));
        if (needs_volume && !findings.properties.has_volume && !worst)
            worst = CLI_UNDEFINED;
    }
    return worst;
}

const cli_command cli_volume = {
    .name = "volume",
    .summary = "measure a mesh: volume, area, centroid and inertia",
    .usage = "MESH...",
    .description =
        "Prints a line for each MESH, in the file's own units. --json adds the bounds, the\n"
        "inertia tensor and a list of the bodies. A shell within another is a cavity. A\n"
        "mesh that is open or wound inconsistently, or whose bodies overlap, has no\n"
        "volume: the message says what to try, and the exit status is 3.\n"
        "\n"
        "MESH is STL, OBJ, PLY, OFF, 3MF, glTF, GLB, or a .npy of the shape (n, 3, 3) or\n"
        "(n, 9). - is standard input. --each and --soup take each triangle as a\n"
        "tetrahedron with the origin, and need no closed mesh.\n",
    .examples = "  ridge volume part.stl\n"
                "  ridge volume parts/*.stl --scale 0.1 --density 1.24 --json   # cm and grams\n"
                "  ridge volume scan.ply --weld 1e-6 --reorient\n"
                "  ridge volume corners.bin --raw f64 --soup --each volumes.npy\n",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .reads_files = true,
    .options = option_table,
    .options_size = sizeof(volume_options),
    .run = run_volume,
};
