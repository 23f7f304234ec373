/* Ends of a pipe that several processes of one module use. A message holds its number. */
#include "check.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 10000, TURN = 2500, WORDS = 16, CHILDREN = 4 };

static int message[WORDS];
static char *program;

static int pipe_id(void) {
    static int id;
    return id ? id : (id = open_object("pipe"));
}

static void write_range(int from, int to) {
    for (message[0] = from; message[0] < to; message[0]++) {
        message[WORDS - 1] = message[0];
        CHECK(cnf_write(pipe_id(), message, sizeof message) == 1);
    }
}

static void read_range(int from, int to) {
    for (; from < to; from++)
        CHECK(cnf_read(pipe_id(), message, sizeof message) == sizeof message && message[0] == from);
}

static void read_the_end(void) { CHECK(cnf_read(pipe_id(), message, sizeof message) == 0); }

static void await_children(void) {
    for (int status; wait(&status) > 0;) CHECK(status == 0);
}

/* The child ends with no exit handlers. */
#define IN_A_CHILD(work) \
    if (fork() == 0) {   \
        work;            \
        _exit(0);        \
    }

static void write_all(void) { write_range(0, COUNT); }

static void read_all(void) {
    read_range(0, COUNT);
    read_the_end();
}

/* The first child is forked before any call, and the last is another program. */
static void write_in_turns(void) {
    IN_A_CHILD(write_range(0, TURN))
    await_children();
    write_range(TURN, 2 * TURN);
    IN_A_CHILD(write_range(2 * TURN, 3 * TURN))
    await_children();
    IN_A_CHILD(execl(program, program, "write_the_rest", NULL))
    await_children();
    CHECK(cnf_close(pipe_id()) == 0);
}

static void write_the_rest(void) { write_range(3 * TURN, COUNT); }

static void close_while_the_child_lives(void) {
    int written[2];
    CHECK(pipe(written) == 0);
    pid_t child = fork();
    if (child == 0) {
        write_all();
        CHECK(write(written[1], "", 1) == 1);
        pause();
    }
    CHECK(read(written[0], message, 1) == 1 && cnf_close(pipe_id()) == 0 && kill(child, SIGKILL) == 0);
}

static void write_together(void) {
    for (int i = 0; i < CHILDREN; i++) IN_A_CHILD(write_range(i * TURN, (i + 1) * TURN))
    await_children();
    CHECK(cnf_close(pipe_id()) == 0);
}

static void read_together(void) {
    char *seen = mmap(NULL, COUNT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < CHILDREN; i++)
        IN_A_CHILD(while (cnf_read(pipe_id(), message, sizeof message) > 0)
                       CHECK(__atomic_fetch_add(&seen[message[0]], 1, __ATOMIC_SEQ_CST) == 0))
    await_children();
    CHECK(memchr(seen, 0, COUNT) == NULL);
}

static void read_the_tail_of(int number) {
    int id = pipe_id();
    CHECK(sng_wait(1, &id, (const char *[]){""}, SNG_FOREVER) == 0);
    CHECK(cnf_read(id, message, sizeof message) == 4 && message[0] == number);
}

static void read_in_turns(void) {
    IN_A_CHILD(read_range(0, 10))
    await_children();
    read_range(10, 20);
    CHECK(cnf_read(pipe_id(), message, sizeof message - 4) == sizeof message - 4);
    IN_A_CHILD(read_the_tail_of(20); read_range(21, TURN))
    await_children();
    read_range(TURN, 3 * TURN);
    IN_A_CHILD(execl(program, program, "read_the_rest", NULL))
    await_children();
    read_the_end();
}

static void read_the_rest(void) { read_range(3 * TURN, COUNT); }

/* Only the child returns, once its parent has gone. */
static void leave_a_child(void) {
    pid_t parent = getpid();
    if (fork() != 0) exit(0);
    while (getppid() == parent) usleep(1000);
    usleep(100000);
}

static void read_on_as_an_orphan(void) {
    read_range(0, 10);
    leave_a_child();
    read_range(10, COUNT);
}

static void write_as_an_orphan(void) {
    leave_a_child();
    write_all();
}

static void write_after_the_close(void) {
    IN_A_CHILD(cnf_close(pipe_id()))
    await_children();
    cnf_write(pipe_id(), message, sizeof message);
}

static void write_too_much(void) { cnf_write(pipe_id(), calloc(1, 20 << 20), 20 << 20); }

static void read_what_comes(void) {
    while (cnf_read(pipe_id(), message, sizeof message) > 0) continue;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    program = argv[0];
    CASE(write_all) CASE(read_all) CASE(write_in_turns) CASE(write_the_rest)
    CASE(close_while_the_child_lives) CASE(write_together) CASE(read_together)
    CASE(read_in_turns) CASE(read_the_rest) CASE(read_on_as_an_orphan) CASE(write_as_an_orphan)
    CASE(write_after_the_close) CASE(write_too_much) CASE(read_what_comes)
    return 2;
}
