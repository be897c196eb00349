// What `rondo record` writes, read back by giflib's and libpng's decoders.
#include <gif_lib.h>
#include <stdio.h>

#include "actor/env/registry.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/system/played.h"
#include "tools/picture/gif_writer.h"
#include "tools/picture/palette.h"
#include "tools/play/playback.h"

typedef struct {
    RondoImage image; // as it is seen after the frames that were played
    int frames, hundredths;
} Movie;

static void paint_frame(RondoImage *image, const SavedImage *frame, const ColorMapObject *map,
                        int transparent) {
    const GifImageDesc *area = &frame->ImageDesc;
    for (int i = 0; i < area->Width * area->Height; i++) {
        int index = frame->RasterBits[i];
        int x = area->Left + i % area->Width, y = area->Top + i / area->Width;
        if (index != transparent)
            memcpy(image->pixels + ((size_t)y * image->width + (size_t)x) * 3, &map->Colors[index],
                   3);
    }
}

static Movie play_gif(const char *name, int most_frames) {
    int cause;
    GifFileType *gif = DGifOpenFileName(scratch_path(name).text, &cause);
    assert_true(gif && DGifSlurp(gif));
    Movie movie = {.image = picture_new((uint32_t)gif->SWidth, (uint32_t)gif->SHeight)};
    for (; movie.frames < MIN(gif->ImageCount, most_frames); movie.frames++) {
        GraphicsControlBlock control;
        assert_true(DGifSavedExtensionToGCB(gif, movie.frames, &control));
        assert_true(control.DisposalMode == DISPOSE_DO_NOT && control.DelayTime >= 2);
        movie.hundredths += control.DelayTime;
        paint_frame(&movie.image, &gif->SavedImages[movie.frames], gif->SColorMap,
                    control.TransparentColor);
    }
    assert_true(DGifCloseFile(gif, &cause));
    return movie;
}

// Of one channel of one pixel.
static int largest_difference(const RondoImage *a, const RondoImage *b) {
    assert_true(a->width == b->width && a->height == b->height);
    int largest = 0;
    for (size_t i = 0; i < picture_bytes(a); i++)
        largest = MAX(largest, abs(a->pixels[i] - b->pixels[i]));
    return largest;
}

static int count_color(const RondoImage *image, Color color) {
    int count = 0;
    for (size_t i = 0; i < picture_bytes(image); i += 3)
        count += color_of_pixel(image->pixels + i) == color;
    return count;
}

static int train_each(void **state) {
    (void)state;
    for (const RondoEnv *const *env = builtin_envs; *env; env++) {
        const char *name = (*env)->name;
        bool discrete = strstr("snake cartpole acrobot trading uav tictactoe recall", name) != NULL;
        run_expecting(0, TRAIN_QUICKLY "env.name=%s algo.name=%s --run-dir %s %s", name,
                      discrete ? "dqn" : "td3", name,
                      text_equal(name, "trading") ? "env.candles=3000 env.window=4"
                      : text_equal(name, "uav")   ? "env.view=compact"
                                                  : "");
    }
    return 0;
}

TEST(each_built_in_moves_and_ends_on_its_png) {
    for (const RondoEnv *const *env = builtin_envs; *env; env++) {
        run_expecting(0, "rondo record %s --steps 8 -o a.gif", (*env)->name);
        run_expecting(0, "rondo record %s --steps 8 -o a.png", (*env)->name);
        Movie start = play_gif("a.gif", 1), whole = play_gif("a.gif", INT_MAX);
        RondoImage still = read_png("a.png");
        assert_in_range(largest_difference(&whole.image, &still), 0, 24);
        assert_in_range(largest_difference(&start.image, &still), 100, 255);
        assert_in_range(count_color(&whole.image, COLOR_BACKGROUND), 1000, INT_MAX);
        free(start.image.pixels);
        free(whole.image.pixels);
        free(still.pixels);
    }
}

