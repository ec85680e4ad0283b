/* Finding the images in two folders, and each one's partner. */
#include "os/folders.h"
#include "io/internal.h"
#include "os/compat.h"
#include "ssim.h"

#include <stdlib.h>
#include <string.h>

void ssim_free_files(ssim_files *list) {
    for (int64_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (ssim_files){0};
}

static cli_status add_file(ssim_files *list, const char *path, size_t folder_length) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        ssim_file *grown = reallocarray(list->files, (size_t)list->capacity, sizeof *grown);
        if (!grown)
            return CLI_FAIL(CLI_FAILED, "out of memory");
        list->files = grown;
    }
    char *copy = strdup(path);
    if (!copy)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    const char *name = copy + folder_length;
    list->files[list->count++] = (ssim_file){copy, name + strspn(name, RL_SEPARATORS)};
    return CLI_DONE;
}

typedef struct listing {
    const char *folder;
    ssim_files *images, *others;
    cli_status status;
} listing;

static bool list_file(void *user, const char *path, int error) {
    listing *l = user;
    if (error)
        l->status = CLI_FAIL(CLI_FAILED, "%s: cannot read: %s", path, strerror(error));
    else
        l->status =
            add_file(rio_format_of_path(path) ? l->images : l->others, path, strlen(l->folder));
    return l->status == CLI_DONE;
}

/* Without the extensions, and with 9 before 10. */
static int compare_stems(const ssim_file *a, const ssim_file *b) {
    char stems[2][RL_PATH_MAX];
    snprintf(stems[0], RL_PATH_MAX, "%.*s", (int)(strrchr(a->name, '.') - a->name), a->name);
    snprintf(stems[1], RL_PATH_MAX, "%.*s", (int)(strrchr(b->name, '.') - b->name), b->name);
    return strverscmp(stems[0], stems[1]);
}

static int compare_names(const void *left, const void *right) {
    const ssim_file *a = left, *b = right;
    const int order = compare_stems(a, b);
    return order ? order : strcmp(a->name, b->name);
}

static cli_status list_images(char *folder, ssim_files *images, ssim_files *others) {
    listing l = {folder, images, others};
    if (!rl_walk_folder(folder, list_file, &l))
        return l.status;
    if (!images->count)
        return CLI_FAIL(CLI_FAILED, "%s: the folder has no .png, .jpg, .tif, .webp or .npy files",
                        folder);
    qsort(images->files, (size_t)images->count, sizeof *images->files, compare_names);
    return CLI_DONE;
}

static bool shares_stem(const ssim_files *list, int64_t index) {
    const ssim_file *file = &list->files[index];
    return (index > 0 && !compare_stems(file - 1, file)) ||
           (index + 1 < list->count && !compare_stems(file, file + 1));
}

/* 0 for partners; otherwise negative if A's file comes first. Extensions may differ only where
 * that leaves no choice. */
static int order_of(const ssim_files lists[2], const int64_t at[2]) {
    if (at[0] == lists[0].count || at[1] == lists[1].count)
        return at[0] == lists[0].count ? 1 : -1;
    const ssim_file *a = &lists[0].files[at[0]], *b = &lists[1].files[at[1]];
    const bool has_choice = shares_stem(&lists[0], at[0]) || shares_stem(&lists[1], at[1]);
    return has_choice ? compare_names(a, b) : compare_stems(a, b);
}

static cli_status check_partners(char *const folders[2], const ssim_files lists[2]) {
    const ssim_file *alone = NULL;
    int missing_from = 0;
    int64_t at[2] = {0}, unpaired = 0;
    while (at[0] < lists[0].count || at[1] < lists[1].count) {
        const int order = order_of(lists, at), side = order > 0;
        if (order && !unpaired++) {
            alone = &lists[side].files[at[side]];
            missing_from = !side;
        }
        at[0] += order <= 0;
        at[1] += order >= 0;
    }
    if (!alone)
        return CLI_DONE;
    char more[64] = "";
    if (unpaired > 1)
        snprintf(more, sizeof more, " (%" PRId64 " files in all have no partner)", unpaired);
    return CLI_FAIL(CLI_FAILED, "%s is missing from %s%s; add it there, or remove %s", alone->name,
                    folders[missing_from], more, alone->path);
}

/* The formats that are read are listed too, for their names with .gz or .zst. */
static bool is_other_image(const ssim_file *file) {
    static const char *const extensions[] = {
        "arw",  "avif", "bmp",  "cr2", "cr3", "dcm",  "dds",  "dib",  "dng",  "dpx", "eps",
        "exr",  "fit",  "fits", "gif", "hdr", "heic", "heif", "icns", "ico",  "j2c", "j2k",
        "jp2",  "jpeg", "jpg",  "jpx", "jxl", "jxr",  "ktx",  "ktx2", "nef",  "nii", "npy",
        "npz",  "nrrd", "orf",  "pam", "pbm", "pcx",  "pfm",  "pgm",  "png",  "pnm", "ppm",
        "psb",  "psd",  "qoi",  "raf", "raw", "rw2",  "sgi",  "svg",  "svgz", "tga", "tif",
        "tiff", "webp", "xbm",  "xcf", "xpm", "y4m",  "yuv",
    };
    for (size_t i = 0; i < CLI_COUNT(extensions); i++)
        if (rio_has_extension(file->name, extensions[i]))
            return true;
    return rio_looks_like_image(file->path);
}

static cli_status check_gate(const ssim_files *others) {
    const ssim_file *first = NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < others->count; i++)
        if (is_other_image(&others->files[i]) && !count++)
            first = &others->files[i];
    if (!first)
        return CLI_DONE;
    return CLI_FAIL(CLI_FAILED,
                    "--min cannot pass while %" PRId64 " image file%s left out, such as %s; save "
                    "each as .png, .jpg, .tif, .webp or .npy, or move it away",
                    count, count > 1 ? "s are" : " is", first->path);
}

static void note_choices(const ssim_files lists[2], const ssim_files *others) {
    if (others->count)
        cli_say("note: left out %" PRId64
                " file%s not named .png, .jpg, .tif, .webp or .npy, such as %s",
                others->count, others->count > 1 ? "s" : "", others->files[0].path);
    for (int64_t i = 0; i < lists[0].count; i++)
        if (strcmp(lists[0].files[i].name, lists[1].files[i].name) != 0) {
            cli_say("note: names that differ only in their extension are paired, such as %s and %s",
                    lists[0].files[i].path, lists[1].files[i].path);
            return;
        }
}

cli_status ssim_pair_folders(char *const folders[2], bool is_gate, ssim_files lists[2]) {
    ssim_files others = {0};
    cli_status status = list_images(folders[0], &lists[0], &others);
    if (!status)
        status = list_images(folders[1], &lists[1], &others);
    if (!status && is_gate)
        status = check_gate(&others);
    if (!status)
        status = check_partners(folders, lists);
    if (!status)
        note_choices(lists, &others);
    ssim_free_files(&others);
    return status;
}
