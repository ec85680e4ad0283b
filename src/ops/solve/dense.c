/* A dense matrix as the solver's operator. */
#include "ops/solve/solve.h"

enum { PARTIALS, SYMV_PARTIALS };

typedef struct dense {
    rl_operator base;
    ridge_array given;
    ridge_array halt, symv_partials;
    rl_product product;
    rl_product_jobs jobs;
    bool takes_symv;
    rl_product_job other; /* An outline. */
    rl_product_job symv;
    rl_job iteration; /* The product within an iteration. */
} dense;

static void plan_product(const dense *d, const ridge_array *x, const ridge_array *y,
                         rl_product *product) {
    *product = (rl_product){.matrix = d->given, .x = *x, .y = *y, .alpha = 1};
    rl_plan_product(product);
}

static rl_job *outline(rl_operator *self) {
    dense *d = (dense *)self;
    rl_product product;
    plan_product(d, &self->system->b, &self->system->x, &product);
    rl_outline_product(&product, &d->other);
    d->other.job.plan = NULL;
    return &d->other.job;
}

static void plan(rl_operator *self, ridge_array *temporaries) {
    dense *d = (dense *)self;
    const ridge_array vector = rl_vector_like(RIDGE_F64, self->system->order);
    plan_product(d, &vector, &vector, &d->product);
    d->takes_symv = self->context->call.device == RIDGE_DEVICE_GPU &&
                    self->system->options.method == RIDGE_METHOD_CG && rl_suits_symv(&d->given);
    temporaries[PARTIALS] = rl_cut_product(self->context, &d->product);
    temporaries[SYMV_PARTIALS] = rl_symv_partials(d->takes_symv ? self->system->order : 0);
}

static ridge_status read_diagonal(const dense *d, double *diagonal) {
    ridge_array line = d->given, host;
    line.ndim = 1;
    line.strides[0] += line.strides[1];
    RL_TRY(rl_mirror(d->base.context, "a", &line, &host));
    rl_read_reals(host.data, host.strides[0], host.type, host.shape[0], diagonal);
    rl_release_mirror(d->base.context, &line, &host);
    return RIDGE_OK;
}

/* On the CPU the vectors are written in place, and otherwise by way of the host. */
static ridge_status validate(dense *d, const ridge_array *a, const rl_vectors *v) {
    ridge_context *context = d->base.context;
    const int64_t order = d->base.system->order;
    const ridge_array roots = rl_vector_of(v, RL_DIRECTION);
    const ridge_array weights = rl_vector_of(v, RL_INVERSE_DIAGONAL);
    const bool on_gpu = roots.memory == RIDGE_MEMORY_GPU;
    RL_TRY(
        rl_reserve(context, &context->operation_scratch, on_gpu ? 2 * rl_dense_bytes(&roots) : 0));
    double *diagonal = on_gpu ? context->operation_scratch.data : weights.data;
    double *host_roots = on_gpu ? diagonal + order : roots.data;
    RL_TRY(read_diagonal(d, diagonal));
    for (int64_t i = 0; i < order; i++)
        host_roots[i] = sqrt(fabs(diagonal[i]));
    ridge_array staged = ridge_dense(host_roots, RIDGE_F64, 1, &order);
    if (on_gpu)
        RL_TRY(rl_transfer(context, "the diagonal", &staged, &roots));
    RL_TRY(rl_validate_dense(context, d->base.system, a, diagonal, &roots, &d->takes_symv));
    for (int64_t i = 0; i < order; i++)
        diagonal[i] = rl_jacobi_weight(diagonal[i]);
    staged.data = diagonal;
    return on_gpu ? rl_transfer(context, "the diagonal", &staged, &weights) : RIDGE_OK;
}

static ridge_status bind(rl_operator *self, const rl_vectors *v, const ridge_array *temporaries) {
    dense *d = (dense *)self;
    rl_product *product = &d->product;
    ridge_array a = d->given;
    RL_TRY(rl_make_resident(self->context, "a", &a));
    RL_TRY(validate(d, &a, v));
    /* A copy keeps the order of the axes, so the cut still holds. */
    product->matrix = a;
    for (int axis = 0; axis < 2; axis++)
        product->matrix.strides[axis] = a.strides[axis != product->output_axis];
    product->x = rl_vector_of(v, RL_DIRECTION);
    product->y = rl_vector_of(v, RL_AP);
    d->halt = rl_halt_of(v);
    product->halt = &d->halt;
    rl_make_product_jobs(product, &temporaries[PARTIALS], &d->jobs);

    d->iteration = d->jobs.blocks.job;
    self->is_resident = a.memory == RIDGE_MEMORY_GPU;
    self->partials = NULL;
    self->half_path = NULL;
    if (d->takes_symv) {
        d->symv_partials = temporaries[SYMV_PARTIALS];
        rl_make_symv_job(&product->matrix, &d->halt, &product->x, &d->symv_partials, &d->symv);
        d->iteration = d->symv.job;
        self->partials = &d->symv_partials;
        self->half_path = d->symv.job.gpu.kernel;
    } else if (d->halt.memory == RIDGE_MEMORY_GPU && product->blocks > 1) {
        /* The next step merges the partial sums, which saves a launch. */
        self->partials = &d->iteration.operands[RL_PRODUCT_OUT].array;
        d->iteration.merge.job = NULL;
    }
    return RIDGE_OK;
}

static ridge_status multiply(rl_operator *self, bool is_iterating) {
    const dense *d = (const dense *)self;
    return rl_step(self->context, is_iterating ? &d->iteration : &d->jobs.blocks.job);
}

static ridge_status recall(rl_operator *self, const rl_job **checked) {
    dense *d = (dense *)self;
    if (self->context->settings.verify) {
        rl_outline_product(&d->product, &d->other);
        *checked = &d->other.job;
    }
    return RIDGE_OK;
}

ridge_status rl_solve_dense(ridge_context *context, const ridge_array *a, rl_system *system) {
    dense d; /* Clearing it would take as long as a small iteration. */
    d.base = (rl_operator){context, system, outline, plan, bind, multiply, recall};
    d.given = *a;
    return rl_solve_placed(&d.base, rl_place_solver(&d.base));
}
