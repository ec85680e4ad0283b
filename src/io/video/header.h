/* The first line of a Y4M stream. */
#ifndef RIDGE_IO_VIDEO_HEADER_H
#define RIDGE_IO_VIDEO_HEADER_H

#include "io/internal.h"
#include "io/video/video.h"

#define RIO_Y4M_SIGNATURE "YUV4MPEG2"

/* Parses the words after the signature, and cuts `words` up in doing so. */
bool rio_parse_y4m_header(rio_place place, char *words, rio_video_format *format);

#endif
