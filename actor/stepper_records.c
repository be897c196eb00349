// Writes what the agents saw as the records of common/policy/record.h.
#include <string.h>

#include "actor/stepper_parts.h"

// The frame `back` turns before the newest. A field with a shorter history repeats its oldest.
static const uint8_t *frame_at(const Window *window, size_t row, int back) {
    size_t index = (size_t)MAX(window->history - 1 - back, 0);
    return window->seen + row * window->row_bytes + index * window->frame_bytes;
}

static uint8_t *add_record(const Stepper *stepper, RecordHeader header, size_t row, int back) {
    const RecordLayout *layout = &stepper->layout;
    uint8_t *record = buffer_extend(stepper->records, (size_t)layout->bytes);
    memset(record, 0, (size_t)layout->bytes);
    header.stream = (uint16_t)row;
    memcpy(record, &header, sizeof header);
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Window *window = &stepper->windows[f];
        memcpy(record + layout->frames[f], frame_at(window, row, back), window->frame_bytes);
    }
    if (stepper->mask_bytes && header.kind != RECORD_HISTORY)
        memcpy(record + layout->mask, stepper->out.mask + row * stepper->mask_bytes,
               stepper->mask_bytes);
    return record;
}

static bool repeats_next_frame(const Stepper *stepper, size_t row, int back) {
    for (int f = 0; f < stepper->spaces.field_count; f++) {
        const Window *window = &stepper->windows[f];
        const uint8_t *frame = frame_at(window, row, back), *next = frame_at(window, row, back - 1);
        if (frame != next && memcmp(frame, next, window->frame_bytes) != 0) return false;
    }
    return true;
}

void stepper_record_first(const Stepper *stepper, size_t row) {
    int back = stepper->longest_history - 1;
    while (back > 0 && repeats_next_frame(stepper, row, back)) back--;
    for (; back > 0; back--) add_record(stepper, (RecordHeader){.kind = RECORD_HISTORY}, row, back);
    add_record(stepper, (RecordHeader){.kind = RECORD_FIRST}, row, 0);
}

void stepper_record_transition(const Stepper *stepper, size_t row, RecordKind kind) {
    RecordHeader header = {
        .reward = stepper->pending[row],
        .log_prob = stepper->log_probs[row],
        .kind = kind,
    };
    uint8_t *record = add_record(stepper, header, row, 0);
    memcpy(record + stepper->layout.action, stepper->actions + row * stepper->action_bytes,
           stepper->action_bytes);
}
