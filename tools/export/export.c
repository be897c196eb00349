// What an export takes and gives, whatever its format.
#include "tools/export/export.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/version.h"
#include "common/policy/heads.h"
#include "common/policy/normalizer.h"
#include "tools/envs/extras.h"

int port_size(const Port *port) {
    int size = 1;
    for (int i = 0; i < port->rank; i++) size *= port->shape[i];
    return size;
}

static Port port_of_field(const Field *field) {
    Port port = {.type = field->type == FIELD_U8 ? PORT_U8 : PORT_F32};
    text_copy(port.name, sizeof port.name, field->name);
    if (field->history > 1) port.shape[port.rank++] = field->history;
    for (int i = 0; i < field->rank; i++) port.shape[port.rank++] = field->shape[i];
    return port;
}

static bool names_a_field(const Spaces *spaces, const char *name) {
    for (int f = 0; f < spaces->field_count; f++)
        if (text_equal(spaces->fields[f].name, name)) return true;
    return false;
}

// A field keeps its name, so one of ours gives way.
static Port own_port(const Spaces *spaces, const char *name, PortType type, int size) {
    Port port = {.type = type, .rank = 1, .shape = {size}};
    text_copy(port.name, sizeof port.name, name);
    while (names_a_field(spaces, port.name)) port.name[strlen(port.name)] = '_';
    return port;
}

bool export_plan_model(Export *plan, const PolicyFile *policy, const Model *model, Error *err) {
    const Spaces *spaces = &policy->spec.spaces;
    PortType action_type = spaces->actions.continuous ? PORT_F32 : PORT_CHOICE;
    *plan = (Export){
        .policy = policy,
        .model = *model,
        .mask = own_port(spaces, "mask", PORT_U8, spaces_choice_count(spaces)),
        .action = own_port(spaces, "action", action_type, spaces->actions.count),
        .outputs = own_port(spaces, "outputs", PORT_F32, model_output_shape(model, 0).width),
        .memory = own_port(spaces, "memory", PORT_F32, model->state_width),
        .next_memory = own_port(spaces, "next_memory", PORT_F32, model->state_width),
    };
    for (int f = 0; f < spaces->field_count; f++)
        plan->fields[f] = port_of_field(&spaces->fields[f]);
    const InputTransform *transform =
        env_extras_named(config_get(&policy->env, "env.name"))->emit_inputs;
    if (!transform || !transform->applies(policy)) return true;
    plan->transform = transform;
    text_copy(plan->fields[0].name, PORT_NAME_SIZE, transform->name);
    return transform->check(policy, err);
}

bool export_plan(Export *plan, const PolicyFile *policy, Error *err) {
    Model model = {0};
    policy_build(&model, &policy->spec, (ModelInit){0});
    return export_plan_model(plan, policy, &model, err);
}

void export_emit(Emitter *e, const Export *plan, ExportSymbols *symbols) {
    const PolicySpec *spec = &plan->policy->spec;
    const Tensors *tensors = &plan->model.tensors;
    const float *weights = plan->policy->weights;
    Symbol x = emit_concat(e, symbols->fields, spec->spaces.field_count);
    if (plan->transform) x = plan->transform->emit(e, plan->policy, x);
    e->scope = "normalizer";
    if (spec->normalized)
        x = emit_standardize(e, x, weights + tensors_find(tensors, "normalizer.mean")->offset,
                             weights + tensors_find(tensors, "normalizer.scale")->offset,
                             NORMALIZER_LIMIT);
    symbols->outputs = model_emit(e, &plan->model, weights, x, &symbols->memory);
    e->scope = "head";
    symbols->greedy = heads[spec->head].emit(e, symbols->outputs);
}

// Describing --------------------------------------------------------------------------------------

// As in a URL, %XX stands for a byte that could end a comment, join two lines, form a trigraph,
// steer a terminal or be invalid UTF-8.
static void add_foreign_text(Buffer *out, const char *text) {
    for (const uint8_t *c = (const uint8_t *)text; *c; c++)
        buffer_print(out, *c < ' ' || *c > '~' || strchr("%\\?*", *c) ? "%%%02X" : "%c", *c);
}

typedef struct {
    Buffer *out;
    const char *choice_type;
    bool batched;
} Listing;

static void list_port(const Listing *listing, const char *way, const Port *port) {
    const char *types[] = {"uint8", "float32", listing->choice_type};
    buffer_print(listing->out, "%-6s  %s  %s [%s", way, port->name, types[port->type],
                 listing->batched ? "batch" : "");
    for (int i = 0; i < port->rank; i++)
        buffer_print(listing->out, "%s%d", i || listing->batched ? ", " : "", port->shape[i]);
    buffer_print(listing->out, "]");
}

static void describe_field(const Listing *listing, const Export *plan, int f) {
    const Field *field = &plan->policy->spec.spaces.fields[f];
    list_port(listing, "input", &plan->fields[f]);
    if (field->history > 1) buffer_print(listing->out, "  %d frames, oldest first", field->history);
    if (field->type == FIELD_U8)
        buffer_print(listing->out, "%s up to %g", field->history > 1 ? ";" : " ", field->high);
    buffer_print(listing->out, "\n");
}

static void describe_action(Buffer *out, const ActionSpace *actions) {
    enum { PARTS_ON_A_LINE = 4 };
    for (int i = 0; i < actions->count; i++) {
        buffer_print(out, "%s", i == 0 ? "  " : i % PARTS_ON_A_LINE ? ", " : ",\n          ");
        if (actions->continuous)
            buffer_print(out, "%g to %g", actions->low[i], actions->high[i]);
        else
            buffer_print(out, "0 to %d", actions->choices[i] - 1);
    }
    buffer_print(out, "\n");
}

void export_describe(Buffer *out, const Export *plan, const char *choice_type, bool batched) {
    const PolicyFile *policy = plan->policy;
    const Spaces *spaces = &policy->spec.spaces;
    const char *name = config_get(&policy->env, "env.name");
    buffer_print(out, "A policy for \"");
    add_foreign_text(out, name ? name : "");
    buffer_print(out, "\" after %" PRId64 " steps, exported by Rondo " RONDO_VERSION ".\n",
                 policy->steps);

    Listing listing = {out, choice_type, batched};
    for (int f = 0; f < spaces->field_count; f++) describe_field(&listing, plan, f);
    if (spaces->actions.masked) {
        list_port(&listing, "input", &plan->mask);
        buffer_print(out, "  1 allows a choice, 0 forbids it\n");
    }
    if (plan->model.state_width) {
        list_port(&listing, "input", &plan->memory);
        buffer_print(out, "  zeros at an episode's start, and then the last %s\n",
                     plan->next_memory.name);
    }
    list_port(&listing, "output", &plan->action);
    describe_action(out, &spaces->actions);
    list_port(&listing, "output", &plan->outputs);
    buffer_print(out, "  %s\n", heads[policy->spec.head].meaning);
    if (plan->model.state_width) {
        list_port(&listing, "output", &plan->next_memory);
        buffer_print(out, "\n");
    }
    if (plan->transform) plan->transform->describe(out, policy);
}
