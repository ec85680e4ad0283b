/* Keeping a file's metadata, and fitting it to a result. */
#include "io/image/image.h"
#include "os/compat.h"

#include <stdlib.h>
#include <string.h>

bool rio_add_pages(rio_place place, rio_metadata *metadata, int64_t count) {
    const int64_t old = metadata->page_count;
    if (count <= old)
        return true;
    rio_page *pages = reallocarray(metadata->pages, (size_t)count, sizeof *pages);
    if (!pages)
        return RIO_FAIL(place, "out of memory");
    memset(pages + old, 0, (size_t)(count - old) * sizeof *pages);
    metadata->pages = pages;
    metadata->page_count = count;
    return true;
}

bool rio_keep_tag(rio_place place, rio_page *page, rio_tag tag, const void *data, size_t size) {
    rio_free_buffer(&page->tags[tag]);
    if (!size)
        return true;
    RIO_TRY(rio_allocate(place, (double)size, &page->tags[tag]));
    memcpy(page->tags[tag].data, data, size);
    return true;
}

void rio_drop_tag(rio_metadata *metadata, rio_tag tag) {
    for (int64_t i = 0; i < metadata->page_count; i++)
        rio_free_buffer(&metadata->pages[i].tags[tag]);
}

void rio_free_metadata(rio_metadata *metadata) {
    for (rio_tag tag = 0; tag < RIO_TAG_COUNT; tag++)
        rio_drop_tag(metadata, tag);
    free(metadata->pages);
    *metadata = (rio_metadata){0};
}

void rio_set_resolution(rio_page *page, double across, double down, unsigned unit) {
    if (across > 0 && across <= UINT32_MAX && down > 0 && down <= UINT32_MAX &&
        unit >= RIO_UNITLESS && unit <= RIO_CENTIMETRE)
        page->resolution = (rio_resolution){across, down, (rio_unit)unit};
}

static bool profile_suits(const rio_buffer *profile, rio_colours colours) {
    enum { HEADER_BYTES = 128, COLOUR_SPACE_AT = 16 };
    static const char *const signatures[] = {
        [RIO_GREY] = "GRAY", [RIO_RGB] = "RGB ", [RIO_CMYK] = "CMYK"};
    return profile->size >= HEADER_BYTES &&
           !memcmp(profile->data + COLOUR_SPACE_AT, signatures[colours], 4);
}

rio_page rio_page_to_write(const rio_metadata *metadata, int64_t index, rio_colours colours) {
    rio_page page = index < metadata->page_count ? metadata->pages[index] : (rio_page){0};
    rio_buffer *profile = &page.tags[RIO_TAG_ICC];
    if (metadata->page_count && !page.resolution.unit)
        page.resolution = metadata->pages[0].resolution;
    if (metadata->page_count && !profile->size)
        *profile = metadata->pages[0].tags[RIO_TAG_ICC];
    if (!profile_suits(profile, colours))
        *profile = (rio_buffer){0};
    if (!page.delay_divisor) {
        page.delay = 1;
        page.delay_divisor = 10;
    }
    return page;
}

bool rio_same_profile(const rio_metadata *a, const rio_metadata *b) {
    if (!a->page_count || !b->page_count)
        return true;
    const rio_buffer *first = &a->pages->tags[RIO_TAG_ICC], *second = &b->pages->tags[RIO_TAG_ICC];
    return !first->size || !second->size ||
           (first->size == second->size && !memcmp(first->data, second->data, first->size));
}

static void reverse_axis(ridge_array *view, int axis) {
    view->data = (char *)view->data + (view->shape[axis] - 1) * view->strides[axis];
    view->strides[axis] = -view->strides[axis];
}

