#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/base/output.h"
#include "common/base/text.h"
#include "tools/envs/extras.h"
#include "tools/picture/gif_writer.h"
#include "tools/picture/lettering.h"
#include "tools/play/playback.h"
#include "tools/rondo/commands.h"

enum { MAX_STEPS = 1000000, MAX_FRAMES = 10000, MAX_SPEED = 100000 };
enum { USUAL_FPS = 25, MAX_FPS = 50 }; // browsers slow down a GIF that is faster
enum { USUAL_SECONDS = 20, LAST_FRAME_SECONDS = 1 };
enum { CAPTION_DOTS = LETTER_HEIGHT + 6, CAPTIONED_WIDTH = 160, CAPTIONED_HEIGHT = 80 };

// In a GIF, the mark follows the palette.
static const OutputKind recording_kind = {"a recording", PICTURE_MARK, 1024};
static const OutputKind svg_kind = {"a recording", SVG_RECORDING_MARK, 0};

static const Option record_options[] = {
    {"output", "FILE", "the .gif or .png to write; for drones, also an .svg"},
    {"size", "W[xH]", "in pixels, 16 to 2048 a side (default: to suit the environment)"},
    {"seed", "N", "picks the episode (default: 1)"},
    {"episode", "N", "the row of `rondo eval --table` with that seed (default: 0)"},
    {"steps", "N", "the most steps to play, up to 1000000 (default: as many as take 20 seconds)"},
    {"speed", "N", "steps a second (default: the environment's own, such as render_fps, or 20)"},
    {"fps", "N", "the most frames a second, up to 50; steps in between are skipped (default: 25)"},
    {"no-caption", NULL,
     "leave out the line with the step and the score, which needs 160x80 pixels"},
    LATEST_OPTION,
    ALLOW_ENV_OPTION,
    PYTHON_OPTION,
    PICKLE_OPTION,
    TIMEOUT_OPTION,
    ALLOW_CHANGED_ENV_OPTION,
    {0},
};

const Command record_command = {
    .name = "rondo record",
    .usage = "[DIR | FILE.safetensors] -o FILE [env.key=value ...]",
    .summary = "Records a test episode of a run's best policy as a GIF, or its last moment as a "
               "PNG.\nThe default is the newest run under ./runs.",
    .options = record_options,
};

// A number that is 0 is left to the environment, except for the seed and the episode.
typedef struct {
    const char *output;
    bool animated, is_svg, captioned;
    int width, height, seed, episode, steps, speed, fps;
} RecordOptions;

// The command line --------------------------------------------------------------------------------

static bool read_output(RecordOptions *options, const char *path, Error *err) {
    if (!path) return bad_input(err, "name the file to write: -o FILE.gif or -o FILE.png");
    const char *ending = strrchr(path, '.');
    options->output = path;
    options->animated = ending && strcasecmp(ending, ".gif") == 0;
    options->is_svg = ending && strcasecmp(ending, ".svg") == 0;
    if (!options->animated && !options->is_svg && !(ending && strcasecmp(ending, ".png") == 0))
        return bad_input(err, "%.900s must end in .gif or .png, or for drones in .svg", path);
    return true;
}

// In a PNG, the speed only sets how many steps are played.
static bool refuse_unused(const RecordOptions *options, const Arguments *arguments, Error *err) {
    bool speed = options_get(arguments, "speed"), fps = options_get(arguments, "fps");
    if (options->animated) return true;
    if (options->is_svg && (options->width || speed || fps))
        return bad_input(err, "--size, --speed and --fps have no effect on an SVG; leave them out");
    if (fps) return bad_input(err, "--fps has no effect on a PNG; leave it out");
    return !(speed && options->steps) ||
           bad_input(err, "--speed has no effect on a PNG with --steps; leave it out");
}

