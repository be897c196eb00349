// Short texts, each of which goes to every reader. Nothing here opens a socket or finds a host.
#include <stdlib.h>
#include <string.h>

#include "actor/env/uav/scenario.h"
#include "common/base/peer.h"
#include "common/base/text.h"
#include "common/config/env_keywords.h"
#include "common/config/idle_settings.h"
#include "learner/checkpoint/replay_deltas.h"
#include "learner/dashboard/listener.h"
#include "learner/device_choice.h"
#include "learner/run/run_dir.h"
#include "tests/fuzz/local_parts.h"
#include "tools/jobs/packing.h"
#include "tools/picture/picture.h"
#include "tools/play/typed_move.h"

#define OURS "0100007F:2116"
#define THEIRS "0100007F:C350"

static FILE *open_text(const char *text) {
    FILE *file = fmemopen((void *)text, strlen(text), "r");
    CHECK(file);
    return file;
}

static bool read_device(const char *text, Error *err) {
    char name[CONFIG_VALUE_SIZE], again[CONFIG_VALUE_SIZE];
    text_copy(name, sizeof name, text);
    if (!device_name_settle(name, "run.device", err)) return false;
    text_copy(again, sizeof again, name);
    CHECK(device_name_settle(again, "run.device", err) && text_equal(again, name));
    CHECK(device_name_of_card(again, name, err) == text_starts_with(name, "cuda"));
    return true;
}

static bool read_visible_cards(const char *text, Error *err) {
    static const char VISIBLE[] = "CUDA_VISIBLE_DEVICES";
    (void)err;
    // The C library keeps each value that setenv is given, so this one is lent.
    Buffer variable = {0};
    buffer_print(&variable, "%s=%s", VISIBLE, text);
    CHECK(putenv(variable.data) == 0 && cards_show_only((int)(strlen(text) % 4)));
    const char *card = getenv(VISIBLE);
    CHECK(card && strstr(text, card) && !strchr(card, ','));
    bool found = text_starts_with(card, "GPU-");
    CHECK(unsetenv(VISIBLE) == 0);
    buffer_free(&variable);
    return found;
}

static bool read_page(const char *text, Error *err) {
    char host[LISTENER_HOST_SIZE];
    int64_t port;
    if (!listener_parse(host, &port, text, err)) return false;
    CHECK(host[0] && port >= 0 && port <= UINT16_MAX);
    return true;
}

static bool read_size(const char *text, Error *err) {
    int width = 0, height = PICTURE_MIN_SIDE;
    if (!picture_parse_size(&width, &height, text, err)) return false;
    CHECK(MIN(width, height) >= PICTURE_MIN_SIDE && MAX(width, height) <= PICTURE_MAX_SIDE);
    return true;
}

static bool read_moves(const char *text, Error *err) {
    (void)err;
    FILE *input = open_text(text);
    bool moved = false;
    for (TypedMove move; typed_move_read(&move, input, 1, 9); moved |= move.action >= 0)
        CHECK(move.action >= -1 && move.action < 9 && !strpbrk(move.text, "\n\r\x1b"));
    (void)fclose(input);
    return moved;
}

static bool read_tcp_table(const char *text, Error *err) {
    (void)err;
    FILE *table = open_text(text);
    PeerSighting seen = {.user = -1, .listener_user = -1};
    peer_read_table(&seen, table, OURS, THEIRS);
    CHECK(seen.user == -1 || (seen.listed && strstr(text, OURS) && strstr(text, THEIRS)));
    (void)fclose(table);
    return seen.user >= 0;
}

static bool read_run_name(const char *text, Error *err) {
    (void)err;
    long number = run_dir_number(text, "snake");
    CHECK(number >= 0 && number < 1000000000);
    return number > 0;
}

static bool read_chunk_name(const char *text, Error *err) {
    (void)err;
    int64_t serial;
    return chunk_parse_name(text, &serial);
}

static bool read_scenario(const char *text, Error *err) {
    uint8_t cells[] = {MAP_LANDING, MAP_LANDING, MAP_NO_FLY, 0, MAP_OBSTACLE, 0};
    bool accepted = false;
    for (int given = 0; given < 4; given++) {
        RondoValue values[4];
        for (int i = 0; i < 4; i++)
            values[i] = (RondoValue){.name = "fixed", .text = i == given ? text : ""};
        Scenario scenario;
        accepted |= scenario_read(&scenario, values, err) &&
                    scenario_check_fit(&scenario, &(Map){3, 2, cells}, err);
    }
    return accepted;
}

static bool read_keyword(const char *text, Error *err) {
    (void)err;
    return !env_value_has_text(text);
}

// Positions that borrow nothing leave the cost of a loan idle.
static bool read_loans(const char *text, Error *err) {
    Config all = {0};
    config_set(&all, "env.name", "trading", "");
    config_set(&all, "env.positions", text, "");
    config_set(&all, "env.borrow_rate", "1", "");
    bool borrows = idle_settings_refuse(&all, &all, err);
    config_free(&all);
    return borrows;
}

static const struct {
    bool (*read)(const char *text, Error *err);
    const char *seed;
} readers[] = {
    {read_device, "CUDA:01"},
    {read_visible_cards, "3,GPU-8f,GPU-2,GPU-c1"},
    {read_page, "[::1]:8470"},
    {read_size, "480x360"},
    {read_moves, "ten\n 5 \r\nquit"},
    {read_tcp_table, "0: " THEIRS " 00000000:0000 0A 0:0 00:0 0 1000 0 41 1\n"
                     "1: " THEIRS " " OURS " 01 0:0 00:0 0 1000 0 42 1\n"},
    {read_run_name, "snake-12"},
    {read_chunk_name, "replay-000003-0001"},
    {read_scenario, "0,0 1,0"},
    {read_scenario, "(0, 1, 2.5), (2, 1, 40)"},
    {read_scenario, "0,0,2,1"},
    {read_keyword, "[1, 2.5, true]"},
    {read_loans, "0, 0.5, 2"},
};

bool run_values(Blob *input) {
    Buffer text = {0};
    buffer_add(&text, input->data, input->size);
    bool accepted = false;
    for (int i = 0; input->size && i < COUNT_OF(readers); i++)
        accepted |= readers[i].read(text.data, &(Error){0});
    buffer_free(&text);
    return accepted;
}

void seed_values(void) {
    for (int i = 0; i < COUNT_OF(readers); i++) {
        CHECK(readers[i].read(readers[i].seed, &(Error){0}));
        seed_add(readers[i].seed, strlen(readers[i].seed));
    }
}
