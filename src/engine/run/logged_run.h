/* logged_run.h: dispatch a live thread whose inputs are logged. */
#pragma once

#include "engine/run/dispatch.h"

/* As dispatch(), with all logged beforehand that a replay needs to get the same result. */
const struct exit *logged_run(struct thread *thread, struct arrival *arrival);
