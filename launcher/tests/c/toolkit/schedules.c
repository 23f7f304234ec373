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

    sng_schedule *tuned = sng_schedule_new("auto", LONG_MAX, 2, 0, 0);
    long count, covered = 0;
    while ((count = sng_schedule_next(tuned, &first)) > 0) {
        assert(first == covered && sng_schedule_done(tuned, count, count * 1e-9) == 0);
        covered += count;
    }
    assert(count == 0 && covered == LONG_MAX);
    assert(sng_schedule_done(tuned, -1, 1) == -1 && sng_schedule_done(NULL, 1, 1) == -1);
    sng_schedule_free(tuned);

    assert(!sng_schedule_weighted(speeds, 100, 2, 100, 1));
    assert(!sng_schedule_weighted(NULL, 100, 2, 100, 1));
    assert(!sng_schedule_new(NULL, 100, 2, 1, 1));
    assert(!sng_schedule_new("fixed", -1, 2, 1, 1));
    assert(sng_schedule_next(NULL, &first) == -1);
    sng_schedule_free(NULL);
    return 0;
}
