// make install, make uninstall and make deb, all inside the scratch directory.
#include <stdlib.h>

#include "tests/support/process.h"

// `-o all` takes the programs as they are.
#define MAKE "-u MAKEFLAGS make -s -C '" SOURCE_DIR "' -o all BUILD='" BUILD_DIR "' "
#define STAGED "DESTDIR=\"$PWD/a stage\" PREFIX=\"/o'pt/my tools\""
#define TOP "\"$PWD/a stage/o'pt/my tools\""
#define BRIEF "snake run.steps=512 run.device=cpu run.threads=1 eval.episodes=1"

static int install(void **state) {
    (void)state;
    run_expecting(0, MAKE "install " STAGED);
    run_expecting(0, "ln -s " TOP " top");
    return 0;
}

TEST(rondo_finds_its_own_programs_whatever_the_path_holds) {
    assert_string_equal(run_expecting(0, "LC_ALL=C ls top/bin"), "actor\nlearner\nrondo\n");
    run_expecting(0, "mkdir others");
    run_expecting(0, "ln -s /bin/false others/learner");
    run_expecting(0, "ln -s /bin/false others/actor");
    run_expecting(0, "PATH=\"$PWD/others\":" TOP "/bin rondo train " BRIEF);
    run_expecting(0, "top/bin/rondo eval --episodes 1");
}

TEST(learner_and_actor_train_from_the_path) {
    Address address = unique_address();
    Process learner = process_start("PATH=" TOP "/bin learner " BRIEF " --listen %s", address.text);
    process_await_said(&learner, "start each with: actor --connect", 1);
    run_expecting(0, "PATH=" TOP "/bin actor --threads 1 --connect %s", address.text);
    process_expect(&learner, 0);
}

TEST(another_program_of_the_same_name_is_not_replaced) {
    run_expecting(0, "mkdir -p theatre/bin");
    run_expecting(0, "touch theatre/bin/actor");
    assert_contains(run_expecting(2, MAKE "install PREFIX=\"$PWD/theatre\""), "theatre/bin/actor");
    assert_string_equal(run_expecting(0, "find theatre -mindepth 1 ! -type l"),
                        "theatre/bin\ntheatre/bin/actor\n");
}

// An empty file stands in for it: the error shows which file was tried.
TEST(the_cuda_back_end_is_installed_where_the_programs_look) {
    run_expecting(0, "mkdir -p gpu-build/lib/rondo");
    run_expecting(0, "ln -s '" BUILD_DIR "/bin' '" BUILD_DIR "/include' gpu-build");
    run_expecting(0, "touch gpu-build/lib/rondo/librondo_cuda.so");
    run_expecting(0, MAKE "install BUILD=\"$PWD/gpu-build\" PREFIX=\"$PWD/gpu\"");
    Process selftest = process_start("gpu/bin/rondo selftest");
    assert_int_not_equal(process_wait(&selftest), 0);
    assert_contains(process_output(&selftest), "/gpu/lib/rondo/librondo_cuda.so: file too short");

    run_expecting(0, "rm gpu-build/lib/rondo/librondo_cuda.so");
    run_expecting(0, MAKE "install BUILD=\"$PWD/gpu-build\" PREFIX=\"$PWD/gpu\"");
    run_expecting(1, "test -e gpu/lib/rondo/librondo_cuda.so");
}

TEST(a_plug_in_builds_with_pkg_config) {
    run_expecting(0, MAKE "install PREFIX=\"$PWD/it's here\"");
    run_expecting(0, "PKG_CONFIG_PATH=\"$PWD/it's here/share/pkgconfig\" sh -c 'eval \"cc -shared "
                     "-fPIC $(pkg-config --cflags rondo) -o catch.so "
                     "top/share/doc/rondo/docs/examples/catch.c\"'");
    run_expecting(0, "top/bin/rondo check-env ./catch.so --steps 20");
    assert_null(strstr(run_expecting(0, "cat top/share/pkgconfig/rondo.pc"), "stage"));
}

