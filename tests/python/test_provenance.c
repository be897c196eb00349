// A run records what its Python environment is made of, and notices a change.
#include <signal.h>

#include "tests/support/probe.h"

#define IN(folder) "env -C " folder " PYTHONPATH=site:src "
#define TASK "env.name=gym:task:Task " SHORT_RUN " run.steps=512"
#define ALLOWED " --allow-env gym:task:Task"

static void lay_out(const char *folder) {
    run_expecting(0, "sh '" SOURCE_DIR "/tests/python/lay_out_project.sh' %s", folder);
}

static bool is_repeatable(const char *run) {
    return strstr(run_expecting(0, "cat %s/summary.json", run), "\"repeatable\": true");
}

TEST(a_change_stops_a_resume_and_an_evaluation_until_it_is_allowed) {
    lay_out("here");
    run_expecting(0, IN("here") "rondo train " TASK " --run-dir run");

    run_expecting(0, "mv here moved");
    run_expecting(0, "sed -i s/1.0/2.0/ moved/site/unused-1.0.dist-info/METADATA");
    run_expecting(0, "sed -i 's/$/\\r/' moved/task.py");
    run_expecting(0, IN("moved") "rondo train --run-dir run run.steps=768" ALLOWED);
    assert_true(is_repeatable("moved/run"));

    run_expecting(0, "sed -i s/5/500/ moved/rare.py moved/src/rules/__init__.py");
    run_expecting(0, "sed -i s/1.0/1.1/ moved/site/physics-1.0.dist-info/METADATA");
    run_expecting(0, "cp moved/run/policy.safetensors moved/copy.safetensors");
    const char *changes =
        "physics is 1.1 and was 1.0, the module rare has other source, the module "
        "rules has other source; undo that, or add --allow-changed-env";
    assert_contains(run_expecting(2, IN("moved") "rondo train --run-dir run" ALLOWED), changes);
    assert_contains(run_expecting(2, IN("moved") "rondo eval copy.safetensors" ALLOWED), changes);
    run_expecting(0, IN("moved") "rondo eval run --episodes 1 --allow-changed-env" ALLOWED);

    run_expecting(
        0, IN("moved") "rondo train --run-dir run run.steps=1024 --allow-changed-env" ALLOWED);
    assert_false(is_repeatable("moved/run"));
    run_expecting(0, IN("moved") "rondo eval run --episodes 1" ALLOWED);
}

TEST(an_actor_with_other_source_is_refused_and_so_is_an_edit_during_the_run) {
    lay_out("first");
    lay_out("second");
    run_expecting(0, "sed -i s/5/500/ second/rare.py");
    Address address = unique_address();
    Process learner = process_start("learner " TASK " run.steps=1e9 --listen %s", address.text);
    Process actor =
        process_start(IN("first") "actor --threads 1 --connect %s" ALLOWED, address.text);
    process_await_said(&learner, "joined", 1);
    assert_contains(run_expecting(2, IN("second") "actor --connect %s" ALLOWED, address.text),
                    "the module rare has other source");

    run_expecting(0, "cp second/rare.py first");
    pid_t children[2];
    assert_int_equal(process_children(&actor, "python", children, COUNT_OF(children)), 1);
    assert_int_equal(kill(children[0], SIGKILL), 0);
    process_expect(&learner, 1);
    assert_contains(process_output(&learner), "rare changed while Rondo was running");
    process_kill(&actor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_stops_a_resume_and_an_evaluation_until_it_is_allowed),
        cmocka_unit_test(an_actor_with_other_source_is_refused_and_so_is_an_edit_during_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
