#include <stdlib.h>

#include "learner/state.h"
#include "tests/support/lazy_device.h"
#include "tests/support/testing.h"
#include "tests/support/training.h"

enum { BYTES = 6 };

// One piece on the host, and one in memory that the host cannot touch.
typedef struct {
    StateList list;
    int64_t counter;
    char *word;
} Pair;

static void pair_open(Pair *pair, int64_t counter, const char *word) {
    Device *device = lazy_device_open(1 << 12);
    *pair = (Pair){{.device = device}, counter, device->allocate(device, MEMORY_DEVICE, BYTES)};
    device->write(device, pair->word, word, BYTES);
    state_add(&pair->list, "counter", STATE_HOST, &pair->counter, sizeof pair->counter);
    state_add(&pair->list, "word", STATE_DEVICE, pair->word, BYTES);
}

static void pair_close(Pair *pair) { pair->list.device->close(pair->list.device); }

static void assert_holds(const Pair *pair, int64_t counter, const char *word) {
    char *found = fetch(pair->list.device, pair->word, BYTES);
    assert_int_equal(pair->counter, counter);
    assert_string_equal(found, word);
    free(found);
}

static Buffer saved_pair(int64_t counter, const char *word) {
    Pair pair;
    Buffer saved = {0};
    pair_open(&pair, counter, word);
    state_save(&pair.list, &saved);
    pair_close(&pair);
    return saved;
}

TEST(loading_restores_what_was_saved) {
    Buffer saved = saved_pair(7, "seven");
    Pair pair;
    Error err;
    pair_open(&pair, 3, "three");
    assert_ok(state_load(&pair.list, saved.data, saved.size, &err), err);
    assert_holds(&pair, 7, "seven");
    pair_close(&pair);
    buffer_free(&saved);
}

TEST(the_hash_sees_every_piece_and_queued_work) {
    Pair pair;
    pair_open(&pair, 7, "seven");
    uint64_t hash = state_hash(&pair.list);
    pair.counter = 8;
    assert_true(state_hash(&pair.list) != hash);
    pair.counter = 7;
    assert_true(state_hash(&pair.list) == hash);
    pair.list.device->copy(pair.list.device, pair.word, pair.word + 1, 1);
    assert_true(state_hash(&pair.list) != hash);
    pair_close(&pair);
}

TEST(a_cut_state_is_refused_and_changes_nothing) {
    Buffer saved = saved_pair(7, "seven");
    Pair pair;
    Error err;
    pair_open(&pair, 3, "three");
    for (size_t i = 0; i < saved.size; i++) {
        assert_false(state_load(&pair.list, saved.data, i, &err));
        assert_contains(err.text, "damaged");
    }
    assert_holds(&pair, 3, "three");
    pair_close(&pair);
    buffer_free(&saved);
}

static void assert_refused(const StateList *list, const Buffer *saved, const char *reason) {
    Error err;
    assert_false(state_load(list, saved->data, saved->size, &err));
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, reason);
}

TEST(another_list_is_refused_by_name_and_changes_nothing) {
    Buffer saved = saved_pair(7, "seven");
    Pair pair;
    pair_open(&pair, 3, "three");
    StateList smaller = pair.list, renamed = pair.list, shorter = pair.list, longer = pair.list;
    smaller.pieces[1].bytes--;
    renamed.pieces[1].name[0] = 'l';
    shorter.count--;
    state_add(&longer, "extra", STATE_HOST, &pair.counter, 1);
    assert_refused(&smaller, &saved, "word has 6 bytes");
    assert_refused(&renamed, &saved, "no lord");
    assert_refused(&shorter, &saved, "more than");
    assert_refused(&longer, &saved, "no extra");
    assert_holds(&pair, 3, "three");
    pair_close(&pair);
    buffer_free(&saved);
}

static Tensors two_tensors(const char *first, int rows, const char *second) {
    Tensors tensors = {0};
    tensors_add(&tensors, first, (Tensor){.rank = 2, .shape = {rows, 6 / rows}});
    tensors_add(&tensors, second, (Tensor){.rank = 2, .shape = {2, 3}});
    return tensors;
}

// All these layouts have the same size.
TEST(tensors_are_matched_by_name_and_shape) {
    Tensors layout = two_tensors("a", 2, "b");
    float values[2][TENSOR_ALIGNMENT] = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}};
    const float swapped[2][TENSOR_ALIGNMENT] = {{7, 8, 9, 10, 11, 12}, {1, 2, 3, 4, 5, 6}};
    StateList list = {.device = lazy_device_open(1 << 12)};
    float *array = list.device->allocate(list.device, MEMORY_DEVICE, sizeof values);
    list.device->write(list.device, array, values, sizeof values);
    state_add_tensors(&list, "q", array, &layout);
    Buffer saved = {0};
    state_save(&list, &saved);

    layout = two_tensors("a", 3, "b");
    assert_refused(&list, &saved, "q/a has the shape [2, 3], and this run needs [3, 2]");
    layout = two_tensors("b", 2, "c");
    assert_refused(&list, &saved, "no q/c");
    layout = two_tensors("b", 2, "a");
    Error err;
    assert_ok(state_load(&list, saved.data, saved.size, &err), err);
    list.device->read(list.device, values, array, sizeof values);
    assert_memory_equal(values, swapped, sizeof values);
    list.device->close(list.device);
    buffer_free(&saved);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_restores_what_was_saved),
        cmocka_unit_test(the_hash_sees_every_piece_and_queued_work),
        cmocka_unit_test(a_cut_state_is_refused_and_changes_nothing),
        cmocka_unit_test(tensors_are_matched_by_name_and_shape),
        cmocka_unit_test(another_list_is_refused_by_name_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
