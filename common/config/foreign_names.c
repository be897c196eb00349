#include "common/config/foreign_names.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/word_list.h"

// Keys that tell one kind of algorithm from the others.
#define ON_POLICY .beside = "algo.epochs"
#define OFF_POLICY .beside = "replay.start"
#define SAC .beside = "algo.learn_temperature"

// clang-format off
const ForeignName foreign_names[] = {
    {"total_timesteps n_timesteps", .key = "run.steps"},
    {"n_envs num_envs", "run.envs", .note = "A run has run.shards times that many"},
    {"n_steps", "run.rollout", ON_POLICY},
    {"num_steps", .key = "run.rollout"},
    {"seed", .key = "run.seed"},
    {"device cuda", "run.device", .note = "It is auto, cpu, cuda or cuda:N"},
    {"env_id", "env.name", .note = "Write Gymnasium's ids as in gym:CartPole-v1"},
    {"frame_stack", .key = "env.history"},
    {"env_wrapper", "env.wrappers", .note = "It is for Gymnasium's environments, and has commas between the wrappers"},
    {"eval_freq", "eval.every", .note = "It counts the steps of all environments together"},
    {"eval_episodes n_eval_episodes", .key = "eval.episodes"},

    {"learning_rate policy_lr", .key = "algo.lr"},
    {"anneal_lr", "algo.lr_schedule", .note = "Set it to linear, and algo.lr_end to 0"},
    {"gamma", .key = "algo.gamma"},
    {"batch_size", "algo.batch", "It is a minibatch; CleanRL's batch_size is a whole round", ON_POLICY},
    {"batch_size minibatch_size", .key = "algo.batch"},
    {"max_grad_norm", .key = "algo.clip_norm"},
    {"normalize", "algo.normalize_observations", .note = "Rewards have algo.normalize_rewards"},
    {"norm_obs", .key = "algo.normalize_observations"},
    {"norm_reward", .key = "algo.normalize_rewards"},

    {"n_epochs update_epochs", .key = "algo.epochs"},
    {"num_minibatches", "algo.batch", "It is their size: a round's steps over their number", ON_POLICY},
    {"gae_lambda q_lambda", .key = "algo.lambda"},
    {"clip_range clip_coef", .key = "algo.clip"},
    {"clip_range_vf", "algo.value_clip",
     .note = "The loss is then the larger of the clipped and the unclipped one, as in CleanRL"},
    {"clip_vloss", "algo.value_clip", .note = "It is a distance: CleanRL's is that of algo.clip"},
    {"normalize_advantage norm_adv", "algo.normalize_advantages",
     .note = "It standardizes over the round, and not over each minibatch"},
    {"ent_coef", .key = "algo.entropy"},
    {"vf_coef", "algo.value_weight", .note = "It is Stable-Baselines3's number, and half of CleanRL's"},
    {"target_kl", .key = "algo.target_kl"},

    {"buffer_size", .key = "replay.capacity"},
    {"learning_starts", .key = "replay.start"},
    {"n_steps", .key = "algo.n_step"},
    {"train_freq train_frequency", "run.rollout",
     "Each environment takes that many steps for every algo.updates updates", OFF_POLICY},
    {"gradient_steps", "algo.updates",
     .note = "It counts those of a round, which has run.shards x run.envs x run.rollout steps"},
    {"tau", .key = "algo.tau"},
    {"target_update_interval target_network_frequency", "algo.target_every",
     .note = "It counts updates, and not steps"},
    {"target_update_interval target_network_frequency", "algo.tau",
     "The targets move by it after every update", SAC},
    {"exploration_fraction", "algo.epsilon_steps", .note = "Write 0.1 as 10%"},
    {"exploration_initial_eps start_e", .key = "algo.epsilon"},
    {"exploration_final_eps end_e", .key = "algo.epsilon_end"},

    {"q_lr", "algo.critic_lr", .note = "Unlike in CleanRL, the temperature keeps algo.lr"},
    {"n_critics", .key = "algo.critics"},
    {"policy_delay policy_frequency", .key = "algo.actor_every"},
    {"ent_coef alpha", "algo.temperature", "It stays there with algo.learn_temperature=false", SAC},
    {"alpha", .key = "replay.alpha"},
    {"autotune", .key = "algo.learn_temperature"},
    {"target_entropy", "algo.target_entropy", .note = "It is for each number of an action, and not their sum"},
    {"action_noise noise_std exploration_noise", "algo.noise",
     .note = "It is the std of Gaussian noise, where the actions' bounds are -1 and 1"},
    {"target_policy_noise policy_noise", .key = "algo.target_noise"},
    {"target_noise_clip noise_clip", .key = "algo.noise_clip"},

    {"net_arch policy_kwargs", "net.hidden",
     "It is a list of widths, and the critic's may differ by net.critic_hidden", .beside = "net.critic_hidden"},
    {"net_arch policy_kwargs", "net.hidden", .note = "It is a list of widths"},
    {"activation_fn", "net.activation", .note = "It is relu or tanh"},
    {"log_std_init", "net.deviation", .note = "It is the std itself, and not its logarithm"},
    {"ortho_init", "net.init", .note = "It is orthogonal or uniform"},
    {"lstm_hidden_size hidden_state_size rnn_hidden_size lstm_cell_size use_lstm use_rnn", "net.recurrent",
     .note = "Write it as net.recurrent=\"lstm 256\"; gru and mingru are the other cells"},
    {"n_lstm_layers shared_lstm enable_critic_lstm", "net.recurrent",
     .note = "There is one cell, such as \"lstm 256\", and the critic shares it"},
    {0},
};
// clang-format on

bool foreign_name_fits(const ForeignName *name, const Binding *bindings, int count) {
    return settings_find(bindings, count, name->key) &&
           (!name->beside || settings_find(bindings, count, name->beside));
}

const ForeignName *foreign_name_find(const Binding *bindings, int count, const char *given) {
    // CleanRL's flags have hyphens.
    char word[CONFIG_KEY_SIZE];
    const char *dot = strrchr(given, '.');
    text_copy(word, sizeof word, dot ? dot + 1 : given);
    for (char *c = word; *c; c++) *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));

    const ForeignName *first = NULL;
    for (const ForeignName *name = foreign_names; name->names; name++) {
        if (!word_is_listed(word, name->names, " ")) continue;
        if (foreign_name_fits(name, bindings, count)) return name;
        if (!first) first = name;
    }
    return first;
}
