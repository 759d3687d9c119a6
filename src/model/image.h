/* image.h: how a trace's images are related, and which of them a command means. */
#pragma once

#include "model/select.h"

/* The image whose memory this one uses: itself, unless it came from vfork. */
static inline const ff_image *image_space(const ff_image *image)
{
    while (image->origin == FF_IMAGE_VFORK && image->parent)
        image = image->parent;
    return image;
}

/* The image that an exec or the start of the recording made, and that this one was forked from. */
static inline const ff_image *image_executed(const ff_image *image)
{
    while (image->parent && image->origin != FF_IMAGE_EXEC)
        image = image->parent;
    return image;
}

/* A new array of the spaces from image_executed()'s to the image's own, each forked from the last.
 */
GPtrArray *image_lineage(const ff_image *image);

/* The value of an AT_ entry of the auxiliary vector, or 0. */
uint64_t image_auxv(const ff_image *image, uint64_t type);

/* The last program that the selected process ran: that of the selection's `pid` or `tid`, or else
 * the first process. `name`, if set, asks for the first process that ran a program of that name. */
ff_status image_choose(const struct view *view, const char *name, const ff_image **image,
                       ff_error *error);

/* The signal of the fault or the abort that it ended in, or 0. */
int image_crash_signal(const ff_image *image);

/* A selected image that ended so, or NULL. `name` may be NULL. */
const ff_image *image_that_crashed(const struct view *view, const char *name);

/* Its first selected thread, or NULL. */
const ff_thread *image_first_thread(const struct view *view, const ff_image *image);

/* The program, with its forks, whose selected threads ran the most instructions; or NULL. */
const ff_image *busiest_image(const struct view *view);
