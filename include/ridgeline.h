/* Ridgeline: array operations at the limit of the CPU or the NVIDIA GPU.
 *
 * Conventions
 * - A call returns a status. After a failure, ridge_message() names the argument and the cause.
 *   The library never prints, exits or aborts.
 * - A context serves one thread at a time. Different contexts may run concurrently.
 * - Option and report structs begin with their own size and only ever grow at the end:
 *       ridge_conv_options options = {.size = sizeof options, .border = RIDGE_BORDER_WRAP};
 *   A zero field means its default, and a NULL options pointer means every default.
 * - A yes-or-no field is an int64_t, and any value but 0 is yes.
 */
#ifndef RIDGELINE_H
#define RIDGELINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIDGE_VERSION "0.1.0"

/* The DLL lists its exports itself, so the same declarations serve it and the static library. */
#ifdef _WIN32
#define RIDGE_API
#else
#define RIDGE_API __attribute__((visibility("default")))
#endif

/* C11 has anonymous structs, which C++ compilers take as an extension. */
#ifdef __GNUC__
#define RIDGE_ANONYMOUS __extension__
#else
#define RIDGE_ANONYMOUS
#endif

/* The version of the library that is loaded, in the form of RIDGE_VERSION. */
RIDGE_API const char *ridge_version(void);

/* ---- Statuses ------------------------------------------------------------------------------- */

typedef enum ridge_status {
    RIDGE_OK = 0,
    RIDGE_ERROR_ARGUMENT = 1,   /* The call was refused and wrote nothing. */
    RIDGE_ERROR_MEMORY = 2,     /* Host memory ran out. */
    RIDGE_ERROR_NO_GPU = 3,     /* No driver or card, or this build has no code for the card. */
    RIDGE_ERROR_GPU_MEMORY = 4, /* GPU memory, or the budget for it, ran out. */
    RIDGE_ERROR_GPU = 5,        /* A driver call or a kernel failed. */
    RIDGE_ERROR_CANCELLED = 6,  /* The progress callback asked to stop. */
    RIDGE_ERROR_VERIFY = 7,     /* The result is further from the reference than its bound. */
    RIDGE_ERROR_DATA = 8,       /* A value has no result, such as a sum that overflows. */
    RIDGE_ERROR_FILE = 9,       /* The profile could not be written. */
} ridge_status;

/* A fixed phrase for a status, such as "out of memory". */
RIDGE_API const char *ridge_status_text(ridge_status status);

/* ---- Arrays --------------------------------------------------------------------------------- */

typedef enum ridge_type {
    RIDGE_U8 = 1,
    RIDGE_I8 = 2,
    RIDGE_U16 = 3,
    RIDGE_I16 = 4,
    RIDGE_U32 = 5,
    RIDGE_I32 = 6,
    RIDGE_U64 = 7,
    RIDGE_I64 = 8,
    RIDGE_F32 = 9,
    RIDGE_F64 = 10,
    /* IEEE half precision and bfloat16, for copies and for the calls that name them. */
    RIDGE_F16 = 11,
    RIDGE_BF16 = 12,
} ridge_type;

/* Bytes in one element, or 0 if `type` is not a type. */
RIDGE_API int64_t ridge_type_size(ridge_type type);

/* "u8", "f64" and so on, or NULL if `type` is not a type. */
RIDGE_API const char *ridge_type_name(ridge_type type);

typedef enum ridge_memory {
    RIDGE_MEMORY_HOST = 0,   /* Ordinary memory. */
    RIDGE_MEMORY_PINNED = 1, /* Page-locked host memory, which the GPU copies directly. */
    RIDGE_MEMORY_GPU = 2,    /* A device pointer: from ridge_alloc, cudaMalloc, PyTorch, CuPy... */
} ridge_memory;

#define RIDGE_MAX_DIMS 8

/* A view of memory that it does not own. Element (i, j, ...) is at
 *     (char *)data + i * strides[0] + j * strides[1] + ...
 * Strides are in bytes and may be negative, or zero in an input. Host arrays need no alignment;
 * GPU arrays must be aligned to their element size. Inputs are never written through `data`. */
typedef struct ridge_array {
    void *data;
    ridge_type type;
    ridge_memory memory;
    int64_t ndim;
    int64_t shape[RIDGE_MAX_DIMS];
    int64_t strides[RIDGE_MAX_DIMS];
} ridge_array;

/* Describes contiguous row-major host memory. The call that receives it checks the values. */
RIDGE_API ridge_array ridge_dense(const void *data, ridge_type type, int64_t ndim,
                                  const int64_t *shape);

/* ridge_dense for two dimensions. */
RIDGE_API ridge_array ridge_matrix(const void *data, ridge_type type, int64_t rows,
                                   int64_t columns);

/* ---- Contexts ------------------------------------------------------------------------------- */

typedef struct ridge_context ridge_context;

/* With `block` NULL, returns `bytes` of memory or NULL. Otherwise frees `block`. */
typedef void *ridge_allocator(void *user, void *block, size_t bytes);

/* What is fixed for a context's life. */
typedef struct ridge_create_options {
    size_t size;
    ridge_allocator *allocator; /* For all pageable host memory. Default: malloc and free. */
    void *allocator_user;
    int64_t gpu_index; /* Among the cards that CUDA shows. Default: the first. */
} ridge_create_options;

/* Cheap: threads and CUDA start only when a call needs them. On failure *context is NULL. */
RIDGE_API ridge_status ridge_create(ridge_context **context, const ridge_create_options *options);

/* Waits for queued work, then frees the context and every array still allocated from it. */
RIDGE_API void ridge_destroy(ridge_context *context);

/* One line about the latest failure, valid until the context's next call. */
RIDGE_API const char *ridge_message(const ridge_context *context);

typedef enum ridge_device {
    RIDGE_DEVICE_AUTO = 0, /* Whichever is predicted to finish first, transfers counted. */
    RIDGE_DEVICE_CPU = 1,
    RIDGE_DEVICE_GPU = 2, /* Fails if the GPU cannot run the call; never falls back. */
} ridge_device;

/* Called often on the calling thread with the fraction done, so keep it cheap. It must not use
 * the context. A non-zero return cancels the call and leaves its outputs partly written. The
 * fraction never falls, and stays at 1 while `verify` runs. */
typedef int ridge_progress(void *user, double fraction);

/* CUDA's default stream. The per-thread one is (void *)2, as in CUDA. */
#define RIDGE_STREAM_LEGACY ((void *)1)

/* How calls run. They can change between any two calls. */
typedef struct ridge_settings {
    size_t size;
    ridge_device device;
    /* At most this many CPU threads, up to 1024. Default: what affinity and cgroup quota allow. */
    int32_t threads;
    /* A CUstream or cudaStream_t of the card's primary context. GPU work is ordered on it, and
     * a call whose arrays are all on the GPU returns without waiting, unless it returns a host
     * value or `timing` or `verify` is on. A CUDA graph may capture a call that does not wait; any
     * other is refused. Default: order after the default stream, and wait. */
    void *stream;
    /* The most bytes of GPU memory that the context may hold, ridge_alloc's included. Host arrays
     * of any size pass through in pieces, with the same result. Default: no limit. */
    int64_t gpu_memory;
    /* How many calls like the next one will be made, with the arrays kept on whichever device it
     * picks. Automatic placement spreads start-up and transfers over them. Default: 1. */
    int64_t expected_calls;
    ridge_progress *progress;
    void *progress_user;
    /* Non-zero: measure the phases in ridge_report. */
    int64_t timing;
    /* Non-zero: also run the plain reference, and fail past the operation's error bound. */
    int64_t verify;
} ridge_settings;

/* Replaces all the settings. On failure they stay as they were. */
RIDGE_API ridge_status ridge_configure(ridge_context *context, const ridge_settings *settings);

/* The current settings. Set settings->size first. */
RIDGE_API ridge_status ridge_get_settings(ridge_context *context, ridge_settings *settings);

/* Waits for the context's queued GPU work, and returns the error that it met, if any. Until then
 * such an error is kept, unless a later call waits for the GPU and returns it first. */
RIDGE_API ridge_status ridge_synchronize(ridge_context *context);

/* ---- Memory --------------------------------------------------------------------------------- */

/* Allocates uninitialised, contiguous storage for array->type, ->memory, ->ndim and ->shape, and
 * sets ->data and ->strides. The axes keep the order in memory that the incoming strides give
 * them, so a copied descriptor keeps its layout and zero strides give row-major. */
RIDGE_API ridge_status ridge_alloc(ridge_context *context, ridge_array *array);

