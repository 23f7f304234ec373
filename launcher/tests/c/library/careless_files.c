/* Programs that check nothing, on the file object `data`. */
#include "check.h"
#include <sys/wait.h>
#include <unistd.h>

static char line[128];

static void write_lines(int file, int count) {
    for (int i = 0; i < count; i++) {
        sprintf(line, "%09d %089d\n", sng_rank(), i);
        cnf_fputs(file, line, 100);
    }
}

/* Opens what its arguments name, in the mode that they give, and writes so many lines. */
static void write_all(void) {
    int file = cnf_open(cnf_getarg(1), cnf_getarg(2));
    write_lines(file, atoi(cnf_getarg(3)));
    cnf_close(file);
}

static void count_lines(void) {
    int file = cnf_open("data", "r"), count = 0;
    puts("the reader has started");
    while (cnf_fgets(file, line, sizeof line) > 0) count++;
    printf("%d lines\n", count);
}

static void open_each(void) {
    for (int i = 1; *cnf_getarg(i); i++)
        printf("%s: %s\n", cnf_getarg(i), cnf_open(cnf_getarg(i), "r") > 0 ? "open" : "refused");
}

static void await_turn(int turn) {
    sprintf(line, "turn%d", turn);
    if (turn > 0) CHECK(get(open_object("board"), line, line, 0) == 0);
}

static void end_turn(int turn) {
    sprintf(line, "turn%d", turn + 1);
    cnf_tsput(open_object("board"), line, "", 0);
}

/* No two copies ever have the file open together. */
static void write_in_turn(void) {
    await_turn(sng_rank());
    write_all();
    end_turn(sng_rank());
}

static void write_second(void) {
    await_turn(1);
    write_all();
    end_turn(1);
}

static void write_around_the_second(void) {
    int file = cnf_open("data", cnf_getarg(1));
    write_lines(file, 5);
    cnf_fflush(file);
    end_turn(0);
    await_turn(2);
    write_lines(file, 5);
}

static void write_and_vanish(void) {
    write_lines(cnf_open("data", "w"), 5);
    _exit(0);
}

/* The disk has room for the second file only once the first is gone. */
static void write_again(void) {
    int file = cnf_open("data", "w");
    write_lines(file, 2000);
    CHECK(cnf_fflush(file) == 0 && unlink("small/ballast") == 0 && cnf_fseek(file, 0, 0) == 1);
    write_lines(file, 2000);
    CHECK(cnf_close(file) == 0);
}

static void write_from_a_child(void) {
    int file = cnf_open("data", "w");
    if (fork() == 0) write_lines(file, 5);
    else wait(NULL);
}

static void leave_a_child_writing(void) {
    pid_t parent = getpid();
    if (fork() != 0) return;
    while (getppid() == parent) usleep(1000);
    usleep(200000);
    write_lines(cnf_open("data", "w"), 10);
}

/* The parent returns once its child is under way. With an argument, that child has a session. */
static void leave_a_child_logging(void) {
    if (fork() != 0) {
        await_turn(1);
        return;
    }
    if (*cnf_getarg(1)) setsid();
    int file = cnf_open("data", "a");
    for (end_turn(0);; usleep(10000)) write_lines(file, 1), cnf_fflush(file);
}

static void leave_a_child_waiting(void) {
    if (fork() == 0) await_turn(1);
    while (sng_waiters(open_object("board"), "turn1") == 0) usleep(1000);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    CASE(write_all) CASE(count_lines) CASE(open_each) CASE(write_in_turn) CASE(write_second)
    CASE(write_around_the_second) CASE(write_and_vanish) CASE(write_again)
    CASE(write_from_a_child) CASE(leave_a_child_writing)
    CASE(leave_a_child_logging) CASE(leave_a_child_waiting)
    return 2;
}
