/* glTF 2.0, as JSON or as GLB: the triangles of the default scene. In the rio_scene the nodes come
 * first, under their own indices, then the root, and then the meshes. */
#include "io/mesh/gltf.h"

#include <stdlib.h>

enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN };
enum { GLB_HEADER_BYTES = 12, CHUNK_HEADER_BYTES = 8 };

typedef struct vertex_range {
    int64_t first, count; /* Both 0 until they are read. */
} vertex_range;

typedef struct reader {
    rio_gltf gltf;
    vertex_range *positions; /* Of each accessor, since primitives often share one. */
    bool *is_child;          /* Of each node. */
    bool *is_used;           /* Of each mesh. */
} reader;

static int64_t count_of(const rio_gltf *gltf, const char *array) {
    return (int64_t)json_array_size(json_object_get(gltf->root, array));
}

static uint32_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool split_glb(rio_gltf *gltf, rio_span *json) {
    rio_span rest = *json;
    *json = (rio_span){0};
    if (rio_length(rest) < GLB_HEADER_BYTES || word_at(rest.begin + 8) > rio_length(rest))
        return RIO_REFUSE_GLTF(gltf, "byte %zu: truncated; copy or export the file again",
                               rio_length(rest));
    if (word_at(rest.begin + 4) != 2)
        return RIO_REFUSE_GLTF(gltf, "only version 2 of glTF is read; convert it");
    rest = (rio_span){rest.begin + GLB_HEADER_BYTES, rest.begin + word_at(rest.begin + 8)};
    while (rest.end - rest.begin >= CHUNK_HEADER_BYTES) {
        if (word_at(rest.begin) > rio_length(rest) - CHUNK_HEADER_BYTES)
            return RIO_REFUSE_GLTF(gltf, "truncated: a chunk runs past the end of the file");
        const char *data = rest.begin + CHUNK_HEADER_BYTES;
        const rio_span chunk = {data, data + word_at(rest.begin)};
        if (!json->begin && !memcmp(rest.begin + 4, "JSON", 4))
            *json = chunk;
        if (!gltf->chunk.begin && !memcmp(rest.begin + 4, "BIN", 4))
            gltf->chunk = chunk;
        rest.begin = chunk.end;
    }
    while (json->begin < json->end && !json->end[-1]) /* The padding should be spaces. */
        json->end--;
    return json->begin || RIO_REFUSE_GLTF(gltf, "it has no JSON chunk");
}

static bool check_extension(const rio_gltf *gltf, const char *name) {
    static const char *const harmless[] = {"material",  "texture",           "light",
                                           "technique", "mesh_quantization", "mesh_gpu_instancing"};
    for (size_t i = 0; i < RIO_COUNT(harmless); i++)
        if (strstr(name, harmless[i]))
            return true;
    if (strstr(name, "draco") || strstr(name, "meshopt"))
        return RIO_REFUSE_GLTF(gltf,
                               "its meshes are compressed with %s (%.60s), which is not read; "
                               "export it without compression",
                               strstr(name, "draco") ? "Draco" : "meshopt", name);
    return RIO_REFUSE_GLTF(gltf, "it needs the extension %.60s, which is not read", name);
}

static bool load_document(rio_gltf *gltf) {
    rio_span text = gltf->scene.mesh->content;
    RIO_TRY(!RIO_BEGINS_WITH(text, RIO_GLB_MAGIC) || split_glb(gltf, &text));
    json_error_t error;
    gltf->root = json_loadb(text.begin, rio_length(text), JSON_DECODE_INT_AS_REAL, &error);
    if (!gltf->root)
        return RIO_REFUSE_GLTF(gltf, "line %d: %s%s", error.line,
                               json_error_code(&error) == json_error_premature_end_of_input
                                   ? "truncated: "
                                   : "it is not the JSON of glTF: ",
                               error.text);
    const char *version =
        json_string_value(json_object_get(json_object_get(gltf->root, "asset"), "version"));
    if (!version)
        return RIO_REFUSE_GLTF(gltf, "it is JSON, but not glTF: it has no asset.version");
    if (*version != '2')
        return RIO_REFUSE_GLTF(gltf, "only version 2 of glTF is read; convert it");
    const json_t *required = json_object_get(gltf->root, "extensionsRequired");
    for (size_t i = 0; i < json_array_size(required); i++)
        if (json_is_string(json_array_get(required, i)))
            RIO_TRY(check_extension(gltf, json_string_value(json_array_get(required, i))));
    return true;
}

