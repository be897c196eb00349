// server_save_poison: leaves the job that stopped the run where the user can run it again.

#include "common/base/host.h"
#include "common/config/env_keywords.h"
#include "common/wire/transcript.h"
#include "learner/server/server_state.h"
#include "learner/settings/command.h"

// The actor checks the handshake's settings. Unlike the description's, they include eval.env.*.
static void print_permissions(Buffer *out, const char *env_name, Blob *encoded) {
    Handshake handshake;
    Error err;
    bool decoded = handshake_decode(&handshake, encoded, &err);
    for (int i = 0; decoded && i < handshake.env.count; i++)
        if (env_setting_needs_permission(env_name, &handshake.env.entries[i]))
            env_print_permission(out, &handshake.env.entries[i]);
    handshake_free(&handshake);
}

static void print_command(Buffer *out, const char *path, const Server *server) {
    const char *env_name = config_get(&server->description.env, "env.name");
    Path actor = path_join(path_parent(host_program().text).text, "actor");
    buffer_add_shell_word(out, file_exists(actor.text) ? actor.text : "actor");
    buffer_print(out, " --replay ");
    buffer_add_shell_word(out, path);
    if (!env_name || !(env_name_is_plugin(env_name) || env_name_is_python(env_name))) return;
    buffer_print(out, " --allow-env ");
    buffer_add_shell_word(out, env_name);
    print_permissions(out, env_name, server->handshake);
    buffer_print(out, "%s", learner_actor_options());
}

void server_save_poison(Server *server, const char *path, Error *err) {
    MessageQueue job = {0};
    monitor_enter(&server->monitor);
    if (server->rounds && rounds_poison(server->rounds)) {
        message_queue_push(&job, &(Message){.kind = MESSAGE_WELCOME, .payload = server->handshake});
        message_queue_push(&job, &(Message){.kind = MESSAGE_START, .payload = server->plan});
        rounds_poisoned_job(server->rounds, &job);
    }
    monitor_leave(&server->monitor);
    if (job.count == 0) return;

    Buffer advice = {0};
    Error also;
    if (transcript_write(path, &job, &also)) {
        buffer_print(&advice, "to reproduce it: ");
        print_command(&advice, path, server);
    } else {
        buffer_print(&advice, "%s", also.text);
    }
    // A long cause gives way, since a command that is cut is of no use.
    int room = (int)sizeof err->text - (int)advice.size - (int)sizeof "; ";
    error_set(err, err->status, "%.*s; %s", MAX(room, 100), err->text, advice.data);
    buffer_free(&advice);
}
