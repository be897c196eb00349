// Random shifts in the gather, against images that are padded and then cropped.
#include <stdlib.h>

#include "common/compute/device_arena.h"
#include "learner/replay/batch.h"
#include "tests/support/course.h"
#include "tests/support/testing.h"
#include "tools/workload/synthetic.h"

enum { ROWS = 200, PAD = 2, PLACES = 2 * PAD + 1, LARGEST = 8 };

// The last field is no image.
static const Spaces SPACES = {
    .agents = 1,
    .field_count = 4,
    .fields = {PICTURES(4, 7),
               {.name = "a", .type = FIELD_U8, .rank = 2, .shape = {5, 2}, .history = 4, .high = 9},
               {.name = "b", .type = FIELD_F32, .rank = 3, .shape = {3, 4, 2}, .history = 1},
               {.name = "c", .type = FIELD_F32, .rank = 1, .shape = {3}, .history = 2}},
    .actions = {.continuous = true, .count = 1, .low = {-1}, .high = {1}}};

typedef struct {
    float *obs;
    Shift *shifts;
} Drawn;

static Drawn draw(const Course *course, int max_shift, int64_t update) {
    Device *device = course->device;
    Arena *arena = device_arena(device, MEMORY_DEVICE);
    Batch batch;
    batch_init(
        &batch, trainer_replay(course->run.trainer), arena,
        (BatchConfig){.size = ROWS, .n_step = 1, .max_shift = max_shift, .centered = max_shift});
    int64_t *number = ARENA_ARRAY(arena, int64_t, 1);
    device->write(device, number, &update, sizeof update);
    batch_sample(&batch, number);
    size_t floats = (size_t)2 * ROWS * spaces_observation_size(&SPACES);
    Drawn drawn = {fetch(device, batch.obs, floats * sizeof(float)),
                   max_shift ? fetch(device, batch.shifts, sizeof(Shift[2 * ROWS])) : NULL};
    arena_free(arena);
    return drawn;
}

static void check_channel(const float *got, const float *image, ImageShape shape, Shift shift,
                          float center) {
    float padded[LARGEST + 2 * PAD][LARGEST + 2 * PAD] = {{0}};
    for (int y = 0; y < shape.height; y++) {
        float *line = padded[PAD + y] + PAD;
        for (int x = 0; x < shape.width; x++)
            line[x] = image[(y * shape.width + x) * shape.channels];
        for (int i = 0; i < PAD; i++)
            line[-1 - i] = line[0], line[shape.width + i] = line[shape.width - 1];
    }
    for (int i = 0; i < PAD; i++) {
        memcpy(padded[i], padded[PAD], sizeof padded[0]);
        memcpy(padded[PAD + shape.height + i], padded[PAD + shape.height - 1], sizeof padded[0]);
    }
    for (int y = 0; y < shape.height; y++)
        for (int x = 0; x < shape.width; x++)
            assert_close(got[(y * shape.width + x) * shape.channels],
                         padded[PAD + shift.down + y][PAD + shift.right + x] - center, 0);
}

static void open_filled(Course *course) {
    course_open(course,
                "algo.name=drq run.shards=1 run.envs=2 run.rollout=16 replay.capacity=64 "
                "net.hidden=none net.trunk=2 algo.batch=1",
                SPACES);
    Error err;
    RoundResult result;
    assert_ok(synthetic_run_make_round(&course->run, 0, &err), err);
    trainer_queue(course->run.trainer, course->run.segments);
    assert_ok(trainer_collect(course->run.trainer, &result, &err), err);
}

TEST(a_shifted_image_is_a_crop_of_the_padded_one) {
    const ImageShape shapes[] = {{4, 7, 9}, {5, 2, 4}, {3, 4, 2}, {1, 1, 6}};
    Course course;
    open_filled(&course);
    Drawn plain = draw(&course, 0, 5), shifted = draw(&course, PAD, 5);
    int64_t at = 0;
    for (int row = 0; row < 2 * ROWS; row++) {
        Shift shift = shifted.shifts[row];
        assert_true(abs(shift.down) <= PAD && abs(shift.right) <= PAD);
        for (int f = 0; f < COUNT_OF(shapes); at += image_size(shapes[f++]))
            for (int c = 0; c < shapes[f].channels; c++)
                check_channel(shifted.obs + at + c, plain.obs + at + c, shapes[f], shift,
                              SPACES.fields[f].type == FIELD_U8 ? 0.5f : 0.0f);
    }
    free(plain.obs);
    free(shifted.obs);
    free(shifted.shifts);
    course_close(&course);
}

static int place_of(Shift shift) { return (shift.down + PAD) * PLACES + shift.right + PAD; }

// Each count has a mean of 160, and a std of about 12.
TEST(shifts_are_even_and_an_observation_and_its_successor_draw_apart) {
    enum { UPDATES = 10, MEAN = UPDATES * 2 * ROWS / (PLACES * PLACES) };
    Course course;
    open_filled(&course);
    int counts[PLACES * PLACES] = {0}, alike = 0;
    for (int update = 0; update < UPDATES; update++) {
        Drawn drawn = draw(&course, PAD, update);
        for (int row = 0; row < 2 * ROWS; row++) {
            counts[place_of(drawn.shifts[row])]++;
            alike +=
                place_of(drawn.shifts[row]) == place_of(drawn.shifts[(row + ROWS) % (2 * ROWS)]);
        }
        free(drawn.obs);
        free(drawn.shifts);
    }
    for (int i = 0; i < COUNT_OF(counts); i++) assert_in_range(counts[i], MEAN - 45, MEAN + 45);
    assert_in_range(alike, MEAN - 60, MEAN + 60);
    course_close(&course);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shifted_image_is_a_crop_of_the_padded_one),
        cmocka_unit_test(shifts_are_even_and_an_observation_and_its_successor_draw_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
