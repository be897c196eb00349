// TensorBoard's files. tests/python/test_tensorboard.c gives them to TensorBoard itself.
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/text.h"
#include "learner/report/event_record.h"
#include "learner/report/events.h"
#include "learner/run/run_dir.h"
#include "tests/support/testing.h"

static const Metrics metrics = {3, {{"steps", 300, true}, {"a", 0, false}, {"none", NAN, false}}};

static Path event_file(const char *run, const char *folder, int number) {
    char name[128];
    text_format(name, sizeof name, "%s/%s/events.out.tfevents.rondo.%09d", run, folder, number);
    return scratch_path(name);
}

// The step of each record. Nothing may follow them.
static const char *steps_in(Path path) {
    static char text[1024];
    FILE *file = fopen(path.text, "re");
    assert_non_null(file);
    long end = 0;
    text[0] = '\0';
    for (uint64_t step; event_read_step(&step, file); end = ftell(file))
        text_format(text + strlen(text), sizeof text - strlen(text), " %d", (int)step);
    assert_true(feof(file) && ftell(file) == end);
    assert_int_equal(fclose(file), 0);
    return text;
}

// Resumes from a checkpoint that knows of these steps, and writes every tenth up to `until`.
static void resume(const char *run, int trained, int evaluated, int until) {
    RunStats run_stats = {.run.steps = trained + 5, .line.steps = 5, .latest.steps = evaluated};
    Events events = {0};
    Error err;
    assert_ok(events_open(&events, test_folder(scratch_path(run).text), &run_stats, &err), err);
    for (int step = trained + 10; step <= until; step += 10)
        assert_ok(events_append(&events, JSONL_LOG_METRICS, step, &metrics, &err), err);
    for (int step = evaluated + 10; step <= until; step += 10)
        assert_ok(events_append(&events, JSONL_LOG_EVALUATIONS, step, &metrics, &err), err);
    events_sync(test_folder(scratch_path(run).text));
    events_close(&events);
}

// As TensorBoard's own crc32c computes them.
TEST(the_checksum_is_crc32c) {
    uint8_t bytes[32] = {0};
    assert_int_equal(crc32c("123456789", 9), 0xE3069283);
    assert_int_equal(crc32c(bytes, sizeof bytes), 0x8A9136AA);
    memset(bytes, 0xFF, sizeof bytes);
    assert_int_equal(crc32c(bytes, sizeof bytes), 0x62A8AB43);
}

// The bytes are those that TensorBoard's RecordWriter gives.
TEST(a_record_is_framed_as_tensorboard_frames_it) {
    Buffer out = {0};
    event_add_record(&out, "123456789", 9);
    assert_int_equal(out.size, 25);
    assert_memory_equal(out.data,
                        "\x09\0\0\0\0\0\0\0\x37\xf9\x71\x39"
                        "123456789\xe5\xb0\x8a\xc7",
                        25);
    buffer_free(&out);
}

TEST(a_zero_is_written_and_a_missing_metric_is_not) {
    static const char event[] = "\x09\0\0\0\0\0\0\xf0\x3f" // the time, 1.0
                                "\x10\xac\x02"             // the step, 300
                                "\x2a\x0c\x0a\x0a"         // a summary of one value
                                "\x0a\x03g/a\x15\0\0\0\0"; // its tag, and 0.0f
    Buffer out = {0};
    event_add_scalars(&out, 1, 300, "g", &metrics);
    assert_int_equal(out.size, 16 + sizeof event - 1);
    assert_memory_equal(out.data + 12, event, sizeof event - 1);
    buffer_free(&out);
}

static bool reads(uint64_t *step, void *data, size_t bytes) {
    FILE *file = fmemopen(data, bytes, "r");
    assert_non_null(file);
    bool ok = event_read_step(step, file);
    assert_int_equal(fclose(file), 0);
    return ok;
}

