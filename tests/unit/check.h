/* check.h - cmocka, and the one assertion that it lacks. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double got_ = (actual), wanted_ = (expected);                                              \
        if (!(got_ == wanted_ || fabs(got_ - wanted_) <= (tolerance)))                             \
            fail_msg("%s is %.9g, not %.9g", #actual, got_, wanted_);                              \
    } while (0)
