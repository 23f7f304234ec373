/* Workers that carry something from round to round, as KEEPS says. The master prints each round's sum. */
#include "fuse.h"

enum { ROUNDS = 4, END = -1 };

static int tasks, results;

static int keeps(const char *what) { return strcmp(getenv("KEEPS"), what) == 0; }

static void master(void) {
    for (long round = 1; round <= ROUNDS + 1; round++) {
        long sum = 0;
        for (int rank = 0; rank < cnf_getP(); rank++)
            put(tasks, round > ROUNDS ? END : round, "go%ld", rank);
        for (int rank = 0; rank < cnf_getP(); rank++) sum += get(results, "part*");
        printf("%ld ", sum);
        /* So that some deaths leave half a line printed, and some leave it in the buffer. */
        if (round % 2) fflush(stdout);
        gap();
    }
    printf("bound %ld\n", get(results, "bound"));
    fflush(stdout);
    gap();
}

/* The calls of a round depend on the rounds before. */
static void offer(long cost) {
    static long best = 1000;
    if (cost >= best) return;
    long bound = get(results, "bound");
    best = cost;
    put(results, cost < bound ? cost : bound, "bound", 0);
}

static void worker(void) {
    static const long costs[ROUNDS] = {50, 70, 30, 40};
    long total = 0, random = 1;
    char mine[TUPLENAME_LEN];
    sprintf(mine, "go%d", sng_rank());
    for (long round; (round = get(tasks, mine)) != END;) {
        total += round, random = random * 75 % 65537;
        if (keeps("best")) offer(costs[round - 1]);
        put(results, keeps("slice") ? total : keeps("random") ? random : round, "part%ld", sng_rank());
    }
    /* Nothing in its name tells a sum from the results before it. */
    put(results, keeps("sum") ? total : 0, "part%ld", sng_rank());
}

int main(int argc, char **argv) {
    (void)argc;
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    if (strcmp(argv[1], "master") == 0) {
        play("master");
        put(results, 999, "bound", 0);
        master();
    } else {
        if (sng_rank() == 0) play("worker");
        worker();
    }
    return 0;
}
