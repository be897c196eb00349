#include <stdlib.h>

#include "tests/support/archives.h"
#include "tests/support/candle_layouts.h"
#include "tests/support/testing.h"

#define HEADER "time,open,high,low,close,volume\n"

static Candles got;
static Error err;
static CandleOptions options; // for the next read only

static bool read_files(const RondoFile *files, size_t count) {
    candles_free(&got);
    bool ok = candles_read(&got, files, count, &options, &err);
    options = (CandleOptions){0};
    return ok;
}

static RondoFile file_of(const char *name, const char *text) {
    return (RondoFile){"data", name, text, strlen(text)};
}

static bool read_bytes(const void *data, size_t bytes) {
    return read_files(&(RondoFile){"data", "a.csv", data, bytes}, 1);
}

static bool read_text(const char *text) { return read_bytes(text, strlen(text)); }

static bool read_two(const char *a, const char *b) {
    return read_files((RondoFile[]){file_of("a.csv", a), file_of("b.csv", b)}, 2);
}

static void expect_sample(bool ok, const char *name) {
    if (!ok) fail_msg("%s: %s", name, err.text);
    if (got.count != 3) fail_msg("%s gave %zu candles", name, got.count);
    assert_memory_equal(got.rows, sample_candles, sizeof sample_candles);
}

static void expect_refusal(bool ok, const char *part) {
    assert_false(ok);
    assert_int_equal(err.status, EXIT_BAD_INPUT);
    assert_contains(err.text, part);
}

TEST(every_layout_gives_the_same_candles_however_it_is_packed) {
    for (const CandleLayout *layout = candle_layouts; layout->name; layout++) {
        const char *text = layout->text;
        expect_sample(read_text(text), layout->name);
        assert_int_equal(got.drop_count, layout->drops);
        assert_int_equal(got.interval, 86400);
        assert_false(got.closes_only);

        Buffer forms[4] = {0};
        gzip_add(&forms[0], text, 20);
        gzip_add(&forms[0], text + 20, strlen(text) - 20);
        zip_add(&forms[1], &(ZipMember){"a.csv", text, true, true, 0}, 1);
        buffer_add(&forms[2], "\xff\xfe", 2);
        int count = strpbrk(text, "\xef\xe2") ? 2 : 4; // only ASCII widens so simply
        for (const char *c = text; *c; c++) {
            buffer_add(&forms[2], (char[]){*c, 0}, 2);
            buffer_add(&forms[3], (char[]){0, *c}, 2);
        }
        for (int i = 0; i < COUNT_OF(forms); i++) {
            if (i < count) expect_sample(read_bytes(forms[i].data, forms[i].size), layout->name);
            buffer_free(&forms[i]);
        }
    }
}

TEST(members_are_merged_and_junk_is_reported) {
    const ZipMember members[] = {
        {.name = "x/", .text = ""},
        {.name = "x/2.csv", .text = "1736812800,1018,1025.5,990.25,995,1500"},
        {.name = "x/1.csv", .text = candle_layouts[0].text, .deflated = true},
        {.name = "__MACOSX/x/._1.csv", .text = "\1\2\3\4\5"},
    };
    Buffer zip = {0};
    zip_add(&zip, members, COUNT_OF(members));
    const RondoFile files[] = {{"data", "a.zip", zip.data, zip.size},
                               file_of("a.zip.CHECKSUM", "0a1b a.zip")};
    expect_sample(read_files(files, 2), "the zip");
    assert_int_equal(got.source_count, 4);
    assert_non_null(got.sources[2].skipped);
    assert_string_equal(got.sources[3].skipped, "a checksum");
    assert_string_equal(got.sources[got.drops[0].source].name, "a.zip/x/1.csv");
    assert_int_equal(got.drops[0].line, 4);

    expect_refusal(read_bytes(zip.data, zip.size - 9), "cut short");
    *(char *)memmem(zip.data, zip.size, "1500", 4) = '2';
    expect_refusal(read_bytes(zip.data, zip.size), "x/2.csv is damaged");
    buffer_free(&zip);
}

