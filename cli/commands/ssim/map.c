/* --map: each window's value, as numbers or as a picture. */
#include "ssim.h"

static bool is_picture(const ssim_run *run) {
    return !rio_format_holds(run->session->format, RIDGE_F32);
}

bool ssim_output_holds(const ssim_run *run, const ridge_array *map) {
    return run->map_path &&
           (map->ndim < 4 || run->options.volume || cli_writes(run->session, "npy"));
}

/* A grey volume's .npy has three axes, unless A's had four. */
static bool omits_channel(const ssim_run *run) {
    return run->options.volume && run->map.shape[3] == 1 && !run->map_axes.ndim &&
           cli_writes(run->session, "npy");
}

cli_status ssim_allocate_map(ssim_run *run, const ridge_array *described, const cli_axes *axes) {
    cli_session *session = run->session;
    if (!is_picture(run)) {
        run->map = *described;
        run->map_axes = *axes;
        run->map.ndim -= omits_channel(run);
        CLI_TRY(cli_allocate_image(session, axes, described->type, &run->map));
        if (run->map.ndim < described->ndim)
            run->map = ssim_with_one_channel(&run->map);
        return CLI_DONE;
    }
    run->map = ridge_dense(NULL, RIDGE_F32, described->ndim, described->shape);
    return cli_check(session, ridge_alloc(session->context, &run->map));
}

cli_status ssim_keep_worst(ssim_run *run, const ssim_pair *pair) {
    if (!run->map_path || run->map.data)
        return CLI_DONE;
    cli_session *session = run->session;
    run->worst.options = pair->options;
    run->worst.axes = pair->axes;
    for (int side = 0; side < 2; side++) {
        ridge_array *copy = &run->worst.images[side];
        CLI_TRY(cli_check(session, ridge_free(session->context, copy)));
        *copy = pair->images[side];
        CLI_TRY(cli_check(session, ridge_alloc(session->context, copy)));
        CLI_TRY(cli_check(session, ridge_copy(session->context, &pair->images[side], copy)));
    }
    return CLI_DONE;
}

static cli_status map_worst(ssim_run *run) {
    ridge_array described;
    CLI_TRY(ssim_describe_map(run, run->map_path, &run->worst, &described));
    CLI_TRY(ssim_allocate_map(run, &described, &run->worst.axes));
    return ssim_measure(run, &run->worst, &run->map,
                        &(ridge_ssim_result){.size = sizeof(ridge_ssim_result)});
}

cli_status ssim_write_map(ssim_run *run) {
    if (!run->map.data)
        CLI_TRY(map_worst(run));
    ridge_array map = run->map;
    if (map.ndim == 3 && map.shape[2] == 1 && !run->map_axes.ndim)
        map.ndim = 2;
    map.ndim -= omits_channel(run);
    if (!is_picture(run))
        return cli_write_image(run->session, &run->map_axes, &map);
    ridge_array picture = ssim_heat_map_shape(&map);
    CLI_TRY(cli_allocate_output(run->session, RIDGE_U8, &picture));
    ssim_draw_heat_map(&map, &picture);
    return cli_write_image(run->session, &(cli_axes){0}, &picture);
}
