/* The TIFF tags that are carried from an input to an output. */
#include "io/image/tiff_parts.h"

#include <string.h>

/* Those of GeoTIFF and GDAL are unknown to most versions of libtiff. */
static const struct carried_tag {
    rio_tag tag;
    uint32_t number;
    TIFFDataType type;
    const char *name;
} carried[] = {
    {RIO_TAG_ICC, TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, "ICC Profile"},
    {RIO_TAG_DESCRIPTION, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, "ImageDescription"},
    {RIO_TAG_PIXEL_SCALE, 33550, TIFF_DOUBLE, "ModelPixelScale"},
    {RIO_TAG_TIEPOINTS, 33922, TIFF_DOUBLE, "ModelTiepoint"},
    {RIO_TAG_TRANSFORMATION, 34264, TIFF_DOUBLE, "ModelTransformation"},
    {RIO_TAG_GEO_KEYS, 34735, TIFF_SHORT, "GeoKeyDirectory"},
    {RIO_TAG_GEO_DOUBLES, 34736, TIFF_DOUBLE, "GeoDoubleParams"},
    {RIO_TAG_GEO_TEXT, 34737, TIFF_ASCII, "GeoAsciiParams"},
    {RIO_TAG_GDAL_METADATA, 42112, TIFF_ASCII, "GDAL_METADATA"},
    {RIO_TAG_GDAL_NODATA, 42113, TIFF_ASCII, "GDAL_NODATA"},
    {RIO_TAG_RPC, 50844, TIFF_DOUBLE, "RPCCoefficient"},
};

uint16_t rio_tiff_short(TIFF *tiff, uint32_t tag, uint16_t otherwise) {
    TIFFGetField(tiff, tag, &otherwise);
    return otherwise;
}

uint32_t rio_tiff_long(TIFF *tiff, uint32_t tag, uint32_t otherwise) {
    TIFFGetField(tiff, tag, &otherwise);
    return otherwise;
}

/* Returns the count of values. How libtiff passes it depends on how it knows the field. */
static size_t get_values(TIFF *tiff, const struct carried_tag *tag, const void **values) {
    const TIFFField *field = TIFFFindField(tiff, tag->number, tag->type);
    uint32_t long_count;
    uint16_t short_count;
    if (!field)
        return 0;
    if (!TIFFFieldPassCount(field))
        return tag->type == TIFF_ASCII && TIFFGetField(tiff, tag->number, values) && *values
                   ? strlen(*values) + 1
                   : 0;
    if (TIFFFieldReadCount(field) == TIFF_VARIABLE2)
        return TIFFGetField(tiff, tag->number, &long_count, values) && *values ? long_count : 0;
    return TIFFGetField(tiff, tag->number, &short_count, values) && *values ? short_count : 0;
}

bool rio_read_tiff_tags(rio_place place, TIFF *tiff, rio_page *page) {
    float across, down;
    if (TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &across) &&
        TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &down))
        rio_set_resolution(page, across, down,
                           rio_tiff_short(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH));
    for (const struct carried_tag *tag = carried; tag < carried + RIO_COUNT(carried); tag++) {
        const void *values;
        const size_t size = get_values(tiff, tag, &values) * (size_t)TIFFDataWidth(tag->type);
        if (!size)
            continue;
        RIO_TRY(rio_keep_tag(place, page, tag->tag, values, size));
        if (tag->type == TIFF_ASCII)
            page->tags[tag->tag].data[size - 1] = '\0';
    }
    return true;
}

static bool set_values(TIFF *tiff, const struct carried_tag *tag, const rio_buffer *values) {
    const TIFFFieldInfo unknown = {.field_tag = tag->number,
                                   .field_readcount = TIFF_VARIABLE2,
                                   .field_writecount = TIFF_VARIABLE2,
                                   .field_type = tag->type,
                                   .field_bit = FIELD_CUSTOM,
                                   .field_oktochange = true,
                                   .field_passcount = true,
                                   .field_name = (char *)tag->name};
    RIO_TRY(TIFFFindField(tiff, tag->number, TIFF_ANY) || !TIFFMergeFieldInfo(tiff, &unknown, 1));
    if (!TIFFFieldPassCount(TIFFFieldWithTag(tiff, tag->number)))
        return TIFFSetField(tiff, tag->number, values->data);
    const uint32_t count = (uint32_t)(values->size / (size_t)TIFFDataWidth(tag->type));
    return TIFFSetField(tiff, tag->number, count, values->data);
}

bool rio_write_tiff_tags(TIFF *tiff, const rio_page *page) {
    const rio_resolution *resolution = &page->resolution;
    if (resolution->unit)
        RIO_TRY(TIFFSetField(tiff, TIFFTAG_XRESOLUTION, resolution->across) &&
                TIFFSetField(tiff, TIFFTAG_YRESOLUTION, resolution->down) &&
                TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, (int)resolution->unit));
    for (const struct carried_tag *tag = carried; tag < carried + RIO_COUNT(carried); tag++)
        if (page->tags[tag->tag].size)
            RIO_TRY(set_values(tiff, tag, &page->tags[tag->tag]));
    return true;
}