TEST(zip64_is_read) {
    // By Python's zipfile, with the sizes only in the Zip64 field, as streaming writers leave them.
    static const char zip[] =
        "PK\3\4\55\0\0\0\0\0\0\0\41\0\311\133\375\200\377\377\377\377\377\377\377\377\1\0"
        "\24\0\141\1\0\20\0\14\0\0\0\0\0\0\0\14\0\0\0\0\0\0\0\61\67\60\60\60"
        "\60\60\60\60\60\54\65PK\1\2\55\3\55\0\0\0\0\0\0\0\41\0\311\133\375\200\377"
        "\377\377\377\377\377\377\377\1\0\24\0\0\0\0\0\0\0\0\0\200\1\0\0\0\0\141\1\0"
        "\20\0\14\0\0\0\0\0\0\0\14\0\0\0\0\0\0\0PK\6\6\54\0\0\0\0\0"
        "\0\0\55\0\55\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0"
        "\0\0C\0\0\0\0\0\0\0\77\0\0\0\0\0\0\0PK\6\7\0\0\0\0\202\0"
        "\0\0\0\0\0\0\1\0\0\0PK\5\6\0\0\0\0\1\0\1\0C\0\0\0\77\0"
        "\0\0\0\0";
    assert_ok(read_bytes(zip, sizeof zip - 1), err);
    assert_true(got.count == 1 && got.rows[0].close == 5);
}

TEST(each_dropped_row_has_its_line_and_reason) {
    assert_ok(read_text(HEADER
                        "1700000000,2,3,1,2,5\n2023-02-29,2,3,1,2,1\n1700000060,null,3,1,2,1\n"
                        "1700000060,2,3x\x1b[,1,2,1\n1700000060,2,3,0,2,1\n"
                        "1700000060,2,3,1,2,-1\n1700000060,2,3,1,4,1\n"
                        "1700000060,2,3,1,2,1,000\n1700000000,2,3,1,2,5\n"
                        "1700000000,2,3,1,3,0\n\n1700000060,2,3,1,2,\n1700000300,2,3,1,2,1"),
              err);
    assert_int_equal(got.drop_count, DROP_REASONS);
    for (int i = 0; i < DROP_REASONS; i++) {
        assert_int_equal(got.drops[i].reason, i);
        assert_int_equal(got.drops[i].line, i + 3);
    }
    assert_string_equal(got.drops[DROP_NOT_A_NUMBER].value, "3x?[");
    assert_true(got.count == 3 && got.rows[0].close == 2 && got.sources[0].blank_volumes == 1);
    assert_true(got.interval == 60 && got.gaps == 1 && got.missing == 3 && got.longest_gap == 2);
}

TEST(json_objects_in_every_shape) {
    static const char *const shapes[] = {
        "[{'t':1700000000000,'o':2,'h':4,'l':1,'c':3.5},{'t':1.70000006e12,'o':3,'h':5,'l':2,"
        "'c':4,'v':9,'note':'a,\\\"b\\n'}]",
        "{'Time':1700000000,'Open':2,'High':4,'Low':1,'Close':3.5}\r\n\r\n"
        "{'Close':4,'Volume':9,'Time':1700000060,'Open':3,'High':5,'Low':2}\r\n",
        "{'code':'0','data':[['1700000060000','3','5','2','4','9','36','36','0'],"
        "['1700000000000','2','4','1','3.5','0','0','0','1']]}",
        "{'error':[],'result':{'XBT':[[1700000000,'2','4','1','3.5','0','0',0],"
        "[1700000060,'3','5','2','4','3.7','9',2]],'last':1700000060}}",
        "[{'candles':[{'start':'1700000000','low':'1','high':'4','open':'2','close':'3.5'}]},"
        "{'candles':[{'start':'1700000060','low':2,'high':5,'open':3,'close':4,'volume':9}]}]",
        "{'s':'ok','t':[1700000000,1700000060],'o':[2,3],'h':[4,5],'l':[1,2],'c':[3.5,4],"
        "'v':[null,9]}",
        "{'open':{'1700000000000':2,'1700000060000':3},'high':{'1700000000000':4,"
        "'1700000060000':5},'low':{'1700000060000':2,'1700000000000':1},"
        "'close':{'1700000000000':3.5,'1700000060000':4},'volume':{'1700000060000':9}}",
        "{'columns':['close','open','high','low','volume'],'index':[1700000000000,1700000060000],"
        "'data':[[3.5,2,4,1,0],[4,3,5,2,9]]}",
        "{'Meta Data':{'2. Symbol':'X'},'Series':{'2023-11-14 22:14:20':{'1. open':'3',"
        "'2. high':'5','3. low':'2','4. close':'4','5. volume':'9'},'2023-11-14 22:13:20':"
        "{'1. open':'2','2. high':'4','3. low':'1','4. close':'3.5','5. volume':'0'}}}"};
    const Candle want[] = {{1700000000, 2, 4, 1, 3.5, 0}, {1700000060, 3, 5, 2, 4, 9}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        char text[400];
        assert_true(text_copy(text, sizeof text, shapes[i]));
        for (char *quote; (quote = strchr(text, '\''));) *quote = '"';
        if (!read_text(text)) fail_msg("%s: %s", text, err.text);
        if (got.count != 2 || got.drop_count != 0) fail_msg("%s lost rows", text);
        assert_memory_equal(got.rows, want, sizeof want);
    }
    assert_ok(read_text("[{\"t\":1700000000,\"c\":1},{\"t\":1700000060,\"c\":-1}]"), err);
    assert_int_equal(got.drops[0].line, 2);
    expect_refusal(read_text("{\"t\":1700000000,\"c\":1}\n{\"t\":17"), "cut short in line 2");
    expect_refusal(read_text("{\"A\":[[1700000000,5]],\"B\":[[1700000060,5]]}"), "\"A\" and \"B\"");
    expect_refusal(read_text("{\"error\":\"too many requests\"}"), "no rows");
}

