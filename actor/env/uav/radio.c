#include "actor/env/uav/radio.h"

#include "common/base/dmath.h"

static const double LOG_PER_DECIBEL = 0.23025850929940458; // ln 10 / 10
static const float BITS_PER_LOG = 1.44269504f;             // 1 / ln 2

Radio radio_make(const RadioSettings *settings, int width, int height) {
    double half_diagonal = settings->cell_size * sqrt(width * width + height * height) / 2;
    return (Radio){
        .log_gain = (float)(settings->edge_snr * LOG_PER_DECIBEL +
                            settings->los_exponent * dmath_log(half_diagonal)),
        .exponent = {(float)settings->nlos_exponent, (float)settings->los_exponent},
        .std = {(float)(sqrt(settings->nlos_variance) * LOG_PER_DECIBEL),
                (float)(sqrt(settings->los_variance) * LOG_PER_DECIBEL)},
        .cell_squared = (float)(settings->cell_size * settings->cell_size),
        .altitude_squared = (float)(settings->altitude * settings->altitude),
    };
}

float radio_log_snr(const Radio *radio, float dx, float dy, bool in_sight) {
    float squared = (dx * dx + dy * dy) * radio->cell_squared + radio->altitude_squared;
    return radio->log_gain - 0.5f * radio->exponent[in_sight] * fmath_log(squared);
}

float radio_rate(float log_snr) {
    if (log_snr > 20) return log_snr * BITS_PER_LOG; // the 1 is lost in rounding
    return fmath_log(1 + fmath_exp(log_snr)) * BITS_PER_LOG;
}