/* ---- Nodes ---- */

/* Leaves `values` alone if the node has no such key. */
static bool read_numbers(const rio_gltf *gltf, const json_t *node, const char *key, size_t count,
                         double *values) {
    const json_t *list = json_object_get(node, key);
    for (size_t i = 0; list && i < count; i++) {
        if (json_array_size(list) != count || !json_is_number(json_array_get(list, i)))
            return RIO_REFUSE_GLTF(gltf, "a node's %s is not %zu numbers", key, count);
        values[i] = json_number_value(json_array_get(list, i));
    }
    return true;
}

typedef struct pose {
    double translation[3], rotation[4], scale[3];
} pose;

static const pose at_rest = {.rotation = {0, 0, 0, 1}, .scale = {1, 1, 1}};

/* The quaternion is x, y, z, w. Its length is divided out, as a file rounds it. */
static rio_transform transform_of(const pose *p) {
    const double *q = p->rotation, square = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3];
    const double twice = square > 0 ? 2 / square : 0;
    rio_transform transform;
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        transform.at[i][i] = (1 - twice * (q[j] * q[j] + q[k] * q[k])) * p->scale[i];
        transform.at[j][i] = twice * (q[i] * q[j] + q[k] * q[3]) * p->scale[i];
        transform.at[k][i] = twice * (q[i] * q[k] - q[j] * q[3]) * p->scale[i];
        transform.at[i][3] = p->translation[i];
    }
    return transform;
}

/* An instance of a node, under that node's own transform. */
static bool add_node(rio_gltf *gltf, const json_t *node, int64_t index) {
    pose p = at_rest;
    double columns[16] = {0};
    RIO_TRY(read_numbers(gltf, node, "translation", 3, p.translation) &&
            read_numbers(gltf, node, "rotation", 4, p.rotation) &&
            read_numbers(gltf, node, "scale", 3, p.scale) &&
            read_numbers(gltf, node, "matrix", 16, columns));
    rio_transform transform = transform_of(&p);
    for (int i = 0; i < 12 && json_object_get(node, "matrix"); i++)
        transform.at[i % 3][i / 3] = columns[i / 3 * 4 + i % 3];
    return rio_add_instance(&gltf->scene, index, &transform);
}

static bool add_nodes(reader *r, const json_t *indices) {
    for (size_t i = 0; i < json_array_size(indices); i++) {
        const json_t *index = json_array_get(indices, i);
        const json_t *node = rio_gltf_entry(&r->gltf, "nodes", index);
        RIO_TRY(node && add_node(&r->gltf, node, rio_gltf_integer(index, 0)));
        r->is_child[rio_gltf_integer(index, 0)] = true;
    }
    return true;
}

/* EXT_mesh_gpu_instancing */
static bool add_copies(rio_gltf *gltf, const json_t *attributes, int64_t object,
                       rio_accessor lists[3]) {
    static const char *const names[] = {"TRANSLATION", "ROTATION", "SCALE"};
    static const int widths[] = {3, 4, 3};
    int64_t count = -1;
    for (int k = 0; k < 3; k++) {
        const json_t *index = json_object_get(attributes, names[k]);
        if (!index)
            continue;
        RIO_TRY(rio_read_accessor(gltf, index, widths[k], &lists[k]));
        if (count >= 0 && count != lists[k].count)
            return RIO_REFUSE_GLTF(gltf, "the attributes of a node's instances differ in count");
        count = lists[k].count;
    }
    for (int64_t i = 0; i < (count < 0 ? 1 : count); i++) {
        pose p = at_rest;
        double *fields[] = {p.translation, p.rotation, p.scale};
        for (int k = 0; k < 3; k++)
            if (lists[k].values)
                memcpy(fields[k], lists[k].values + i * widths[k], widths[k] * sizeof(double));
        const rio_transform transform = transform_of(&p);
        RIO_TRY(rio_add_instance(&gltf->scene, object, &transform));
    }
    return true;
}