TEST(the_finished_candle_wins_in_any_order) {
    const char *early = "1700000060,5,6,5,6,1\n", *late = "1700000060,5,7,4,4.5,8\n";
    const char *before = "1700000000,5,5,5,5,1\n";
    const char *orders[][3] = {
        {before, early, late}, {early, before, late}, {late, early, before}, {late, before, early}};
    for (int i = 0; i < COUNT_OF(orders); i++) {
        char text[100];
        text_format(text, sizeof text, "%s%s%s", orders[i][0], orders[i][1], orders[i][2]);
        assert_ok(read_text(text), err);
        assert_true(got.count == 2 && got.rows[1].close == 4.5 && got.drop_count == 1);
        assert_int_equal(got.drops[0].line, orders[i][0] == early   ? 1
                                            : orders[i][1] == early ? 2
                                                                    : 3);
    }
    assert_true(read_two("1700000000,5\n1700000060,5", "1700000060,6") && got.rows[1].close == 6);
}

TEST(unused_columns_are_listed) {
    assert_ok(read_text(",time,rsi,close,high\n0,1700000000,1,2,3"), err);
    assert_string_equal(got.sources[0].unused, "rsi, high");
    assert_ok(read_text("1700000000,2,3,1,2,7,12"), err);
    assert_string_equal(got.sources[0].unused, "#7");
    options.columns = "time,-,close";
    assert_ok(read_text("1700000000,2,3,1"), err);
    assert_string_equal(got.sources[0].unused, "#4");
}

TEST(a_mean_price_is_never_the_volume) {
    Buffer text = {0};
    for (int i = 0; i < 12; i++) buffer_print(&text, "%d,5,7,4,6,5.5,80,3\n", 1700000000 + 60 * i);
    assert_true(read_text(text.data) && got.rows[11].volume == 80);
    options.columns = "time,open,high,low,close,volume";
    expect_refusal(read_text(text.data), "column 6 lies between");
    buffer_free(&text);
}

TEST(a_last_bit_outside_the_range_is_rounding) {
    assert_ok(read_text(HEADER "1700000000,1,1.2999999999999998,1.0000000000000002,1.3,9"), err);
    assert_true(got.rows[0].high == 1.3 && got.rows[0].low == 1);
}

TEST(twelve_digits_mean_one_thing_in_a_file) {
    enum { DAYS = 800, FIRST = 157766400 }; // 1975, of which some days fit a date
    Buffer text = {0};
    for (int day = 0; day < DAYS; day++) buffer_print(&text, "%d000,5\n", FIRST + 86400 * day);
    assert_ok(read_text(text.data), err);
    for (int day = 0; day < DAYS; day++) assert_int_equal(got.rows[day].time, FIRST + 86400 * day);
    buffer_free(&text);
    assert_ok(read_text("202302270000,5\n202302280000,5\n202302290000,5"), err);
    assert_true(got.count == 2 && got.drops[0].reason == DROP_BAD_TIME);
}

TEST(closes_alone_are_flagged) {
    assert_ok(read_text("date,AB_close,AB_volume\n2025-01-12,5,7\n2025-01-12 01:00:00,6,8"), err);
    assert_true(got.closes_only && got.interval == 3600);
    assert_memory_equal(&got.rows[1], (&(Candle){1736643600, 6, 6, 6, 6, 8}), sizeof(Candle));
}

