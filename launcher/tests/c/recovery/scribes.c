/* A farm that uses a file in each mode, in ways that show a change that is lost or made twice. */
#include <pthread.h>

#include "fuse.h"

/* The width of a number and its newline in the input and the table. */
#define CELL 8

static void flush(int file) {
    CHECK(cnf_fflush(file) == 1);
    gap();
}

static void seek(int file, int whence, long offset) { CHECK(cnf_fseek(file, whence, offset) == 1); }

static void master(int tasks, int results) {
    long count = setting("COUNT", 3), sum = 0;
    int report = open_file("report", "w+");
    CHECK(cnf_open("stamp", "r") == FOPEN_ER);
    int stamp = open_file("stamp", "wx");
    print_to(stamp, "%ld tasks\n", count);
    close_file(stamp);
    CHECK(cnf_open("stamp", "wx") == FOPEN_ER);
    print_to(report, "%7ld\n", 0);
    for (long task = 0; task < count; task++) put(tasks, task, "t%ld", task);
    for (long task = 0; task < count; task++) {
        char name[TUPLENAME_LEN];
        sprintf(name, "r%ld", task);
        sum += get(results, name);
        print_to(report, "%ld\n", sum);
        if (task % 2) flush(report);
        if (task % 16 == 1) {
            int latest = open_file("latest", "w");
            print_to(latest, task == 1 ? "the first of them is %ld\n" : "%ld\n", task);
            close_file(latest);
        }
    }
    put(tasks, -1, "t%ld", count);
    seek(report, 0, 0);
    CHECK(read_number(report) == 0);
    seek(report, 0, 0);
    print_to(report, "%7ld\n", count);
    seek(report, 2, 0);
    /* It is left for the exit to flush. */
    print_to(report, "end\n", 0);
}

static void *write_a_line(void *log) {
    print_to(*(int *)log, "from a thread\n", 0);
    return 0;
}

static void worker(int tasks, int results) {
    int input = open_file("input", "r"), reopens = setting("REOPEN", 0);
    int log = reopens ? 0 : open_file("log", "a");
    for (long task; (task = get(tasks, "t*")) >= 0;) {
        seek(input, 0, task * CELL);
        long value = read_number(input);
        if (reopens) log = open_file("log", "a");
        print_to(log, "task %ld\n", task);
        if (attempt() == 0 && task == setting("EXIT_AT", -1)) exit(1);
        if (task == setting("THREAD_AT", -1)) {
            pthread_t thread;
            CHECK(!pthread_create(&thread, 0, write_a_line, &log) && !pthread_join(thread, 0));
            raise(SIGKILL);
        }
        if (reopens) close_file(log);
        else if (task % 3 == 1) flush(log);

        int table = open_file("table", "r+");
        seek(table, 0, task * CELL);
        long cell = read_number(table);
        seek(table, 1, -CELL);
        print_to(table, "%7ld\n", cell + value);
        close_file(table);
        put(results, value, "r%ld", task);
    }
    put(tasks, -1, "t%ld", setting("COUNT", 3));
    if (setting("VANISH", 0)) _exit(0);
}

int main(int argc, char **argv) {
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    (void)argv;
    play(argc > 1 ? "master" : "worker");
    (argc > 1 ? master : worker)(tasks, results);
    return 0;
}
