#include "common/data/critic_state.h"

#include "common/base/text.h"

int critic_state_size(const Spaces *spaces) {
    if (spaces->field_count < 2) return 0;
    const Field *last = &spaces->fields[spaces->field_count - 1];
    return text_equal(last->name, CRITIC_STATE_FIELD) ? last->history * field_frame_size(last) : 0;
}

Spaces spaces_of_policy(const Spaces *spaces) {
    Spaces seen = *spaces;
    if (critic_state_size(spaces)) seen.fields[--seen.field_count] = (Field){0};
    return seen;
}
