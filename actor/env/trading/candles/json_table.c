#include "actor/env/trading/candles/json_table.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "actor/env/trading/candles/layout.h"
#include "common/base/number.h"

// The column for the keys of rows. Like the index in pandas' CSV, it has no name.
static const char INDEX[] = "";

// The value under the key that names a close, or NULL.
static json_t *close_in(json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) if (layout_names_close(key)) return value;
    return NULL;
}

static bool is_scalar(const json_t *value) {
    return value && !json_is_object(value) && !json_is_array(value);
}

static json_t *first_value(json_t *object) {
    return json_object_iter_value(json_object_iter(object));
}

// Each of these adds rows, which are objects, or arrays where nothing names the columns
// ------------

// pandas' orient="split" keeps the names and the index beside the rows.
static void add_arrays(json_t *rows, json_t *arrays, json_t *parent) {
    json_t *names = json_object_get(parent, "columns"), *index = json_object_get(parent, "index");
    if (!json_is_array(names)) {
        json_array_extend(rows, arrays);
        return;
    }
    size_t i, column;
    json_t *array, *name;
    json_array_foreach(arrays, i, array) {
        json_t *row = json_object();
        json_object_set(row, INDEX, json_array_get(index, i));
        json_array_foreach(names, column, name) {
            if (column >= json_array_size(array)) break;
            json_object_set(row, json_string_value(name), json_array_get(array, column));
        }
        json_array_append_new(rows, row);
    }
}

// {"2025-01-13": {"open": 1, ...}, ...}
static void add_keyed_rows(json_t *rows, json_t *keyed) {
    const char *key;
    json_t *values;
    json_object_foreach(keyed, key, values) {
        json_t *row = json_pack("{ss}", INDEX, key);
        json_object_update(row, values);
        json_array_append_new(rows, row);
    }
}

// {"open": [1, ...], ...} or {"open": {"2025-01-13": 1, ...}, ...}
static void add_columns(json_t *rows, json_t *columns) {
    json_t *keyed = json_object(), *column, *value;
    const char *name, *key;
    size_t first = json_array_size(rows), i;
    json_object_foreach(columns, name, column) {
        json_array_foreach(column, i, value) {
            if (first + i == json_array_size(rows)) json_array_append_new(rows, json_object());
            json_object_set(json_array_get(rows, first + i), name, value);
        }
        json_object_foreach(column, key, value) {
            if (!json_object_get(keyed, key)) json_object_set_new(keyed, key, json_object());
            json_object_set(json_object_get(keyed, key), name, value);
        }
    }
    add_keyed_rows(rows, keyed);
    json_decref(keyed);
}

static bool add_table(json_t *rows, json_t *value, json_t *parent) {
    json_t *first = json_array_get(value, 0), *close = close_in(value);
    if (json_array_size(first) >= 2 && is_scalar(json_array_get(first, 0)))
        add_arrays(rows, value, parent);
    else if (is_scalar(close_in(first)))
        json_array_extend(rows, value);
    else if (is_scalar(json_array_get(close, 0)) || is_scalar(first_value(close)))
        add_columns(rows, value);
    else if (json_object_size(value) > 1 && is_scalar(close_in(first_value(value))) &&
             is_digit(*json_object_iter_key(json_object_iter(value))))
        add_keyed_rows(rows, value);
    else
        return false;
    return true;
}

// Looks through what an API wraps its rows in. A list may hold several answers, but tables under
// two keys are two series.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than the parser's own
static bool add_tables(json_t *rows, json_t *value, json_t *parent, Error *err) {
    if (add_table(rows, value, parent)) return true;
    size_t i;
    json_t *inner;
    json_array_foreach(value, i, inner) if (!add_tables(rows, inner, NULL, err)) return false;
    const char *key, *found = NULL;
    json_object_foreach(value, key, inner) {
        size_t before = json_array_size(rows);
        if (!add_tables(rows, inner, value, err)) return false;
        if (json_array_size(rows) == before) continue;
        if (found)
            return bad_input(err, "there are rows under both \"%s\" and \"%s\"; keep one series",
                             slice_label((Slice){found, strlen(found)}).text,
                             slice_label((Slice){key, strlen(key)}).text);
        found = key;
    }
    return true;
}

