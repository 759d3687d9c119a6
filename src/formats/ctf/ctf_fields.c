/* ctf_fields.c: turn libbabeltrace2's fields into ours. */
#include "formats/ctf/ctf_fields.h"

static void add_field(GArray *fields, const char *name, const bt_field *field);

/* Accepts NULL, which stands for a part that the trace does not declare. */
static void add_members(GArray *fields, const bt_field *structure)
{
    if (!structure)
        return;
    const bt_field_class *class = bt_field_borrow_class_const(structure);
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(class); i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(class, i);
        add_field(fields, bt_field_class_structure_member_get_name(member),
                  bt_field_structure_borrow_member_field_by_index_const(structure, i));
    }
}

static guint add_structure(GArray *fields, const char *name, const bt_field *structure)
{
    guint opened = fields_open(fields, name, FIELD_STRUCT);
    add_members(fields, structure);
    fields_close(fields, opened);
    return opened;
}

static void add_array(GArray *fields, const char *name, const bt_field *array)
{
    guint opened = fields_open(fields, name, FIELD_ARRAY);
    for (uint64_t i = 0; i < bt_field_array_get_length(array); i++)
        add_field(fields, NULL, bt_field_array_borrow_element_field_by_index_const(array, i));
    fields_close(fields, opened);
}

static const char *enumeration_label(const bt_field *field, bt_field_class_type type)
{
    bt_field_class_enumeration_mapping_label_array labels = NULL;
    uint64_t count = 0;
    if (type == BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION)
        bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count);
    else if (type == BT_FIELD_CLASS_TYPE_SIGNED_ENUMERATION)
        bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count);
    else
        return NULL;
    return count ? labels[0] : "";
}

static uint8_t base_of(const bt_field_class *integer)
{
    switch (bt_field_class_integer_get_preferred_display_base(integer)) {
    case BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_BINARY:
        return 2;
    case BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_OCTAL:
        return 8;
    case BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL:
        return 16;
    default:
        return 0;
    }
}

static struct field scalar_field(const bt_field *field, bt_field_class_type type)
{
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        return (struct field){.kind = FIELD_UNSIGNED,
                              .integer = (int64_t)bt_field_integer_unsigned_get_value(field)};
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
        return (struct field){.kind = FIELD_SIGNED,
                              .integer = bt_field_integer_signed_get_value(field)};
    if (type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)
        return (struct field){.kind = FIELD_REAL,
                              .real = bt_field_real_single_precision_get_value(field)};
    if (type == BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL)
        return (struct field){.kind = FIELD_REAL,
                              .real = bt_field_real_double_precision_get_value(field)};
    /* An empty string's buffer can still hold an earlier event's text. */
    if (type == BT_FIELD_CLASS_TYPE_STRING)
        return (struct field){
            .kind = FIELD_STRING,
            .string = bt_field_string_get_length(field) ? bt_field_string_get_value(field) : ""};
    return (struct field){.kind = FIELD_ABSENT}; /* CTF 1.8 has no other type */
}

static void add_field(GArray *fields, const char *name, const bt_field *field)
{
    bt_field_class_type type = bt_field_get_class_type(field);
    if (type == BT_FIELD_CLASS_TYPE_STRUCTURE) {
        add_structure(fields, name, field);
    } else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_ARRAY)) {
        add_array(fields, name, field);
    } else if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_VARIANT)) {
        add_field(fields, name, bt_field_variant_borrow_selected_option_field_const(field));
    } else {
        struct field scalar = scalar_field(field, type);
        scalar.name = name;
        scalar.label = enumeration_label(field, type);
        if (field_is_integer(&scalar)) {
            const bt_field_class *class = bt_field_borrow_class_const(field);
            scalar.base = base_of(class);
            scalar.bits = (uint8_t)bt_field_class_integer_get_field_value_range(class);
        }
        fields_add(fields, scalar);
    }
}

static const bt_field *packet_context(const bt_event *event)
{
    const bt_stream_class *class =
        bt_stream_borrow_class_const(bt_event_borrow_stream_const(event));
    if (!bt_stream_class_supports_packets(class))
        return NULL;
    return bt_packet_borrow_context_field_const(bt_event_borrow_packet_const(event));
}

void ctf_convert_event(const bt_message *message, GArray *fields, struct foreign_event *event)
{
    const bt_event *source = bt_message_event_borrow_event_const(message);
    g_array_set_size(fields, 0);
    guint packet = add_structure(fields, NULL, packet_context(source));
    guint context = fields_open(fields, NULL, FIELD_STRUCT);
    add_members(fields, bt_event_borrow_common_context_field_const(source));
    add_members(fields, bt_event_borrow_specific_context_field_const(source));
    fields_close(fields, context);
    guint payload = add_structure(fields, NULL, bt_event_borrow_payload_field_const(source));

    const char *name = bt_event_class_get_name(bt_event_borrow_class_const(source));
    event->name = name ? name : "";
    event->packet = &g_array_index(fields, struct field, packet);
    event->context = &g_array_index(fields, struct field, context);
    event->payload = &g_array_index(fields, struct field, payload);
}

void ctf_convert_environment(const bt_trace *trace, GArray *fields)
{
    guint opened = fields_open(fields, NULL, FIELD_STRUCT);
    for (uint64_t i = 0; i < bt_trace_get_environment_entry_count(trace); i++) {
        const char *name;
        const bt_value *value;
        bt_trace_borrow_environment_entry_by_index_const(trace, i, &name, &value);
        if (bt_value_is_string(value))
            fields_add_string(fields, name, bt_value_string_get(value));
        else if (bt_value_is_signed_integer(value))
            fields_add_signed(fields, name, bt_value_integer_signed_get(value));
    }
    fields_close(fields, opened);
}
