#include "common/config/seen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/number.h"

static const char *const use_names[] = {[USE_TRAIN] = "train", [USE_VALIDATION] = "validation"};

static int compare_spans(const void *left, const void *right) {
    const SeenSpan *a = left, *b = right;
    if (a->source != b->source) return a->source < b->source ? -1 : 1;
    if (a->use != b->use) return a->use < b->use ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

// Training on a span says all that validating on it would.
static bool is_redundant(const SeenSpan *span, const SeenSpan *others, int count) {
    for (const SeenSpan *other = others; other < others + count; other++)
        if (other->use == USE_TRAIN && other->source == span->source && other->from <= span->from &&
            span->to <= other->to)
            return true;
    return false;
}

bool seen_add(Seen *seen, SeenSpan span, Error *err) {
    SeenSpan spans[SEEN_MAX_SPANS + 1];
    int total = seen->count + 1, count = 0;
    memcpy(spans, seen->spans, sizeof seen->spans);
    spans[seen->count] = span;
    qsort(spans, (size_t)total, sizeof *spans, compare_spans);
    for (int i = 0; i < total; i++) {
        SeenSpan next = spans[i], *last = count ? &spans[count - 1] : NULL;
        if (is_redundant(&next, spans, count)) continue;
        if (last && last->source == next.source && last->use == next.use && next.from <= last->to)
            last->to = MAX(last->to, next.to);
        else
            spans[count++] = next;
    }
    if (count > SEEN_MAX_SPANS)
        return bad_input(err, "a policy records at most %d separate spans that it has seen",
                         SEEN_MAX_SPANS);
    memcpy(seen->spans, spans, (size_t)count * sizeof *spans);
    seen->count = count;
    return true;
}

bool seen_overlaps(const Seen *seen, SeenSpan span) {
    for (const SeenSpan *old = seen->spans; old < seen->spans + seen->count; old++)
        if (old->source == span.source && (old->use & span.use) && old->from < span.to &&
            span.from < old->to)
            return true;
    return false;
}

void seen_print(Buffer *out, const Seen *seen) {
    buffer_add(out, "", 0);
    for (int i = 0; i < seen->count; i++) {
        const SeenSpan *span = &seen->spans[i];
        buffer_print(out, "%s%s:%" PRId64 "/%" PRId64, i ? "," : "", use_names[span->use],
                     span->from, span->to);
        if (span->source != SOURCE_FILES) buffer_print(out, "@%" PRId64, span->source);
    }
    if (seen->unknown) buffer_print(out, "%s" SEEN_UNKNOWN, seen->count ? "," : "");
}

// Takes the word apart.
static bool parse_span(SeenSpan *span, char *word) {
    const char *use = strsep(&word, ":"), *from = strsep(&word, "/"), *to = strsep(&word, "@");
    *span = (SeenSpan){.source = SOURCE_FILES,
                       .use = text_equal(use, use_names[USE_TRAIN]) ? USE_TRAIN : USE_VALIDATION};
    return to && text_equal(use, use_names[span->use]) && number_read_int(&span->from, from) &&
           number_read_int(&span->to, to) && span->from < span->to &&
           (!word || (number_read_int(&span->source, word) && span->source >= 0));
}

bool seen_parse(Seen *seen, const char *text, Error *err) {
    for (size_t length; *text; text += length + (text[length] == ',')) {
        length = strcspn(text, ",");
        char word[96];
        SeenSpan span;
        text_copy(word, MIN(length + 1, sizeof word), text);
        if (text_equal(word, SEEN_UNKNOWN))
            seen->unknown = true;
        else if (length >= sizeof word || !parse_span(&span, word))
            return bad_input(err,
                             "\"%.*s\" is not train:FROM/TO or validation:FROM/TO, in Unix seconds",
                             (int)MIN(length, sizeof word), text);
        else if (!seen_add(seen, span, err))
            return false;
    }
    return true;
}
