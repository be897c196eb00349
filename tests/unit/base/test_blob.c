#include "common/base/blob.h"

#include "common/base/threads.h"
#include "tests/support/testing.h"

TEST(a_slice_keeps_its_whole_alive) {
    Blob *whole = blob_copy("abcdef", 6), *watched = blob_share(whole);
    assert_int_equal((uintptr_t)whole->data % 16, 0);
    Blob *slice = blob_slice(whole, whole->data + 1, 4),
         *inner = blob_slice(slice, slice->data + 1, 2);
    blob_release(&whole);
    blob_release(&slice);
    assert_null(slice);
    assert_int_equal(watched->owners, 2);
    assert_memory_equal(blob_data(inner), "cd", blob_size(inner));
    blob_release(&inner);
    assert_int_equal(watched->owners, 1);
    blob_replace(&watched, watched);
    assert_int_equal(watched->owners, 1);
    blob_replace(&watched, NULL);
    assert_null(watched);
}

TEST(null_is_the_empty_blob_and_too_much_is_refused) {
    assert_int_equal(blob_size(NULL), 0);
    assert_non_null(blob_data(NULL));
    assert_null(blob_share(NULL));
    assert_true(blob_hash(NULL) == 0x2d06800538d394c2); // XXH3 of no bytes
    assert_null(blob_try_new(SIZE_MAX - 8));
}

static void *share_and_release(void *blob) {
    for (int i = 0; i < 200000; i++) blob_release(&(Blob *){blob_share(blob)});
    return NULL;
}

TEST(threads_lose_no_owner) {
    Blob *blob = blob_copy("x", 1);
    pthread_t other;
    Error err;
    assert_ok(thread_start(&other, share_and_release, blob, &err), err);
    share_and_release(blob);
    thread_join(other);
    assert_int_equal(blob->owners, 1);
    blob_release(&blob);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_keeps_its_whole_alive),
        cmocka_unit_test(null_is_the_empty_blob_and_too_much_is_refused),
        cmocka_unit_test(threads_lose_no_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