/* Frees what ridge_alloc gave this context, and clears array->data. NULL data is allowed. */
RIDGE_API ridge_status ridge_free(ridge_context *context, ridge_array *array);

/* Copies between arrays of one shape and type, in any memory and with any strides. */
RIDGE_API ridge_status ridge_copy(ridge_context *context, const ridge_array *source,
                                  const ridge_array *target);

/* ---- Reports -------------------------------------------------------------------------------- */

/* What keeps a call from being faster. */
typedef enum ridge_limit {
    RIDGE_LIMIT_NONE = 0, /* Nothing ran, or it was a copy. */
    RIDGE_LIMIT_MEMORY = 1,
    RIDGE_LIMIT_ARITHMETIC = 2,
    RIDGE_LIMIT_LINK = 3,   /* Transfers between the host and the GPU. */
    RIDGE_LIMIT_LAUNCH = 4, /* The job is shorter than launching it. */
} ridge_limit;

/* What the latest operation or copy did. The strings last until the context's next call. */
typedef struct ridge_report {
    size_t size;
    const char *operation; /* "conv", "copy", ... */
    ridge_device device;   /* Where it finished; AUTO if nothing ran. */
    int32_t threads;       /* CPU threads that computed; 0 on the GPU. */
    const char *processor; /* The instruction set, or the card's name. */
    const char *path;      /* The code path, such as "tuned separable". */
    const char *reason;    /* Why this device, in words. */
    double flops;          /* Arithmetic in the chosen algorithm. */
    double bytes;          /* Least memory traffic: each input and output once. */
    int64_t chunks;        /* CPU tiles or GPU launches. */
    int64_t uploaded_bytes;
    int64_t downloaded_bytes;
    /* For all the expected calls together. The GPU's is infinite if there is none. */
    double predicted_cpu_seconds;
    double predicted_gpu_seconds;
    /* With `timing`. Upload, kernel and download overlap, so they can add up to more than the
     * total. Upload and download include copying to and from pinned staging memory. */
    double startup_seconds;
    double allocation_seconds;
    double upload_seconds;
    double kernel_seconds;
    double download_seconds;
    double total_seconds;
    /* With `verify`. */
    double largest_difference; /* From the reference. */
    double share_of_bound;     /* The worst difference over its bound; above 1 is a failure. */
    /* After RIDGE_ERROR_DATA: the lowest row at fault, from 0, or -1 if no one row is. */
    int64_t failed_row;
    /* The least time that the limit allows, and with `timing` that over the time taken: the
     * kernel's for memory and arithmetic, and otherwise the call's without its one-off costs. Data
     * that stays in a cache can pass 1. */
    ridge_limit limit;
    int64_t roof_is_measured; /* If not, it rests on assumed rates: see ridge_machine. */
    double roof_seconds, share_of_roof;
    const char *advice; /* One sentence, or empty. */
    /* Where failed_row counts the elements of an array: that element's index. Otherwise no axes. */
    int64_t failed_ndim, failed_index[RIDGE_MAX_DIMS];
} ridge_report;

/* Set report->size first. */
RIDGE_API ridge_status ridge_get_report(ridge_context *context, ridge_report *report);

/* The most that a device delivers, each from a kernel that does nothing else. */
typedef struct ridge_roofs {
    size_t size;
    double read_bytes_per_second;
    double copy_bytes_per_second; /* Bytes read plus bytes written. */
    double f32_flops_per_second;  /* A fused multiply-add counts as two. */
    double f64_flops_per_second;
} ridge_roofs;

/* Measures the CPU, on the context's threads, or the GPU. Takes about a second, and 1 GiB of that
 * device's memory. Set roofs->size first. */
RIDGE_API ridge_status ridge_measure_roofs(ridge_context *context, ridge_device device,
                                           ridge_roofs *roofs);

/* ---- The machine ----------------------------------------------------------------------------
 * Automatic placement predicts each device's time from a profile of this machine. A context reads
 * it once, from the file that the environment variable RIDGE_PROFILE names or else from the user's
 * cache folder. Without a usable one it assumes cautious rates, and no call fails for that. */

/* The pointers last until the context is destroyed or measures again. */
typedef struct ridge_machine {
    size_t size;
    int64_t is_measured;      /* If not, the rates are assumed and the card is unknown. */
    const char *profile_path; /* Empty if there is nowhere to keep one. */
    const char *note;         /* Why there is no measured profile, or no GPU in it. Or empty. */

    const char *cpu_name, *instruction_set;
    int64_t cpu_threads;
    const ridge_roofs *cpu;  /* On that many threads. */
    const ridge_roofs *core; /* On one. */

    const ridge_roofs *gpu; /* NULL if there is none, and then all that follows is 0 or empty. */
    const char *gpu_name;
    int64_t capability; /* 90 for 9.0. */
    int64_t multiprocessors, gpu_memory_bytes, gpu_cache_bytes, blocks_per_grid;
    int64_t threads_per_block, registers_per_block, shared_bytes_per_block;
    int64_t threads_per_multiprocessor, blocks_per_multiprocessor;
    int64_t registers_per_multiprocessor, shared_bytes_per_multiprocessor;
    int64_t reserved_shared_bytes; /* What the driver takes for each block. */

    /* The link, in bytes per second. Pageable memory is as the driver copies it, and staged is the
     * same memory through Ridgeline's pinned ring. Mapped is a kernel reading pinned memory. */
    double pinned_upload, pinned_download;
    double pageable_upload, pageable_download;
    double staged_upload, staged_download;
    double mapped_read;
    double pinning; /* Allocating pinned memory. */

    double launch_seconds;  /* From launching an empty kernel to seeing it finish. */
    double startup_seconds; /* Starting CUDA in a process. */
} ridge_machine;

/* Describes the profile that the context uses. Starts nothing. Set machine->size first. */
RIDGE_API ridge_status ridge_get_machine(ridge_context *context, ridge_machine *machine);

/* Measures the CPU on the context's threads, and the GPU if there is one, and uses the result from
 * now on. Takes a few seconds, and 1 GiB on each device. CUDA's start can be timed only if this is
 * the process's first use of the GPU; otherwise the profile keeps the time that it had. */
RIDGE_API ridge_status ridge_measure_machine(ridge_context *context);

/* A launch or tile size that changes speed and never results. Knobs are a part of the profile.
 * Which ones exist may change in any release, so list them rather than name them. */
typedef struct ridge_knob {
    size_t size;
    const char *name;      /* NULL past the last knob. */
    const char *operation; /* As in ridge_report, or empty if it affects all. */
    ridge_device device;
    ridge_memory memory; /* Where the arrays are when it matters. */
    int64_t value, default_value;
    int64_t choice_count;
    const int64_t *choices; /* The values that it may have. */
} ridge_knob;

/* `index` counts from 0. Set knob->size first. */
RIDGE_API ridge_status ridge_get_knob(ridge_context *context, int64_t index, ridge_knob *knob);
RIDGE_API ridge_status ridge_set_knob(ridge_context *context, const char *name, int64_t value);

/* Replaces the profile's file, in one step, with the context's measurements and knobs. */
RIDGE_API ridge_status ridge_save_profile(ridge_context *context);

/* ---- Images ---------------------------------------------------------------------------------
 * An image has the axes (rows, columns), (rows, columns, channels) or (batch, rows, columns,
 * channels). Their order in memory is up to the strides: interleaved, planar and column-major
 * images are all taken in place. Its type is u8, u16, i16, i32, f32 or f64. */

/* What lies beyond the edge of a b c. */
typedef enum ridge_border {
    RIDGE_BORDER_DEFAULT = 0,   /* The operation's own default. */
    RIDGE_BORDER_ZERO = 1,      /* 0 0 | a b c */
    RIDGE_BORDER_CONSTANT = 2,  /* f f | a b c, where f is the `fill` option */
    RIDGE_BORDER_REPLICATE = 3, /* a a | a b c */
    RIDGE_BORDER_SYMMETRIC = 4, /* b a | a b c */
    RIDGE_BORDER_MIRROR = 5,    /* c b | a b c */
    RIDGE_BORDER_WRAP = 6,      /* b c | a b c */
    RIDGE_BORDER_VALID = 7,     /* Nothing: windows stay inside. ridge_conv has a shape for it. */
    RIDGE_BORDER_KEEP = 8,      /* Nothing: a time step leaves the cells that would need it. */
} ridge_border;

#define RIDGE_MAX_KERNEL_WEIGHTS (1 << 24)
#define RIDGE_MAX_WINDOW_AXES 4

/* The axes that a window slides along, in the order of the window's own. The array may then have
 * any number of axes, and the others are a batch. With a count of 0 they are an image's rows and
 * columns. */
