#include "common/base/number.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/error.h"

enum { MAX_DIGITS = 400, EXPONENT_CAP = 100000 };

// Stands for digits x 10^exponent.
typedef struct {
    bool negative;
    char digits[MAX_DIGITS + 1];
    int count, exponent;
} Decimal;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool take_minus(const char **next) {
    char sign = **next;
    if (sign == '+' || sign == '-') ++*next;
    return sign == '-';
}

static int take_digits(Decimal *number, const char **next) {
    int before = number->count;
    while (is_digit(**next) && number->count < MAX_DIGITS) {
        number->digits[number->count++] = *(*next)++;
        if (**next == '_' && is_digit((*next)[1])) ++*next;
    }
    return number->count - before;
}

static bool scan(Decimal *number, const char *next) {
    *number = (Decimal){.negative = take_minus(&next)};
    take_digits(number, &next);
    if (*next == '.') {
        next++;
        number->exponent = -take_digits(number, &next);
    }
    if (*next == 'e' || *next == 'E') {
        next++;
        bool negative = take_minus(&next);
        if (!is_digit(*next)) return false;
        int power = 0;
        for (; is_digit(*next); next++) power = MIN(10 * power + (*next - '0'), EXPONENT_CAP);
        number->exponent += negative ? -power : power;
    }
    return number->count > 0 && *next == '\0';
}

bool number_read_int(int64_t *value, const char *text) {
    Decimal number;
    if (!scan(&number, text)) return false;
    int whole_digits = number.count + number.exponent;
    for (int i = MAX(whole_digits, 0); i < number.count; i++)
        if (number.digits[i] != '0') return false;

    int64_t sum = 0;
    for (int i = 0; i < whole_digits; i++) {
        int digit = i < number.count ? number.digits[i] - '0' : 0;
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, number.negative ? -digit : digit, &sum))
            return false;
    }
    *value = sum;
    return true;
}

bool number_read_real(double *value, const char *text) {
    Decimal number;
    if (!scan(&number, text)) return false;
    // With no decimal point in it, strtod reads this alike in every locale.
    char plain[MAX_DIGITS + 16];
    text_format(plain, sizeof plain, "%se%d", number.digits, number.exponent);
    double size = strtod(plain, NULL);
    if (isinf(size) || (size == 0 && strpbrk(number.digits, "123456789"))) return false;
    *value = number.negative ? -size : size;
    return true;
}

Label label_real(double value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    CHECK(plain);
    locale_t before = uselocale(plain);
    Label label;
    for (int digits = 15; digits <= 17; digits++) {
        text_format(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtod(label.text, NULL) == value) break;
    }
    uselocale(before);
    freelocale(plain);
    return label;
}
