#include "learner/parts/q_learning.h"

bool q_learning_check_actions(const char *algorithm, const ActionSpace *actions, Error *err) {
    if (actions->continuous)
        return bad_input(err,
                         "%s needs discrete actions, and this environment's are continuous; "
                         "start from the preset sac or ppo",
                         algorithm);
    if (actions->count != 1)
        return bad_input(err,
                         "%s makes one choice at each step, and this environment needs %d; "
                         "start from the preset ppo",
                         algorithm, actions->count);
    return true;
}