typedef struct ridge_axes {
    int64_t count;
    int64_t index[RIDGE_MAX_WINDOW_AXES]; /* From 0, or from -1 for the last. */
} ridge_axes;

/* Allocates the f64 matrix called "gaussian:SIZE:SIGMA", "box:SIZE", "sobel-x", "sobel-y",
 * "laplacian" or "sharpen". Release it with ridge_free. */
RIDGE_API ridge_status ridge_named_kernel(ridge_context *context, const char *name,
                                          ridge_array *kernel);

/* A Gaussian or a box is the outer product of one vector with itself, along any number of axes.
 * This allocates that vector. For the other names it succeeds with NULL data. */
RIDGE_API ridge_status ridge_named_factor(ridge_context *context, const char *name,
                                          ridge_array *factor);

/* ---- Convolution ---------------------------------------------------------------------------- */

/* The output's length along an axis, for n pixels and k weights. */
typedef enum ridge_shape {
    RIDGE_SHAPE_SAME = 0,  /* n */
    RIDGE_SHAPE_FULL = 1,  /* n + k - 1: wherever the kernel touches the image */
    RIDGE_SHAPE_VALID = 2, /* n - k + 1: wherever it lies wholly inside */
} ridge_shape;

/* Where a result halfway between two integers goes. */
typedef enum ridge_rounding {
    RIDGE_ROUND_EVEN = 0,
    RIDGE_ROUND_AWAY = 1, /* From zero. */
} ridge_rounding;

typedef struct ridge_conv_options {
    size_t size;
    int64_t flip; /* Non-zero: convolve. Default: correlate. */
    ridge_shape shape;
    ridge_border border; /* Default: constant, which without `fill` is zero. */
    ridge_rounding round;
    double fill;        /* For RIDGE_BORDER_CONSTANT. */
    int64_t has_anchor; /* Non-zero: use `anchor`. Default: the kernel's size / 2. */
    int64_t anchor[2];  /* Row and column, from zero. Only RIDGE_SHAPE_SAME depends on it. */
    /* Non-zero, for weights that are being learnt: a kernel of the arithmetic type in GPU memory is
     * read there, so the call need not wait. It is summed directly, and may hold NaN. */
    int64_t kernel_in_place;
    ridge_axes axes;                        /* The kernel has as many. */
    int64_t anchors[RIDGE_MAX_WINDOW_AXES]; /* With `axes`, instead of `anchor`. */
    /* Non-zero: `kernel` points to a vector for each axis, and stands for their outer product. */
    int64_t separable;
} ridge_conv_options;

/* Filters each channel of `image` alone:
 *     out[i] = sum over j of kernel[j] * image[i + j - anchor]
 * or, with `flip`, of kernel[j] * image[i - j + anchor].
 *
 * `kernel` holds finite weights of any type, and is a matrix unless options->axes says otherwise.
 * It is read on the host, so a kernel in GPU memory makes the call wait. `out` has the shape that
 * ridge_conv_shape gives and any image type, and must not overlap the inputs. Integer outputs are
 * rounded and saturate; NaN becomes 0.
 *
 * Arithmetic is f64 if `image` or `out` is f64 or i32, and f32 otherwise. With n weights and that
 * type's epsilon, the error before rounding is at most (n + 2) * epsilon * sum |kernel * image|,
 * overflow and underflow aside. A NaN reaches exactly the outputs whose window covers it. */
RIDGE_API ridge_status ridge_conv(ridge_context *context, const ridge_array *image,
                                  const ridge_array *kernel, const ridge_array *out,
                                  const ridge_conv_options *options);

/* Describes the output of ridge_conv, ready for ridge_alloc: the right shape, with the image's
 * type, memory and order of axes, and NULL data. */
RIDGE_API ridge_status ridge_conv_shape(ridge_context *context, const ridge_array *image,
                                        const ridge_array *kernel, ridge_array *out,
                                        const ridge_conv_options *options);

/* The derivatives of the sum of out_gradient * out, where `out` is what ridge_conv gives with these
 * options, which may not have `axes` or `separable`. The three gradients are f32 or f64, with the
 * shapes of `out`, `image` and `kernel`. Either of the last two may be NULL. */
RIDGE_API ridge_status ridge_conv_gradient(ridge_context *context, const ridge_array *image,
                                           const ridge_array *kernel,
                                           const ridge_array *out_gradient,
                                           const ridge_array *image_gradient,
                                           const ridge_array *kernel_gradient,
                                           const ridge_conv_options *options);

typedef struct ridge_gaussian_options {
    size_t size;
    ridge_axes axes;
    ridge_border border; /* Default: symmetric, or with a `fill` constant. */
    ridge_rounding round;
    double fill;
    /* The kernel reaches truncate * sigma to each side, rounded to the nearest. Default: 4. */
    double truncate;
} ridge_gaussian_options;

/* ridge_conv with a Gaussian whose weights sum to 1. `sigma` has a standard deviation for each
 * axis, and one of 0 leaves its axis alone. `out` has the image's shape. */
RIDGE_API ridge_status ridge_gaussian(ridge_context *context, const ridge_array *image,
                                      const double *sigma, const ridge_array *out,
                                      const ridge_gaussian_options *options);

/* ---- Other sliding windows ------------------------------------------------------------------ */

#define RIDGE_MAX_WINDOW_ELEMENTS (1 << 24)
#define RIDGE_MAX_RANKED_ELEMENTS (1 << 20) /* For a median or a percentile. */

/* Of a window's n values. */
typedef enum ridge_aggregate {
    RIDGE_WINDOW_MIN = 1,
    RIDGE_WINDOW_MAX = 2,
    RIDGE_WINDOW_MEDIAN = 3,     /* Number n / 2 in ascending order, from 0: never an average. */
    RIDGE_WINDOW_PERCENTILE = 4, /* Number n * percentile / 100, rounded down, or the last. */
    RIDGE_WINDOW_SUM = 5,
    RIDGE_WINDOW_MEAN = 6,
    RIDGE_WINDOW_VAR = 7, /* The mean squared distance from the mean. */
    RIDGE_WINDOW_STD = 8,
    RIDGE_WINDOW_OPEN = 9,   /* The maximum, under the reversed window, of the minimum. */
    RIDGE_WINDOW_CLOSE = 10, /* The minimum of the maximum under the reversed window. */
} ridge_aggregate;

typedef struct ridge_window_options {
    size_t size;
    ridge_axes axes;
    /* The window's length along each axis. It starts length / 2 before its output. */
    int64_t lengths[RIDGE_MAX_WINDOW_AXES];
    /* Instead of `lengths`: a mask of any type, whose non-zero elements are the window. It is read
     * on the host. */
    const ridge_array *footprint;
    ridge_border border; /* Default: symmetric, or with a `fill` constant. */
    ridge_rounding round;
    double fill;
    double percentile; /* From 0 to 100, or down to -100 to count from the top. */
    /* Non-zero: a NaN is left out, and a window of nothing else gives NaN, or a sum of 0. Default:
     * any NaN in the window gives NaN. */
    int64_t omit_nan;
} ridge_window_options;

/* Gives each element the aggregate of the window around it. `out` has the image's shape, and must
 * not overlap it.
 *
 * The aggregates that pick a value are exact, and order -0 below 0. They take every type but f16
 * and bf16, `out` has that type, and `fill` must be one of its values.
 *
 * Sum, mean, var and std take the types of an image, and `out` may have any of those. They are as
 * accurate as in f64: with its epsilon, a sum is within n * epsilon * sum |x|, and a variance
 * within 8 * n * epsilon * (largest - smallest)^2, however far from 0 the values lie. Integer
 * outputs are rounded and saturate; NaN becomes 0. */
RIDGE_API ridge_status ridge_window(ridge_context *context, const ridge_array *image,
                                    ridge_aggregate aggregate, const ridge_array *out,
                                    const ridge_window_options *options);

/* ---- Structural similarity ------------------------------------------------------------------ */

#define RIDGE_MAX_SSIM_WINDOW 1024 /* Rows or columns. */
#define RIDGE_MAX_SSIM_SLICES 64   /* Of a volume's window. */
#define RIDGE_MAX_SSIM_STRIDE 64
#define RIDGE_MAX_SSIM_SCALES 8

