#include <stdlib.h>
#include <zlib.h>

#include "actor/env/uav/map.h"
#include "actor/env/uav/map_colours.h"
#include "common/base/rng.h"
#include "tests/support/pictures.h"
#include "tests/support/testing.h"

enum { MAX_CELLS = MAP_MAX_SIDE * MAP_MAX_SIDE };
static uint8_t cells[MAX_CELLS];

static void random_cells(int count) {
    for (int i = 0; i < count; i++) cells[i] = (uint8_t)rng_below(rng_split(1, (uint64_t)i), 8);
    cells[count - 1] = MAP_LANDING;
}

static void expect_read(int width, int height, PngStyle style) {
    Buffer png = {0};
    Map map;
    Error err;
    random_cells(width * height);
    png_add(&png, cells, width, height, style);
    assert_ok(map_read(&map, &(RondoFile){"map", "a.png", png.data, png.size}, &err), err);
    assert_int_equal(map.width, width);
    assert_int_equal(map.height, height);
    assert_memory_equal(map.cells, cells, (size_t)(width * height));
    map_free(&map);
    buffer_free(&png);
}

static void expect_refused(const void *data, size_t bytes, const char *part) {
    Map map;
    Error err;
    assert_false(map_read(&map, &(RondoFile){"map", "a.png", data, bytes}, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, "a.png: ");
    assert_contains(err.text, part);
    assert_null(map.cells);
}

static void expect_cells_refused(const uint8_t *row, int width, PngStyle style, const char *part) {
    Buffer png = {0};
    png_add(&png, row, width, 1, style);
    expect_refused(png.data, png.size, part);
    buffer_free(&png);
}

TEST(every_kind_of_colour_png_keeps_the_faintest_channel) {
    static const PngStyle styles[] = {
        {PNG_COLOR_TYPE_RGB, 8, .level = 255},
        {PNG_COLOR_TYPE_RGB, 8, .level = 1},
        {PNG_COLOR_TYPE_RGB, 16, .level = 1},
        {PNG_COLOR_TYPE_RGB, 16, .level = 256},
        {PNG_COLOR_TYPE_RGBA, 8, .level = 1},
        {PNG_COLOR_TYPE_RGBA, 16, .level = 1},
        {PNG_COLOR_TYPE_PALETTE, 4, .level = 1},
        {PNG_COLOR_TYPE_PALETTE, 8, .transparent = true, .level = 1},
    };
    for (int i = 0; i < 2 * COUNT_OF(styles); i++) {
        PngStyle style = styles[i / 2];
        style.interlaced = i % 2;
        expect_read(13, 9, style);
        expect_read(1, 1, style);
    }
    expect_read(MAP_MAX_SIDE, MAP_MAX_SIDE, PLAIN_PNG);
    expect_read(2, MAP_MAX_SIDE, PLAIN_PNG);
}

// Each colour is 0xRRGGBB, after a byte of transparency. Each cell is a digit of flags.
static void expect_painted(const uint32_t *colours, const char *want) {
    Pixel pixels[16] = {0};
    size_t count = strlen(want);
    for (size_t i = 0; i < count; i++) {
        uint32_t c = colours[i];
        pixels[i] = (Pixel){{c >> 16 & 255, c >> 8 & 255, c & 255}, 255 - (c >> 24)};
    }
    map_cells_from_pixels(cells, pixels, count);
    for (size_t i = 0; i < count; i++)
        if (cells[i] != want[i] - '0') fail_msg("%08x is read as %d", colours[i], cells[i]);
}

TEST(the_colours_of_paint_programs_read_as_meant) {
    expect_painted((uint32_t[]){0, 0xed1c24, 0x22b14c, 0xfff200, 0x3f48cc, 0x00a2e8}, "012344");
    expect_painted((uint32_t[]){0x202124, 0xea4335, 0x34a853, 0xfbbc05, 0x4285f4}, "01234");
    expect_painted((uint32_t[]){0x404040, 0xc00000, 0x70ad47, 0xffc000, 0x4472c4}, "01234");
    expect_painted((uint32_t[]){0, 0x8b0000, 0x006400, 0xffd700, 0x000080}, "01234");
    expect_painted((uint32_t[]){0xffffff, 0xff0000, 0x0000ff}, "014");
}

TEST(soft_edges_specks_and_transparent_pixels_are_free) {
    expect_painted((uint32_t[]){0x060000, 0x700000, 0x900000, 0xff0000, 0x001400}, "00110");
    expect_painted((uint32_t[]){0, 0xffffffff, 0xe0ff0000, 0x20ff0000, 0xff0000}, "00011");
}

TEST(grey_sets_all_three_channels) {
    for (int depth = 1; depth <= 16; depth *= 2)
        for (int alpha = 0; alpha <= (depth >= 8); alpha++) {
            PngStyle style = {alpha ? PNG_COLOR_TYPE_GA : PNG_COLOR_TYPE_GRAY, depth, .level = 1};
            expect_cells_refused((uint8_t[]){0, 0, 1}, 3, style, "outside the no-fly zones");
            expect_cells_refused((uint8_t[]){0, 0, 0}, 3, style, "no landing cell;");
        }
}

TEST(a_map_without_landing_cells_gets_the_colour_code) {
    expect_cells_refused((uint8_t[]){0, 1, 2, 3}, 4, PLAIN_PNG, "blue is for starting and landing");
}

TEST(the_header_is_enough_to_refuse_a_large_picture) {
    enum { IHDR = 12, HEIGHT = 20, CRC = 29 };
    expect_cells_refused(cells, MAP_MAX_SIDE + 1, PLAIN_PNG,
                         "257 x 1 pixels, and the limit is 256");
    Buffer png = {0};
    png_add(&png, cells, 1, 1, PLAIN_PNG);
    uint8_t *bytes = (uint8_t *)png.data;
    png_save_uint_32(bytes + HEIGHT, 2000000000);
    png_save_uint_32(bytes + CRC, (png_uint_32)crc32(0, bytes + IHDR, CRC - IHDR));
    expect_refused(png.data, png.size, "1 x 2000000000 pixels");
    buffer_free(&png);
}

TEST(damage_and_other_formats_are_named) {
    Buffer png = {0};
    random_cells(64);
    png_add(&png, cells, 8, 8, PLAIN_PNG);
    for (size_t bytes = 4; bytes < png.size; bytes++) expect_refused(png.data, bytes, "damaged");
    for (char *byte = memmem(png.data, png.size, "IDAT", 4); byte < png.data + png.size - 12;
         byte++) {
        *byte ^= 1;
        expect_refused(png.data, png.size, "damaged");
        *byte ^= 1;
    }
    buffer_free(&png);
    expect_refused("\xff\xd8\xff\xe0", 4, "this is a JPEG");
    expect_refused("time,close", 10, "not a PNG");
    expect_refused("", 0, "empty");
}

// From the first cell, which is a pad.
static int count_reachable(const Map *map) {
    static int queue[MAX_CELLS];
    static bool seen[MAX_CELLS];
    memset(seen, 0, sizeof seen);
    seen[0] = true;
    int count = 1;
    for (int next = 0; next < count; next++)
        for (int way = 0; way < 4; way++) {
            int x = queue[next] % map->width + (way == 0) - (way == 1);
            int y = queue[next] / map->width + (way == 2) - (way == 3), cell = y * map->width + x;
            if (map_at(map, x, y) & MAP_NO_FLY || seen[cell]) continue;
            seen[cell] = true;
            queue[count++] = cell;
        }
    return count;
}

TEST(a_generated_city_walls_nothing_in) {
    Error err;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint32_t span = (seed % 10 ? 24 : MAP_MAX_SIDE + 1) - MAP_MIN_CITY_SIDE;
        int width = MAP_MIN_CITY_SIDE + (int)rng_below(rng_split(seed, 0), span);
        int height = MAP_MIN_CITY_SIDE + (int)rng_below(rng_split(seed, 1), span);
        Map map;
        assert_ok(map_generate(&map, width, height, seed, &err), err);
        assert_int_equal(map.cells[0], MAP_LANDING);
        assert_true(map_count(&map, MAP_LANDING) >= 8);
        assert_int_equal(map_count(&map, MAP_LANDING | MAP_NO_FLY), 0);
        assert_int_equal(count_reachable(&map), width * height - map_count(&map, MAP_NO_FLY));
        map_free(&map);
    }
}

