/* lane.h: take the log's events from the feeder, and tell it of a failure. */
#pragma once

#include "channel/feed.h"

bool lane_attach(int feed_id, uint32_t index);
/* After a fork: in the child, and in the parent. */
void lane_move_to(uint32_t index);
void lane_name_child(uint32_t index, int32_t pid);

/* Says that the last event has been acted on, and waits for the next. The data lasts until the next
 * call. Exits if the feeder has gone. */
void lane_next(struct feed_event *event, const uint8_t **data);

struct feed_answers *lane_answers(void);
void lane_report_failure(const char *text);