/* Whose number to reproduce. It gives the defaults for the other options. */
typedef enum ridge_ssim_like {
    RIDGE_LIKE_WANG = 0,         /* Gaussian 11, sigma 1.5; valid; population */
    RIDGE_LIKE_SKIMAGE = 1,      /* Box 7; valid; sample */
    RIDGE_LIKE_MATLAB = 2,       /* As Wang, but replicate; i16 counts up from -32768 */
    RIDGE_LIKE_TORCHMETRICS = 3, /* As Wang, but mirror */
    RIDGE_LIKE_FFMPEG = 4,       /* Box 8 at stride 4; valid; sample; C1 over 64 */
} ridge_ssim_like;

typedef enum ridge_covariance {
    RIDGE_COVARIANCE_DEFAULT = 0,
    RIDGE_COVARIANCE_POPULATION = 1,
    RIDGE_COVARIANCE_SAMPLE = 2, /* Times n / (n - 1), for a window of n weights. */
} ridge_covariance;

typedef struct ridge_ssim_options {
    size_t size;
    ridge_ssim_like like;
    ridge_border border; /* Any but constant. */
    ridge_covariance covariance;
    /* RIDGE_F32 or RIDGE_F64. Default: f64 for f64 and i32 images. It is a least precision: where
     * f32 would cancel or overflow, the call goes on to f64, and the report's path says so. */
    ridge_type precision;
    /* A matrix of finite weights, used as given and anchored at size / 2. Read on the host. */
    const ridge_array *window;
    int64_t stride; /* From one window to the next. */
    /* The largest possible value less the smallest. Default: an integer type's own. Floats need
     * it, or else both c1 and c2. */
    double range;
    double k1, k2; /* C = (k * range)^2. Default: 0.01 and 0.03. */
    double c1, c2; /* Instead of k1 and k2: used as given. */
    /* Non-zero: the last channel is opacity, and each image is first laid over `background`.
     * Opaque is an integer type's largest value, or for floats `range`, or else 1. */
    int64_t has_background;
    double background;
    /* Non-zero: the arrays have an axis of slices before their rows, and the window slides along it
     * too. A square window is extended by the sums of its rows, so a Gaussian or a box stays one.
     * It may also be (slices, rows, columns), if its slices are multiples of each other. */
    int64_t volume;
    /* 2 or more: multi-scale SSIM, which usually has 5. A channel's score is the product of the
     * scales' terms, each to the power of its weight, and 0 if a term is negative. */
    int64_t scales;
    /* One for each scale, finest first. Default: the five of Wang, Simoncelli and Bovik, or the
     * first of them, scaled to the same total. */
    const double *scale_weights;
} ridge_ssim_options;

typedef struct ridge_ssim_result {
    size_t size;
    /* Set by the caller: NULL, or host memory for a value for each channel of each image, with the
     * channels running fastest. An opacity channel has none. */
    double *channel_ssim;
    double *channel_squared_error;
    /* Over all the channels and images. */
    double ssim;
    double squared_error; /* The mean over every pixel, whatever the border and stride. */
    double psnr;          /* In decibels; infinite for equal images, and NaN without a range. */
    double range;         /* As given or taken from the type; 0 if there is none. */
} ridge_ssim_result;

/* Compares two images of one shape and type in one pass. For each window w of each channel,
 *     ma = sum w * a,   vab = sum w * (a - ma) * (b - mb),   and likewise mb, vaa and vbb;
 *     ssim = (2 ma mb + C1) (2 vab + C2) / ((ma^2 + mb^2 + C1) (vaa + vbb + C2)),
 * and a channel's score is the mean of these. Equal images give exactly 1, and a NaN reaches
 * exactly the windows that cover it. docs/accuracy.md gives the error bound.
 *
 * The images may also be f16 or bf16. `map` is NULL, or an f32 or f64 array of the shape that
 * ridge_ssim_shape gives, which receives each window's value. Several scales have no map, and
 * neither they nor volumes take a background. Set result->size first. The call always waits. */
RIDGE_API ridge_status ridge_ssim(ridge_context *context, const ridge_array *a,
                                  const ridge_array *b, const ridge_array *map,
                                  ridge_ssim_result *result, const ridge_ssim_options *options);

/* Describes the map, ready for ridge_alloc: the right shape, with the type of the precision, the
 * image's memory and order of axes, and NULL data. */
RIDGE_API ridge_status ridge_ssim_shape(ridge_context *context, const ridge_array *image,
                                        ridge_array *map, const ridge_ssim_options *options);

/* The mean of (a - b)^2 alone, summed in f64, for arrays of one shape and one of an image's types.
 * The PSNR is 10 log10(range^2 / mean). The call always waits. */
RIDGE_API ridge_status ridge_squared_error(ridge_context *context, const ridge_array *a,
                                           const ridge_array *b, double *mean);

/* What ridge_ssim_loss writes. Any may be NULL. All but the workspace are f32 or f64. */
typedef struct ridge_ssim_outputs {
    size_t size;
    /* The mean over everything, each image or each channel, by whether its shape is (), (batch) or
     * (batch, channels). An axis that the images lack has length 1. */
    const ridge_array *score;
    const ridge_array *map;
    /* Of the images' shape: the derivatives of the sum of the scores, or without `score` of the
     * mean. With `weights`, those of the sum of weights * map. */
    const ridge_array *gradient_a, *gradient_b;
    /* Dense u8, aligned to 16 bytes, of at least the length that ridge_ssim_workspace gives. Calls
     * on one stream may share it. Default: memory that the context keeps for its next call. */
    const ridge_array *workspace;
} ridge_ssim_outputs;

/* SSIM for an optimiser: the score of ridge_ssim and its gradients, in arrays, so that a call on
 * the GPU need not wait. For that reason the precision follows from the arguments alone, and never
 * from the pixels. It takes no background.
 *
 * `weights` is NULL, or f32 or f64 of the map's shape. It does not affect the score. */
RIDGE_API ridge_status ridge_ssim_loss(ridge_context *context, const ridge_array *a,
                                       const ridge_array *b, const ridge_array *weights,
                                       const ridge_ssim_outputs *outputs,
                                       const ridge_ssim_options *options);

/* Describes the workspace for 0, 1 or 2 gradients, when `a` has the type, shape and strides of
 * `image`. It is ready for ridge_alloc, with the image's memory. */
RIDGE_API ridge_status ridge_ssim_workspace(ridge_context *context, const ridge_array *image,
                                            int64_t gradients, ridge_array *workspace,
                                            const ridge_ssim_options *options);

/* ---- Meshes ---------------------------------------------------------------------------------
 * Coordinates are f32 or f64, and arithmetic is f64. An index out of range, a coordinate that is
 * not finite or a product that overflows gives RIDGE_ERROR_DATA, with the lowest such triangle as
 * the report's failed_row. docs/accuracy.md gives the error bounds. */

/* n triangles, in one of three forms. The other forms' pointers are NULL. */
typedef struct ridge_mesh {
    size_t size;
    /* (n, 3, 3) as triangle, corner and axis, or (n, 9). The strides can describe an array of
     * structs with other fields, such as the records of an STL file. */
    const ridge_array *corners;
    /* Nine arrays of one type, each of the shape (n): ax, ay, az, bx, ..., cz. */
    const ridge_array *columns;
    /* (v, 3), with (n, 3) indices of any type. ridge_tetrahedra also takes (n, 4). */
    const ridge_array *vertices;
    const ridge_array *indices;
    int64_t first_index; /* The first vertex's: 0, or 1 as in MATLAB. */
} ridge_mesh;

typedef enum ridge_volume_form {
    RIDGE_VOLUME_SIGNED = 0,
    RIDGE_VOLUME_ABSOLUTE = 1,
    RIDGE_VOLUME_DETERMINANT = 2, /* Six times the signed volume. */
} ridge_volume_form;

typedef struct ridge_tetrahedra_options {
    size_t size;
    ridge_volume_form each_as;
    double origin[3]; /* Every triangle's fourth corner, in the mesh's own units. */
    double scale;     /* What a unit of the mesh is in the results' unit. Default: 1. */
} ridge_tetrahedra_options;

typedef struct ridge_tetrahedra_result {
    size_t size;
    double signed_sum, absolute_sum; /* Of the volumes, whatever `each_as` is. */
} ridge_tetrahedra_result;

/* The tetrahedron that each triangle a b c forms with the origin o has the signed volume
 *     (a - o) . ((b - a) x (c - a)) / 6.
 * With four indices in a row, the first is o. Every device gives `each` the same bits.
 *
 * `each` is NULL, or an f32 or f64 array of the shape (n). `result` is NULL, or has its size set
 * and makes the call wait. They cannot both be NULL. */
RIDGE_API ridge_status ridge_tetrahedra(ridge_context *context, const ridge_mesh *mesh,
                                        const ridge_array *each, ridge_tetrahedra_result *result,
                                        const ridge_tetrahedra_options *options);

