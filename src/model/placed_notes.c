#include "model/placed_notes.h"

enum { MOST_NOTES = 8 };

void *placed_note_add(struct placed_note **list, void *note, uint64_t placement,
                      GDestroyNotify drop)
{
    struct placed_note *last = note;
    *last = (struct placed_note){*list, placement};
    *list = last;
    for (unsigned count = 1; last->next && count < MOST_NOTES; count++)
        last = last->next;
    placed_notes_drop(g_steal_pointer(&last->next), drop);
    return note;
}

void placed_notes_drop(struct placed_note *list, GDestroyNotify drop)
{
    for (struct placed_note *next; list; list = next) {
        next = list->next;
        drop(list);
    }
}
