// The sizes of drq-original, from its plan alone.
#include "learner/algo/drq/drq.h"
#include "tests/support/testing.h"
#include "tools/workload/synthetic.h"
#include "tools/workload/workload.h"

static const Spaces SPACES = PIXEL_SPACES(84, 84);

static Plan plan_original(Experiment *experiment) {
    Arguments arguments = {.items = {{.value = "drq-original"}}, .count = 1};
    Error err;
    Plan plan;
    assert_ok(experiment_load(experiment, &arguments, &err), err);
    assert_ok(experiment->algorithm->plan(&plan, experiment->algorithm_config, &experiment->shape,
                                          &SPACES, &err),
              err);
    return plan;
}

// Without the padding between them.
static int64_t parameters(const Tensor *tensors, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) sum += tensors[i].count;
    return sum;
}

static int64_t net_parameters(const NetSpec *spec) {
    Tensors tensors = net_model(spec, (ModelInit){0}).tensors;
    return parameters(tensors.items, tensors.count);
}

TEST(it_has_the_parameters_of_the_papers_network) {
    Experiment experiment;
    Plan plan = plan_original(&experiment);
    const DrqConfig *drq = experiment.algorithm_config;
    const OffPolicyConfig *config = &drq->common;
    NetSpec trunk = drq_trunk(drq, &plan.policy.encoder), heads;
    Error err;
    assert_ok(
        critics_plan(&heads, &config->critics, &config->net, net_outputs(&trunk), &SPACES, &err),
        err);
    Tensors policy = policy_tensors(&plan.policy);
    assert_int_equal(parameters(policy.items, policy.count), 30368 + 3062999);
    assert_int_equal(parameters(policy.items, policy.count) + net_parameters(&trunk) +
                         net_parameters(&heads),
                     7261263);
    experiment_free(&experiment);
}

// An episode of 500 steps has 501 frames.
TEST(its_replay_holds_each_frame_once) {
    Experiment experiment;
    Plan plan = plan_original(&experiment);
    Replay replay;
    Error err;
    assert_ok(replay_init(&replay, NULL, &SPACES, &experiment.shape, plan.replay_steps,
                          plan.lookahead, &err),
              err);
    assert_int_equal(plan.replay_steps, 1000000);
    double for_a_step = replay_ring_bytes(&replay) / (double)plan.replay_steps * 501 / 500;
    assert_in_range(for_a_step, 84 * 84 * 3, 21500);
    experiment_free(&experiment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_the_parameters_of_the_papers_network),
        cmocka_unit_test(its_replay_holds_each_frame_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
