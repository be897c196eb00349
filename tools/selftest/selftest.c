#include "tools/selftest/selftest.h"

#include "common/base/text.h"
#include "tools/selftest/operations.h"
#include "tools/selftest/plain_check.h"
#include "tools/selftest/updates.h"

typedef enum { CPU, FP32, TF32, EAGER, REPEAT, HOST_REPLAY, TRIAL_COUNT } TrialName;

// A check runs once for each trial, and each but the first is a column of the table.
typedef struct {
    const char *heading;
    Role role;
    TrialName against;
    double operation_limit, update_limit; // 0 for the same bits
} Trial;

// An update's limits allow for rounding that tips a ReLU or a greedy choice the other way.
static const Trial trials[TRIAL_COUNT] = {
    [CPU] = {"CPU", ROLE_REFERENCE, CPU, 0, 0},
    [FP32] = {"fp32", ROLE_FP32, CPU, 2e-5, 0.01},
    [TF32] = {"TF32", ROLE_TF32, CPU, 5e-3, 0.15},
    [EAGER] = {"eager", ROLE_EAGER, FP32, 0, 0},
    [REPEAT] = {"repeat", ROLE_TF32, TF32, 0, 0},
    [HOST_REPLAY] = {"host replay", ROLE_TF32, TF32, 0, 0},
};

// One of the two is NULL.
typedef struct {
    const char *name;
    const OperationCheck *operation;
    const Workload *updates;
} Row;

typedef struct {
    Device *const *devices;
    FILE *out;
    int compared, failed;
    Buffer faults; // a line for each failure
} Table;

static bool run_trial(Outcome *outcome, const Table *table, Row row, TrialName name, Error *err) {
    Device *device = table->devices[trials[name].role];
    MemoryKind replay = name == HOST_REPLAY ? MEMORY_SHARED : MEMORY_DEVICE;
    bool ran = row.operation ? operation_run(outcome, row.operation, device, err)
                             : updates_run(outcome, row.updates, device, replay, err);
    return ran || failure_in(err, "%s (%s)", row.name, trials[name].heading);
}

static Label judge(Table *table, Row row, TrialName name, const Outcome *outcomes) {
    const Trial *trial = &trials[name];
    double limit = row.operation ? trial->operation_limit : trial->update_limit;
    Difference difference = outcome_compare(&outcomes[name], &outcomes[trial->against], limit == 0);
    Label cell = {"same"};
    table->compared++;
    if (difference.size <= limit) {
        if (difference.size > 0) text_format(cell.text, sizeof cell.text, "%.0e", difference.size);
        return cell;
    }
    table->failed++;
    buffer_print(&table->faults, "%s: %s differs from %s in %s", row.name, trial->heading,
                 trials[trial->against].heading, difference.where);
    if (limit > 0) buffer_print(&table->faults, ", by %.2g (limit %g)", difference.size, limit);
    buffer_print(&table->faults, "\n");
    return (Label){"FAILED"};
}

// The command checks the stream once, at its end.
static void print_line(FILE *out, const char *name, const Label *cells) {
    (void)fprintf(out, "%-32s", name);
    for (int i = FP32; i < HOST_REPLAY; i++) (void)fprintf(out, "%-8s", cells[i].text);
    (void)fprintf(out, "%s\n", cells[HOST_REPLAY].text);
    (void)fflush(out);
}

static bool check_row(Table *table, Row row, Error *err) {
    Outcome outcomes[TRIAL_COUNT] = {0};
    Label cells[TRIAL_COUNT] = {[HOST_REPLAY] = {"-"}};
    bool ran = true;
    for (TrialName name = CPU; ran && name < (row.updates ? TRIAL_COUNT : HOST_REPLAY); name++) {
        ran = run_trial(&outcomes[name], table, row, name, err);
        if (ran && name != CPU) cells[name] = judge(table, row, name, outcomes);
    }
    if (ran) print_line(table->out, row.name, cells);
    for (int i = 0; i < TRIAL_COUNT; i++) outcome_free(&outcomes[i]);
    return ran;
}

static bool check_plainly(Table *table, const Algorithm *algorithm, Error *err) {
    PlainCheck check;
    return plain_check_make(&check, algorithm, err) &&
           check_row(table, (Row){algorithm->name, .updates = &check.workload}, err);
}

static void print_heading(const Table *table) {
    const Device *gpu = table->devices[ROLE_TF32];
    (void)fprintf(table->out,
                  "Checking %s (%s).\nfp32 and TF32 are errors beside the CPU; the other columns "
                  "must have the same bits.\n\n",
                  gpu->name, gpu->details);
    Label cells[TRIAL_COUNT];
    for (int i = 0; i < TRIAL_COUNT; i++)
        text_copy(cells[i].text, sizeof cells[i].text, trials[i].heading);
    print_line(table->out, "check", cells);
}

bool selftest_run(Device *const devices[ROLE_COUNT], FILE *out, Error *err) {
    Table table = {.devices = devices, .out = out};
    print_heading(&table);
    bool ran = true;
    for (const OperationCheck *check = operation_checks; ran && check->name; check++)
        ran = check_row(&table, (Row){check->name, .operation = check}, err);
    for (const Workload *check = update_checks; ran && check->name; check++)
        ran = check_row(&table, (Row){check->name, .updates = check}, err);
    for (const Algorithm *const *algorithm = algorithms; ran && *algorithm; algorithm++)
        if (!algorithm_has_own_check(*algorithm)) ran = check_plainly(&table, *algorithm, err);

    if (table.failed)
        (void)fprintf(out, "\n%s", table.faults.data);
    else if (ran)
        (void)fprintf(out, "\nAll %d comparisons passed.\n", table.compared);
    buffer_free(&table.faults);
    (void)fflush(out);
    return ran && (table.failed == 0 ||
                   failure(err, "%d of %d comparisons failed", table.failed, table.compared));
}