ridge_array rio_orient(const ridge_array *image, int row_axis, int orientation) {
    const int down = row_axis, across = row_axis + 1;
    ridge_array shown = *image;
    if (orientation >= 5) {
        shown.shape[down] = image->shape[across];
        shown.shape[across] = image->shape[down];
        shown.strides[down] = image->strides[across];
        shown.strides[across] = image->strides[down];
    }
    /* After that, the first sample is shown at the top left, top right, bottom right or bottom
     * left. */
    const int corner = orientation ? (orientation - 1) % 4 : 0;
    if (corner == 1 || corner == 2)
        reverse_axis(&shown, across);
    if (corner == 2 || corner == 3)
        reverse_axis(&shown, down);
    return shown;
}

void rio_forget_orientation(rio_metadata *metadata) {
    for (int64_t i = 0; i < metadata->page_count && metadata->orientation >= 5; i++) {
        rio_resolution *resolution = &metadata->pages[i].resolution;
        *resolution = (rio_resolution){resolution->down, resolution->across, resolution->unit};
    }
    for (rio_tag tag = RIO_TAG_PIXEL_SCALE; tag <= RIO_TAG_RPC && metadata->orientation; tag++)
        rio_drop_tag(metadata, tag);
    metadata->orientation = 0;
}

bool rio_is_georeferenced(const rio_metadata *metadata) {
    const rio_page *page = metadata->pages;
    return page && (page->tags[RIO_TAG_TIEPOINTS].size || page->tags[RIO_TAG_TRANSFORMATION].size ||
                    page->tags[RIO_TAG_RPC].size);
}

static size_t doubles_of(const rio_page *page, rio_tag tag, double **values) {
    *values = (void *)page->tags[tag].data;
    return page->tags[tag].size / sizeof **values;
}

/* A tiepoint is (column, row, level, x, y, z). With a scale, y falls as the row rises. */
static void move_tiepoints(const rio_page *page, double row, double column) {
    double *points, *scale;
    const size_t count = doubles_of(page, RIO_TAG_TIEPOINTS, &points) / 6;
    if (count == 1 && doubles_of(page, RIO_TAG_PIXEL_SCALE, &scale) >= 2) {
        points[3] += column * scale[0];
        points[4] -= row * scale[1];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        points[6 * i] -= column;
        points[6 * i + 1] -= row;
    }
}

void rio_move_origin(rio_metadata *metadata, int64_t row, int64_t column) {
    enum { RPC_LINE_OFFSET = 2, RPC_SAMPLE_OFFSET = 3 };
    for (int64_t i = 0; i < metadata->page_count; i++) {
        const rio_page *page = &metadata->pages[i];
        double *matrix, *rpc;
        move_tiepoints(page, (double)row, (double)column);
        if (doubles_of(page, RIO_TAG_TRANSFORMATION, &matrix) == 16)
            for (double *line = matrix; line < matrix + 12; line += 4)
                line[3] += line[0] * (double)column + line[1] * (double)row;
        if (doubles_of(page, RIO_TAG_RPC, &rpc) > RPC_SAMPLE_OFFSET) {
            rpc[RPC_LINE_OFFSET] -= (double)row;
            rpc[RPC_SAMPLE_OFFSET] -= (double)column;
        }
    }
}

/* ImageJ's description gives the counts of slices and frames, and the unit of length. Those hold
 * for a result of any size and type. */
void rio_forget_layout(rio_metadata *metadata) {
    for (int64_t i = 0; i < metadata->page_count; i++) {
        rio_buffer *text = &metadata->pages[i].tags[RIO_TAG_DESCRIPTION];
        if (text->size && !rio_is_imagej_description((const char *)text->data))
            rio_free_buffer(text);
    }
}

void rio_forget_page_count(rio_metadata *metadata) {
    rio_drop_tag(metadata, RIO_TAG_DESCRIPTION);
}

void rio_forget_values(rio_metadata *metadata) {
    metadata->range = 0;
    metadata->has_sbit = false;
    rio_drop_tag(metadata, RIO_TAG_GDAL_METADATA);
    rio_drop_tag(metadata, RIO_TAG_GDAL_NODATA);
}
