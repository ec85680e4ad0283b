/* Reading all the pages of a TIFF as a batch. */
#include "io/image/tiff_parts.h"

#include <stdlib.h>
#include <string.h>

typedef struct tiff_file {
    const rio_input *input;
    rio_tiff_stream stream;
    TIFF *tiff;
    int64_t directories, pages;
    bool has_masks;
} tiff_file;

static bool is_mask(TIFF *tiff) {
    return rio_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_MASK;
}

/* Not a thumbnail, a level of a pyramid or a mask. */
static bool is_page(TIFF *tiff) {
    return !(rio_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) && !is_mask(tiff);
}

static bool next_directory(tiff_file *file) {
    return TIFFReadDirectory(file->tiff) || rio_tiff_failed(file->input->place, &file->stream);
}

static bool refuse_page(const tiff_file *file, int64_t index, const char *difference) {
    return RIO_FAIL(file->input->place,
                    "page %" PRId64 " differs from the first in its %s, so the pages are not a "
                    "batch; split the file, as with tiffsplit",
                    index + 1, difference);
}

/* Compares the sizes too, so that no memory is taken for pages that cannot be a batch. */
static bool count_pages(tiff_file *file) {
    uint32_t rows = 0, columns = 0;
    for (file->directories = 1;; file->directories++) {
        const uint32_t length = rio_tiff_long(file->tiff, TIFFTAG_IMAGELENGTH, 0);
        const uint32_t width = rio_tiff_long(file->tiff, TIFFTAG_IMAGEWIDTH, 0);
        file->has_masks |= is_mask(file->tiff);
        if (is_page(file->tiff)) {
            if (file->pages && (length != rows || width != columns))
                return refuse_page(file, file->pages, "size");
            rows = length;
            columns = width;
            file->pages++;
        }
        if (TIFFLastDirectory(file->tiff))
            break;
        RIO_TRY(next_directory(file));
    }
    return file->directories == 1 || TIFFSetDirectory(file->tiff, 0) ||
           rio_tiff_failed(file->input->place, &file->stream);
}

static const char *find_difference(const rio_array *batch, const rio_array *page) {
    const ridge_array a = rio_page_view(&batch->view, 0), b = rio_page_view(&page->view, 0);
    const rio_metadata *first = &batch->metadata, *later = &page->metadata;
    if (a.shape[0] != b.shape[0] || a.shape[1] != b.shape[1])
        return "size";
    if (a.shape[2] != b.shape[2] || first->colours != later->colours ||
        first->alpha != later->alpha)
        return "channels";
    if (a.type != b.type)
        return "type";
    if (memcmp(a.strides, b.strides, sizeof a.strides) != 0)
        return "planar configuration";
    return first->orientation != later->orientation ? "orientation" : NULL;
}

/* Makes room after the first page for the others, laid out alike. */
static bool start_batch(const tiff_file *file, rio_array *image) {
    const ridge_array first = rio_page_view(&image->view, 0);
    rio_array batch = {0};
    RIO_TRY(rio_add_pages(file->input->place, &image->metadata, file->pages) &&
            rio_allocate_pages(file->input->place, first.type, file->pages, first.shape[0],
                               first.shape[1], first.shape[2], &batch));
    memcpy(batch.view.strides + 1, first.strides, 3 * sizeof *first.strides);
    memcpy(batch.view.data, first.data, image->storage.size);
    rio_replace_samples(image, &batch);
    return true;
}

static bool add_page(tiff_file *file, int64_t index, rio_array *page, rio_array *batch) {
    RIO_TRY(rio_read_tiff_page(file->input, &file->stream, file->tiff, page));
    const char *difference = find_difference(batch, page);
    if (difference)
        return refuse_page(file, index, difference);
    memcpy(rio_page_view(&batch->view, index).data, page->view.data, page->storage.size);
    batch->metadata.pages[index] = *page->metadata.pages;
    *page->metadata.pages = (rio_page){0};
    if (page->metadata.range != batch->metadata.range)
        batch->metadata.range = 0;
    if (page->note[0])
        rio_add_note(batch->note, "%s", page->note);
    return true;
}

static bool read_pages(tiff_file *file, rio_array *image) {
    while (file->pages && !is_page(file->tiff))
        RIO_TRY(next_directory(file));
    RIO_TRY(rio_read_tiff_page(file->input, &file->stream, file->tiff, image));
    if (file->pages > 1)
        RIO_TRY(start_batch(file, image));
    for (int64_t index = 1; index < file->pages; index++) {
        do
            RIO_TRY(next_directory(file));
        while (!is_page(file->tiff));
        rio_array page = {0};
        const bool added = add_page(file, index, &page, image);
        rio_free_array(&page);
        RIO_TRY(added);
    }
    return true;
}

/* With "images=N" in its description, ImageJ reads N images one after another from the first one's
 * offset, and past 4 GiB it writes no directory for the others. Our output is not laid out so, and
 * must not carry that line. */
static bool settle_imagej_count(const tiff_file *file, rio_array *image) {
    static const char key[] = "\nimages=";
    rio_buffer *description = &image->metadata.pages->tags[RIO_TAG_DESCRIPTION];
    char *text = (char *)description->data, *end;
    char *line = text && rio_is_imagej_description(text) ? strstr(text, key) : NULL;
    if (!line)
        return true;
    const int64_t count = strtoll(line + strlen(key), &end, 10);
    if (count > file->directories)
        return RIO_FAIL(file->input->place,
                        "ImageJ wrote %" PRId64 " images, but TIFF directories for only %" PRId64
                        "; save the stack as BigTIFF or .npy",
                        count, file->directories);
    memmove(line, end, strlen(end) + 1);
    description->size = strlen(text) + 1;
    return true;
}

static bool decode(tiff_file *file, rio_array *image) {
    uint16_t children;
    const uint64_t *offsets;
    RIO_TRY(count_pages(file));
    if (!file->pages && TIFFGetField(file->tiff, TIFFTAG_SUBIFD, &children, &offsets))
        return RIO_FAIL(file->input->place, "its only pages are thumbnails, as in a camera's raw "
                                            "file; export the image as TIFF or PNG");
    RIO_TRY(read_pages(file, image) && settle_imagej_count(file, image));
    if (file->pages != file->directories)
        rio_forget_layout(&image->metadata);
    if (file->has_masks)
        rio_add_note(image->note, "its transparency mask was left out");
    return true;
}

bool rio_read_tiff(rio_input *input, rio_array *image) {
    tiff_file file = {.input = input, .stream = {.bytes = input->bytes.data, input->bytes.size}};
    file.tiff = rio_open_tiff(&file.stream, "r");
    const bool decoded =
        file.tiff ? decode(&file, image) : rio_tiff_failed(input->place, &file.stream);
    if (file.tiff)
        TIFFClose(file.tiff);
    return decoded;
}
