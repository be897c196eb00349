#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actor/rollout/evaluator.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/policy/heads.h"
#include "tools/envs/extras.h"
#include "tools/play/typed_move.h"
#include "tools/rondo/commands.h"

static const Option play_options[] = {
    {"side", "first|second", "your side (default: first)"},
    {"sample", NULL, "the policy samples its moves, and is not greedy"},
    {"seed", "N", "picks the episode, and the samples (default: 1)"},
    LATEST_OPTION,
    ALLOW_ENV_OPTION,
    PYTHON_OPTION,
    TIMEOUT_OPTION,
    ALLOW_CHANGED_ENV_OPTION,
    {0},
};

const Command play_command = {
    .name = "rondo play",
    .usage = "[DIR | FILE.safetensors] [env.key=value ...]",
    .summary = "Plays one game of two players against you. Type a move's number, or q to quit.\n"
               "The default is the newest run under ./runs.",
    .options = play_options,
};

typedef struct {
    const Task *task;
    const Spaces *spaces; // the policy's, which hide a critic's state
    EnvRunner *runner;
    Behavior behavior;
    int side;       // the person's
    int first_move; // the number by which the person knows action 0
    bool *quit;
} PlayTable;

static void print_position(const PlayTable *table) {
    const EnvExtras *extras = env_extras(table->task->env);
    if (!extras->print_position) return;
    void *vector = env_runner_vector(table->runner);
    Buffer text = {0};
    extras->print_position(&text, table->task->pixels ? pixels_inner_vector(vector) : vector);
    printf("\n%s\n", text.data);
    buffer_free(&text);
}

// The person's turn -------------------------------------------------------------------------------

// What the policy would see on that side, for a game that has no text of its own.
static void print_observation(const PolicyBatch *batch, const Spaces *spaces) {
    enum { MOST_NUMBERS = 1024 };
    for (int f = 0; f < spaces->field_count; f++) {
        const Field *field = &spaces->fields[f];
        int size = field_frame_size(field), line = field->rank > 1 ? size / field->shape[0] : size;
        int cell = field->rank > 2 ? field->shape[field->rank - 1] : 1;
        int64_t newest = (((int64_t)batch->rows[0] + 1) * field->history - 1) * size;
        printf("%s:%s\n", field->name, size > MOST_NUMBERS ? " too large to print" : "");
        for (int i = 0; size <= MOST_NUMBERS && i < size; i++) {
            float value = field->type == FIELD_U8
                              ? (float)((const uint8_t *)batch->frames[f])[newest + i]
                              : ((const float *)batch->frames[f])[newest + i];
            printf("%s%g%s", i % cell ? "," : "  ", value, (i + 1) % line ? "" : "\n");
        }
    }
}

static void prompt(const PlayTable *table, const uint8_t *mask, int choices) {
    enum { MOST_LISTED = 16 };
    int allowed = 0;
    for (int i = 0; i < choices; i++) allowed += !mask || mask[i];
    bool listed = allowed <= MOST_LISTED || (mask && !env_extras(table->task->env)->print_position);
    printf("your move (");
    for (int i = 0, shown = 0; listed && i < choices; i++)
        if (!mask || mask[i]) printf("%s%d", shown++ ? " " : "", table->first_move + i);
    if (!listed) printf("%d to %d", table->first_move, table->first_move + choices - 1);
    printf("): ");
    (void)fflush(stdout);
}

static bool ask_person(const void *context, const PolicyBatch *batch, Error *err) {
    const PlayTable *table = context;
    const Spaces *spaces = table->spaces;
    int row = batch->rows[0], choices = spaces->actions.choices[0];
    const uint8_t *mask = spaces->actions.masked ? batch->mask + (ptrdiff_t)row * choices : NULL;
    print_position(table);
    if (!env_extras(table->task->env)->print_position) print_observation(batch, spaces);
    for (;;) {
        TypedMove move;
        prompt(table, mask, choices);
        bool typed = typed_move_read(&move, stdin, table->first_move, choices);
        if (!typed || !isatty(STDIN_FILENO)) puts(move.text); // as a terminal echoes
        if (!typed) return failure(err, "the input ended before the game did");
        *table->quit = move.quits;
        if (*table->quit) return false;
        if (move.action < 0) {
            printf("\"%s\" is not a move; type a number from %d to %d, or q to quit\n", move.text,
                   table->first_move, table->first_move + choices - 1);
        } else if (mask && !mask[move.action]) {
            printf("%s is not allowed now\n", move.text);
        } else {
            ((int32_t *)batch->actions)[row] = move.action;
            return true;
        }
    }
}

