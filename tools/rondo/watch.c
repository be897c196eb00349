#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "actor/env/watchdog.h"
#include "common/base/host.h"
#include "common/base/text.h"
#include "tools/envs/extras.h"
#include "tools/picture/screen.h"
#include "tools/play/follower.h"
#include "tools/play/playback.h"
#include "tools/rondo/commands.h"

enum { MAX_SPEED = 100000, MOST_DOUBLINGS = 8, MOST_HALVINGS = 5, ESCAPE = 033 };
static const double FRAME_SECONDS = 1.0 / 30;
static const double ENDING_SECONDS = 0.8; // that an episode's last moment stays, at the usual speed

static const Option watch_options[] = {
    {"seed", "N", "picks the episodes (default: 1)"},
    {"episodes", "N", "quit after this many (default: never)"},
    {"speed", "N", "steps a second (default: to suit the environment)"},
    {"latest", NULL, "take the run's latest policy even after it has ended"},
    ALLOW_ENV_OPTION,
    PYTHON_OPTION,
    PICKLE_OPTION,
    TIMEOUT_OPTION,
    ALLOW_CHANGED_ENV_OPTION,
    {0},
};

const Command watch_command = {
    .name = "rondo watch",
    .usage = "[DIR | FILE.safetensors] [env.key=value ...]",
    .summary = "Plays a policy in the terminal: a run's latest while it trains, and then its best."
               "\nThe default is the newest run under ./runs.\n"
               "Keys: q quits, space pauses, . takes one step, + and - change speed, n skips an "
               "episode.",
    .options = watch_options,
};

typedef struct {
    int seed, episode_limit, speed; // the last two are 0 unless given
    Follower follower;
    Playback *playback; // NULL between episodes, and until there is a policy
    Screen screen;
    int episodes; // begun
    int doublings;
    double owed;   // steps that are due, with their fraction
    double ending; // seconds since the episode ended
    bool paused, done;
    bool painted; // the screen's image shows the present moment
} Viewer;

// Playing -----------------------------------------------------------------------------------------

static bool next_episode(Viewer *viewer, Error *err) {
    viewer->done = viewer->episode_limit && viewer->episodes == viewer->episode_limit;
    if (viewer->done) return true;
    playback_close(viewer->playback);
    viewer->playback = NULL;
    if (!follower_update(&viewer->follower, err)) return false;
    if (!viewer->follower.trained.task) return true;
    bool has_seed = options_get(viewer->follower.arguments, "seed");
    if (!scene_check_choice(viewer->follower.trained.task, has_seed, 0, err)) return false;
    viewer->playback = playback_open(&viewer->follower.trained, (uint64_t)viewer->seed,
                                     (uint32_t)viewer->episodes++, err);
    viewer->owed = viewer->ending = 0;
    viewer->screen.size = (TerminalSize){0}; // covers whatever an environment has printed
    return viewer->playback != NULL;
}

static bool take_steps(Viewer *viewer, int64_t steps, Error *err) {
    // A slow environment falls behind, so that keys are still heard.
    double end = host_seconds() + 3 * FRAME_SECONDS;
    for (; steps > 0 && !playback_progress(viewer->playback).over; steps--) {
        viewer->painted = false;
        if (!playback_advance(viewer->playback, 1, err)) return false;
        if (host_seconds() > end) break;
    }
    return true;
}

static bool pass_time(Viewer *viewer, double seconds, Error *err) {
    if (!viewer->playback) return next_episode(viewer, err);
    if (viewer->paused) return true;
    seconds = ldexp(seconds, viewer->doublings);
    if (playback_progress(viewer->playback).over) {
        viewer->ending += seconds;
        return viewer->ending < ENDING_SECONDS || next_episode(viewer, err);
    }
    double speed = viewer->speed ? viewer->speed : playback_look(viewer->playback).steps_per_second;
    double steps;
    viewer->owed = modf(viewer->owed + seconds * speed, &steps);
    return take_steps(viewer, (int64_t)steps, err);
}

