/* Programs whose puts fail, under a memory limit of 16 MiB. */
#include "check.h"
#include <sys/socket.h>

enum { MIB = 1 << 20, TASKS = 20 };

static int tasks, results;
static char name[256], value[20 * MIB];

static void put_task(int number) {
    sprintf(name, "t%d", number);
    cnf_tsput(tasks, name, value, MIB);
}

/* It puts all its tasks first, and then takes results until every worker is done. */
static void collect_what_comes(void) {
    int count = 0;
    for (int i = 0; i < TASKS; i++) put_task(i);
    cnf_tsput(tasks, "end", "", 0);
    for (int done = 0; done < cnf_getP();) *(get(results, "*", value, 0) ? &count : &done) += 1;
    printf("%d results\n", count);
}

static void work(void) {
    while (cnf_tsget(tasks, strcpy(name, "*"), value, 0) > 0) cnf_tsput(results, name, value, MIB);
    cnf_tsput(tasks, "end", "", 0);
    sprintf(name, "done%d", sng_rank());
    cnf_tsput(results, name, "", 0);
}

static void put_too_much(void) { cnf_tsput(tasks, "big", value, sizeof value); }

static void put_too_many(void) {
    char names[2][TUPLENAME_LEN] = {"small", "big"};
    int lengths[2] = {1, 17 * MIB};
    sng_put_many(tasks, 2, names, calloc(2, 17 * MIB), 17 * MIB, lengths);
}

static void wait_for_it(void) {
    put_too_much();
    get(tasks, "big", value, 0);
}

static void put_less_instead(void) {
    CHECK(cnf_tsput(tasks, "big", value, sizeof value) == TSPUT_ER);
    CHECK(cnf_tsput(tasks, "big", value, MIB) == 400);
}

static void put_a_long_name(void) {
    memset(name, 'n', TUPLENAME_LEN);
    CHECK(cnf_tsput(tasks, name, "x", 1) == TSPUT_ER && cnf_tsput(tasks, "short", "x", 1) == 400);
}

static void put_many_with_a_long_name(void) {
    char names[2][TUPLENAME_LEN] = {"short"};
    memset(names[1], 'n', TUPLENAME_LEN);
    CHECK(sng_put_many(tasks, 2, names, value, 8, 0) == TSPUT_ER && sng_count(tasks, "*") == 0);
}

static void reserve_for_a_long_name(void) {
    void *buffer;
    memset(name, 'n', TUPLENAME_LEN);
    CHECK(sng_reserve(tasks, &buffer, 8) == 0 && sng_put(name, buffer, 8) == TSPUT_ER);
}

static void put_in_no_space(void) { cnf_tsput(cnf_open("nothing", 0), "t", "x", 1); }

static void put_in_a_file(void) { CHECK(cnf_tsput(cnf_open("data", "w"), "t", "x", 1) == TSPUT_ER); }

static void write_to_a_space(void) { CHECK(cnf_write(tasks, "x", 1) == WRITE_ER); }

static void put_when_cut_off(void) {
    for (int descriptor = 3; descriptor < 64; descriptor++) shutdown(descriptor, SHUT_RDWR);
    cnf_tsput(tasks, "t", "x", 1);
}

static void announce(void) { puts("the reader has started"); }

int main(int argc, char **argv) {
    CHECK(argc > 1);
    CASE(announce)
    tasks = open_object("tasks");
    results = open_object("results");
    CASE(collect_what_comes) CASE(work) CASE(put_too_much) CASE(put_too_many) CASE(wait_for_it)
    CASE(put_less_instead) CASE(put_a_long_name) CASE(put_in_no_space) CASE(put_when_cut_off)
    CASE(put_many_with_a_long_name) CASE(reserve_for_a_long_name)
    CASE(put_in_a_file) CASE(write_to_a_space)
    return 2;
}
