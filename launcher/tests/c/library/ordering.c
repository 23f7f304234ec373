/* The order of calls, puts that fail, and broadcast. */
#include "check.h"
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE = 1 << 20, WORKERS = 8, ROUNDS = 4 };

static int tasks, results;
static char large[LARGE];

/* Directories are the signals that do not pass through the library. */
static int signal_once(const char *name) { return mkdir(name, 0700) == 0; }

/* The pauses find the getter and the daemon polling, napping and asleep. */
static void put_and_fall_silent(void) {
    for (int i = 0; i < 15; i++) {
        usleep(1 << i);
        CHECK(cnf_tsput(tasks, "note", &i, sizeof i) == 400);
        await_file(numbered("seen", i));
        CHECK(rmdir(numbered("seen", i)) == 0);
    }
}

static void acknowledge(void) {
    for (int i = 0, note; i < 15; i++)
        CHECK(get(tasks, "note", &note, 0) == sizeof note && signal_once(numbered("seen", note)));
}

static void fail_last(void) { CHECK(cnf_tsput(tasks, "too large", large, 100000) == -106); }

static void fail_and_go_on(void) {
    fail_last();
    CHECK(get(results, "*", large, -1) == 0 && cnf_tsput(results, "small", "", 0) == 400);
}

static void fail_and_vanish(void) {
    fail_last();
    puts("fail_and_vanish passed");
    fflush(stdout);
    _exit(0);
}

static void put_many(void) {
    for (int i = 0; i < 5000; i++) CHECK(cnf_tsput(tasks, numbered("t", i), large, 100) == 400);
}

static void put_and_vanish(void) {
    put_many();
    _exit(0);
}

/* The first message of a pipe is answered, and the second is not. */
static void put_and_tell_by_pipe(void) {
    int pipe = open_object("pipe");
    CHECK(cnf_write(pipe, "a", 1) == 1);
    put_many();
    CHECK(cnf_write(pipe, "b", 1) == 1);
}

static void put_and_tell_by_file(void) {
    put_many();
    CHECK(cnf_open("file", "w") > 0);
}

static void find_the_last_put(void) { CHECK(get(tasks, "t4999", large, -1) == 100); }

static void find_it_after_the_pipe_ends(void) {
    CHECK(cnf_read(open_object("pipe"), large, 1) == 0);
    find_the_last_put();
}

static void find_it_after_the_message(void) {
    int pipe = open_object("pipe");
    CHECK(cnf_read(pipe, large, 1) == 1 && cnf_read(pipe, large, 1) == 1);
    find_the_last_put();
}

static void find_it_after_the_file_appears(void) {
    await_file("file");
    find_the_last_put();
    CHECK(unlink("file") == 0);
}

/* As many tiny tasks as the factor says, then a long one for each worker. */
static void hand_out_long_tasks(void) {
    int tiny = cnf_getf(), task;
    for (task = -tiny; task <= WORKERS; task++)
        CHECK(cnf_tsput(tasks, numbered("t", task), &task, sizeof task) == 400);
    for (int i = 0; i < tiny + WORKERS; i++) CHECK(get(results, "*", &task, 0) == sizeof task);
    for (int i = 0; i < WORKERS; i++) CHECK(rmdir(numbered("begun", i)) == 0);
    rmdir("first");
}

/* A long task lasts until all have begun, so one that waits behind another never ends. */
static void work(void) {
    for (int task;;) {
        CHECK(get(tasks, "t*", &task, 0) == sizeof task);
        if (task >= 0 && task < WORKERS) {
            CHECK(signal_once(numbered("begun", task)));
            for (int i = 0; i < WORKERS; i++) await_file(numbered("begun", i));
        }
        CHECK(cnf_tsput(task == WORKERS ? tasks : results, numbered("t", task), &task, sizeof task) == 400);
        if (task == WORKERS) return;
    }
}

static void work_with_one_far_ahead(void) {
    if (!signal_once("first")) await_file("begun0");
    work();
}

static void meet_the_readers(int round) {
    for (int i = 0; i < cnf_getP(); i++) CHECK(cnf_tsput(tasks, numbered("go", round * 100 + i), "", 0) == 400);
    for (int i = 0; i < cnf_getP(); i++) CHECK(get(results, "*", NULL, 0) == 0);
}

/* The value is put, overwritten, taken and put again, and at last taken for good. */
static void broadcast(void) {
    for (int round = 0; round <= ROUNDS; round++) {
        if (round >= ROUNDS - 1) CHECK(get(tasks, "operand", large, 0) == LARGE);
        memset(large, round + 1, LARGE);
        if (round < ROUNDS) CHECK(cnf_tsput(tasks, "operand", large, LARGE) >= 0);
        meet_the_readers(round);
    }
}

static void read_each_value_twice(void) {
    for (int round = 0; round <= ROUNDS; round++) {
        char turn[128];
        sprintf(turn, round == 0 ? "go?" : "go%d??", round);
        CHECK(cnf_tsget(tasks, turn, NULL, 0) == 0);
        for (int i = 0; i < 2; i++) {
            char name[128] = "operand";
            CHECK(cnf_tsread(tasks, name, large, -1) == (round < ROUNDS ? LARGE : 0));
            CHECK(round == ROUNDS || (large[0] == round + 1 && !memcmp(large, large + 1, LARGE - 1)));
        }
        CHECK(cnf_tsput(results, turn, "", 0) == 400);
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    tasks = open_object("tasks");
    results = open_object("results");
    /* The run fails by design in some cases, and they must get to their end. */
    if (strncmp(argv[1], "fail", 4) == 0) signal(SIGTERM, SIG_IGN);
    CASE(put_and_fall_silent) CASE(acknowledge)
    CASE(fail_last) CASE(fail_and_go_on) CASE(fail_and_vanish)
    CASE(put_and_vanish) CASE(find_the_last_put) CASE(find_it_after_the_pipe_ends)
    CASE(put_and_tell_by_pipe) CASE(find_it_after_the_message)
    CASE(put_and_tell_by_file) CASE(find_it_after_the_file_appears)
    CASE(hand_out_long_tasks) CASE(work) CASE(work_with_one_far_ahead)
    CASE(broadcast) CASE(read_each_value_twice)
    return 2;
}