TEST(the_man_pages_render_without_a_warning) {
    assert_string_equal(run_expecting(0, "find top/share/man/man1 -type f "
                                         "-exec groff -man -Tutf8 -ww -z {} ';'"),
                        "");
    const char *cases[][2] = {{"rondo", "rondo-check-env(1)"},
                              {"rondo-eval", "rondo-eval - score a trained policy"},
                              {"rondo-eval", "--trades FILE.csv"},
                              {"rondo-train", "cartpole-ppo"},
                              {"rondo-settings", "run.seed = 1"},
                              {"rondo-settings", "2^63-1"},
                              {"rondo-record", "-o, --output FILE"},
                              {"learner", " learner [PRESET"},
                              {"actor", " actor [OPTION ...]"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_contains(
            run_expecting(0, "groff -man -Tascii -P-cbu top/share/man/man1/%s.1", cases[i][0]),
            cases[i][1]);
}

TEST(completion_completes) {
    run_expecting(0, "touch pendulum-t.ini");
    run_expecting(0, "bash -ec 'for name in rondo learner actor; do complete -r; "
                     ". top/share/bash-completion/completions/$name; complete -p $name; done'");
    const char *cases[][2] = {{"rondo che", "check-env"},
                              {"rondo eval --epi", "--episodes"},
                              {"top/bin/rondo train cartpole-p", "cartpole-ppo"},
                              {"rondo train pendulum-t", "pendulum-td3 pendulum-t.ini"},
                              {"rondo train snake run.seed=1 run.sha", "run.shards="},
                              {"rondo train algo.name=imp", "impala"},
                              {"rondo train run.graphs=", "true false"},
                              {"rondo train --run-dir cartpole-p", ""},
                              {"rondo eval run.sha", ""},
                              {"rondo check-env acro", "acrobot"},
                              {"rondo bench ge", "gemm"},
                              {"rondo record -o", "-o"},
                              {"rondo record env.fe", "env.fee= env.features="},
                              {"rondo record -o env.fe", ""},
                              {"learner cartpole-p", "cartpole-ppo"},
                              {"actor --conn", "--connect"},
                              {"rondo nonsense ", ""}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            run_expecting(0,
                          "bash -uc '. top/share/bash-completion/completions/rondo; COMP_LINE=$0 "
                          "COMP_POINT=${#0} COMP_WORDBREAKS==; _rondo; printf %%s "
                          "\"${COMPREPLY[*]}\"' '%s'",
                          cases[i][0]),
            cases[i][1]);
}

TEST(uninstall_leaves_only_what_is_not_ours) {
    run_expecting(0, "mkdir -p 'used place/bin' 'used place/share/man/man1'");
    run_expecting(0, "touch 'used place/share/man/man1/rondo-music.1'");
    run_expecting(0, "find 'used place' -fprint before");
    for (int i = 0; i < 2; i++) run_expecting(0, MAKE "install PREFIX=\"$PWD/used place\"");
    run_expecting(0, "HOME=\"$PWD\" env " MAKE "uninstall 'PREFIX=~/used place/'");
    run_expecting(0, "find 'used place' -fprint after");
    run_expecting(0, "cmp before after");
    assert_contains(run_expecting(2, MAKE "uninstall PREFIX=\"$PWD/used place\""), "nothing in");
    assert_contains(run_expecting(2, MAKE "install DESTDIR=\"$PWD/\" PREFIX=usr"), "absolute");
}

TEST(the_package_names_its_libraries_and_trains_when_unpacked) {
    if (!file_exists("/usr/bin/dpkg-shlibdeps")) skip();
    run_expecting(0, "sh -c 'cd \"$0\" && sh tools/make/install/deb.sh \"$@\"' '" SOURCE_DIR
                     "' '" BUILD_DIR "' \"$PWD\"");
    const char *depends = run_expecting(0, "dpkg-deb --field rondo_*.deb Depends");
    assert_contains(depends, "libc6 (>= ");
    assert_contains(depends, "libzmq5");
    assert_null(strstr(depends, "cublas"));
    run_expecting(0, "dpkg-deb --extract rondo_*.deb unpacked");
    run_expecting(0, "unpacked/usr/bin/rondo train " BRIEF);
    run_expecting(0, "gzip -t unpacked/usr/share/man/man1/rondo.1.gz");
}

int main(void) {
    // It would send the installs out of the scratch directory.
    CHECK(unsetenv("DESTDIR") == 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rondo_finds_its_own_programs_whatever_the_path_holds),
        cmocka_unit_test(learner_and_actor_train_from_the_path),
        cmocka_unit_test(another_program_of_the_same_name_is_not_replaced),
        cmocka_unit_test(the_cuda_back_end_is_installed_where_the_programs_look),
        cmocka_unit_test(a_plug_in_builds_with_pkg_config),
        cmocka_unit_test(the_man_pages_render_without_a_warning),
        cmocka_unit_test(completion_completes),
        cmocka_unit_test(uninstall_leaves_only_what_is_not_ours),
        cmocka_unit_test(the_package_names_its_libraries_and_trains_when_unpacked),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