static bool is_deformed(const json_t *node, const json_t *mesh) {
    const json_t *own = json_object_get(node, "weights");
    const json_t *weights = own ? own : json_object_get(mesh, "weights");
    for (size_t i = 0; i < json_array_size(weights); i++)
        if (json_number_value(json_array_get(weights, i)) != 0)
            return true;
    return json_object_get(node, "skin");
}

static bool read_node(reader *r, const json_t *node) {
    rio_gltf *gltf = &r->gltf;
    const json_t *index = json_object_get(node, "mesh");
    RIO_TRY(rio_begin_object(&gltf->scene));
    if (index) {
        const json_t *mesh = rio_gltf_entry(gltf, "meshes", index);
        RIO_TRY(mesh);
        r->is_used[rio_gltf_integer(index, 0)] = true;
        if (is_deformed(node, mesh))
            rio_add_note(gltf->scene.mesh->array.note,
                         "meshes are measured as modelled, without their skins and morph targets");
        const json_t *copies =
            json_object_get(json_object_get(node, "extensions"), "EXT_mesh_gpu_instancing");
        rio_accessor lists[3] = {0};
        const bool is_added =
            add_copies(gltf, json_object_get(copies, "attributes"),
                       count_of(gltf, "nodes") + 1 + rio_gltf_integer(index, 0), lists);
        for (int k = 0; k < 3; k++)
            free(lists[k].values);
        RIO_TRY(is_added);
    }
    return add_nodes(r, json_object_get(node, "children"));
}

/* A file without scenes gives its topmost nodes, and one without nodes its meshes. */
static bool read_root(reader *r) {
    rio_gltf *gltf = &r->gltf;
    const json_t *nodes = json_object_get(gltf->root, "nodes");
    const json_t *index = json_object_get(gltf->root, "scene");
    const json_t *scene = index ? rio_gltf_entry(gltf, "scenes", index)
                                : json_array_get(json_object_get(gltf->root, "scenes"), 0);
    RIO_TRY((scene || !index) && rio_begin_object(&gltf->scene));
    if (count_of(gltf, "scenes") > 1)
        rio_add_note(gltf->scene.mesh->array.note,
                     "of its %" PRId64 " scenes, only the %s was read", count_of(gltf, "scenes"),
                     index ? "default" : "first");
    if (scene)
        return add_nodes(r, json_object_get(scene, "nodes"));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        RIO_TRY(r->is_child[i] || add_node(gltf, json_array_get(nodes, i), (int64_t)i));
    for (int64_t i = 0; !json_array_size(nodes) && i < count_of(gltf, "meshes"); i++) {
        r->is_used[i] = true;
        RIO_TRY(rio_add_instance(&gltf->scene, 1 + i, &RIO_IDENTITY));
    }
    return true;
}

/* ---- Meshes ---- */

static bool read_positions(reader *r, const json_t *index, vertex_range *range) {
    rio_mesh *mesh = r->gltf.scene.mesh;
    RIO_TRY(rio_gltf_entry(&r->gltf, "accessors", index));
    vertex_range *known = &r->positions[rio_gltf_integer(index, 0)];
    bool is_read = true;
    if (!known->count) {
        rio_accessor points;
        is_read = rio_read_accessor(&r->gltf, index, 3, &points);
        *known = (vertex_range){mesh->vertices.count, points.count};
        for (const double *at = points.values; is_read && at < points.values + 3 * points.count;
             at += 3)
            is_read = rio_add_point(mesh, &mesh->vertices, (rio_point){{at[0], at[1], at[2]}});
        free(points.values);
    }
    *range = *known;
    return is_read;
}

/* Without values, the indices count up from 0. */
static bool add_faces(rio_gltf *gltf, int64_t mode, vertex_range range,
                      const rio_accessor *indices) {
    if (mode == TRIANGLES && indices->count % 3)
        return RIO_REFUSE_GLTF(gltf, "a list of triangles has %" PRId64 " corners", indices->count);
    RIO_TRY(rio_check_expansion(&gltf->scene, (double)(gltf->scene.faces.count + indices->count)));
    for (int64_t i = 0; i + 2 < indices->count; i += mode == TRIANGLES ? 3 : 1) {
        const int64_t odd = mode == TRIANGLE_STRIP ? i % 2 : 0;
        int64_t at[] = {mode == TRIANGLE_FAN ? 0 : i, i + 1 + odd, i + 2 - odd};
        for (int corner = 0; corner < 3; corner++) {
            const double index = indices->values ? indices->values[at[corner]] : (double)at[corner];
            if (!(index >= 0 && index < (double)range.count))
                return RIO_REFUSE_GLTF(gltf,
                                       "the index %.0f is out of range: there are %" PRId64
                                       " vertices, counted from 0",
                                       index, range.count);
            at[corner] = range.first + (int64_t)index;
        }
        RIO_TRY(rio_add_face(&gltf->scene, at[0], at[1], at[2]));
    }
    return true;
}

