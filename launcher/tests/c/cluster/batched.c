/* Programs that give a wrong answer, or none, if tasks are dealt or puts are sent without care. */
#include "../library/check.h"

enum { TASKS = 20000, PHASES = 3, END = -1 };

static int tasks, results;

static void put(int space, const char *name, long value) {
    CHECK(cnf_tsput(space, (char *)name, &value, sizeof value) >= 0);
}

static long take(int space, const char *pattern) {
    long value;
    CHECK(get(space, pattern, &value, 0) == sizeof value);
    return value;
}

static long look(int space, char *name) {
    long value;
    CHECK(cnf_tsread(space, name, &value, 0) == sizeof value);
    return value;
}

static void put_markers(const char *stem) {
    for (int worker = 0; worker < cnf_getP(); worker++) put(tasks, numbered(stem, worker), END);
}

/* Each task needs the result of one that is a little older. */
static void put_a_chain(void) {
    for (int task = 0; task < TASKS / 10; task++) put(tasks, numbered("t", task), task);
    put_markers("end");
    CHECK(look(results, numbered("r", TASKS / 10 - 1)) == (TASKS / 10 - 1) / 3);
}

static void follow_the_chain(void) {
    for (long task; (task = take(tasks, "*")) != END;) {
        long depth = task < 3 ? 0 : 1 + look(results, numbered("r", task - 3));
        put(results, numbered("r", task), depth);
    }
}

/* All phases are put at once. A worker that takes a marker waits until the others have one too. */
static void put_phases(const char *format) {
    char name[128];
    for (int task = 0; task < PHASES * TASKS;) {
        sprintf(name, format, task, "xy"[task % 2]);
        put(tasks, name, task / TASKS);
        if (++task % TASKS == 0) {
            sprintf(name, "mark%d_", task);
            put_markers(name);
        }
    }
    long done = 0;
    for (int worker = 0; worker < cnf_getP(); worker++) done += take(results, "done*");
    CHECK(done == PHASES * TASKS);
}

static void phases_in_decimal(void) { put_phases("t%d"); }
static void phases_in_hexadecimal(void) { put_phases("t%x"); }
static void phases_of_two_kinds(void) { put_phases("%d%c"); }

static void keep_to_phases(void) {
    long done = 0, its;
    for (int phase = 0; phase < PHASES; phase++) {
        for (; (its = take(tasks, "*")) != END; done++) CHECK(its == phase);
        put(results, numbered("at", phase * cnf_getP() + sng_rank()), 0);
        for (int other = 0; other < cnf_getP(); other++)
            look(results, numbered("at", phase * cnf_getP() + other));
    }
    put(results, numbered("done", sng_rank()), done);
}

/* The two spaces have different homes. Whoever sees a call of this thread sees its earlier ones. */
static void put_and_claim(void) {
    for (int round = 0; round < TASKS / 10; round++) {
        put(results, numbered("data", round), round);
        if (round % 2)
            put(tasks, numbered("sign", round), 0);
        else
            take(tasks, "claim*");
    }
}

static void see_them_in_order(void) {
    for (int round = 0; round < TASKS / 10; round++) {
        long value;
        if (round % 2)
            take(tasks, numbered("sign", round));
        else
            put(tasks, numbered("claim", round), 0);
        while (sng_count(tasks, "claim*") > 0) continue;
        CHECK(get(results, numbered("data", round), &value, -1) == sizeof value);
    }
}

static void put_unlike_names(void) {
    char name[128];
    for (int task = 0; task < 2 * TASKS; task++) {
        sprintf(name, "%c%c%d", 'g' + task % 19, 'g' + task % 17, task);
        put(tasks, name, task);
    }
    put_markers("end");
}

static void take_all(void) {
    while (take(tasks, "*") != END) continue;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    tasks = open_object("tasks"), results = open_object("results");
    CASE(put_a_chain) CASE(follow_the_chain) CASE(keep_to_phases)
    CASE(phases_in_decimal) CASE(phases_in_hexadecimal) CASE(phases_of_two_kinds)
    CASE(put_and_claim) CASE(see_them_in_order) CASE(put_unlike_names) CASE(take_all)
    return 2;
}
