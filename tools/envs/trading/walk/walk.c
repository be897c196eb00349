#include "tools/envs/trading/walk/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/stderr.h"
#include "tools/envs/trading/trading_extras.h"
#include "tools/jobs/store.h"

static bool print_result(const WalkForward *walk, json_t *result, Error *err) {
    if (options_get(walk->arguments, "json")) return json_print_line(json_incref(result), err);
    Buffer text = {0};
    walk_print(&text, result);
    printf("%sReport: %s\n", text.data,
           path_printable(folder_path(&walk->dir.folder, "report.html").text).text);
    buffer_free(&text);
    return true;
}

static bool conclude(const WalkForward *walk, Error *err) {
    WalkAccounts accounts = {0};
    json_t *result = walk_play(&accounts, walk, err) ? walk_result(walk, &accounts) : NULL;
    bool ok = result && walk_write_results(walk, &accounts, result, err) &&
              print_result(walk, result, err);
    json_decref(result);
    walk_accounts_free(&accounts, walk);
    return ok;
}

bool trading_walk_forward(const Arguments *arguments, Error *err) {
    WalkForward *walk = NEW(WalkForward);
    walk->arguments = arguments;
    bool planned = walk_plan(walk, err), makes_directory = planned && !walk->dir.locked;
    bool trained =
        planned && store_create(&walk->dir, &walk->request, "walk", err) && walk_train(walk, err);
    stderr_flush();
    bool done = trained && conclude(walk, err);
    run_dir_close(&walk->dir);
    if (!done && makes_directory) (void)rmdir(walk->dir.path.text); // if it is empty
    request_free(&walk->request);
    data_files_free(&walk->data);
    json_decref(walk->stored);
    json_decref(walk->hashes);
    json_decref(walk->symbol_names);
    free(walk->timeline.times);
    free(walk);
    return done;
}