TEST(the_options_set_the_size_and_the_pace) {
    const struct {
        const char *options;
        uint32_t width, height;
        int frames, hundredths; // with a second for the last frame
    } cases[] = {
        {"--steps 40 --size 100x60", 100, 60, 41, 300},
        {"--steps 40 --size 64 --fps 5", 64, 64, 11, 300},
        {"--steps 30 --size 200 --no-caption --speed 30 --fps 50", 200, 200, 31, 200},
        {"--size 16 --speed 1000", 16, 16, 6, 120}, // to the episode's end
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        run_expecting(0, "rondo record pendulum --output=B.GIF %s", cases[i].options);
        Movie movie = play_gif("B.GIF", INT_MAX);
        assert_true(movie.image.width == cases[i].width && movie.image.height == cases[i].height);
        assert_int_equal(movie.frames, cases[i].frames);
        assert_int_equal(movie.hundredths, cases[i].hundredths);
        free(movie.image.pixels);
    }
    run_expecting(0, "rondo record pendulum --steps 5 -o one.gif");
    run_expecting(0, "rondo record pendulum --steps 5 -o again.gif --seed 1");
    run_expecting(0, "rondo record pendulum --steps 5 -o two.gif --seed 2");
    run_expecting(0, "cmp one.gif again.gif");
    run_expecting(1, "cmp one.gif two.gif");
}

// Plays to the end, and returns the picture.
static RondoImage play_out(const char *run, const char *setting, PlayProgress *progress) {
    Error err;
    Trained trained;
    Config overrides = {0};
    assert_ok(!setting || config_override(&overrides, setting, &err), err);
    assert_ok(trained_open(&trained, run_file(run, "best.safetensors").text, &overrides, &err),
              err);
    Playback *playback = playback_open(&trained, 7, 0, &err);
    assert_ok(playback, err);
    RondoImage image = picture_new(playback_look(playback).width, playback_look(playback).height);
    assert_ok(playback_advance(playback, INT64_MAX, &err) && playback_draw(playback, &image, &err),
              err);
    *progress = playback_progress(playback);
    playback_close(playback);
    trained_close(&trained);
    config_free(&overrides);
    return image;
}

TEST(the_episode_is_the_one_that_eval_plays) {
    const char *runs[] = {"pendulum", "uav", "trading"};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        PlayProgress progress;
        free(play_out(runs[i], NULL, &progress).pixels);
        char arguments[64];
        text_format(arguments, sizeof arguments, "%s --seed 7 --episodes 1", runs[i]);
        assert_true(progress.over);
        assert_close(progress.earned, eval_number(arguments, "mean_return"), 1e-5);
        assert_close((double)progress.steps, eval_number(arguments, "mean_length"), 0);
    }
}

TEST(trading_shows_net_worth_beside_buying_and_holding) {
    PlayProgress progress;
    RondoImage image = play_out("trading", NULL, &progress);
    assert_true(count_color(&image, COLOR_AMBER) > 100 && count_color(&image, COLOR_BLUE) > 100);
    free(image.pixels);

    json_t *report = json_loads(run_expecting(0, "rondo eval trading --json"), 0, NULL);
    const json_t *strategies = json_object_get(report, "strategies");
    char expected[64];
    text_format(expected, sizeof expected, "policy %+.1f%%  buy and hold %+.1f%%",
                100 * number_in(json_object_get(strategies, "policy"), "return"),
                100 * number_in(json_object_get(strategies, "buy_and_hold"), "return"));
    assert_string_equal(progress.score, expected);
    json_decref(report);
}

TEST(a_policy_that_sees_pixels_is_shown_as_any_other) {
    run_expecting(0, TRAIN_QUICKLY "env.name=uav env.pixels=8 --run-dir seeing");
    assert_contains(run_expecting(0, "rondo record seeing --steps 3 -o a.png"), "3 steps, data ");
    RondoImage image = read_png("a.png");
    assert_in_range(count_color(&image, COLOR_AMBER), 20, INT_MAX);
    free(image.pixels);
}

TEST(a_plug_in_is_recorded_if_it_draws) {
    run_expecting(0, TRAIN_QUICKLY "env.name='" BUILD_DIR "/plugins/faulty.so' --run-dir black");
    assert_contains(run_expecting(2, ELSEWHERE "rondo record black -o c.gif"), "--allow-env");
    run_expecting(0, "rondo record black -o c.gif --size 20x30 --allow-env '" BUILD_DIR
                     "/plugins/faulty.so'");
    Movie movie = play_gif("c.gif", INT_MAX);
    assert_true(movie.frames > 1 && count_color(&movie.image, 0) == 20 * 30);
    free(movie.image.pixels);

    run_expecting(0, TRAIN_PROBE " --run-dir blind");
    assert_contains(run_expecting(2, "rondo record blind -o d.gif --allow-env " PROBE("good")),
                    "it has no draw function");
    assert_false(file_exists(scratch_path("d.gif").text));
}

