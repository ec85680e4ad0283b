/* The line for each pair, and the summary. */
#include "ssim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PRINTED_CHANNELS = 8 };

typedef struct line {
    char text[RL_PATH_MAX + 256];
} line;

/* Where the map takes standard output, the lines go to standard error. */
#define PRINT(run, ...)                                                                            \
    ((run)->session->output.is_stdout ? (cli_say(__VA_ARGS__), CLI_DONE) : cli_print(__VA_ARGS__))

static double decibels(double relative_error) {
    return 10 * log10(1 / relative_error);
}

static double psnr_of(const ssim_score *score) {
    return decibels(score->relative_error);
}

/* printf would show a NaN's sign. */
static double printable(double value) {
    return isnan(value) ? NAN : value;
}

static line label_text(const ssim_label *label) {
    line name;
    const char *file = label->file ? label->file : "";
    if (label->frame)
        snprintf(name.text, sizeof name.text, "frame %" PRId64, label->frame);
    else if (label->is_in_batch)
        snprintf(name.text, sizeof name.text, "%s[%" PRId64 "]", file, label->index);
    else
        snprintf(name.text, sizeof name.text, "%s", file);
    return name;
}

static line score_text(const ssim_score *score) {
    line values;
    char *at = values.text;
    const char *end = at + sizeof values.text;
    at += snprintf(at, (size_t)(end - at), "ssim %.6f", printable(score->ssim));
    if (score->channels > 1 && score->channels <= MAX_PRINTED_CHANNELS)
        for (int64_t i = 0; i < score->channels; i++)
            at += snprintf(at, (size_t)(end - at), "%s%.6f%s", i ? " " : " (",
                           printable(score->channel_ssim[i]), i + 1 < score->channels ? "" : ")");
    if (!isnan(score->relative_error))
        at += snprintf(at, (size_t)(end - at), "  psnr %.2f dB", psnr_of(score));
    const double *errors = score->channel_relative_error;
    if (score->label.frame && score->channels == 3)
        snprintf(at, (size_t)(end - at), " (%.2f %.2f %.2f)", decibels(errors[0]),
                 decibels(errors[1]), decibels(errors[2]));
    return values;
}

/* Takes over both. Returns NULL if either is, as happens when memory runs out. */
static json_t *join(json_t *record, json_t *more) {
    if (!json_object_update_new(record, more))
        return record;
    json_decref(record);
    return NULL;
}

static json_t *label_json(const ssim_label *label) {
    return json_pack("{so* so* so*}", "file", label->file ? cli_json_text(label->file) : NULL,
                     "frame", label->frame ? json_integer(label->frame) : NULL, "index",
                     label->is_in_batch ? json_integer(label->index) : NULL);
}

static json_t *score_json(const ssim_run *run, const ssim_score *score) {
    json_t *channels = score->channels ? json_array() : json_null();
    json_t *psnrs = score->channels ? json_array() : json_null();
    for (int64_t i = 0; i < score->channels; i++) {
        json_array_append_new(channels, cli_json_number(score->channel_ssim[i]));
        json_array_append_new(psnrs, cli_json_number(decibels(score->channel_relative_error[i])));
    }
    return json_pack("{so so so so so}", "ssim", cli_json_number(score->ssim), "channels", channels,
                     "psnr", cli_json_number(psnr_of(score)), "channel_psnr", psnrs, "convention",
                     cli_json_text(run->convention));
}

static cli_status add_to_sum(ssim_tally *tally, const ssim_score *score) {
    ssim_score *sum = &tally->sum;
    if (!tally->pairs++) {
        sum->channels = score->channels;
        sum->channel_ssim = calloc(2 * (size_t)sum->channels, sizeof *sum->channel_ssim);
        if (!sum->channel_ssim)
            return CLI_FAIL(CLI_FAILED, "out of memory");
        sum->channel_relative_error = sum->channel_ssim + sum->channels;
        sum->label = score->label;
    }
    if (sum->channels != score->channels)
        sum->channels = 0;
    for (int64_t i = 0; i < sum->channels; i++) {
        sum->channel_ssim[i] += score->channel_ssim[i];
        sum->channel_relative_error[i] += score->channel_relative_error[i];
    }
    sum->ssim += score->ssim;
    sum->relative_error += score->relative_error;
    tally->psnr_sum += psnr_of(score);
    return CLI_DONE;
}

