/* marks.h: let a program say which parts of it to record. Needs no library.
 *
 *     FOOTFALL_START();
 *     interesting();
 *     FOOTFALL_STOP();
 *
 * Each mark is one no-op instruction, so outside footfall it does nothing. A mark acts on all
 * threads of its process. An executable with a start mark is not recorded before it; for marks
 * in a shared library, pass --marks. */
#ifndef FOOTFALL_MARKS_H
#define FOOTFALL_MARKS_H

/* The displacement of `nopl CODE(%rax)`. */
#define FOOTFALL_MARK_START 0x46464d01
#define FOOTFALL_MARK_STOP 0x46464d02
/* The name of the ELF note that shows an executable has a start mark. */
#define FOOTFALL_MARK_NOTE "footfall"

#if defined(__x86_64__) && defined(__linux__)

#define FOOTFALL_TEXT_OF_(code) #code
#define FOOTFALL_NOP_(code) ".byte 0x0f, 0x1f, 0x80\n.long " FOOTFALL_TEXT_OF_(code) "\n"
#define FOOTFALL_NOTE_                                                                             \
    ".pushsection .note.footfall, \"a\", @note\n.balign 4\n.long 9, 0, 1\n"                        \
    ".asciz \"" FOOTFALL_MARK_NOTE "\"\n.balign 4\n.popsection\n"

#define FOOTFALL_START()                                                                           \
    __asm__ __volatile__(FOOTFALL_NOTE_ FOOTFALL_NOP_(FOOTFALL_MARK_START) : : : "memory")
#define FOOTFALL_STOP() __asm__ __volatile__(FOOTFALL_NOP_(FOOTFALL_MARK_STOP) : : : "memory")

#else

#define FOOTFALL_START() ((void)0)
#define FOOTFALL_STOP() ((void)0)

#endif
#endif
