/* unwind.h: the rules by which a module's frames are unwound. */
#pragma once

#include "abi/unwind_rule.h"

#include <footfall/symbols.h>

/* False if the module's tables have none for that run-time address, or one that needs more than a
 * rule can say. For a return address, ask about the byte before it. */
bool symbolizer_unwind_rule(ff_symbolizer *symbolizer, const ff_mapping *mapping, uint64_t address,
                            struct unwind_rule *rule);