TEST(any_step_reads_back_and_any_damage_is_seen) {
    for (int bit = 0; bit < 64; bit++) {
        Buffer out = {0};
        uint64_t written = 1ULL << bit, step = 0;
        event_add_scalars(&out, 1, written, "g", &metrics);
        assert_true(reads(&step, out.data, out.size) && step == written);
        for (size_t at = 1; at < out.size; at++) {
            assert_false(reads(&step, out.data, at));
            ((uint8_t *)out.data)[at] ^= 1 << bit % 8;
            assert_false(reads(&step, out.data, out.size));
            ((uint8_t *)out.data)[at] ^= 1 << bit % 8;
        }
        buffer_free(&out);
    }
}

// A file starts with its version, at step 0, and a restart at the first step that it may hold.
TEST(a_resume_cuts_each_folder_back_to_its_own_last_line) {
    resume("cut", 0, 0, 40);
    resume("cut", 30, 10, 50);
    assert_string_equal(steps_in(event_file("cut", ".", 1)), " 0 1 10 20 30");
    assert_string_equal(steps_in(event_file("cut", ".", 2)), " 0 31 40 50");
    assert_string_equal(steps_in(event_file("cut", "eval", 1)), " 0 1 10");
    assert_string_equal(steps_in(event_file("cut", "eval", 2)), " 0 11 20 30 40 50");

    resume("cut", 20, 0, 30); // from an older checkpoint
    assert_string_equal(steps_in(event_file("cut", ".", 1)), " 0 1 10 20");
    assert_string_equal(steps_in(event_file("cut", ".", 2)), " 0");
    assert_string_equal(steps_in(event_file("cut", ".", 3)), " 0 21 30");
    assert_string_equal(steps_in(event_file("cut", "eval", 1)), " 0");
}

TEST(a_torn_record_is_removed) {
    resume("torn", 0, 0, 20);
    FILE *file = fopen(event_file("torn", ".", 1).text, "ae");
    assert_true(file && fputs("\x20", file) >= 0 && fclose(file) == 0);
    resume("torn", 20, 20, 30);
    assert_string_equal(steps_in(event_file("torn", ".", 1)), " 0 1 10 20");
}

TEST(a_new_run_is_refused_where_only_event_files_are_left) {
    resume("left", 0, 0, 20);
    const char *folders[] = {".", "eval"};
    RunDir dir = {0};
    Error err;
    for (int i = 0; i < COUNT_OF(folders); i++) {
        assert_false(run_dir_reserve(&dir, scratch_path("left").text, &err));
        assert_contains(err.text, "already holds a run (its TensorBoard files)");
        assert_int_equal(unlink(event_file("left", folders[i], 1).text), 0);
    }
    assert_ok(run_dir_reserve(&dir, scratch_path("left").text, &err), err);
    run_dir_close(&dir);
}

TEST(a_full_disk_is_named_and_leaves_only_whole_records) {
    Events events = {0};
    Error err;
    assert_ok(events_open(&events, test_folder(scratch_path("full").text), &(RunStats){0}, &err),
              err);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, usual.rlim_max}) == 0);
    int step = 10;
    while (step < 100 && events_append(&events, JSONL_LOG_METRICS, step, &metrics, &err))
        step += 10;
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_contains(err.text, "full/events.out.tfevents.rondo.000000001: File too large");
    assert_ok(events_append(&events, JSONL_LOG_METRICS, 99, &metrics, &err), err);
    events_close(&events);
    assert_string_equal(steps_in(event_file("full", ".", 1)), " 0 1 10 20 99");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_crc32c),
        cmocka_unit_test(a_record_is_framed_as_tensorboard_frames_it),
        cmocka_unit_test(a_zero_is_written_and_a_missing_metric_is_not),
        cmocka_unit_test(any_step_reads_back_and_any_damage_is_seen),
        cmocka_unit_test(a_resume_cuts_each_folder_back_to_its_own_last_line),
        cmocka_unit_test(a_torn_record_is_removed),
        cmocka_unit_test(a_new_run_is_refused_where_only_event_files_are_left),
        cmocka_unit_test(a_full_disk_is_named_and_leaves_only_whole_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
