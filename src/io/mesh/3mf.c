/* The 3D Manufacturing Format: the core specification, and the production extension's models in
 * several parts. The items of the root part's build are what is measured. */
#include "io/mesh/package.h"
#include "io/mesh/scene.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static const struct unit {
    const char *name;
    double millimetres;
} units[] = {{"millimeter", 1}, {"micron", 1e-3}, {"centimeter", 10},
             {"inch", 25.4},    {"foot", 304.8},  {"meter", 1000}};

enum { KEY_BYTES = RIO_MEMBER_NAME_BYTES + 32 };

typedef struct reader {
    rio_scene scene;
    rio_package package;
    char root[RIO_MEMBER_NAME_BYTES];
    int64_t build; /* The object that stands for the root's, or -1. */
    /* An object's key is its id and its part. An instance may name one that is yet to be read. */
    json_t *objects; /* From keys to [index, the unit in millimetres, whether it is a model]. */
    json_t *targets; /* For each instance, [key, its own part's unit]. */

    /* In the present part. */
    const struct unit *unit; /* NULL before the root element. */
    char core[256];          /* That element's namespace. */
    size_t core_length;
    bool is_in_object, is_in_build;
    int64_t first_vertex;
} reader;

static const char *local_name(const char *name) {
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (!strcmp(*attributes, name))
            return attributes[1];
    return NULL;
}

static rio_span trimmed(const char *text) {
    return rio_trim((rio_span){text, text + strlen(text)}, " ");
}

static bool out_of_memory(const reader *r) {
    return RIO_FAIL(r->scene.mesh->input.place, "out of memory");
}

static bool parse_number(const reader *r, rio_span word, double *value) {
    int fault = rio_parse_double(word.begin, rio_length(word), value);
    if (fault && rio_span_has(word, ",")) {
        fault = rio_parse_cell(word, value);
        r->scene.mesh->has_decimal_comma = true;
    }
    return (!fault && isfinite(*value)) ||
           rio_refuse_xml(&r->package, "'%.*s' is not a finite number", RIO_QUOTE(word));
}

static bool require(const reader *r, const char **attributes, const char *name, rio_span *value) {
    const char *text = attribute(attributes, name);
    *value = trimmed(text ? text : "");
    return text || rio_refuse_xml(&r->package, "the attribute %s is missing", name);
}

static bool read_integer(const reader *r, const char **attributes, const char *name,
                         int64_t *value) {
    rio_span word;
    RIO_TRY(require(r, attributes, name, &word));
    return !rio_parse_integer(word, value) ||
           rio_refuse_xml(&r->package, "%s is '%.*s', not an integer", name, RIO_QUOTE(word));
}

static bool read_vertex(reader *r, const char **attributes) {
    static const char *const names[] = {"x", "y", "z"};
    rio_point point;
    for (int axis = 0; axis < 3; axis++) {
        rio_span word;
        RIO_TRY(require(r, attributes, names[axis], &word));
        RIO_TRY(parse_number(r, word, &point.at[axis]));
    }
    return rio_add_point(r->scene.mesh, &r->scene.mesh->vertices, point);
}

static bool read_triangle(reader *r, const char **attributes) {
    static const char *const names[] = {"v1", "v2", "v3"};
    const int64_t count = r->scene.mesh->vertices.count - r->first_vertex;
    int64_t at[3];
    for (int i = 0; i < 3; i++) {
        RIO_TRY(read_integer(r, attributes, names[i], &at[i]));
        if (at[i] < 0 || at[i] >= count)
            return rio_refuse_xml(&r->package,
                                  "the index %" PRId64 " is out of range: there are %" PRId64
                                  " vertices, counted from 0",
                                  at[i], count);
        at[i] += r->first_vertex;
    }
    return rio_add_face(&r->scene, at[0], at[1], at[2]);
}

static void make_key(int64_t id, const char *part, char key[KEY_BYTES]) {
    snprintf(key, KEY_BYTES, "%" PRId64 " in %s", id, part);
}