typedef struct ridge_mesh_options {
    size_t size;
    double origin[3]; /* For signed_sum, in the mesh's own units. */
    double scale;     /* What a unit of the mesh is in the results' unit. Default: 1. */
    double density;   /* Mass for a volume of 1, after scaling. Default: 1. */
    /* The rest is for ridge_mesh_measure alone. */
    /* Non-zero: sum the triangles as they are wound, in one pass. Nothing is welded, a body that is
     * inside out counts as negative, and a part that two bodies share counts twice. */
    int64_t is_signed;
    int64_t list_bodies; /* Non-zero: fill the properties' `bodies`. */
    int64_t was_f32;     /* Non-zero: f64 coordinates were worked out from f32 ones. */
} ridge_mesh_options;

/* A closed shell that is no cavity, less the cavities directly within it. */
typedef struct ridge_mesh_body {
    int64_t first_triangle; /* Of the outer shell, from 0. */
    int64_t triangles, cavities;
    int64_t is_inside_out; /* The outer shell is wound inward. */
    /* The index of a body that it overlaps or coincides with, or -1. Its own if its cavities do. */
    int64_t overlaps;
    double volume, area, bounds[2][3], centroid[3];
} ridge_mesh_body;

/* Corners with equal coordinates are one vertex, whatever their indices, and -0 equals 0. A
 * triangle with two equal corners has no edges. */
typedef struct ridge_mesh_properties {
    size_t size;
    int64_t triangles;
    /* Non-zero: every edge runs equally often each way, so the mesh is closed and oriented, and
     * has_overlap is 0. */
    int64_t has_volume;
    /* Both are 0 with a volume, and -1 if there is none and they were not counted. */
    int64_t boundary_edges;   /* Edges of one triangle only. "Closed" means none. */
    int64_t miswound_edges;   /* Other edges that run more often one way. "Oriented" means none. */
    double faulty_edge[2][3]; /* The ends of a boundary edge, or else a miswound one, unscaled. */
    double area;
    double bounds[2][3]; /* The lowest and the highest coordinates; NaN without triangles. */
    double signed_sum;   /* As from ridge_tetrahedra, up to rounding. */
    /* NaN without a volume. From a signed sum, all but the centroid may be negative. */
    double volume, mass;
    double centroid[3];   /* Also NaN if the volume is 0 within rounding. */
    double inertia[3][3]; /* About the centroid. */
    /* The rest is 0 from a signed sum. */
    int64_t has_overlap;       /* Non-zero: bodies overlap or coincide. Touching is neither. */
    int64_t welded_vertices;   /* Moved to close cracks. All the other fields are as after that. */
    int64_t inside_out_shells; /* Wound against their nesting, which decided. */
    /* With list_bodies, for a closed and oriented mesh: in the order of their first triangles. The
     * list lasts until the context's next operation. */
    int64_t body_count;
    const ridge_mesh_body *bodies;
} ridge_mesh_properties;

/* Measures the solid that a mesh bounds. Cracks of a few units in the last place are welded, and a
 * shell is a cavity if it lies within an odd number of others, whichever way it is wound. One pass
 * runs on the chosen device; the shells are found on the CPU, as are the faulty edges of a mesh
 * without a volume, which is not an error. Set properties->size first. The call waits. */
RIDGE_API ridge_status ridge_mesh_measure(ridge_context *context, const ridge_mesh *mesh,
                                          ridge_mesh_properties *properties,
                                          const ridge_mesh_options *options);

/* ridge_mesh_add, ridge_mesh_merge and ridge_mesh_finish give the SIGNED sum, as ridge_mesh_measure
 * does with is_signed, since no piece shows which shell it belongs to. Pieces that are all, but for
 * the last, multiples of this many triangles give the bits that the whole mesh gives. */
#define RIDGE_MESH_BLOCK 4096

/* What is known of a mesh that comes in pieces. Start from {.size = sizeof sums}. It holds no
 * pointers, so its bytes may be copied, stored or sent to another process. */
typedef struct ridge_mesh_sums {
    size_t size;
    int64_t triangles;
    /* The point that moments are taken about: the nearer the mesh, the more digits they keep.
     * Unless it is set before the first piece, that piece sets it to its first corner. */
    int64_t has_reference;
    double reference[3];
    uint64_t state[48]; /* The library's own. */
} ridge_mesh_sums;

/* Adds a piece to the signed sums. Its rows count from 0 in messages. On failure `sums` stays as it
 * was. */
RIDGE_API ridge_status ridge_mesh_add(ridge_context *context, const ridge_mesh *piece,
                                      ridge_mesh_sums *sums);

/* Adds signed sums that were made apart, about the same reference point. */
RIDGE_API ridge_status ridge_mesh_merge(ridge_context *context, const ridge_mesh_sums *other,
                                        ridge_mesh_sums *sums);

/* The signed properties of all the pieces. `whole` is NULL, or all of them as one mesh, which is
 * read only to count the edges of a mesh without a volume. Set properties->size first. */
RIDGE_API ridge_status ridge_mesh_finish(ridge_context *context, const ridge_mesh_sums *sums,
                                         const ridge_mesh *whole, ridge_mesh_properties *properties,
                                         const ridge_mesh_options *options);

/* The most triangles whose shells can be found or edges counted, or that can be repaired. */
#define RIDGE_MAX_REPAIR_TRIANGLES (1 << 30)

typedef struct ridge_repair_options {
    size_t size;
    /* A vertex moves to the nearest earlier one that has stayed, if that is at most this far. */
    double weld;
    /* Non-zero: wind each closed shell outward, and one inside another inward. An open shell is
     * wound as most of its triangles are. */
    int64_t reorient;
} ridge_repair_options;

typedef struct ridge_repair_result {
    size_t size;
    int64_t welded_vertices, flipped_triangles;
} ridge_repair_result;

/* Writes the mended triangles, in their order, to `corners`: f64 or the mesh's type, of the shape
 * (n, 3, 3) or (n, 9). It may overlap the mesh. The work is done on the CPU, and the call waits.
 * `result` is NULL, or has its size set. */
RIDGE_API ridge_status ridge_mesh_repair(ridge_context *context, const ridge_mesh *mesh,
                                         const ridge_array *corners, ridge_repair_result *result,
                                         const ridge_repair_options *options);

/* ---- Matrix times vector --------------------------------------------------------------------
 * A matrix has two axes and any strides. A vector has one axis, or two of which one has length 1.
 * To multiply many times, keep the matrix on the GPU with ridge_alloc and ridge_copy. */

typedef struct ridge_matvec_options {
    size_t size;
    int64_t transpose; /* Non-zero: multiply by the transpose. */
    int64_t has_alpha; /* Non-zero: use `alpha` even if it is 0. */
    double alpha;      /* Default: 1. If it is 0, `a` and `x` are not read. */
    double beta;       /* If it is 0, `y` is not read. */
} ridge_matvec_options;

/* y = alpha * a x + beta * y. `a` and `x` have any types, and `y` must not overlap them.
 *
 * If `y` is i64 or i32, `a` and `x` must be integers, and alpha and beta their defaults. The result
 * is exact, whatever the size of the terms. A sum that `y` cannot hold is RIDGE_ERROR_DATA, with
 * the lowest such index in the report's failed_row; `y` then has no meaning.
 *
 * If `y` is f32 or f64, arithmetic is f32 when all three arrays are, and otherwise f64. With n
 * terms and the epsilon of y's type, the error is at most
 *     (n + 4) * epsilon * (|alpha| * sum |a * x| + |beta * y|),
 * overflow and underflow aside. */
RIDGE_API ridge_status ridge_matvec(ridge_context *context, const ridge_array *a,
                                    const ridge_array *x, const ridge_array *y,
                                    const ridge_matvec_options *options);

/* A matrix in host memory whose rows lie anywhere, such as an int **. */
typedef struct ridge_row_pointers {
    const void *const *data; /* The address of each row, whose elements are contiguous. */
    ridge_type type;
    int64_t rows, columns;
} ridge_row_pointers;

/* ridge_matvec for such a matrix. The GPU receives it packed, in large pieces. */
RIDGE_API ridge_status ridge_matvec_rows(ridge_context *context, const ridge_row_pointers *a,
                                         const ridge_array *x, const ridge_array *y,
                                         const ridge_matvec_options *options);

/* Describes `y`, ready for ridge_alloc: one axis, the memory of `x`, and NULL data. Its type is i64
 * if `a` and `x` are integers, f32 if both are f32, and otherwise f64. */