TEST(a_city_follows_from_its_seed) {
    Map maps[3];
    Error err;
    for (int i = 0; i < 3; i++)
        assert_ok(map_generate(&maps[i], 32, 32, (uint64_t)i / 2, &err), err);
    assert_memory_equal(maps[0].cells, maps[1].cells, 1024);
    assert_memory_not_equal(maps[0].cells, maps[2].cells, 1024);
    assert_in_range(map_count(&maps[0], MAP_OBSTACLE), 100, 500);
    for (int i = 0; i < 3; i++) map_free(&maps[i]);
    assert_false(map_generate(maps, 32, MAP_MAX_SIDE + 1, 0, &err));
    assert_contains(err.text, "4 to 256");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_colour_png_keeps_the_faintest_channel),
        cmocka_unit_test(the_colours_of_paint_programs_read_as_meant),
        cmocka_unit_test(soft_edges_specks_and_transparent_pixels_are_free),
        cmocka_unit_test(grey_sets_all_three_channels),
        cmocka_unit_test(a_map_without_landing_cells_gets_the_colour_code),
        cmocka_unit_test(the_header_is_enough_to_refuse_a_large_picture),
        cmocka_unit_test(damage_and_other_formats_are_named),
        cmocka_unit_test(a_generated_city_walls_nothing_in),
        cmocka_unit_test(a_city_follows_from_its_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