cli_status ssim_add_score(ssim_run *run, const ssim_score *score, const ssim_pair *pair) {
    ssim_tally *tally = &run->tally;
    /* Both comparisons are written so that a NaN loses. */
    if (!tally->pairs || !(isnan(tally->worst_ssim) || score->ssim >= tally->worst_ssim)) {
        tally->worst = score->label;
        tally->worst_ssim = score->ssim;
        CLI_TRY(ssim_keep_worst(run, pair));
    }
    tally->below_min += run->min.given && !(score->ssim >= run->min.value);
    CLI_TRY(add_to_sum(tally, score));
    if (!run->is_series)
        return CLI_DONE;
    if (run->session->common.json)
        return cli_print_json(join(label_json(&score->label), score_json(run, score)));
    return PRINT(run, "%s  %s", label_text(&score->label).text, score_text(score).text);
}

/* Uses up the sum's channels. */
static ssim_score take_mean(ssim_tally *tally) {
    ssim_score mean = tally->sum;
    const double pairs = (double)tally->pairs;
    mean.ssim /= pairs;
    mean.relative_error /= pairs;
    for (int64_t i = 0; i < mean.channels; i++) {
        mean.channel_ssim[i] /= pairs;
        mean.channel_relative_error[i] /= pairs;
    }
    return mean;
}

static const char *unit_of(const ssim_tally *tally) {
    static const char *const units[2][2] = {{"pair", "pairs"}, {"frame", "frames"}};
    return units[tally->worst.frame > 0][tally->pairs > 1];
}

static cli_status print_mean(const ssim_run *run, const ssim_score *mean) {
    const ssim_tally *tally = &run->tally;
    if (!run->is_series)
        return PRINT(run, "%s  convention %s", score_text(mean).text, run->convention);
    CLI_TRY(PRINT(run, "mean of %" PRId64 " %s  %s  convention %s", tally->pairs, unit_of(tally),
                  score_text(mean).text, run->convention));
    return PRINT(run, "worst  %s  ssim %.6f", label_text(&tally->worst).text,
                 printable(tally->worst_ssim));
}

static json_t *mean_json(const ssim_run *run, const ssim_score *mean) {
    const ssim_tally *tally = &run->tally;
    char *const *operands = run->session->operands;
    json_t *record = json_pack("{so* so so so*}", "summary", run->is_series ? json_true() : NULL,
                               "a", cli_json_text(operands[0]), "b", cli_json_text(operands[1]),
                               "map", run->map_path ? cli_json_text(run->map_path) : NULL);
    record = join(record, score_json(run, mean));
    if (run->min.given)
        record = join(record, json_pack("{sI}", "below_min", (json_int_t)tally->below_min));
    if (!run->is_series)
        return record;
    json_t *worst = join(label_json(&tally->worst),
                         json_pack("{so}", "ssim", cli_json_number(tally->worst_ssim)));
    return join(record,
                json_pack("{sI so so}", "pairs", (json_int_t)tally->pairs, "mean_psnr",
                          cli_json_number(tally->psnr_sum / (double)tally->pairs), "worst", worst));
}

static cli_status apply_min(const ssim_run *run) {
    const ssim_tally *tally = &run->tally;
    if (!tally->below_min)
        return CLI_DONE;
    const char *cause = isnan(tally->worst_ssim) ? ", from a value that is not finite" : "";
    if (!run->is_series)
        return CLI_FAIL(CLI_FAILED, "the score is below --min %.10g: it is %.10g%s", run->min.value,
                        printable(tally->worst_ssim), cause);
    return CLI_FAIL(CLI_FAILED,
                    "%" PRId64 " of %" PRId64 " %s scored below --min %.10g; the worst is %s, with "
                    "%.10g%s",
                    tally->below_min, tally->pairs, unit_of(tally), run->min.value,
                    label_text(&tally->worst).text, printable(tally->worst_ssim), cause);
}

cli_status ssim_finish(ssim_run *run) {
    if (run->map_path)
        CLI_TRY(ssim_write_map(run));
    const ssim_score mean = take_mean(&run->tally);
    if (!run->session->common.json)
        CLI_TRY(print_mean(run, &mean));
    CLI_TRY(cli_report(run->session, mean_json(run, &mean)));
    return apply_min(run);
}
