/* libjpeg's errors, as a message and a jump. */
#ifndef RIDGE_IO_IMAGE_JPEG_ERRORS_H
#define RIDGE_IO_IMAGE_JPEG_ERRORS_H

#include "io/image/image.h"

#include <jpeglib.h>
#include <setjmp.h>

#include <jerror.h>

typedef struct rio_jpeg_errors {
    struct jpeg_error_mgr manager; /* First, so that libjpeg's pointer to it leads here. */
    rio_place place;
    jmp_buf escape;
} rio_jpeg_errors;

#endif
