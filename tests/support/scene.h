/* Every public operation behind one interface, for the tests that put all of them under the same
 * stress. A scenario makes some arrays and some calls. A scene is a scenario with its arrays in
 * some memory, and the result that they give on the CPU. */
#ifndef TESTS_SCENE_H
#define TESTS_SCENE_H

#include "support/support.h"

typedef struct scene scene;

enum {
    HOST_ONLY = 1,      /* Its data cannot be anywhere else. */
    ANOTHER_KERNEL = 2, /* It makes the calls that an earlier one does, to reach other code. */
    LARGE_PIECES = 4,   /* The least that the GPU takes at once is many rows. */
};

typedef struct scenario {
    const char *name;
    void (*set)(scene *s);
    ridge_status (*play)(scene *s, ridge_context *context);
    int traits;
    ridge_type type;
    int64_t size, form; /* What `set` and `play` make of them. */
    const char *text;
} scenario;

/* The last has no name. */
extern const scenario scenarios[];

/* Arrays in an expanse have their rows so far apart that even f64 elements number past 2^32. */
#define EXPANSE_BYTES ((int64_t)40 << 30)

typedef struct staging {
    ridge_memory memory;
    int64_t scale; /* Multiplies the rows. At 1 a play takes microseconds. */
    char *expanse; /* NULL, or EXPANSE_BYTES of `memory`. */
} staging;

enum { MOST_SCENE_ARRAYS = 4 };

typedef struct outcome {
    double *values;
    int64_t count, capacity;
} outcome;

struct scene {
    const scenario *scenario;
    staging staging;
    ridge_context *keeper; /* Owns the arrays, so that any context can play. */
    int count;
    ridge_array arrays[MOST_SCENE_ARRAYS];
    ridge_array originals[MOST_SCENE_ARRAYS]; /* On the host, and never written. */
    bool is_output[MOST_SCENE_ARRAYS];
    outcome got, expected;
};

/* False, with nothing to close, if the scenario cannot be staged so. */
bool open_scene(scene *s, const scenario *what, staging how);
void close_scene(scene *s);

/* These assert nothing, so any thread may call them. */
ridge_status play_scene(scene *s, ridge_context *context);

/* Puts the outputs back as they were. False if it cannot. */
bool reset_scene(scene *s);

/* Whether the latest play gave the expected result. It resets the scene. */
bool review_scene(scene *s);

/* ---- For scenarios ---- */

/* Whole numbers from `low` to `high`, so that every device gives the same sums. `set` may change
 * the original that is returned. */
ridge_array *add_input(scene *s, ridge_type type, int64_t rows, int64_t columns, int low, int high);
ridge_array *add_output(scene *s, ridge_type type, int64_t rows, int64_t columns);

/* Records a part of the result that is in no output. */
void note(scene *s, double value);
ridge_status note_array(scene *s, ridge_context *context, const ridge_array *array);

#endif
