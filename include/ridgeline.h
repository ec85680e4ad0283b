/* Ridgeline: array operations at the limit of the CPU or the NVIDIA GPU.
 *
 * Conventions
 * - A call returns a status. After a failure, ridge_message() names the argument and the cause.
 *   The library never prints, exits or aborts.
 * - A context serves one thread at a time. Different contexts may run concurrently.
 * - Option and report structs begin with their own size and only ever grow at the end:
 *       ridge_conv_options options = {.size = sizeof options, .border = RIDGE_BORDER_WRAP};
 *   A zero field means its default, and a NULL options pointer means every default.
 */
#ifndef RIDGELINE_H
#define RIDGELINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RIDGE_VERSION "0.1.0"
#define RIDGE_API __attribute__((visibility("default")))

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
 * the context. A non-zero return cancels the call and leaves its outputs partly written. */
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
     * value or `timing` or `verify` is on. Default: order after the default stream, and wait. */
    void *stream;
    /* The most bytes of GPU memory that the context may hold, ridge_alloc's included. Host arrays
     * of any size pass through in pieces, with the same result. Default: no limit. */
    int64_t gpu_memory_budget;
    /* How many calls like the next one will be made, with the arrays kept on whichever device it
     * picks. Automatic placement spreads start-up and transfers over them. Default: 1. */
    int64_t expected_calls;
    ridge_progress *progress;
    void *progress_user;
    /* Non-zero: measure the phases in ridge_report. */
    int32_t timing;
    /* Non-zero: also run the plain reference, and fail past the operation's error bound. */
    int32_t verify;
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
    const char *kernel;    /* The code path, such as "tuned separable". */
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
    int32_t roof_is_measured; /* If not, it rests on assumed rates: see ridge_machine. */
    double roof_seconds, share_of_roof;
    const char *advice; /* One sentence, or empty. */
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
} ridge_border;

#define RIDGE_MAX_KERNEL_WEIGHTS (1 << 24)

/* Allocates the f64 matrix called "gaussian:SIZE:SIGMA", "box:SIZE", "sobel-x", "sobel-y",
 * "laplacian" or "sharpen". Release it with ridge_free. */
RIDGE_API ridge_status ridge_named_kernel(ridge_context *context, const char *name,
                                          ridge_array *kernel);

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
    int32_t flip; /* Non-zero: convolve. Default: correlate. */
    ridge_shape shape;
    ridge_border border; /* Default: zero. */
    ridge_rounding rounding;
    double fill;        /* For RIDGE_BORDER_CONSTANT. */
    int64_t has_anchor; /* Non-zero: use `anchor`. Default: the kernel's size / 2. */
    int64_t anchor[2];  /* Row and column, from zero. Only RIDGE_SHAPE_SAME depends on it. */
} ridge_conv_options;

/* Filters each channel of `image` alone:
 *     out[i] = sum over j of kernel[j] * image[i + j - anchor]
 * or, with `flip`, of kernel[j] * image[i - j + anchor].
 *
 * `kernel` is a matrix of finite weights of any type. It is read on the host, so a kernel in GPU
 * memory makes the call wait. `out` has the shape that ridge_conv_shape gives and any image type,
 * and must not overlap the inputs. Integer outputs are rounded and saturate; NaN becomes 0.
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

/* ---- Structural similarity ------------------------------------------------------------------ */

#define RIDGE_MAX_SSIM_WINDOW 1024 /* Rows or columns. */
#define RIDGE_MAX_SSIM_STRIDE 64

/* Whose number to reproduce. It gives the defaults for the other options. */
typedef enum ridge_ssim_like {
    RIDGE_LIKE_WANG = 0,         /* Gaussian 11, sigma 1.5; valid; population */
    RIDGE_LIKE_SKIMAGE = 1,      /* Box 7; valid; sample */
    RIDGE_LIKE_MATLAB = 2,       /* As Wang, but replicate */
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
     * f32 would cancel or overflow, the call goes on to f64, and the report's kernel says so. */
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
 * exactly the windows that cover it. docs/ssim.md gives the error bound.
 *
 * `map` is NULL, or an f32 or f64 array of the shape that ridge_ssim_shape gives, which receives
 * each window's value. Set result->size first. The call always waits. */
RIDGE_API ridge_status ridge_ssim(ridge_context *context, const ridge_array *a,
                                  const ridge_array *b, const ridge_array *map,
                                  ridge_ssim_result *result, const ridge_ssim_options *options);

/* Describes the map, ready for ridge_alloc: the right shape, with the type of the precision, the
 * image's memory and order of axes, and NULL data. */
RIDGE_API ridge_status ridge_ssim_shape(ridge_context *context, const ridge_array *image,
                                        ridge_array *map, const ridge_ssim_options *options);

#ifdef __cplusplus
}
#endif

#endif
