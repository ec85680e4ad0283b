/* The first line of a Y4M stream. */
#ifndef RIDGE_IO_VIDEO_HEADER_H
#define RIDGE_IO_VIDEO_HEADER_H

#include "io/internal.h"
#include "io/video/video.h"

#define RIO_Y4M_SIGNATURE "YUV4MPEG2"

/* Sets the sampling that `text` begins with, such as "420" or "mono", for the format's size.
 * Returns what follows it, or NULL. */
const char *rio_take_sampling(const char *text, rio_video_format *format);

/* Parses the words after the signature, and cuts `words` up in doing so. */
bool rio_parse_y4m_header(rio_place place, char *words, rio_video_format *format);

#endif