static bool read_options(RecordOptions *options, const Arguments *arguments, Error *err) {
    *options = (RecordOptions){
        .captioned = !options_get(arguments, "no-caption"), .seed = EVAL_SEED, .fps = USUAL_FPS};
    const char *size = options_get(arguments, "size");
    return read_output(options, options_get(arguments, "output"), err) &&
           (!size || picture_parse_size(&options->width, &options->height, size, err)) &&
           options_get_int(&options->seed, arguments, "seed", 0, INT_MAX, err) &&
           options_get_int(&options->episode, arguments, "episode", 0, INT_MAX, err) &&
           options_get_int(&options->steps, arguments, "steps", 1, MAX_STEPS, err) &&
           options_get_int(&options->speed, arguments, "speed", 1, MAX_SPEED, err) &&
           options_get_int(&options->fps, arguments, "fps", 1, MAX_FPS, err) &&
           refuse_unused(options, arguments, err);
}

// Frames ------------------------------------------------------------------------------------------

typedef struct {
    Playback *playback;
    RondoImage frame;
    int caption_dot; // 0 for no caption
    int64_t steps, steps_per_frame;
    double steps_per_second;
} GifRecording;

static int caption_dot_for(int width) { return width < 300 ? 1 : MAX(width / 300, 2); }

static void size_frame(GifRecording *recording, const RecordOptions *options) {
    Look look = playback_look(recording->playback);
    int width = options->width ? options->width : (int)look.width;
    int scene_height = (int)lround((double)width * look.height / look.width);
    int height = options->height ? options->height : MAX(scene_height, PICTURE_MIN_SIDE);
    if (options->captioned && width >= CAPTIONED_WIDTH && height >= CAPTIONED_HEIGHT)
        recording->caption_dot =
            MIN(caption_dot_for(MIN(width, 2 * scene_height)), height / CAPTIONED_HEIGHT);
    if (!options->height) height += CAPTION_DOTS * recording->caption_dot;
    recording->frame = picture_new((uint32_t)width, (uint32_t)MIN(height, PICTURE_MAX_SIDE));
}

static void set_pace(GifRecording *recording, const RecordOptions *options) {
    double speed =
        options->speed ? options->speed : playback_look(recording->playback).steps_per_second;
    recording->steps_per_second = speed;
    recording->steps_per_frame = (int64_t)ceil(speed / options->fps);
    recording->steps =
        options->steps ? options->steps : (int64_t)fmin(ceil(USUAL_SECONDS * speed), MAX_STEPS);
}

// The score goes first; the step is shown if there is room for both.
static void draw_caption(const RondoImage *strip, const PlayProgress *progress, int dot) {
    canvas_begin(strip, (Box){0, 0, 1, 1}, COLOR_BACKGROUND);
    char step[32];
    text_format(step, sizeof step, "step %" PRId64, progress->steps);
    int width = (int)strip->width;
    while (dot > 1 && lettering_width(progress->score, dot) + 8 * dot > width) dot--;
    int margin = 4 * dot, top = ((int)strip->height - LETTER_HEIGHT * dot) / 2;
    int step_left = width - margin - lettering_width(step, dot);
    lettering_draw(strip, margin, top, progress->score, dot, COLOR_LIGHT);
    if (step_left > 3 * margin + lettering_width(progress->score, dot))
        lettering_draw(strip, step_left, top, step, dot, color_mix(COLOR_LINE, COLOR_LIGHT, 0.4f));
}

static bool draw_frame(const GifRecording *recording, Error *err) {
    RondoImage scene = recording->frame, strip = recording->frame;
    strip.height = (uint32_t)(CAPTION_DOTS * recording->caption_dot);
    scene.height -= strip.height;
    strip.pixels += picture_bytes(&scene);
    PlayProgress progress = playback_progress(recording->playback);
    if (strip.height) draw_caption(&strip, &progress, recording->caption_dot);
    return playback_draw(recording->playback, &scene, err);
}

// Recording ---------------------------------------------------------------------------------------

static bool shoot(GifWriter *writer, const GifRecording *recording, Error *err) {
    for (;;) {
        PlayProgress progress = playback_progress(recording->playback);
        int64_t left = progress.over ? 0 : recording->steps - progress.steps;
        if (!draw_frame(recording, err)) return false;
        if (left == 0) return gif_writer_add(writer, &recording->frame, LAST_FRAME_SECONDS, err);
        double seconds = (double)recording->steps_per_frame / recording->steps_per_second;
        if (!gif_writer_add(writer, &recording->frame, seconds, err) ||
            !playback_advance(recording->playback, MIN(recording->steps_per_frame, left), err))
            return false;
    }
}

