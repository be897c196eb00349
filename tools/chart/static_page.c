#include "tools/chart/static_page.h"

#include "tools/chart/markup.h"

extern const char page_css[], static_css[]; // of learner/dashboard/web

const OutputKind report_kind = {"a report", "<title>Rondo</title>\n<style>", 1024};

void static_page_begin(Buffer *out, const char *title, const char *detail) {
    buffer_print(out,
                 "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<meta name=\"color-scheme\" content=\"light dark\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\" "
                 "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
                 "%s\n%s%s</style>\n</head>\n<body>\n<main>\n<header><div>",
                 report_kind.mark, page_css, static_css);
    markup_element(out, "h1", "%s", title);
    markup_element(out, "p class=\"faint\"", "%s", detail);
    buffer_print(out, "</div></header>\n");
}

void static_page_end(Buffer *out) { buffer_print(out, "</main>\n</body>\n</html>\n"); }

void static_page_chart(Buffer *out, const char *title, const char *note, Chart *chart) {
    buffer_print(out, "<div class=\"card\"><h3>");
    markup_text(out, "%s ", title);
    markup_element(out, "small", "%s", note);
    buffer_print(out, "</h3>\n");
    chart_write_svg(out, chart, 1);
    buffer_print(out, "</div>\n");
    chart_free(chart);
}
