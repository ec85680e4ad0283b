/* A map as a picture: black where the images agree, brighter with damage, over a numbered scale. */
#include "ssim.h"

#include <math.h>
#include <string.h>

typedef struct colour {
    uint8_t red, green, blue;
} colour;

static const colour paper = {255, 255, 255}, ink = {0, 0, 0}, undefined = {0, 200, 255};

/* Lightness rises throughout, so the picture also reads in grey and to the colour-blind. */
static const colour ramp[] = {{0, 0, 0},     {60, 15, 110},  {160, 35, 100},
                              {230, 85, 40}, {250, 175, 30}, {255, 255, 200}};

/* The scale runs from 1 down by one of these. */
static const double depths[] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1};

enum { GLYPH_ROWS = 7, GLYPH_COLUMNS = 5, GLYPH_STEP = 6 };

static const char letters[] = "0123456789.<SIM";
static const uint8_t glyphs[][GLYPH_ROWS] = {
    {14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14},  {14, 17, 1, 2, 4, 8, 31},
    {30, 1, 1, 14, 1, 1, 30},     {2, 6, 10, 18, 31, 2, 2}, {31, 16, 30, 1, 1, 17, 14},
    {6, 8, 16, 30, 17, 17, 14},   {31, 1, 2, 4, 8, 8, 8},   {14, 17, 17, 14, 17, 17, 14},
    {14, 17, 17, 15, 1, 2, 12},   {0, 0, 0, 0, 0, 12, 12},  {1, 2, 4, 8, 4, 2, 1},
    {15, 16, 16, 14, 1, 1, 30},   {14, 4, 4, 4, 4, 4, 14},  {17, 27, 21, 21, 17, 17, 17},
};

/* The legend, in dots, which grow with the picture. */
enum {
    LEGEND_COLUMNS = 300,
    LEGEND_ROWS = 26,
    BAR_TOP = 4,
    BAR_ROWS = 8,
    BAR_LEFT = 36,
    BAR_RIGHT_MARGIN = 8,
    NUMBERS_TOP = 16,
    DIVISIONS = 5,
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Pixels a side for each value: a small map is enlarged. */
static int64_t zoom_of(const ridge_array *map) {
    return larger(1, LEGEND_COLUMNS / larger(map->shape[0], map->shape[1]));
}

static int64_t dot_of(int64_t columns) {
    const int64_t dot = (columns + LEGEND_COLUMNS / 3) / LEGEND_COLUMNS;
    return dot <= 2 ? dot : 2 + dot / 4;
}

ridge_array ssim_heat_map_shape(const ridge_array *map) {
    const int64_t columns = larger(map->shape[1] * zoom_of(map), LEGEND_COLUMNS);
    const int64_t rows = map->shape[0] * zoom_of(map) + LEGEND_ROWS * dot_of(columns);
    return ridge_dense(NULL, RIDGE_U8, 3, (int64_t[]){rows, columns, 3});
}

/* 1 less the mean of the channels. */
static double loss_at(const ridge_array *map, int64_t pixel) {
    const int64_t channels = ssim_channels(map);
    const float *values = (const float *)map->data + pixel * channels;
    double sum = 0;
    for (int64_t i = 0; i < channels; i++)
        sum += values[i];
    return 1 - sum / (double)channels;
}

/* The least depth that holds 99% of the visible losses, so that a few outliers cannot darken the
 * rest. */
static double choose_depth(const ridge_array *map, bool *is_clipped) {
    int64_t beyond[CLI_COUNT(depths)] = {0};
    for (int64_t pixel = 0; pixel < map->shape[0] * map->shape[1]; pixel++) {
        const double loss = loss_at(map, pixel);
        for (size_t i = 0; i < CLI_COUNT(depths); i++)
            beyond[i] += loss > depths[i];
    }
    size_t chosen = 0;
    while (chosen + 1 < CLI_COUNT(depths) && beyond[chosen] > beyond[0] / 100)
        chosen++;
    *is_clipped = beyond[chosen] > 0;
    return depths[chosen];
}

static uint8_t blend(uint8_t from, uint8_t to, double part) {
    return (uint8_t)(from + (to - from) * part + 0.5);
}

static colour colour_of(double heat) {
    const size_t last = CLI_COUNT(ramp) - 1;
    if (isnan(heat))
        return undefined;
    if (heat <= 0 || heat >= 1)
        return ramp[heat <= 0 ? 0 : last];
    const size_t stop = (size_t)(heat * (double)last);
    const double part = heat * (double)last - (double)stop;
    const colour from = ramp[stop], to = ramp[stop + 1];
    return (colour){blend(from.red, to.red, part), blend(from.green, to.green, part),
                    blend(from.blue, to.blue, part)};
}

/* Part of the picture, from row `top` down, in square cells. */
typedef struct canvas {
    const ridge_array *picture;
    int64_t top, cell;
} canvas;

static void paint(const canvas *on, int64_t row, int64_t column, colour value) {
    const int64_t width = on->picture->shape[1];
    colour *corner =
        (colour *)on->picture->data + (on->top + row * on->cell) * width + column * on->cell;
    for (int64_t down = 0; down < on->cell; down++)
        for (int64_t across = 0; across < on->cell; across++)
            corner[down * width + across] = value;
}

static void write_text(const canvas *on, int64_t top, int64_t left, const char *text) {
    for (; *text; text++, left += GLYPH_STEP) {
        const uint8_t *glyph = glyphs[strchr(letters, *text) - letters];
        for (int row = 0; row < GLYPH_ROWS; row++)
            for (int column = 0; column < GLYPH_COLUMNS; column++)
                if (glyph[row] >> (GLYPH_COLUMNS - 1 - column) & 1)
                    paint(on, top + row, left + column, ink);
    }
}

static void draw_legend(const canvas *on, double depth, bool is_clipped) {
    const int64_t length = on->picture->shape[1] / on->cell - BAR_LEFT - BAR_RIGHT_MARGIN;
    write_text(on, BAR_TOP, GLYPH_STEP, "SSIM");
    for (int64_t row = BAR_TOP; row < BAR_TOP + BAR_ROWS; row++)
        for (int64_t along = 0; along <= length; along++)
            paint(on, row, BAR_LEFT + along, colour_of(1 - (double)along / (double)length));
    for (int tick = 0; tick <= DIVISIONS; tick++) {
        const int64_t column = BAR_LEFT + length * tick / DIVISIONS;
        for (int64_t row = BAR_TOP + BAR_ROWS; row < NUMBERS_TOP - 2; row++)
            paint(on, row, column, ink);
        char number[16];
        const int count = snprintf(number, sizeof number, "%s%.4g", !tick && is_clipped ? "<" : "",
                                   1 - depth * (DIVISIONS - tick) / DIVISIONS);
        write_text(on, NUMBERS_TOP, column + 1 - count * GLYPH_STEP / 2, number);
    }
}

void ssim_draw_heat_map(const ridge_array *map, const ridge_array *picture) {
    for (int64_t pixel = 0; pixel < picture->shape[0] * picture->shape[1]; pixel++)
        ((colour *)picture->data)[pixel] = paper;
    bool is_clipped;
    const double depth = choose_depth(map, &is_clipped);
    const int64_t rows = map->shape[0], columns = map->shape[1];
    const canvas values = {picture, 0, zoom_of(map)};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            paint(&values, row, column, colour_of(loss_at(map, row * columns + column) / depth));
    draw_legend(&(canvas){picture, rows * values.cell, dot_of(picture->shape[1])}, depth,
                is_clipped);
}
