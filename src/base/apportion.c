#include "base/apportion.h"

#include <glib.h>

void apportion(int64_t total, const double *weights, int64_t *parts, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    g_autofree double *remainders = g_new(double, count);
    int64_t left = total;
    for (size_t i = 0; i < count; i++) {
        double exact = (double)total * (sum > 0 ? weights[i] / sum : 1 / (double)count);
        parts[i] = (int64_t)exact;
        remainders[i] = exact - (double)parts[i];
        left -= parts[i];
    }
    for (; left > 0 && count > 0; left--) {
        size_t largest = 0;
        for (size_t i = 1; i < count; i++)
            if (remainders[i] > remainders[largest])
                largest = i;
        parts[largest]++;
        remainders[largest]--;
    }
}
