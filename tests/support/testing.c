#include "tests/support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"

static Path scratch;
static pid_t owner;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    if (getpid() == owner) nftw(scratch.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

Path scratch_path(const char *name) {
    if (!owner) {
        const char *temporary = getenv("TMPDIR");
        scratch = path_join(temporary ? temporary : "/tmp", "rondo-test-XXXXXX");
        CHECK(mkdtemp(scratch.text));
        owner = getpid();
        CHECK(atexit(remove_scratch) == 0);
    }
    return path_join(scratch.text, name);
}

const Folder *test_folder(const char *path) {
    static Folder folders[64];
    static int count;
    for (int i = 0; i < count; i++)
        if (text_equal(folders[i].path.text, path)) return &folders[i];
    Error err;
    CHECK(count < COUNT_OF(folders) && directory_make(path, &err) &&
          folder_open(&folders[count], path, &err));
    return &folders[count++];
}