RIDGE_API ridge_status ridge_matvec_shape(ridge_context *context, const ridge_array *a,
                                          const ridge_array *x, ridge_array *y,
                                          const ridge_matvec_options *options);

/* ---- Sparse matrices ------------------------------------------------------------------------ */

#define RIDGE_MAX_SPARSE_SIDE INT32_MAX

typedef enum ridge_sparse_format {
    RIDGE_SPARSE_CSR = 1, /* `rows` holds pointers. */
    RIDGE_SPARSE_CSC = 2, /* `columns` holds pointers. */
    RIDGE_SPARSE_COO = 3,
} ridge_sparse_format;

typedef struct ridge_analysis ridge_analysis;

/* Entry k has values[k] in rows[k] and columns[k], counting from 0. Pointers stand for the indices
 * of their axis: row or column i has the entries from pointers[i] up to pointers[i + 1], and
 * pointers[0] is 0. Entries may come in any order, and those in one place add up.
 *
 * An index out of range, or pointers that go back, are RIDGE_ERROR_DATA, with the entry's row in
 * the report's failed_row (in CSC, its column). */
typedef struct ridge_sparse {
    size_t size;
    ridge_sparse_format format;
    int64_t shape[2];
    /* Vectors in any memory. The first two are i32 or i64, and `values` has any type. */
    ridge_array rows, columns, values;
    /* NULL, or from ridge_sparse_analyse, and then none of the above is read. */
    ridge_analysis *analysis;
} ridge_sparse;

typedef struct ridge_analyse_options {
    size_t size;
    int64_t transpose; /* Non-zero: lay out the transpose now, and not at its first product. */
} ridge_analyse_options;

/* Checks and copies the matrix, lays it out for fast products, and sets a->analysis. The layout
 * stays on the settings' device. Under RIDGE_DEVICE_AUTO that is the one which holds the values,
 * unless `expected_calls` products would repay an upload. If a->analysis is set already, this only
 * adds what `options` asks for.
 *
 * The analysis belongs to the context. Others may use it at the same time, but only its own keeps
 * the transpose's layout. */
RIDGE_API ridge_status ridge_sparse_analyse(ridge_context *context, ridge_sparse *a,
                                            const ridge_analyse_options *options);

/* Frees and clears a->analysis, which may be NULL. ridge_destroy frees any that are left. */
RIDGE_API ridge_status ridge_sparse_free(ridge_context *context, ridge_sparse *a);

/* ridge_matvec, where n counts the entries of a row, and what has no entry is never multiplied. A
 * matrix that is not analysed is read in place and checked on the way, so the call waits. */
RIDGE_API ridge_status ridge_sparse_matvec(ridge_context *context, const ridge_sparse *a,
                                           const ridge_array *x, const ridge_array *y,
                                           const ridge_matvec_options *options);

RIDGE_API ridge_status ridge_sparse_matvec_shape(ridge_context *context, const ridge_sparse *a,
                                                 const ridge_array *x, ridge_array *y,
                                                 const ridge_matvec_options *options);

/* ---- Linear systems ------------------------------------------------------------------------- */

typedef enum ridge_solve_method {
    RIDGE_METHOD_CG = 0,       /* Conjugate gradient, for a symmetric positive definite matrix. */
    RIDGE_METHOD_BICGSTAB = 1, /* For any other. An iteration takes two products. */
} ridge_solve_method;

/* Hears each iteration's updated |b - a x| / |b|, in order and some at a time, on the calling
 * thread. It must not use the context. The count starts again if the CPU takes over from a GPU. */
typedef void ridge_solve_monitor(void *user, int64_t iteration, double residual);

typedef struct ridge_solve_options {
    size_t size;
    /* The wanted |b - a x| / |b|, in the 2-norm, for `x` as it is returned. Default: 1e-8, which an
     * f32 `x` need only meet before it is rounded to f32. */
    double rtol;
    int64_t max_iter;  /* Default: 10 times the order. */
    int64_t has_guess; /* Non-zero: start from what `x` holds. Default: from zero. */
    ridge_solve_method method;
    ridge_solve_monitor *monitor;
    void *monitor_user;
} ridge_solve_options;

typedef enum ridge_solve_outcome {
    RIDGE_SOLVE_UNFINISHED = 0, /* The call failed for a reason that is not listed here. */
    /* With RIDGE_OK. `x` holds the last iterate. */
    RIDGE_SOLVE_CONVERGED = 1,
    RIDGE_SOLVE_ITERATION_LIMIT = 2,
    RIDGE_SOLVE_STALLED = 3,   /* Rounding keeps the true residual above rtol. */
    RIDGE_SOLVE_BREAKDOWN = 7, /* BiCGSTAB cannot go on, as with a singular matrix. */
    /* With RIDGE_ERROR_DATA. `x` is as it was. */
    RIDGE_SOLVE_NOT_SYMMETRIC = 4,
    RIDGE_SOLVE_NOT_POSITIVE_DEFINITE = 5,
    RIDGE_SOLVE_NOT_FINITE = 6,
} ridge_solve_outcome;

typedef struct ridge_solve_result {
    size_t size;
    ridge_solve_outcome outcome;
    int64_t iterations;
    double residual; /* |b - a x| / |b|, computed afresh from the `x` that is returned. */
} ridge_solve_result;

/* Solves a x = b by the options' method, with Jacobi scaling. `a` and `b` have any types. `x` is
 * f32 or f64, and must not overlap them. Arithmetic is f64.
 *
 * The matrix is moved at most once, if the device has room for it, and the iterations run there
 * without the host. RIDGE_OK does not mean convergence: look at result->outcome. Set result->size
 * first. The call always waits. */
RIDGE_API ridge_status ridge_solve(ridge_context *context, const ridge_array *a,
                                   const ridge_array *b, const ridge_array *x,
                                   ridge_solve_result *result, const ridge_solve_options *options);

/* The same for a sparse matrix, which is analysed for the call if it has not been. */
RIDGE_API ridge_status ridge_sparse_solve(ridge_context *context, const ridge_sparse *a,
                                          const ridge_array *b, const ridge_array *x,
                                          ridge_solve_result *result,
                                          const ridge_solve_options *options);

/* ---- Tables --------------------------------------------------------------------------------- */

/* Bytes that need no terminator. */
typedef struct ridge_text {
    const char *bytes;
    int64_t length;
} ridge_text;

/* What one element of a column is. */
typedef enum ridge_form {
    RIDGE_FORM_NUMBER = 0, /* Of the column's `type`. */
    RIDGE_FORM_BOOL = 1,   /* One byte; anything but 0 is true. */
    RIDGE_FORM_TEXT = 2,   /* A ridge_text. */
    RIDGE_FORM_CHARS = 3,  /* char[width]: text up to the first NUL, or all of it. */
    RIDGE_FORM_STRING = 4, /* A char * to terminated text. A null pointer reads as empty text. */
    RIDGE_FORM_INT128 = 5, /* 16 bytes of two's complement, the low ones first. For decimals. */
} ridge_form;

/* What a column's integers stand for. */
typedef enum ridge_logical_kind {
    RIDGE_LOGICAL_DATE = 1,        /* Ticks since 1970-01-01, which make whole days. */
    RIDGE_LOGICAL_TIMESTAMP = 2,   /* Ticks since 1970-01-01T00:00, in UTC if there is a zone. */
    RIDGE_LOGICAL_TIME_OF_DAY = 3, /* Ticks since midnight. */
    RIDGE_LOGICAL_DURATION = 4,
    RIDGE_LOGICAL_DECIMAL = 5,  /* The integer over 10 to the power of the scale. */
    RIDGE_LOGICAL_CATEGORY = 6, /* A place in a list of categories, which gives their order. */
    RIDGE_LOGICAL_OPAQUE = 7, /* A handle. It can only be passed on, counted or tested for NULL. */
} ridge_logical_kind;

/* The length of a tick. These are NumPy's units, of which Arrow has days, and seconds to
 * nanoseconds. A duration in years or months has no length, so it can only be passed on. */
typedef enum ridge_time_unit {
    RIDGE_UNIT_YEAR = 1,
    RIDGE_UNIT_MONTH = 2,
    RIDGE_UNIT_WEEK = 3,
    RIDGE_UNIT_DAY = 4,
    RIDGE_UNIT_HOUR = 5,
    RIDGE_UNIT_MINUTE = 6,
    RIDGE_UNIT_SECOND = 7,
    RIDGE_UNIT_MILLISECOND = 8,
    RIDGE_UNIT_MICROSECOND = 9,
    RIDGE_UNIT_NANOSECOND = 10,
    RIDGE_UNIT_PICOSECOND = 11,
    RIDGE_UNIT_FEMTOSECOND = 12,
    RIDGE_UNIT_ATTOSECOND = 13,
} ridge_time_unit;