TEST(a_refusal_names_its_cause_and_keeps_the_old_file) {
    const char *cases[][2] = {
        {"", "name the file to write"},
        {"-o old.mp4", "must end in .gif or .png"},
        {"-o nowhere/old.gif", "there is no directory nowhere"},
        {"-o old.gif --size 2049", "from 16 to 2048"},
        {"-o old.gif --size 100x", "--size must be like"},
        {"-o old.gif --fps 51", "--fps must be"},
        {"-o old.png --fps 25", "--fps has no effect on a PNG"},
        {"-o old.png --steps 5 --speed 9", "--speed has no effect on a PNG"},
        {"-o old.svg --fps 25", "no effect on an SVG"},
        {"-o old.gif --steps 10001", "limit of 10000 frames"},
        {"-o photo.png", "photo.png holds something other than a recording"},
    };
    for (int i = 0; i < 4; i++)
        run_expecting(0, "rondo record pendulum --steps 2 -o old.%s", i % 2 ? "gif" : "png");
    run_expecting(0, "sh -c 'cp old.gif before.gif && head -c 33 old.png >photo.png'");
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_expecting(2, "rondo record pendulum %s", cases[i][0]), cases[i][1]);
    const char *disk_fills = "sh -c 'trap \"\" XFSZ; ulimit -f 1; exec rondo record pendulum "
                             "--steps 5 -o old.gif'";
    assert_contains(run_expecting(1, "%s", disk_fills), "cannot write old.gif");
    run_expecting(0, "cmp old.gif before.gif");
    assert_string_equal(run_expecting(0, "find . -name '*.part'"), "");
}

// Each frame repaints some pixels of the one before, in that many colours.
static void check_gif_writer(uint32_t colors, int tolerance) {
    enum { WIDTH = 37, HEIGHT = 23, FRAMES = 6 };
    Error err;
    GifWriter *writer = gif_writer_new(WIDTH, HEIGHT);
    static uint8_t frames[FRAMES][WIDTH * HEIGHT][3];
    for (uint64_t f = 0; f < FRAMES; f++) {
        for (uint64_t i = 0; i < COUNT_OF(frames[f]); i++) {
            uint64_t bits = rng_split(rng_split(colors, f), i);
            uint64_t color = rng_mix(rng_below(bits, colors) + 1);
            bool kept = f > 0 && (f == 3 || rng_below(rng_mix(bits), 4) > 0);
            memcpy(frames[f][i], kept ? (void *)frames[f - 1][i] : (void *)&color, 3);
        }
        assert_ok(gif_writer_add(writer, &(RondoImage){WIDTH, HEIGHT, frames[f][0]}, 0.1, &err),
                  err);
    }
    Buffer file = {0};
    assert_ok(gif_writer_encode(&file, writer, &err), err);
    assert_ok(file_write(scratch_path("movie.gif").text, file.data, file.size, &err), err);
    for (int f = 0; f < FRAMES; f++) {
        Movie movie = play_gif("movie.gif", f + 1);
        RondoImage given = {WIDTH, HEIGHT, frames[f][0]};
        assert_in_range(largest_difference(&movie.image, &given), 0, tolerance);
        free(movie.image.pixels);
    }
    buffer_free(&file);
    gif_writer_free(writer);
}

TEST(a_gif_writer_is_exact_up_to_255_colors_and_near_beyond) {
    const uint32_t counts[] = {1, 2, 3, 4, 127, 128, 255};
    for (int i = 0; i < COUNT_OF(counts); i++) check_gif_writer(counts[i], 0);
    check_gif_writer(1 << 20, 48);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_built_in_moves_and_ends_on_its_png),
        cmocka_unit_test(the_options_set_the_size_and_the_pace),
        cmocka_unit_test(the_episode_is_the_one_that_eval_plays),
        cmocka_unit_test(trading_shows_net_worth_beside_buying_and_holding),
        cmocka_unit_test(a_policy_that_sees_pixels_is_shown_as_any_other),
        cmocka_unit_test(a_plug_in_is_recorded_if_it_draws),
        cmocka_unit_test(a_refusal_names_its_cause_and_keeps_the_old_file),
        cmocka_unit_test(a_gif_writer_is_exact_up_to_255_colors_and_near_beyond),
    };
    return cmocka_run_group_tests(tests, train_each, NULL);
}