static bool read_object(reader *r, const char **attributes) {
    const char *type = attribute(attributes, "type");
    const bool is_model = !type || !strcmp(type, "model") || !strcmp(type, "surface");
    char key[KEY_BYTES];
    int64_t id;
    RIO_TRY(read_integer(r, attributes, "id", &id));
    make_key(id, r->package.zip.member, key);
    if (json_object_get(r->objects, key))
        return rio_refuse_xml(&r->package, "two objects have the id %" PRId64, id);
    json_t *entry =
        json_pack("[Ifb]", (json_int_t)r->scene.objects.count, r->unit->millimetres, is_model);
    if (json_object_set_new_nocheck(r->objects, key, entry))
        return out_of_memory(r);
    r->first_vertex = r->scene.mesh->vertices.count;
    return rio_begin_object(&r->scene);
}

/* Its twelve numbers are the rows of a matrix that a row vector is multiplied by. */
static bool read_transform(const reader *r, const char *text, rio_transform *transform) {
    rio_span rest = trimmed(text), word;
    int count = 0;
    for (; rio_next_word(&rest, " ", &word); count++)
        if (count < 12)
            RIO_TRY(parse_number(r, word, &transform->at[count % 3][count / 3]));
    return !count || count == 12 ||
           rio_refuse_xml(&r->package, "a transform has %d numbers, not 12", count);
}

static bool read_instance(reader *r, const char **attributes) {
    const char *text = attribute(attributes, "transform");
    rio_transform transform = RIO_IDENTITY;
    char part[RIO_MEMBER_NAME_BYTES], key[KEY_BYTES];
    int64_t id;
    RIO_TRY(read_integer(r, attributes, "objectid", &id));
    RIO_TRY(!text || read_transform(r, text, &transform));
    memcpy(part, r->package.zip.member, sizeof part);
    for (; *attributes; attributes += 2)
        if (strstr(*attributes, "/production/") && !strcmp(local_name(*attributes), "path"))
            rio_member_name(attributes[1], part);
    make_key(id, part, key);
    if (json_array_append_new(r->targets,
                              json_pack("[of]", json_string_nocheck(key), r->unit->millimetres)))
        return out_of_memory(r);
    return rio_add_instance(&r->scene, -1, &transform);
}

static bool is_in_root(const reader *r) {
    return !strcmp(r->package.zip.member, r->root);
}

static bool read_model(reader *r, const char *name, const char **attributes) {
    const char *given = attribute(attributes, "unit");
    r->core_length = (size_t)(local_name(name) - name);
    if (strcmp(local_name(name), "model") != 0 || r->core_length > sizeof r->core)
        return rio_refuse_xml(&r->package, "it is not a 3MF model");
    memcpy(r->core, name, r->core_length);
    for (size_t i = 0; i < RIO_COUNT(units) && !r->unit; i++)
        if (!given || rio_word_is(trimmed(given), units[i].name))
            r->unit = &units[i];
    if (!r->unit)
        return rio_refuse_xml(&r->package, "'%.40s' is not a unit of 3MF", given);
    if (is_in_root(r))
        r->scene.mesh->unit = r->unit->name;
    return true;
}

static bool check_extension(const reader *r, const char *name) {
    static const char *const shapes[] = {"beam", "booleanshape", "displacementmesh", "levelset"};
    for (size_t i = 0; i < RIO_COUNT(shapes) && r->is_in_object; i++)
        if (!strcmp(name, shapes[i]))
            return rio_refuse_xml(&r->package, "a %s is not read; export it as triangles", name);
    return true;
}