// The game ----------------------------------------------------------------------------------------

static bool ask_policy(const void *context, const PolicyBatch *batch, Error *err) {
    const PlayTable *table = context;
    Chooser policy = chooser_of(&table->behavior);
    if (!policy.choose(policy.context, batch, err)) return false;
    int32_t action = ((const int32_t *)batch->actions)[batch->rows[0]];
    printf("the policy plays %d\n", table->first_move + action);
    return true;
}

static bool play_game(const PlayTable *table, uint64_t seed, Error *err) {
    EnvRunner *runner = table->runner;
    uint64_t key =
        evaluator_episode_seed(&(EvaluatorSetup){.seed = seed, .purpose = RONDO_TEST}, 0);
    env_runner_plan(runner, 0, 0, key);
    env_runner_give_opponent(runner, 0, table->side);
    if (!env_runner_reset(runner, err)) return false;
    for (const Episode *episode = env_runner_episodes(runner); episode->due;) {
        env_runner_set_draws(runner, 0, rng_bits(key, RNG_EXPLORE, 0, episode->length));
        if (!env_runner_step_against(runner, (Chooser){ask_policy, table},
                                     (Chooser){ask_person, table}, err))
            return *table->quit;
    }
    print_position(table);
    double yours = env_runner_agent_return(runner, 0, table->side);
    double other = env_runner_agent_return(runner, 0, 1 - table->side);
    printf("%s (returns: yours %g, the policy's %g)\n",
           yours > other   ? "you win"
           : yours < other ? "you lose"
                           : "a draw",
           yours, other);
    return true;
}

static bool check_game(const Task *task, Error *err) {
    const RondoActions *actions = &task->spec.actions;
    if (task->spec.agents != SIDES)
        return bad_input(err, "a game needs two agents, and %s has %u; rondo watch shows a policy",
                         task->env->name, task->spec.agents);
    return (actions->kind == RONDO_DISCRETE && actions->count == 1) ||
           bad_input(err, "a move must be one choice, and the actions of %s are %s",
                     task->env->name,
                     actions->kind == RONDO_DISCRETE ? "several choices" : "continuous");
}

static bool read_side(int *side, const Arguments *arguments, Error *err) {
    const char *given = options_get(arguments, "side");
    *side = given && text_equal(given, side_names[1]);
    return !given || text_equal(given, side_names[*side]) ||
           bad_input(err, "--side must be first or second, not \"%.80s\"", given);
}

static bool sit_down(PlayTable *table, const Trained *trained, Error *err) {
    table->task = trained->task;
    table->spaces = &trained->policy.spec.spaces;
    table->first_move = env_extras(trained->task->env)->print_position != NULL;
    EnvRunnerSetup setup = {
        .purpose = RONDO_TEST, .envs = 1, .state_width = policy_state_width(&trained->policy.spec)};
    table->runner = env_runner_open(trained->task, &setup, NULL, err);
    if (!table->runner || !trained_behavior(&table->behavior, trained, err)) return false;
    printf("%s: %s after %s steps; you play %s\n", path_printable(trained->path.text).text,
           trained->task->env->name, label_count((double)trained->policy.steps).text,
           side_names[table->side]);
    return true;
}

bool command_play(const Arguments *arguments, Error *err) {
    bool quit = false;
    int seed = EVAL_SEED;
    PlayTable table = {.quit = &quit};
    if (!read_side(&table.side, arguments, err) ||
        !options_get_int(&seed, arguments, "seed", 0, INT_MAX, err))
        return false;
    Trained trained;
    bool ok = trained_from_arguments(&trained, arguments, NULL, err) &&
              check_game(trained.task, err) && sit_down(&table, &trained, err);
    Exploration sampling = head_sampling(trained.policy.spec.head, strtod(EVAL_EPSILON, NULL), 0);
    if (options_get(arguments, "sample")) table.behavior.exploration = &sampling;
    ok = ok && play_game(&table, (uint64_t)seed, err);
    env_runner_close(table.runner);
    policy_free(table.behavior.policy);
    trained_close(&trained);
    return ok;
}
