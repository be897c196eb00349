#include "actor/env/canvas.h"
#include "tests/support/testing.h"

enum { SIDE = 40, WHITE = 0xffffff };

static uint8_t pixels[SIDE][SIDE][3];

static Canvas black_canvas(Box scene) {
    return canvas_begin(&(RondoImage){SIDE, SIDE, &pixels[0][0][0]}, scene, 0);
}

static double white_area(void) {
    double sum = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) sum += pixels[y][x][0];
    return sum / 255;
}

TEST(shapes_cover_their_area) {
    const Box scene = {0, 0, SIDE, SIDE};
    Canvas canvas = black_canvas(scene);
    canvas_rectangle(&canvas, (Box){1.25f, 2.5f, 11.5f, 7.25f}, WHITE);
    assert_close(white_area(), 10.25 * 4.75, 0.002);

    canvas = black_canvas(scene);
    canvas_disc(&canvas, (Point){20.3f, 19.6f}, 10, WHITE);
    assert_close(white_area(), M_PI * 100, 0.005);

    canvas = black_canvas(scene);
    canvas_line(&canvas, (Point){5, 30}, (Point){29, 12}, 4, WHITE);
    assert_close(white_area(), 30 * 4 + M_PI * 4, 0.005);
}

TEST(a_scene_is_centred_and_keeps_its_proportions) {
    Canvas canvas = black_canvas((Box){-2, 0, 2, 2});
    canvas_rectangle(&canvas, (Box){-2, 0, 0.05f, 2}, 0xff8040);
    assert_memory_equal(pixels[9][0], "\0\0\0", 3);
    assert_memory_equal(pixels[10][0], "\xff\x80\x40", 3);
    assert_memory_equal(pixels[29][20], "\x80\x40\x20", 3); // half covered
    assert_memory_equal(pixels[30][0], "\0\0\0", 3);
}

TEST(what_falls_outside_is_cut_off) {
    Canvas canvas = black_canvas((Box){0, 0, SIDE, SIDE});
    canvas_disc(&canvas, (Point){1e20f, -1e20f}, 5, WHITE);
    canvas_disc(&canvas, (Point){NAN, 3}, 5, WHITE);
    canvas_rectangle(&canvas, (Box){30, 30, 10, 10}, WHITE);
    assert_close(white_area(), 0, 0);

    canvas_disc(&canvas, (Point){SIDE, SIDE}, 10, WHITE);
    assert_close(white_area(), M_PI * 100 / 4, 0.005);
    canvas_rectangle(&canvas, (Box){-1e20f, -1e20f, 1e20f, 1e20f}, WHITE);
    assert_close(white_area(), SIDE * SIDE, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_cover_their_area),
        cmocka_unit_test(a_scene_is_centred_and_keeps_its_proportions),
        cmocka_unit_test(what_falls_outside_is_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