TEST(times_in_many_spellings) {
    static const char *const spellings[] = {"2025-01-13T15:00:00.000Z",
                                            "2025-01-13 03-PM",
                                            "1/13/25 3:00 pm",
                                            "13-Jan-2025 15:00",
                                            "20250113 150000",
                                            "202501131500",
                                            "2025-01-13 20:30+0530",
                                            "1736780400000000000",
                                            "1736780400.0",
                                            "1,736,780,400,000",
                                            "1\u00a0736\u00a0780\u00a0400",
                                            "1.7367804E+12",
                                            "2025/1/13 10:00 EST",
                                            "45670.625",
                                            "Mon, 13 Jan 2025 15:00:00 GMT",
                                            "２０２５-01-13 15:00"};
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        char text[100];
        text_format(text, sizeof text, "time;close\n%s;5", spellings[i]);
        assert_ok(read_text(text), err);
        assert_int_equal(got.rows[0].time, 1736780400);
    }
    expect_refusal(read_text("time,close\n1.73678E+12,5"), "a spreadsheet has rounded it");
}

TEST(clocks_and_dates_at_their_edges) {
    const struct {
        const char *text;
        int64_t time; // 0 if there is no such time
    } cases[] = {{"2025-01-12 24:00", 1736726400},
                 {"2025-01-13 930", 1736760600},
                 {"2025-01-13 18:00 GMT+3", 1736780400},
                 {"Tues Sept 2nd 2025", 1756771200},
                 {"2024-02-29 00.01.02", 1709164862},
                 {"2025-02-31", 0},
                 {"2025-01-13 24:01", 0},
                 {"2025-01-13 3000", 0},
                 {"2025-01-13 15:00:60", 0},
                 {"2025-01-13 15:70", 0},
                 {"2025-01-13 15:00+5.5", 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[100];
        text_format(text, sizeof text, "time;close\n%s;5", cases[i].text);
        assert_int_equal(read_text(text) ? got.rows[0].time : 0, cases[i].time);
    }
    // The first date is the start of the second.
    assert_ok(read_text("time,close\n2025-01-1,5\n2025-01-13,5"), err);
    assert_int_equal(got.rows[1].time, 1736726400);
}

TEST(windows_1252_is_converted_wherever_it_begins) {
    Buffer text = {0};
    buffer_print(&text, "time;close\n");
    for (int i = 0; i < 20000; i++) buffer_print(&text, "%d;1010,5\n", 1700000000 + i);
    buffer_print(&text, "1700020000;1\240011,5 \200\n1700020001;\2431012,5\n");
    assert_ok(read_text(text.data), err);
    assert_true(got.count == 20002 && got.rows[20000].close == 1011.5);
    assert_true(got.rows[20001].close == 1012.5);
    buffer_free(&text);
    assert_ok(read_text("time,close,B\366rse\n1700000000,5,x"), err);
    assert_string_equal(got.sources[0].unused, "Börse");
}

TEST(quotes_may_hold_separators_and_brackets) {
    assert_ok(read_text("note,time,close\n\"a,\"\"b\"\"\",1700000000,5\n\"c\nd\",1700000060,6\n"
                        ",1700000120,x"),
              err);
    assert_true(got.count == 2 && got.rows[1].close == 6 && got.drops[0].line == 5);
    options.columns = "time,close";
    assert_ok(read_text("[[1700000000,5,\"a]\"],\n[1700000060,NaN,\"b\"],[1700000120,\n\"7\"]]"),
              err);
    assert_true(got.count == 2 && got.rows[1].close == 7);
    assert_true(got.drop_count == 1 && got.drops[0].line == 2);
}

TEST(numbers_are_rounded_as_strtod_does) {
    Buffer text = {0};
    double want[20000]; // enough for many refills of the reader's window
    uint64_t bits = 1;
    for (int i = 0; i < COUNT_OF(want); i++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        char number[64];
        text_format(number, sizeof number, "%.*g", 5 + i % 17, ldexp((double)bits, -40 - i % 40));
        want[i] = strtod(number, NULL);
        buffer_print(&text, "%d,%s\r\n", 1700000000 + i * 7919 % COUNT_OF(want), number);
    }
    assert_ok(read_text(text.data), err);
    assert_int_equal(got.count, COUNT_OF(want));
    for (int i = 0; i < COUNT_OF(want); i++)
        assert_true(got.rows[i * 7919 % COUNT_OF(want)].close == want[i]);
    buffer_free(&text);
}

TEST(what_is_ambiguous_names_its_setting) {
    const char *dates = "date,close\n01/02/2025,5\n", *marks = "date;close\n2025-01-02;1,234\n";
    expect_refusal(read_text(dates), "env.date_order=day");
    options.date_order = DATE_ORDER_MONTH;
    assert_true(read_text(dates) && got.rows[0].time == 1735776000);
    assert_true(read_two(dates, "13/02/2025,6") && got.rows[0].time == 1738368000);
    expect_refusal(read_text("13/02/2025,6\n02/14/2025,6"), "a.csv:2");

    expect_refusal(read_text(marks), "env.decimal=comma");
    options.decimal = DECIMAL_COMMA;
    assert_true(read_text(marks) && got.rows[0].close == 1.234);

    const char *foreign = "Zeit,Menge,Kurs\n2025-01-02,7,5\n";
    expect_refusal(read_text(foreign), "env.columns");
    options.columns = "time,volume,close";
    assert_true(read_text(foreign) && got.rows[0].close == 5 && got.rows[0].volume == 7);
    options.columns = "time,clsoe";
    expect_refusal(read_text(foreign), "clsoe");
}

TEST(the_volume_in_coins_is_taken_wherever_it_stands) {
    assert_ok(read_text("volume,volume_btc,close,symbol,date\n35,7,5,BTCUSD,2025-01-02"), err);
    assert_true(got.rows[0].volume == 7);
}

TEST(different_series_are_not_merged) {
    const char *minutes = "1700000000,5\n1700000060,5\n1700000120,5\n";
    expect_refusal(read_two(minutes, "1700003600,5\n1700007200,5\n1700010800,5"), "interval of 1m");
    expect_refusal(read_two(minutes, "1700000180,500"), "different symbols");
    expect_refusal(read_two(minutes, "1700000000,6\n1700000060,6\n1700000120,6"), "other values");
    expect_refusal(read_two(minutes, "1700000180,5,5,5,5,1"), "closes only");
    const RondoFile named[] = {file_of("AAAUSD-1m-2023-11.csv", minutes),
                               file_of("BBBUSD-1m-2023-11.csv", "1700000180,5")};
    expect_refusal(read_files(named, 2), "env.symbol=AAAUSD");

    const char *both = "date,symbol,close\n2025-01-02,A/X,5\n2025-01-02,B/X,6\n";
    expect_refusal(read_text(both), "env.symbol");
    options.symbol = "b-x";
    assert_true(read_text(both) && got.count == 1 && got.rows[0].close == 6);
}

TEST(other_files_and_large_ones_are_refused) {
    expect_refusal(read_text("\xd0\xcf\x11\xe0"), "Excel");
    expect_refusal(read_text("\177ELF\2\1\1\3\4"), "not text");
    expect_refusal(read_text("[[1700000000,5],[1700000060,5"), "cut short");
    expect_refusal(read_text(HEADER), "no rows");
    const struct {
        ZipMember member;
        const char *message;
    } zips[] = {{{"xl/workbook.xml", "", true, false, 0}, "save the sheet as CSV"},
                {{"a.csv", HEADER, true, false, CANDLES_MAX_BYTES + 1}, "the limit of 1.6 GB"},
                {{"a.csv", HEADER, true, false, 5}, "damaged"}};
    for (int i = 0; i < COUNT_OF(zips); i++) {
        Buffer zip = {0};
        zip_add(&zip, &zips[i].member, 1);
        expect_refusal(read_bytes(zip.data, zip.size), zips[i].message);
        buffer_free(&zip);
    }
    Buffer line = {0};
    memset(buffer_extend(&line, 100000), 'x', 100000);
    expect_refusal(read_bytes(line.data, line.size), "longer than the limit");
    buffer_free(&line);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_candles_however_it_is_packed),
        cmocka_unit_test(members_are_merged_and_junk_is_reported),
        cmocka_unit_test(zip64_is_read),
        cmocka_unit_test(each_dropped_row_has_its_line_and_reason),
        cmocka_unit_test(json_objects_in_every_shape),
        cmocka_unit_test(the_finished_candle_wins_in_any_order),
        cmocka_unit_test(unused_columns_are_listed),
        cmocka_unit_test(a_mean_price_is_never_the_volume),
        cmocka_unit_test(a_last_bit_outside_the_range_is_rounding),
        cmocka_unit_test(twelve_digits_mean_one_thing_in_a_file),
        cmocka_unit_test(closes_alone_are_flagged),
        cmocka_unit_test(times_in_many_spellings),
        cmocka_unit_test(clocks_and_dates_at_their_edges),
        cmocka_unit_test(windows_1252_is_converted_wherever_it_begins),
        cmocka_unit_test(quotes_may_hold_separators_and_brackets),
        cmocka_unit_test(numbers_are_rounded_as_strtod_does),
        cmocka_unit_test(what_is_ambiguous_names_its_setting),
        cmocka_unit_test(the_volume_in_coins_is_taken_wherever_it_stands),
        cmocka_unit_test(different_series_are_not_merged),
        cmocka_unit_test(other_files_and_large_ones_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