static bool obey(Viewer *viewer, int key, Error *err) {
    switch (key) {
    case 'q':
    case 'Q':
    case ESCAPE: viewer->done = true; return true;
    case ' ':
    case 'p': viewer->paused = !viewer->paused; return true;
    case '+':
    case '=': viewer->doublings = MIN(viewer->doublings + 1, MOST_DOUBLINGS); return true;
    case '-': viewer->doublings = MAX(viewer->doublings - 1, -MOST_HALVINGS); return true;
    case '.': viewer->paused = true; return !viewer->playback || take_steps(viewer, 1, err);
    case 'n': return next_episode(viewer, err);
    default: return true;
    }
}

// Showing -----------------------------------------------------------------------------------------

static void describe_play(Buffer *line, const Viewer *viewer) {
    const Follower *follower = &viewer->follower;
    PlayProgress progress = playback_progress(viewer->playback);
    buffer_print(line, "episode %d step %" PRId64 "  %s  %s %s", viewer->episodes, progress.steps,
                 progress.score, follower->training ? "training" : "trained",
                 label_count((double)follower->trained.policy.steps).text);
}

// What matters most comes first, since a narrow window cuts the end.
static void describe(Buffer *line, const Viewer *viewer) {
    const char *place = viewer->follower.place.text;
    if (!viewer->playback) {
        buffer_print(line, "waiting for a policy in %s  | q quit", place[0] ? place : "runs");
        return;
    }
    if (viewer->paused) buffer_print(line, "paused  ");
    if (viewer->doublings)
        buffer_print(line, "x%s%d  ", viewer->doublings < 0 ? "1/" : "",
                     1 << abs(viewer->doublings));
    describe_play(line, viewer);
    buffer_print(line, " | q quit  space pause  +/- speed  n next | %s", place);
}

static bool show(Viewer *viewer, Error *err) {
    Screen *screen = &viewer->screen;
    TerminalSize size = terminal_size();
    if (terminal_was_cleared() || size.columns != screen->size.columns ||
        size.rows != screen->size.rows) {
        screen_resize(screen, size);
        viewer->painted = false;
    }
    if (viewer->playback && !viewer->painted &&
        !playback_draw(viewer->playback, &screen->image, err))
        return false;
    viewer->painted = true;
    Buffer line = {0}, text = {0};
    describe(&line, viewer);
    screen_print(&text, screen, line.data);
    bool ok = terminal_write(&text, err);
    buffer_free(&line);
    buffer_free(&text);
    return ok;
}

static bool watch(Viewer *viewer, Error *err) {
    const double longest_gap = 0.5; // time spent suspended is not made up for
    for (double before = host_seconds(); !viewer->done;) {
        if (!show(viewer, err)) return false;
        int key = terminal_key(before + FRAME_SECONDS - host_seconds());
        double now = host_seconds();
        if (!obey(viewer, key, err)) return false;
        if (!viewer->done && !pass_time(viewer, fmin(now - before, longest_gap), err)) return false;
        before = now;
    }
    return true;
}

static bool has_true_color(void) {
    const char *colors = getenv("COLORTERM");
    return colors && (text_equal(colors, "truecolor") || text_equal(colors, "24bit"));
}

// The first episode opens before the screen is taken over, so that a refusal does not flash.
static bool open_and_watch(Viewer *viewer, const Arguments *arguments, Error *err) {
    if (!follower_open(&viewer->follower, arguments, err) || !next_episode(viewer, err))
        return false;
    terminal_enter();
    watchdog_before_exit(terminal_leave);
    bool ok = watch(viewer, err);
    terminal_leave();
    if (!ok || !viewer->playback) return ok;
    Buffer line = {0};
    describe_play(&line, viewer);
    puts(line.data);
    buffer_free(&line);
    return true;
}

bool command_watch(const Arguments *arguments, Error *err) {
    Viewer viewer = {.seed = EVAL_SEED, .screen = {.true_color = has_true_color()}};
    bool ok = options_get_int(&viewer.seed, arguments, "seed", 0, INT_MAX, err) &&
              options_get_int(&viewer.episode_limit, arguments, "episodes", 1, INT_MAX, err) &&
              options_get_int(&viewer.speed, arguments, "speed", 1, MAX_SPEED, err) &&
              terminal_check(err) && open_and_watch(&viewer, arguments, err);
    playback_close(viewer.playback);
    follower_close(&viewer.follower);
    screen_free(&viewer.screen);
    return ok;
}