static bool read_primitive(reader *r, const json_t *primitive) {
    rio_gltf *gltf = &r->gltf;
    const int64_t mode = rio_gltf_integer(json_object_get(primitive, "mode"), TRIANGLES);
    const json_t *position = json_object_get(json_object_get(primitive, "attributes"), "POSITION");
    const json_t *index = json_object_get(primitive, "indices");
    const char *draco = "KHR_draco_mesh_compression";
    vertex_range range;
    if (mode < 0 || mode > TRIANGLE_FAN)
        return RIO_REFUSE_GLTF(gltf, "a primitive has an invalid mode");
    if (!position)
        return true;
    const json_t *accessor = rio_gltf_entry(gltf, "accessors", position);
    RIO_TRY(accessor);
    /* Some files do not say that they require it. */
    if (json_object_get(json_object_get(primitive, "extensions"), draco) &&
        !json_object_get(accessor, "bufferView"))
        return check_extension(gltf, draco);
    RIO_TRY(read_positions(r, position, &range));
    if (mode < TRIANGLES)
        return true;
    rio_accessor indices = {NULL, range.count};
    const bool is_read = (!index || rio_read_accessor(gltf, index, 1, &indices)) &&
                         add_faces(gltf, mode, range, &indices);
    free(indices.values);
    return is_read;
}

static bool read_scene(reader *r) {
    rio_gltf *gltf = &r->gltf;
    const int64_t nodes = count_of(gltf, "nodes"), meshes = count_of(gltf, "meshes");
    gltf->buffers = calloc((size_t)count_of(gltf, "buffers") + 1, sizeof *gltf->buffers);
    r->positions = calloc((size_t)count_of(gltf, "accessors") + 1, sizeof *r->positions);
    r->is_child = calloc((size_t)nodes + 1, sizeof *r->is_child);
    r->is_used = calloc((size_t)meshes + 1, sizeof *r->is_used);
    if (!gltf->buffers || !r->positions || !r->is_child || !r->is_used)
        return RIO_REFUSE_GLTF(gltf, "out of memory");
    for (int64_t i = 0; i < nodes; i++)
        RIO_TRY(read_node(r, json_array_get(json_object_get(gltf->root, "nodes"), (size_t)i)));
    RIO_TRY(read_root(r));
    for (int64_t i = 0; i < meshes; i++) {
        const json_t *mesh = json_array_get(json_object_get(gltf->root, "meshes"), (size_t)i);
        const json_t *primitives = json_object_get(mesh, "primitives");
        RIO_TRY(rio_begin_object(&gltf->scene));
        for (size_t k = 0; k < json_array_size(primitives) && r->is_used[i]; k++)
            RIO_TRY(read_primitive(r, json_array_get(primitives, k)));
    }
    if (gltf->scene.mesh->vertices.count && !gltf->scene.faces.count)
        return rio_refuse_point_cloud(gltf->scene.mesh);
    return rio_flatten_scene(&gltf->scene, nodes);
}

bool rio_parse_gltf(rio_mesh *mesh) {
    reader r = {{{mesh, (double)mesh->input.bytes.size}}};
    mesh->unit = "meter";
    mesh->was_f32 = true;
    const bool is_read = load_document(&r.gltf) && read_scene(&r);
    for (int64_t i = 0; r.gltf.buffers && i < count_of(&r.gltf, "buffers"); i++)
        rio_free_buffer(&r.gltf.buffers[i]);
    free(r.gltf.buffers);
    free(r.positions);
    free(r.is_child);
    free(r.is_used);
    json_decref(r.gltf.root);
    rio_free_scene(&r.gltf.scene);
    return is_read;
}