static bool make_gif(Buffer *file, const GifRecording *recording, Error *err) {
    if (recording->steps > MAX_FRAMES * recording->steps_per_frame)
        return bad_input(err,
                         "%" PRId64 " steps would pass the limit of %d frames; lower --steps or "
                         "--fps, or raise --speed",
                         recording->steps, MAX_FRAMES);
    GifWriter *writer = gif_writer_new(recording->frame.width, recording->frame.height);
    bool ok = shoot(writer, recording, err) && gif_writer_encode(file, writer, err);
    gif_writer_free(writer);
    return ok;
}

static bool make_png(Buffer *file, const GifRecording *recording, Error *err) {
    return playback_advance(recording->playback, recording->steps, err) &&
           draw_frame(recording, err) && picture_add_png(file, &recording->frame, err);
}

static void print_summary(const GifRecording *recording, Path policy, const char *output,
                          size_t bytes) {
    PlayProgress progress = playback_progress(recording->playback);
    printf("%s: %ux%u, %s, %" PRId64 " step%s, %s%s\n", path_printable(output).text,
           recording->frame.width, recording->frame.height, label_bytes((double)bytes).text,
           progress.steps, progress.steps == 1 ? "" : "s", progress.score,
           progress.over ? "" : "; the episode goes on, and --steps records more");
    printf("played by %s\n", path_printable(policy.text).text);
}

static bool is_the_map(const char *path, const Task *task) {
    const char *map = config_get(&task->resolved, "env.map");
    struct stat ours, theirs;
    return map && stat(path, &ours) == 0 && stat(map, &theirs) == 0 && file_is_same(&ours, &theirs);
}

static Playback *open_episode(const Trained *trained, const RecordOptions *options, Error *err) {
    return playback_open(trained, (uint64_t)options->seed, (uint32_t)options->episode, err);
}

static bool record_svg(const Trained *trained, const RecordOptions *options, Error *err) {
    const EnvExtras *extras = env_extras(trained->task->env);
    if (!extras->record_svg)
        return bad_input(err, "%s has no SVG picture; the name must end in .gif or .png",
                         trained->task->env->name);
    if (!output_check(options->output, &svg_kind, err)) return false;
    Playback *playback = open_episode(trained, options, err);
    Buffer file = {0};
    bool ok = playback &&
              extras->record_svg(&file, playback, options->steps ? options->steps : MAX_STEPS,
                                 options->captioned, err) &&
              output_write(options->output, &svg_kind, &file, err);
    if (ok)
        printf("%s: %s\nplayed by %s\n", path_printable(options->output).text,
               playback_progress(playback).score, path_printable(trained->path.text).text);
    buffer_free(&file);
    playback_close(playback);
    return ok;
}

static bool record(const Trained *trained, const RecordOptions *options, Error *err) {
    if (is_the_map(options->output, trained->task))
        return bad_input(err, "%.900s is the map; name another file to write", options->output);
    if (options->is_svg) return record_svg(trained, options, err);
    if (!output_check(options->output, &recording_kind, err)) return false;
    GifRecording recording = {.playback = open_episode(trained, options, err)};
    if (!recording.playback) return false;
    size_frame(&recording, options);
    set_pace(&recording, options);
    Buffer file = {0};
    bool ok = (options->animated ? make_gif : make_png)(&file, &recording, err) &&
              output_write(options->output, &recording_kind, &file, err);
    if (ok) print_summary(&recording, trained->path, options->output, file.size);
    buffer_free(&file);
    free(recording.frame.pixels);
    playback_close(recording.playback);
    return ok;
}

bool command_record(const Arguments *arguments, Error *err) {
    RecordOptions options;
    if (!read_options(&options, arguments, err)) return false;
    Trained trained;
    bool ok = trained_from_arguments(&trained, arguments, NULL, err) &&
              scene_check_choice(trained.task, options_get(arguments, "seed"),
                                 (uint32_t)options.episode, err) &&
              record(&trained, &options, err);
    trained_close(&trained);
    return ok;
}