// There may be many documents, as in JSON Lines.
static bool add_documents(json_t *rows, const Buffer *text, Error *err) {
    const char *start = text->data ? text->data : "", *at = start, *end = at + text->size;
    while ((at += strspn(at, " \t\r\n,")) < end) {
        json_error_t why;
        json_t *document = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &why);
        if (!document) {
            for (const char *c = start; c < at; c++) why.line += *c == '\n';
            text_make_printable(why.text);
            return bad_input(err, "the JSON is damaged or cut short in line %d: %s", why.line,
                             why.text);
        }
        at += why.position;
        size_t before = json_array_size(rows);
        bool ok = add_tables(rows, document, NULL, err);
        if (json_array_size(rows) == before && is_scalar(close_in(document)))
            json_array_append(rows, document);
        json_decref(document);
        if (!ok) return false;
    }
    return json_array_size(rows) > 0 ||
           bad_input(err, "the JSON has no rows with a time and a close");
}

// Writing -----------------------------------------------------------------------------------------

static void write_text(Buffer *out, const char *text) {
    buffer_add(out, "\"", 1);
    for (; *text; text++) buffer_add(out, strchr("\"\r\n", *text) ? " " : text, 1);
    buffer_add(out, "\"", 1);
}

static void write_field(Buffer *out, const json_t *value) {
    double real = json_real_value(value);
    if (json_is_string(value))
        write_text(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_print(out, "%lld", json_integer_value(value));
    else if (json_is_real(value) && real == floor(real) && fabs(real) < 1e19)
        buffer_print(out, "%.0f", real); // a time must keep all its digits
    else if (json_is_real(value))
        buffer_print(out, "%s", label_real(real).text);
    else if (value && !json_is_null(value))
        buffer_print(out, "%s",
                     json_is_true(value)    ? "true"
                     : json_is_false(value) ? "false"
                                            : "?");
    buffer_add(out, ",", 1);
}

// Replaces the last comma.
static void end_line(Buffer *out) {
    if (out->size > 0 && out->data[out->size - 1] == ',') out->size--;
    buffer_add(out, "\n", 1);
}

static bool write_rows(Buffer *out, json_t *rows, json_t *names, Error *err) {
    size_t i, column;
    json_t *row, *value;
    const char *name;
    json_array_foreach(rows, i, row) json_object_update_missing(names, row);
    if (json_object_size(names) > RECORD_MAX_FIELDS)
        return bad_input(err, "the rows are past the limit of %d keys", RECORD_MAX_FIELDS);
    json_object_foreach(names, name, value) {
        write_text(out, name);
        buffer_add(out, ",", 1);
    }
    if (out->size > 0) end_line(out);
    json_array_foreach(rows, i, row) {
        json_array_foreach(row, column, value) write_field(out, value);
        if (json_is_object(row))
            json_object_foreach(names, name, value) write_field(out, json_object_get(row, name));
        end_line(out);
        if (out->size > 2 * (size_t)JSON_TABLE_MAX_BYTES)
            return bad_input(err, "the rows have too few of their keys in common");
    }
    return true;
}

static bool read_all(Buffer *json, Records *records, Error *err) {
    Slice chunk;
    while (records_next_chunk(records, &chunk, err)) {
        if (chunk.length == 0) return true;
        if (json->size + chunk.length > JSON_TABLE_MAX_BYTES)
            return bad_input(err, "%s is past the limit of %s for JSON objects; save it as CSV",
                             records->stream.source->report.name,
                             label_bytes(JSON_TABLE_MAX_BYTES).text);
        buffer_add(json, chunk.text, chunk.length);
    }
    return false;
}

static bool rewrite(DataSource *source, Records *records, Buffer *text, Error *err) {
    Buffer json = {0};
    json_t *rows = json_array(), *names = json_object();
    bool ok = read_all(&json, records, err) &&
              ((add_documents(rows, &json, err) && write_rows(text, rows, names, err)) ||
               failure_in(err, "%s", source->report.name));
    if (ok)
        *source = (DataSource){.report = source->report,
                               .data = (const uint8_t *)text->data,
                               .bytes = text->size,
                               .added_header = json_object_size(names) > 0};
    json_decref(rows);
    json_decref(names);
    buffer_free(&json);
    return ok;
}

bool json_table_rewrite(DataSource *source, Buffer *text, Error *err) {
    Records records;
    bool ok = records_open(&records, source, CANDLES_MAX_BYTES, err) &&
              (!records.json_objects || rewrite(source, &records, text, err));
    records_close(&records);
    return ok;
}
