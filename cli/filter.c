#include "filter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static cli_status parse_list(const cli_option *option, const char *text, bool are_whole,
                             cli_list *list) {
    list->count = 0;
    for (const char *next = text;; next++) {
        next += strspn(next, " ");
        const size_t length = strcspn(next, ",xX ");
        double *value = &list->values[list->count % RIDGE_MAX_WINDOW_AXES];
        if (++list->count > RIDGE_MAX_WINDOW_AXES || rio_parse_double(next, length, value) ||
            (are_whole && !(*value == floor(*value) && fabs(*value) <= INT32_MAX)))
            break;
        next += length + strspn(next + length, " ");
        if (!*next)
            return CLI_DONE;
        if (!strchr(",xX", *next))
            break;
    }
    return CLI_FAIL(CLI_USAGE, "--%s takes up to %d %snumbers with commas between them, not '%s'",
                    option->name, RIDGE_MAX_WINDOW_AXES, are_whole ? "whole " : "", text);
}

cli_status cli_parse_numbers(const cli_option *option, const char *text, void *field) {
    return parse_list(option, text, false, field);
}

cli_status cli_parse_wholes(const cli_option *option, const char *text, void *field) {
    return parse_list(option, text, true, field);
}

cli_status cli_open_filter(cli_session *session, const cli_filter_options *given,
                           cli_filter *filter) {
    if (!session->common.output)
        return CLI_FAIL(CLI_USAGE, "%s needs an output file; add -o OUT, such as -o out.png",
                        session->command->name);
    if (given->fill.given && given->border && given->border != RIDGE_BORDER_CONSTANT)
        return CLI_FAIL(CLI_USAGE, "only the constant border has a fill; drop --fill or --border");
    if (given->axes.count && given->channel_axis.given)
        return CLI_FAIL(CLI_USAGE, "--axes leaves all the other axes alone; drop --channel-axis");
    filter->border = given->fill.given ? RIDGE_BORDER_CONSTANT : given->border;
    filter->fill = given->fill.value;
    filter->rounding = given->rounding ? (ridge_rounding)(given->rounding - 1) : RIDGE_ROUND_EVEN;
    return cli_open_array_output(session, session->common.output);
}

/* Grey pages have no axis of channels to name. */
static int64_t named_axes(const rio_array *file) {
    return file->view.ndim - (file->metadata.page_count > 1 && file->view.shape[3] == 1);
}

static cli_status take_axes(const char *name, const cli_list *list, cli_filter *filter) {
    const int64_t ndim = named_axes(&filter->file);
    filter->image = filter->file.view;
    filter->axes.count = list->count;
    for (int i = 0; i < list->count; i++) {
        const int64_t axis = (int64_t)list->values[i];
        if (axis < -ndim || axis >= ndim)
            return CLI_FAIL(CLI_FAILED,
                            "%s has %" PRId64 " axes, counted from 0, so there is no axis %" PRId64,
                            name, ndim, axis);
        filter->axes.index[i] = axis < 0 ? axis + ndim : axis;
    }
    return CLI_DONE;
}

cli_status cli_read_filtered(cli_session *session, const cli_filter_options *given,
                             int64_t window_axes, cli_filter *filter) {
    const char *path = session->operands[0], *name = strcmp(path, "-") ? path : "standard input";
    rio_metadata *metadata = &filter->file.metadata;
    CLI_TRY(cli_read_image(session, path, &filter->file));
    const ridge_array *view = &filter->file.view;
    const bool takes_all = !given->axes.count && !given->channel_axis.given && window_axes > 2 &&
                           window_axes == named_axes(&filter->file);
    if (given->axes.count || takes_all) {
        CLI_TRY(take_axes(
            name, takes_all ? &(cli_list){(int)window_axes, {0, 1, 2, 3}} : &given->axes, filter));
        /* In an image format, a volume's slices are pages. */
        if (!metadata->page_count && view->ndim == 3 && view->shape[2] > CLI_MAX_IMPLIED_CHANNELS &&
            !cli_writes(session, "npy")) {
            filter->image.ndim = 4;
            filter->image.shape[3] = 1;
            filter->image.strides[3] = ridge_type_size(view->type);
        }
        return CLI_DONE;
    }
    CLI_TRY(
        cli_arrange_axes(name, &filter->file, given->channel_axis, &filter->order, &filter->image));
    /* There, channels that come first are planes, and the slices of a stack pages. */
    metadata->is_planar =
        filter->order.ndim && filter->order.channel_axis == filter->order.ndim - 3;
    if (metadata->is_planar && filter->image.ndim == 3 &&
        filter->image.shape[2] > CLI_MAX_IMPLIED_CHANNELS && !cli_writes(session, "npy"))
        filter->image = cli_channels_as_batch(&filter->image);
    return CLI_DONE;
}

cli_status cli_spread_list(const char *option, const cli_list *list, const cli_filter *filter,
                           double neutral, double values[RIDGE_MAX_WINDOW_AXES]) {
    const int skipped = filter->order.is_signal;
    const int count = filter->axes.count ? (int)filter->axes.count : 2 - skipped;
    if (list->count != 1 && list->count != count)
        return CLI_FAIL(CLI_FAILED,
                        "--%s has %d numbers, but the window slides along %d axes; see --axes",
                        option, list->count, count);
    values[0] = neutral;
    for (int i = 0; i < count; i++)
        values[skipped + i] = list->values[list->count > 1 ? i : 0];
    return CLI_DONE;
}

void cli_fit_to_axes(const cli_filter *filter, ridge_array *window) {
    if (window->ndim != 2 || (filter->axes.count != 1 && !filter->order.is_signal))
        return;
    if (window->shape[1] == 1)
        *window = (ridge_array){window->data,          window->type,           window->memory, 2,
                                {1, window->shape[0]}, {0, window->strides[0]}};
    if (filter->axes.count == 1 && window->shape[0] == 1)
        *window = (ridge_array){window->data,       window->type,        window->memory, 1,
                                {window->shape[1]}, {window->strides[1]}};
}

cli_status cli_finish_filter(cli_session *session, cli_filter *filter, ridge_array out,
                             ridge_type type, cli_job job, json_t *record) {
    rio_metadata *metadata = &filter->file.metadata;
    const ridge_array *image = &filter->image;
    if (type != image->type || memcmp(out.shape, image->shape, sizeof *out.shape * out.ndim) != 0)
        rio_forget_layout(metadata);
    if (metadata->page_count > 1 && out.shape[0] != metadata->page_count)
        rio_forget_page_count(metadata);
    if (image->type != RIDGE_U16) /* The range of a bool or an i8 is no depth. */
        metadata->range = 0;
    session->output.metadata = metadata;
    cli_status status = cli_allocate_image(session, &filter->order, type, &out);
    job.inputs = job.outputs = 1;
    job.arrays[0] = *image;
    job.arrays[1] = out;
    status = status ? status : cli_run(session, &job);
    status = status ? status : cli_write_image(session, &filter->order, &out);
    if (status) {
        json_decref(record);
        return status;
    }
    const ridge_array written =
        out.ndim == 4 && filter->order.ndim == 3 ? out : cli_restore_axes(&filter->order, &out);
    json_t *whole = json_pack("{so}", "image", cli_json_text(session->operands[0]));
    json_object_update_new(whole, record);
    json_object_update_new(
        whole, json_pack("{so so ss}", "output", cli_json_text(session->common.output), "shape",
                         cli_json_shape(&written), "type", ridge_type_name(type)));
    return cli_report(session, whole);
}
