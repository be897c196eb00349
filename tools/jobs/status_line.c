#include "tools/jobs/status_line.h"

#include "common/base/host.h"
#include "common/base/text.h"
#include "learner/report/console.h"

static const double LIVE_LINE_SECONDS = 0.1, PLAIN_LINE_SECONDS = 5;

StatusLine status_line_begin(void) {
    double now = host_seconds();
    return (StatusLine){now, console_is_live() ? now : now + PLAIN_LINE_SECONDS};
}

void status_line_show(StatusLine *line, bool at_once, const char *format, ...) {
    double now = host_seconds();
    if (!at_once && now < line->next) return;
    line->next = now + (console_is_live() ? LIVE_LINE_SECONDS : PLAIN_LINE_SECONDS);
    char text[256], whole[256];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof text, format, args);
    va_end(args);
    text_format(whole, sizeof whole, "%s  %s", text, label_seconds(now - line->began).text);
    console_progress(whole);
}
