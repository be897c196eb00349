// Maps in PNG files, and the JSON settings that name them.
#include <string.h>
#include <zlib.h>

#include "actor/env/uav/map.h"
#include "learner/settings/uav_json.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/pictures.h"
#include "tests/support/testing.h"

// A chunk is its length, its type, its data, and a checksum of the last two.
static void repair_checksums(uint8_t *png, size_t bytes) {
    for (size_t at = 8; at + 12 <= bytes;) {
        size_t length = png_get_uint_32(png + at);
        if (length > bytes - at - 12) return;
        png_save_uint_32(png + at + 8 + length, (png_uint_32)crc32_z(0, png + at + 4, length + 4));
        at += length + 12;
    }
}

static bool run_png(Blob *input) {
    repair_checksums((uint8_t *)input->data, input->size);
    Map map;
    Error err = {0};
    if (!map_read(&map, &(RondoFile){"map", "a.png", input->data, input->size}, &err)) {
        CHECK(err.status == EXIT_BAD_INPUT && err.text[0] && !strpbrk(err.text, "\n\r\x1b"));
        return false;
    }
    CHECK(map.width <= MAP_MAX_SIDE && map.height <= MAP_MAX_SIDE);
    for (int i = 0; i < map.width * map.height; i++) CHECK(map.cells[i] < 2 * MAP_LANDING);
    CHECK(map_count(&map, MAP_LANDING) > 0);
    map_free(&map);
    return true;
}

static void seed_png(void) {
    const PngStyle styles[] = {PLAIN_PNG,
                               {PNG_COLOR_TYPE_RGBA, 16, .interlaced = true, .level = 1},
                               {PNG_COLOR_TYPE_PALETTE, 4, .transparent = true, .level = 1}};
    for (int i = 0; i < COUNT_OF(styles); i++) {
        Buffer png = {0};
        png_add(&png, (uint8_t[]){0, 1, 2, 3, 4, 5}, 3, 2, styles[i]);
        seed_add_buffer(&png);
    }
}

static bool run_json(Blob *input) {
    Path path = scratch_path("fuzz.json");
    Config config = {0};
    Buffer notes = {0};
    Error err;
    CHECK(file_write(path.text, input->data, input->size, &err));
    bool accepted =
        uav_json_load(&config, &notes, path.text, input->size % 2 ? "uav" : NULL, false, &err);
    if (accepted) check_round_trip(&config);
    CHECK(accepted || (err.status == EXIT_BAD_INPUT && !strpbrk(err.text, "\n\r\x1b")));
    CHECK(!notes.size || !strpbrk(notes.data, "\r\x1b"));
    config_free(&config);
    buffer_free(&notes);
    return accepted;
}

static void seed_json(void) {
    static const char json[] =
        "{\"grid_params\": {\"num_agents_range\": [1, 2], \"multi_agent\": true, \"map_path\": "
        "\"a.png\"}, \"trainer_params\": {\"rm_size\": 3e3, \"rm_pre_fill_ratio\": 0.5}, "
        "\"agent_params\": {\"conv_layers\": 1, \"_other\": {\"a\": null}}}";
    seed_add(json, strlen(json));
}

const FuzzPart fuzz_parts[] = {
    {"png", seed_png, run_png},
    {"json", seed_json, run_json},
    {0},
};