struct ridge_column;

/* Set the fields that the kind has, and leave the others zero. */
typedef struct ridge_logical_type {
    size_t size;
    ridge_logical_kind kind;
    ridge_time_unit unit;
    /* Of a timestamp: NULL if it has none, "UTC", an offset such as "+05:30", or a name such as
     * "Europe/Paris", whose rules the library does not know. */
    const char *zone;
    /* Non-zero: the zone is "UTC", but the values were written with several offsets from it. */
    int64_t has_mixed_offsets;
    /* Of a decimal: its digits, from 1 to 38, and how many of them follow the point. */
    int64_t precision, scale;
    /* The categories, lowest first: a host column of distinct numbers or text, without NULL. If it
     * is NULL they have an order, but no values to compare with. */
    int64_t category_count;
    const struct ridge_column *categories;
    /* The caller's own: a result that has this type has this tag. */
    int64_t tag;
} ridge_logical_type;

/* A view of memory that it does not own. Row i is at (char *)data + i * stride, with any
 * alignment. For a field of an array of structs, `data` is that field of the first struct and
 * `stride` is the struct's size. What a NULL or dead row holds does not matter, and a pointer in
 * such a row is never followed. */
typedef struct ridge_column {
    const char *name;
    ridge_form form;
    ridge_type type; /* For RIDGE_FORM_NUMBER. */
    void *data;
    int64_t stride; /* In bytes. Default: the size of one element. */
    int64_t width;  /* For RIDGE_FORM_CHARS. */
    uint8_t *nulls; /* NULL, or a byte for each row: non-zero where the value is NULL. */
    RIDGE_ANONYMOUS union {
        int64_t reserved[2]; /* Zero, unless `logical` is set. */
        struct {
            const ridge_logical_type *logical; /* NULL, or what the column's integers stand for. */
            int64_t unused; /* Zero. With it, an initializer of `logical` clears the rest. */
        };
    };
} ridge_column;

#define RIDGE_MAX_COLUMNS 16384

typedef struct ridge_table {
    size_t size;
    int64_t rows;
    int64_t column_count;
    const ridge_column *columns;
    /* Where every `data` and `nulls` is. Text behind a pointer is always on the host, so in a table
     * on the GPU it can only be passed on. */
    ridge_memory memory;
    /* NULL, or the name of an integer or boolean column. Rows where it is 0 are dead: they are
     * never evaluated, counted or returned. */
    const char *valid;
} ridge_table;

/* Copies each column of `target` from the column of that name in `source`, dead rows too, in one
 * pass: from structs to columns, columns to structs, and between any memories. Both have the same
 * number of rows. Numbers convert as in ridge_query_options.into. */
RIDGE_API ridge_status ridge_table_copy(ridge_context *context, const ridge_table *source,
                                        const ridge_table *target);

/* ---- Queries --------------------------------------------------------------------------------
 * docs/expressions.md has the grammar and the semantics.
 *
 * A query belongs to the context that parsed it: it runs under that context's settings, leaves its
 * message and report there, and must be freed before it. For several threads, parse one in each
 * thread's context; that takes microseconds.
 *
 * A query is parsed without a table. It is typed and compiled when it first meets one, and again
 * only when the names or types of the columns, or the parameters, change. A mistake in the text is
 * RIDGE_ERROR_ARGUMENT, with a message that gives its column, from 1, and the nearest name. */

typedef struct ridge_query ridge_query;

#define RIDGE_MAX_QUERY_BYTES 65536

/* Parses "GET ... FROM input ...". On failure *query is NULL. */
RIDGE_API ridge_status ridge_query_parse(ridge_context *context, const char *text,
                                         ridge_query **query);

/* Adds a stage whose input is the query's result so far; all stages run as one pass. Only the last
 * may reduce, group, sort or limit. On failure the query is unchanged. */
RIDGE_API ridge_status ridge_query_then(ridge_query *query, const char *text);

/* NULL is allowed. */
RIDGE_API void ridge_query_free(ridge_query *query);

/* Gives a value to a name that no column has. It behaves as a literal. The bytes are copied. */
RIDGE_API ridge_status ridge_query_set_integer(ridge_query *query, const char *name, int64_t value);
RIDGE_API ridge_status ridge_query_set_real(ridge_query *query, const char *name, double value);
RIDGE_API ridge_status ridge_query_set_text(ridge_query *query, const char *name, ridge_text value);

enum {
    RIDGE_USE_COMPUTED = 1, /* In an expression, a condition, GROUP BY or ORDER BY. */
    RIDGE_USE_PASSED = 2,   /* A column of the result as it stands, perhaps under another name. */
    RIDGE_USE_ORDERED = 4,  /* Its order matters: under <, >, BETWEEN, min, max or ORDER BY. */
};

/* What the query does with an input column of this name: RIDGE_USE_ bits, or 0 if nothing. It needs
 * no types, so a reader can ask before it converts anything. */
RIDGE_API int ridge_query_use(const ridge_query *query, const char *name);

typedef enum ridge_comparison {
    RIDGE_COMPARED_EQUAL = 1, /* =, != or IN */
    RIDGE_COMPARED_ORDER = 2, /* <, <=, >, >= or BETWEEN */
    RIDGE_COMPARED_LIKE = 3,
} ridge_comparison;

/* `text` is the quoted text on the other side, or NULL if that is anything else. */
typedef void ridge_comparison_visitor(void *user, ridge_comparison comparison,
                                      const ridge_text *text);

/* Calls `visit` for each comparison in the first stage that has the named column as it stands on
 * one side, and not the word NULL on the other. It too needs no types. */
RIDGE_API void ridge_query_comparisons(const ridge_query *query, const char *name,
                                       ridge_comparison_visitor *visit, void *user);

/* The pointers last until the query is next given other columns, parameters or stages. */
typedef struct ridge_query_info {
    size_t size;
    int64_t column_count;
    /* The result's names, forms, types and widths, with NULL `data`. `nulls` is not NULL, and not
     * to be read, where a value can be NULL. A column that is passed on keeps its form and type.
     * One that is computed is i64, f32, f64, RIDGE_FORM_BOOL or RIDGE_FORM_TEXT, or what a cast
     * names. A column without AS is named by its text. */
    const ridge_column *columns;
    /* For each, the index of the input column that it passes on, or -1. All -1 if `is_grouped`. */
    const int64_t *sources;
    int64_t limit;      /* -1 without LIMIT. */
    int64_t is_grouped; /* It has GROUP BY, DISTINCT or a reduction. */
    int64_t is_sorted;
} ridge_query_info;

/* Types the query for tables like `table`, whose rows and data are not looked at; only whether each
 * `nulls` is NULL. Set info->size first. */
RIDGE_API ridge_status ridge_query_describe(ridge_query *query, const ridge_table *table,
                                            ridge_query_info *info);

enum {
    RIDGE_WANT_COLUMNS = 1,  /* The result's columns. */
    RIDGE_WANT_COMPUTED = 2, /* Only those that are not passed on; the others have NULL `data`. */
    RIDGE_WANT_INDICES = 4,  /* For each row of the result, its input row. Not if grouped. */
    RIDGE_WANT_MASK = 8,   /* For each input row, 1 if it is kept. Not with LIMIT or OFFSET, nor if
                              grouped or sorted. */
    RIDGE_WANT_COUNT = 16, /* The number of rows, which every call gives anyway. */
    /* With the columns: grouped or sorted ones that the GPU has completed may stay there. The
     * table's `memory` tells, and a column there without a NULL may lack `nulls`. */
    RIDGE_WANT_RESIDENT = 32,
};

/* How the GPU reads input that is in pinned memory. */
typedef enum ridge_transfer {
    RIDGE_TRANSFER_AUTO = 0,
    RIDGE_TRANSFER_COPIED = 1, /* In pieces, overlapping the kernel. */
    RIDGE_TRANSFER_MAPPED = 2, /* In place, over the link. */
} ridge_transfer;

