/* The schedules' C calls, with good and bad arguments. */
#include <assert.h>
#include <limits.h>
#include <sng.h>
#include <stddef.h>

int main(void) {
    double speeds[] = {1, 3};
    long first = -1;

    sng_schedule *weighted = sng_schedule_weighted(speeds, 100, 2, 100, 1);
    speeds[1] = 0;
    assert(sng_schedule_next_for(weighted, 2, &first) == -1);
    assert(sng_schedule_next_for(weighted, -1, &first) == -1);
    assert(sng_schedule_next(weighted, NULL) == -1);
    assert(sng_schedule_next_for(weighted, 1, &first) == 75 && first == 0);
    assert(sng_schedule_next_for(weighted, 0, &first) == 25 && first == 75);
    assert(sng_schedule_next(weighted, &first) == 0);
    sng_schedule_free(weighted);

    sng_schedule *huge = sng_schedule_new("guided", LONG_MAX, 2, 0, 1);
    assert(sng_schedule_next(huge, &first) == LONG_MAX / 2 + 1);
    sng_schedule_free(huge);

    assert(!sng_schedule_weighted(speeds, 100, 2, 100, 1));
    assert(!sng_schedule_weighted(NULL, 100, 2, 100, 1));
    assert(!sng_schedule_new(NULL, 100, 2, 1, 1));
    assert(!sng_schedule_new("fixed", -1, 2, 1, 1));
    assert(sng_schedule_next(NULL, &first) == -1);
    sng_schedule_free(NULL);
    return 0;
}
