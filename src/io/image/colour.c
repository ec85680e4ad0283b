/* Conversions between ways of storing colour. None of them uses a profile. */
#include "io/image/image.h"

#include <math.h>

static bool allocate_like(rio_place place, const ridge_array *image, int64_t channels,
                          rio_array *copy) {
    const ridge_array page = rio_page_view(image, 0);
    return rio_allocate_pages(place, image->type, rio_page_count(image), page.shape[0],
                              page.shape[1], channels, copy);
}

/* Each of C, M and Y filters the light that K leaves. */
static void page_to_rgb(ridge_array inks, ridge_array rgb, bool is_premultiplied) {
    const int64_t channels = inks.shape[2];
    for (int64_t pixel = 0; pixel < inks.shape[0] * inks.shape[1]; pixel++) {
        const unsigned paper = is_premultiplied ? rio_get_sample(&inks, pixel, channels - 1)
                                                : rio_largest_sample(inks.type);
        const unsigned black = rio_get_sample(&inks, pixel, 3);
        for (int channel = 0; channel < 3; channel++) {
            const unsigned ink = rio_get_sample(&inks, pixel, channel);
            const bool is_dark = ink >= paper || black >= paper;
            rio_set_sample(&rgb, pixel, channel,
                           is_dark ? 0 : ((paper - ink) * (paper - black) + paper / 2) / paper);
        }
        for (int64_t channel = 4; channel < channels; channel++)
            rio_set_sample(&rgb, pixel, channel - 1, rio_get_sample(&inks, pixel, channel));
    }
}

bool rio_cmyk_to_rgb(rio_place place, rio_array *image) {
    rio_array rgb = {0};
    RIO_TRY(allocate_like(place, &image->view, rio_channels(&image->view) - 1, &rgb));
    for (int64_t i = 0; i < rio_page_count(&image->view); i++)
        page_to_rgb(rio_page_view(&image->view, i), rio_page_view(&rgb.view, i),
                    image->metadata.alpha == RIO_PREMULTIPLIED_ALPHA);
    rio_replace_samples(image, &rgb);
    image->metadata.colours = RIO_RGB;
    rio_drop_tag(&image->metadata, RIO_TAG_ICC);
    rio_drop_tag(&image->metadata, RIO_TAG_DESCRIPTION);
    rio_add_note(image->note, "CMYK was converted to RGB, without a colour profile");
    return true;
}

/* The inverse of CIELAB's cube root, which is linear near black. */
static double uncompress_lab(double value) {
    const double knee = 6.0 / 29;
    return value > knee ? value * value * value : 3 * knee * knee * (value - 4.0 / 29);
}

static double encode_srgb(double light) {
    return light <= 0.0031308 ? 12.92 * fmax(light, 0)
                              : 1.055 * pow(fmin(light, 1), 1 / 2.4) - 0.055;
}

void rio_lab_to_rgb(const ridge_array *page, bool is_signed) {
    /* From XYZ under D50, through Bradford's adaptation to D65. */
    static const double d50[3] = {0.96422, 1, 0.82521};
    static const double to_srgb[3][3] = {{3.1338561, -1.6168667, -0.4906146},
                                         {-0.9787684, 1.9161415, 0.0334540},
                                         {0.0719453, -0.2289914, 1.4052427}};
    const unsigned largest = rio_largest_sample(page->type), middle = largest / 2 + 1;
    const double step = middle / 128.0, white = is_signed ? largest : 255 * step;
    const unsigned sign = is_signed ? middle : 0;
    for (int64_t pixel = 0; pixel < page->shape[0] * page->shape[1]; pixel++) {
        const double y = (100 * (rio_get_sample(page, pixel, 0) / white) + 16) / 116;
        const double a = (rio_get_sample(page, pixel, 1) ^ sign) / step - 128;
        const double b = (rio_get_sample(page, pixel, 2) ^ sign) / step - 128;
        const double xyz[3] = {d50[0] * uncompress_lab(y + a / 500), d50[1] * uncompress_lab(y),
                               d50[2] * uncompress_lab(y - b / 200)};
        for (int channel = 0; channel < 3; channel++) {
            const double *row = to_srgb[channel];
            const double light = row[0] * xyz[0] + row[1] * xyz[1] + row[2] * xyz[2];
            rio_set_sample(page, pixel, channel, (unsigned)lrint(largest * encode_srgb(light)));
        }
    }
}

/* value / whole of `scale`, rounded, and at most `scale`. */
static unsigned share_of(unsigned value, unsigned whole, unsigned scale) {
    return !whole ? 0 : value >= whole ? scale : (value * scale + whole / 2) / whole;
}

bool rio_unpremultiply(rio_place place, const ridge_array *image, const rio_metadata *metadata,
                       rio_array *straight) {
    const int64_t last = rio_channels(image) - 1;
    RIO_TRY(allocate_like(place, image, last + 1, straight));
    const unsigned largest = rio_largest_sample(image->type);
    const unsigned declared = (unsigned)rio_declared_opaque(image, metadata);
    const unsigned opaque = declared ? declared : largest;
    for (int64_t i = 0; i < rio_page_count(image); i++) {
        const ridge_array from = rio_page_view(image, i), to = rio_page_view(&straight->view, i);
        for (int64_t pixel = 0; pixel < from.shape[0] * from.shape[1]; pixel++) {
            const unsigned alpha = rio_get_sample(&from, pixel, last);
            for (int64_t channel = 0; channel < last; channel++)
                rio_set_sample(&to, pixel, channel,
                               share_of(rio_get_sample(&from, pixel, channel), alpha, opaque));
            rio_set_sample(&to, pixel, last, share_of(alpha, opaque, largest));
        }
    }
    return true;
}
