#include "support/meshes.h"

static void add_square(triangle_list *list, const double lowest[3], const double highest[3],
                       int axis, const int place[3], int cuts) {
    static const int steps[6][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    for (int corner = 0; corner < 6; corner++)
        for (int i = 0; i < 3; i++) {
            const int along = (axis + i) % 3, step = place[i] + (i ? steps[corner][i - 1] : 0);
            list->at[list->count + corner / 3][corner % 3][along] =
                lowest[along] + (highest[along] - lowest[along]) * step / cuts;
        }
    list->count += 2;
    for (int i = 1; i <= 2 && !place[0]; i++)
        flip_triangle(list, list->count - i);
}

void add_box(triangle_list *list, const double lowest[3], const double highest[3], int cuts) {
    void *grown = realloc(list->at, (size_t)(list->count + 12 * cuts * cuts) * sizeof *list->at);
    if (!grown)
        abort();
    list->at = grown;
    for (int face = 0; face < 6; face++)
        for (int square = 0; square < cuts * cuts; square++)
            add_square(list, lowest, highest, face / 2,
                       (int[]){face % 2 * cuts, square / cuts, square % cuts}, cuts);
}

void flip_triangle(const triangle_list *list, int64_t index) {
    double second[3];
    memcpy(second, list->at[index][1], sizeof second);
    memcpy(list->at[index][1], list->at[index][2], sizeof second);
    memcpy(list->at[index][2], second, sizeof second);
}

ridge_mesh mesh_of_list(const triangle_list *list, ridge_array *corners) {
    *corners = ridge_matrix(list->at, RIDGE_F64, list->count, 9);
    return (ridge_mesh){.size = sizeof(ridge_mesh), .corners = corners};
}

static const ridge_array *add_array(test_mesh *made, ridge_type type, int64_t ndim,
                                    const int64_t *shape, layout how) {
    made->arrays[made->array_count] = make_array(type, ndim, shape, how);
    return &made->arrays[made->array_count++].host;
}

/* Every corner has a vertex of its own, in reverse order. */
static void fill_indexed(const triangle_list *list, ridge_type type, layout how, test_mesh *made) {
    const int64_t corners = 3 * list->count;
    const ridge_type least = corners < 100 ? RIDGE_U8 : corners < 30000 ? RIDGE_U16 : RIDGE_U32;
    const ridge_array *indices = add_array(made, (ridge_type)random_between(least, RIDGE_F64), 2,
                                           (int64_t[]){list->count, 3}, how);
    const ridge_array *vertices = add_array(made, type, 2, (int64_t[]){corners, 3}, how);
    made->mesh.first_index = one_in(2);
    for (int64_t i = 0; i < corners; i++) {
        const int64_t vertex = corners - 1 - i;
        set_element(indices, (int64_t[]){i / 3, i % 3}, (double)(vertex + made->mesh.first_index));
        for (int axis = 0; axis < 3; axis++)
            set_element(vertices, (int64_t[]){vertex, axis}, list->at[i / 3][i % 3][axis]);
    }
    made->mesh.indices = &made->given[0];
    made->mesh.vertices = &made->given[1];
}

void make_mesh(ridge_context *context, const triangle_list *list, ridge_type type, mesh_form form,
               test_mesh *made) {
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    *made = (test_mesh){.mesh.size = sizeof made->mesh};
    if (form == AS_INDEXED) {
        fill_indexed(list, type, how, made);
    } else {
        const int64_t ndim = form == AS_CORNERS ? 3 : form == AS_ROWS ? 2 : 1;
        for (int i = 0; i < (ndim == 1 ? 9 : 1); i++)
            add_array(made, type, ndim, (int64_t[]){list->count, ndim == 2 ? 9 : 3, 3}, how);
        for (int64_t i = 0; i < 9 * list->count; i++)
            set_element(&made->arrays[ndim == 1 ? i % 9 : 0].host,
                        (int64_t[]){i / 9, ndim == 2 ? i % 9 : i % 9 / 3, i % 3},
                        list->at[i / 9][i % 9 / 3][i % 3]);
        *(ndim == 1 ? &made->mesh.columns : &made->mesh.corners) = made->given;
    }
    for (int i = 0; i < made->array_count; i++) {
        place_array(context, &made->arrays[i], random_memory());
        made->given[i] = made->arrays[i].given;
    }
}

void free_mesh(ridge_context *context, test_mesh *made) {
    for (int i = 0; i < made->array_count; i++)
        free_array(context, &made->arrays[i]);
}

static ridge_mesh_properties measure(ridge_context *context, const triangle_list *list,
                                     bool is_signed) {
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(list, &corners);
    ridge_mesh_properties properties = {.size = sizeof properties};
    const ridge_mesh_options options = {sizeof options, .is_signed = is_signed};
    assert_ok(context, ridge_mesh_measure(context, &mesh, &properties, &options));
    return properties;
}

ridge_mesh_properties measure_list(ridge_context *context, const triangle_list *list) {
    return measure(context, list, false);
}

ridge_mesh_properties sum_list(ridge_context *context, const triangle_list *list) {
    return measure(context, list, true);
}

void check_near(double got, double expected, double bound, const char *file, int line) {
    if (fabs(got - expected) <= bound)
        return;
    print_error("got %.17g, expected %.17g within %.3g\n", got, expected, bound);
    _fail(file, line);
}
