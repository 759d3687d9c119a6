/* origin_json.c: origins and crashes as JSON. */
#include "print/origin.h"

#include "abi/syscalls.h"
#include "print/findings.h"
#include "print/stack.h"

enum { MOST_FRAMES = 1000 }; /* an overflowed stack has many more */

static json_t *moment_json(const ff_thread *thread, uint64_t position)
{
    return thread ? json_pack("{sI si si}", "position", (json_int_t)position, "pid",
                              thread->image->pid, "tid", thread->tid)
                  : json_pack("{sn sn sn}", "position", "pid", "tid");
}

static void put_stack(json_t *object, const ff_stack *stack)
{
    json_object_update_new(object, moment_json(stack->thread, stack->position));
    json_object_set_new(object, "stack", stack_json(stack->frames, MIN(stack->count, MOST_FRAMES)));
    if (stack->count > MOST_FRAMES)
        json_put_number(object, "more_frames", stack->count - MOST_FRAMES);
}

static json_t *input_json(const ff_origin_input *input)
{
    json_t *object = moment_json(input->thread, input->position);
    json_put_text(object, "expression", input->expression);
    return object;
}

static json_t *instructions_json(const ff_origin_step *step)
{
    json_t *array = json_array();
    for (size_t i = 0; i < step->instruction_count; i++) {
        const ff_origin_instruction *instruction = &step->instructions[i];
        json_array_append_new(
            array, json_pack("{sI so ss}", "position", (json_int_t)instruction->position, "address",
                             json_from_address(instruction->address), "text", instruction->text));
    }
    return array;
}

static json_t *step_json(const ff_origin_step *step, struct story_style style)
{
    json_t *object = frame_json(&step->stack.frames[step->own_frame]);
    json_put_number(object, "times", step->times);
    json_put_text(object, "place", step->place);
    json_put_text(object, "value", step->value);
    put_stack(object, &step->stack);
    json_t *others = json_array();
    for (size_t i = 0; i < step->other_count; i++)
        json_array_append_new(others, input_json(&step->others[i]));
    json_object_set_new(object, "others", others);
    if (style.has_instructions)
        json_object_set_new(object, "instructions", instructions_json(step));
    return object;
}

static json_t *source_json(const ff_source *source, struct story_style style)
{
    json_t *object = json_pack("{ss}", "kind", ff_source_kind_name(source->kind));
    json_put_text(object, "description", source->description);
    put_stack(object, &source->stack);
    json_put_text(object, "syscall", source->syscall);
    json_put_text(object, "file", source->file);
    json_object_set_new(object, "offset",
                        source->offset == FF_UNKNOWN_OFFSET
                            ? json_null()
                            : json_integer((json_int_t)source->offset));
    if (source->sender)
        json_object_set_new(object, "sender", origin_json(source->sender, style));
    if (source->rest)
        json_object_set_new(object, "rest", input_json(source->rest));
    return object;
}

/* `origin` may be NULL. */
static json_t *put_chain(json_t *object, const ff_origin *origin, struct story_style style)
{
    json_t *steps = json_array();
    for (size_t i = 0; origin && i < origin->step_count; i++)
        json_array_append_new(steps, step_json(&origin->steps[i], style));
    json_put_text(object, "value", origin ? origin->value : NULL);
    json_object_set_new(object, "steps", steps);
    json_object_set_new(object, "source",
                        origin ? source_json(&origin->source, style) : json_null());
    return object;
}

json_t *origin_json(const ff_origin *origin, struct story_style style)
{
    return put_chain(input_json(&origin->start), origin, style);
}

json_t *crash_json(const ff_crash *crash, struct story_style style)
{
    json_t *object =
        json_pack("{ss ss si}", "kind", ff_crash_kind_name(crash->kind), "signal",
                  signal_name((uint64_t)crash->signal).text, "signal_number", crash->signal);
    json_put_text(object, "description", crash->description);
    json_put_text(object, "program", crash->stack.thread->image->path);
    put_stack(object, &crash->stack);
    json_put_text(object, "instruction", crash->instruction);
    json_object_set_new(object, "address",
                        crash->has_address ? json_from_address(crash->address) : json_null());
    json_put_text(object, "message", crash->message);
    json_put_text(object, "operand", crash->origin ? crash->origin->start.expression : NULL);
    put_chain(object, crash->origin, style);
    json_object_set_new(object, "heap_error",
                        crash->heap_error ? finding_json(crash->heap_error) : json_null());
    return object;
}