typedef struct ridge_query_options {
    size_t size;
    /* RIDGE_WANT_ bits, for results in the query's own memory. Default: the columns, unless `into`,
     * `indices` or `mask` is given. */
    int32_t want;
    ridge_transfer transfer;
    /* The caller's memory for the columns. Each of its columns takes the result's column of the
     * same name, and `rows` is its room: a longer result is RIDGE_ERROR_DATA. Any number goes into
     * a float, and an integer into any integer that holds it, or else it is an overflow. Text goes
     * into RIDGE_FORM_TEXT, or is passed on in its own form. A column that can be NULL needs
     * `nulls`. A `logical` type must be the result's; decimals and categories need it, and without
     * it a time is its ticks. Bytes between the columns, and rows past the result, are left alone.
     */
    const ridge_table *into;
    const ridge_array *indices; /* The caller's memory for the indices: an i64 vector. */
    const ridge_array *mask;    /* And for the mask: a u8 vector with an element for each row. */
    /* Non-zero: do not compact. Row i goes to row i of `into`, whose `valid` column gets 1 or 0;
     * the other values of a dead row mean nothing. Only then may `into` share memory with the
     * input, row for row. Not with indices, LIMIT or OFFSET, nor if grouped or sorted. */
    int64_t keep_places;
} ridge_query_options;

/* What is in the query's own memory lasts until the query's next call. It is on the GPU if the
 * input is and the query is neither grouped nor sorted, ready to be another query's input; and
 * otherwise on the host, unless RIDGE_WANT_RESIDENT is set. The columns are dense. Text points into
 * the input or into the query. */
typedef struct ridge_query_result {
    size_t size;
    int64_t rows;
    const ridge_table *table; /* `rows` rows, of `into` if that was given; NULL if not wanted. */
    const int64_t *indices;   /* Counted from the first row of the whole stream. */
    const uint8_t *mask;
    int64_t is_complete; /* LIMIT has been reached: more input would change nothing. */
} ridge_query_result;

/* Runs the query over one table. Rows keep their order, except under ORDER BY; groups come in the
 * order of their first rows. Integer overflow is RIDGE_ERROR_DATA, with the lowest such input row
 * in the report's failed_row. Set result->size first. The call always waits. */
RIDGE_API ridge_status ridge_query_run(ridge_query *query, const ridge_table *table,
                                       ridge_query_result *result,
                                       const ridge_query_options *options);

/* Runs the query over a stream: ridge_query_feed for each batch in order, at least once even if
 * with no rows, and then ridge_query_finish, all wanting the same. Each call gives the next rows of
 * the result. A grouped or sorted query gives them all at the finish, and copies what it must keep,
 * so no batch is needed after its own result; any other query holds nothing between batches.
 *
 * The batches have the same columns, but `nulls` may come and go. Indices and failed_row count from
 * the stream's first row. A failure, ridge_query_finish or ridge_query_run ends the stream, and the
 * next batch starts a new one. */
RIDGE_API ridge_status ridge_query_feed(ridge_query *query, const ridge_table *batch,
                                        ridge_query_result *result,
                                        const ridge_query_options *options);
RIDGE_API ridge_status ridge_query_finish(ridge_query *query, ridge_query_result *result,
                                          const ridge_query_options *options);

/* Abandons the stream, if there is one. */
RIDGE_API void ridge_query_reset(ridge_query *query);

/* ---- Expressions over arrays -----------------------------------------------------------------
 * Element-wise arithmetic, stencils and reductions along axes: docs/loops.md has the language.
 * Arrays broadcast as in NumPy, are read in place in any layout, and may be f16 or bf16. */

/* Parses a text such as "sqrt(a*a + b*b)", "u[1,0] - u" or "d = x - y; sum(d*d, axis=1)". The
 * expression takes parameters, answers ridge_query_use and is freed like any other query. */
RIDGE_API ridge_status ridge_map_parse(ridge_context *context, const char *text,
                                       ridge_query **expression);

/* 1, or as many as the text lists in "(a, b)". 0 for NULL or a query. */
RIDGE_API int64_t ridge_map_result_count(const ridge_query *expression);

typedef struct ridge_argument {
    const char *name;
    ridge_array array;
    int64_t is_bool; /* Non-zero: a u8 array of truth values. */
} ridge_argument;

#define RIDGE_MAX_RESULTS 16
#define RIDGE_MAX_OFFSET 1000000

typedef struct ridge_map_options {
    size_t size;
    ridge_border border; /* What a neighbour past the edge is. Default: zero. */
    double fill; /* For RIDGE_BORDER_CONSTANT. An array of integers must be able to hold it. */
    /* For time steps: the name of the argument that each result replaces in the next step, and
     * whose shape and type it must have. The arguments themselves are not changed. */
    const char *const *update;
    int64_t update_count; /* 0, or the number of results. */
    int64_t steps;        /* Default: 1. */
    /* NULL, unless the results are a block of larger ones. Then, for each of their axes, where the
     * block begins and how long the whole is: index() counts from the first, modulo the second. */
    const int64_t *origin, *whole_shape;
} ridge_map_options;

/* Describes each result, ready for ridge_alloc: its text, type and shape, the memory of the largest
 * argument, the order of axes of the largest that goes into it, and NULL data. */
RIDGE_API ridge_status ridge_map_describe(ridge_query *expression, const ridge_argument *arguments,
                                          int64_t count, ridge_argument *results,
                                          int64_t result_count, const ridge_map_options *options);

/* Computes the results. Each of `outs` has the shape that ridge_map_describe gives, and a type that
 * its result converts to as in ridge_query_options.into. It may be one of the arguments, but must
 * not otherwise overlap them or another.
 *
 * There is no NULL here. Overflow, an integer division by zero, and a mean or an extreme of no
 * elements are RIDGE_ERROR_DATA. failed_row counts the elements of the result, or of the argument
 * of a reduction, in their order in memory. */
RIDGE_API ridge_status ridge_map_run(ridge_query *expression, const ridge_argument *arguments,
                                     int64_t count, const ridge_array *outs, int64_t out_count,
                                     const ridge_map_options *options);

/* Those two, for one result and the default options. */
RIDGE_API ridge_status ridge_map_shape(ridge_query *expression, const ridge_argument *arguments,
                                       int64_t count, ridge_argument *out);
RIDGE_API ridge_status ridge_map(ridge_query *expression, const ridge_argument *arguments,
                                 int64_t count, const ridge_array *out);

/* How one step's results depend on one axis of an argument. */
typedef struct ridge_dependence {
    int64_t result_axis; /* The axis that it runs along, or -1 if every block needs all of it. */
    int64_t halo;        /* How many elements past either end of a block are read. */
} ridge_dependence;

/* For cutting the work into blocks. The results must have one shape, and may be cut along each axis
 * that some argument runs along. Fills RIDGE_MAX_DIMS entries of `axes` for each argument. It reads
 * no element, so `data` need only not be NULL. */
RIDGE_API ridge_status ridge_map_dependences(ridge_query *expression,
                                             const ridge_argument *arguments, int64_t count,
                                             ridge_dependence *axes,
                                             const ridge_map_options *options);

/* ---- Arrow ----------------------------------------------------------------------------------
 * The structs of the Arrow C data and stream interfaces, in host memory. A table is a struct array.
 * Integers, floats, booleans, strings, binaries, their views and dictionaries of these become plain
 * columns. Times, decimals and ordered dictionaries get a `logical` type. A column of any other
 * type is RIDGE_LOGICAL_OPAQUE, and holds its row numbers. */

/* They are a frozen ABI. The guards are those of Arrow's specification, so this header and any
 * other that declares them may come in either order. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *array);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *private_data;
};

#endif

/* Describes `array`, which must outlast the table. Numbers and the bytes of text are not copied. */
RIDGE_API ridge_status ridge_table_from_arrow(ridge_context *context,
                                              const struct ArrowSchema *schema,
                                              const struct ArrowArray *array, ridge_table **table);

/* Frees what ridge_table_from_arrow gave. NULL is allowed. */
RIDGE_API void ridge_table_free(ridge_context *context, ridge_table *table);

/* Copies a host table without a `valid` column. The caller releases both structs, which may outlive
 * the context. Text becomes large strings, or large binaries if it is not UTF-8. */
RIDGE_API ridge_status ridge_table_to_arrow(ridge_context *context, const ridge_table *table,
                                            struct ArrowSchema *schema, struct ArrowArray *array);

/* Makes `output` the stream of the query's results over `input`, which is read only as `output` is.
 * On success `input` has been moved into it. Until `output` is released, the query serves it alone
 * and must stay alive; its batches may outlive both. Columns that are passed on keep their types
 * and metadata, except that text becomes large strings and a dictionary without an order is
 * decoded.
 *
 * The stream's errors are ENOMEM, ENODEV (no GPU), ENOBUFS (GPU memory), ENXIO (the GPU failed),
 * ECANCELED, EBADMSG (verify), and otherwise EINVAL. */
RIDGE_API ridge_status ridge_query_arrow(ridge_query *query, struct ArrowArrayStream *input,
                                         struct ArrowArrayStream *output);

#ifdef __cplusplus
}
#endif

#endif
