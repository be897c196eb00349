#include "tools/selftest/selftest.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/selftest/full_size.h"
#include "tools/selftest/operations.h"
#include "tools/selftest/updates.h"

typedef enum { CPU, FP32, TF32, EAGER, REPEAT, HOST_REPLAY, VARIANT_COUNT } VariantName;

// A check runs once for each variant, and each but the first is a column of the table.
typedef struct {
    const char *heading;
    DeviceRole role;
    VariantName against;
    double operation_limit, update_limit; // 0 for the same bits
} Variant;

// An update's limits allow for rounding that tips a ReLU or a greedy choice the other way.
static const Variant variants[VARIANT_COUNT] = {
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
    const char *part; // of the names of the checks to run
    FILE *out;
    int compared, failed;
    Buffer faults; // a line for each failure
} ResultTable;

static bool run_variant(CheckOutputs *outputs, const ResultTable *table, Row row, VariantName name,
                        Error *err) {
    Device *device = table->devices[variants[name].role];
    MemoryKind replay = name == HOST_REPLAY ? MEMORY_SHARED : MEMORY_DEVICE;
    bool ran = row.operation ? operation_run(outputs, row.operation, device, err)
                             : updates_run(outputs, row.updates, device, replay, err);
    return ran || failure_in(err, "%s (%s)", row.name, variants[name].heading);
}

static Label compare_variant(ResultTable *table, Row row, VariantName name,
                             const CheckOutputs *results) {
    const Variant *variant = &variants[name];
    double limit = row.operation ? variant->operation_limit : variant->update_limit;
    Difference difference = outputs_compare(&results[name], &results[variant->against], limit == 0);
    Label cell = {"same"};
    table->compared++;
    if (difference.size <= limit) {
        if (difference.size > 0) text_format(cell.text, sizeof cell.text, "%.0e", difference.size);
        return cell;
    }
    table->failed++;
    buffer_print(&table->faults, "%s: %s differs from %s in %s", row.name, variant->heading,
                 variants[variant->against].heading, difference.where);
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

static void print_heading(const ResultTable *table) {
    const Device *gpu = table->devices[ROLE_TF32];
    (void)fprintf(table->out,
                  "Checking %s (%s).\nfp32 and TF32 are errors beside the CPU; the other columns "
                  "must have the same bits.\n\n",
                  gpu->name, gpu->details);
    Label cells[VARIANT_COUNT];
    for (int i = 0; i < VARIANT_COUNT; i++)
        text_copy(cells[i].text, sizeof cells[i].text, variants[i].heading);
    print_line(table->out, "check", cells);
}

static bool check_row(ResultTable *table, Row row, Error *err) {
    if (!strstr(row.name, table->part)) return true;
    if (table->compared == 0) print_heading(table);
    CheckOutputs results[VARIANT_COUNT] = {0};
    Label cells[VARIANT_COUNT] = {[HOST_REPLAY] = {"-"}};
    bool ran = true;
    for (VariantName name = CPU; ran && name < (row.updates ? VARIANT_COUNT : HOST_REPLAY);
         name++) {
        ran = run_variant(&results[name], table, row, name, err);
        if (ran && name != CPU) cells[name] = compare_variant(table, row, name, results);
    }
    if (ran) print_line(table->out, row.name, cells);
    for (int i = 0; i < VARIANT_COUNT; i++) outputs_free(&results[i]);
    return ran;
}

static bool check_plainly(ResultTable *table, const Algorithm *algorithm, Error *err) {
    PlainCheck check;
    return plain_check_make(&check, algorithm, err) &&
           check_row(table, (Row){algorithm->name, .updates = &check.workload}, err);
}

static bool check_tables(ResultTable *table, const OperationCheck *operations,
                         const Workload *updates, Error *err) {
    for (const OperationCheck *check = operations; check->name; check++)
        if (!check_row(table, (Row){check->name, .operation = check}, err)) return false;
    for (const Workload *check = updates; check->name; check++)
        if (!check_row(table, (Row){check->name, .updates = check}, err)) return false;
    return true;
}

bool selftest_run(Device *const devices[ROLE_COUNT], SelftestScope scope, FILE *out, Error *err) {
    ResultTable table = {.devices = devices, .part = scope.only ? scope.only : "", .out = out};
    bool ran = check_tables(&table, operation_checks, update_checks, err);
    for (const Algorithm *const *algorithm = algorithms; ran && *algorithm; algorithm++)
        if (!algorithm_has_own_check(*algorithm)) ran = check_plainly(&table, *algorithm, err);
    if (ran && scope.full_size)
        ran = check_tables(&table, full_size_operations, full_size_updates, err);
    if (ran && table.compared == 0)
        return bad_input(err, "no check has \"%.80s\" in its name", table.part);

    if (ran && !scope.full_size) (void)fprintf(out, "\nThe checks at full size are skipped.\n");
    if (table.failed)
        (void)fprintf(out, "\n%s", table.faults.data);
    else if (ran)
        (void)fprintf(out, "\nAll %d comparisons passed.\n", table.compared);
    buffer_free(&table.faults);
    (void)fflush(out);
    return ran && (table.failed == 0 ||
                   failure(err, "%d of %d comparisons failed", table.failed, table.compared));
}

bool selftest_is_full_size(const Device *gpu) {
    return !gpu->is_host && !text_starts_with(gpu->details, "emulated card");
}