static bool take_model_element(void *user, const char *name, const char **attributes) {
    reader *r = user;
    if (!r->unit)
        return read_model(r, name, attributes);
    const char *local = local_name(name);
    if ((size_t)(local - name) != r->core_length || memcmp(name, r->core, r->core_length) != 0)
        return check_extension(r, local);
    if (r->is_in_object && attributes) {
        if (!strcmp(local, "triangle"))
            return read_triangle(r, attributes);
        if (!strcmp(local, "vertex"))
            return read_vertex(r, attributes);
        return strcmp(local, "component") != 0 || read_instance(r, attributes);
    }
    if (r->is_in_build && attributes)
        return strcmp(local, "item") != 0 || read_instance(r, attributes);
    if (!strcmp(local, "object")) {
        r->is_in_object = attributes;
        return !attributes || read_object(r, attributes);
    }
    if (strcmp(local, "build") != 0 || !is_in_root(r))
        return true;
    r->is_in_build = attributes;
    if (!attributes)
        return true;
    if (r->build >= 0)
        return rio_refuse_xml(&r->package, "the model has a second build");
    r->build = r->scene.objects.count;
    return rio_begin_object(&r->scene);
}

static bool take_relationship(void *user, const char *name, const char **attributes) {
    reader *r = user;
    if (!attributes || strcmp(local_name(name), "Relationship") != 0)
        return true;
    const char *type = attribute(attributes, "Type"), *target = attribute(attributes, "Target");
    const char *last = type ? strrchr(type, '/') : NULL;
    if (target && last && !strcmp(last, "/3dmodel"))
        rio_member_name(target, r->root);
    return true;
}

static bool read_parts(reader *r) {
    rio_package *package = &r->package;
    for (bool is_found = true; is_found;) {
        RIO_TRY(rio_next_member(&package->zip, &is_found));
        if (is_found && !strcmp(package->zip.member, "_rels/.rels"))
            RIO_TRY(rio_parse_part(package, take_relationship, r));
    }
    for (bool is_found = true; is_found;) {
        RIO_TRY(rio_next_member(&package->zip, &is_found));
        /* macOS adds a file of attributes under each name, in a folder of its own. */
        const bool is_model = !strcmp(rio_extension(package->zip.member), "model") &&
                              strncmp(package->zip.member, "__macosx/", strlen("__macosx/")) != 0;
        r->unit = NULL;
        if (is_found && (is_model || is_in_root(r)))
            RIO_TRY(rio_parse_part(package, take_model_element, r));
    }
    return r->build >= 0 ||
           RIO_FAIL(
               package->zip.input->place,
               "it is a ZIP archive without a 3MF model to build; unpack it, or export it again");
}

static bool resolve_instances(reader *r) {
    rio_scene *scene = &r->scene;
    const int64_t nothing = scene->objects.count;
    RIO_TRY(rio_begin_object(scene));
    for (int64_t i = 0; i < scene->instances.count; i++) {
        rio_instance *instance = (rio_instance *)scene->instances.items + i;
        const json_t *target = json_array_get(r->targets, (size_t)i);
        const char *key = json_string_value(json_array_get(target, 0));
        const json_t *object = json_object_get(r->objects, key);
        if (!object)
            return RIO_FAIL(scene->mesh->input.place, "there is no object %.200s", key);
        const double scale =
            json_real_value(json_array_get(object, 1)) / json_real_value(json_array_get(target, 1));
        for (int k = 0; k < 9; k++)
            instance->transform.at[k / 3][k % 3] *= scale;
        const bool is_model = json_is_true(json_array_get(object, 2));
        instance->object = is_model ? json_integer_value(json_array_get(object, 0)) : nothing;
        if (!is_model)
            rio_add_note(scene->mesh->array.note,
                         "supports and other objects that are not models were left out");
    }
    return true;
}

bool rio_parse_3mf(rio_mesh *mesh) {
    reader r = {.scene = {mesh, (double)mesh->input.bytes.size},
                .root = "3d/3dmodel.model",
                .build = -1,
                .objects = json_object(),
                .targets = json_array()};
    const bool is_read = rio_open_zip(&mesh->input, &r.package.zip) && read_parts(&r) &&
                         resolve_instances(&r) && rio_flatten_scene(&r.scene, r.build);
    rio_close_zip(&r.package.zip);
    json_decref(r.objects);
    json_decref(r.targets);
    rio_free_scene(&r.scene);
    return is_read;
}
