/* lookup OTHERS COUNT: the time of a get by name, by prefix and by `*`, in a space where another
 * module has put OTHERS tuples, numbered from 0. */
#include <sng.h>

#include "bench.h"

static int store;
static long others, count;

/* Each get follows a put, so the space keeps its size. A NULL pattern means the exact name. */
static double time_of_get(const char *pattern, long first_expected) {
    char name[TUPLENAME_LEN], payload[SMALL];
    long warm_up = count / 10 + 1;
    double spent = 0;
    for (long call = 0; call < warm_up + count; call++) {
        make_name(name, 'p', others + call);
        stamp(payload, SMALL, others + call);
        REQUIRE(cnf_tsput(store, name, payload, SMALL) == TSH_ER_NOERROR);
        if (pattern) strcpy(name, pattern);
        memset(payload, 0, SMALL);
        double start = seconds();
        int size = cnf_tsget(store, name, payload, 0);
        if (call >= warm_up) spent += seconds() - start;
        REQUIRE(size == SMALL && is_stamped(payload, SMALL, first_expected + call));
    }
    return spent / count;
}

int main(int argc, char **argv) {
    char ready[TUPLENAME_LEN] = "ready", nothing;
    int signals = cnf_open("signals", 0);
    REQUIRE(argc == 3);
    store = cnf_open("store", 0);
    others = atol(argv[1]);
    count = atol(argv[2]);

    REQUIRE(cnf_tsget(signals, ready, &nothing, 0) == 0);
    figure("name", time_of_get(NULL, others));
    figure("prefix", time_of_get("p*", others));
    figure("any", time_of_get("*", 0));
    REQUIRE(cnf_tsput(signals, "done", "", 0) == TSH_ER_NOERROR);
    return 0;
}
