// Writes what the agents saw as the records of common/data/record.h.
#include <string.h>

#include "actor/rollout/env_runner_parts.h"

// The frame `back` turns before the newest. A field with a shorter history repeats its oldest.
static const uint8_t *frame_at(const History *history, size_t row, int back) {
    size_t index = (size_t)MAX(history->length - 1 - back, 0);
    return history->frames + row * history->row_bytes + index * history->frame_bytes;
}

static uint8_t *add_record(const EnvRunner *runner, RecordHeader header, size_t row, int back) {
    const RecordLayout *layout = &runner->layout;
    uint8_t *record = buffer_extend(runner->records, (size_t)layout->bytes);
    memset(record, 0, (size_t)layout->bytes);
    header.stream = (uint16_t)row;
    memcpy(record, &header, sizeof header);
    for (int f = 0; f < runner->spaces.field_count; f++) {
        const History *history = &runner->agent.fields[f];
        memcpy(record + layout->frames[f], frame_at(history, row, back), history->frame_bytes);
    }
    if (runner->mask_bytes && header.kind != RECORD_HISTORY)
        memcpy(record + layout->mask, runner->out.mask + row * runner->mask_bytes,
               runner->mask_bytes);
    return record;
}

static bool repeats_next_frame(const EnvRunner *runner, size_t row, int back) {
    for (int f = 0; f < runner->spaces.field_count; f++) {
        const History *history = &runner->agent.fields[f];
        const uint8_t *frame = frame_at(history, row, back),
                      *next = frame_at(history, row, back - 1);
        if (frame != next && memcmp(frame, next, history->frame_bytes) != 0) return false;
    }
    return true;
}

void env_runner_record_first(const EnvRunner *runner, size_t row) {
    int back = runner->longest_history - 1;
    while (back > 0 && repeats_next_frame(runner, row, back)) back--;
    for (; back > 0; back--) add_record(runner, (RecordHeader){.kind = RECORD_HISTORY}, row, back);
    add_record(runner, (RecordHeader){.kind = RECORD_FIRST}, row, 0);
}

void env_runner_record_transition(const EnvRunner *runner, size_t row, RecordKind kind) {
    RecordHeader header = {
        .reward = runner->pending_reward[row],
        .log_prob = runner->log_probs[row],
        .kind = kind,
    };
    uint8_t *record = add_record(runner, header, row, 0);
    memcpy(record + runner->layout.action, runner->actions + row * runner->action_bytes,
           runner->action_bytes);
}

void env_runner_copy_hidden(const EnvRunner *runner, float *hidden) {
    for (int env = 0; env < runner->setup.envs; env++) {
        const Episode *episode = &runner->episodes[env];
        for (int agent = 0; agent < runner->spaces.agents; agent++) {
            size_t at = hidden_offset(runner, row_of(runner, env, agent));
            if (episode->due & agent_bit(agent))
                memcpy(hidden + at, runner->agent.hidden + at, hidden_bytes(runner));
            else if (is_waiting(episode, agent_bit(agent)))
                memcpy(hidden + at, runner->hidden_before + at, hidden_bytes(runner));
            else
                memset(hidden + at, 0, hidden_bytes(runner));
        }
    }
}
