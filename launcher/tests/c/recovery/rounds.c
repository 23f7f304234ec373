/* A master and a worker that commit after each round, and the mistakes that a program can make. */
#include "fuse.h"

struct state {
    long round, sum, space, pipe;
};

/* Outside the run's objects, so that it shows what has been done again. */
static void leave_trace(void) {
    FILE *trace = fopen("trace", "a");
    CHECK(trace && fputc('x', trace) != EOF && fclose(trace) == 0);
}

static void commit(struct state *state) {
    state->round++;
    step();
    CHECK(sng_commit(state, sizeof *state) == 0);
    gap();
}

static void master(struct state *state) {
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0), pipe = cnf_open("news", 0);
    int length = sng_restore(state, sizeof *state);
    CHECK(length == (state->round ? (int)sizeof *state : 0));
    while (state->round < setting("COUNT", 3)) {
        long news;
        leave_trace();
        put(tasks, state->round, "t%ld", state->round);
        state->sum += get(results, "r*");
        CHECK(cnf_read(pipe, &news, sizeof news) == sizeof news && news == state->round);
        /* With no newline, only the commit sends this out. */
        printf("%ld ", state->sum);
        commit(state);
    }
    puts("done");
}

static void worker(struct state *state) {
    int tasks = cnf_open("tasks", 0), input = open_file("input", "r");
    int report = open_file("report", "w");
    print_to(report, "from %ld\n", read_number(input));
    int length = sng_restore(state, sizeof *state - (attempt() && setting("SHRINK", 0)));
    gap();
    if (length < 0) exit(0);
    if (length == 0) {
        close_file(open_file("latest", "w"));
        state->space = cnf_open("results", 0);
        close_file(open_file("input", "r"));
        state->pipe = cnf_open("news", 0);
    }
    while (state->round < setting("COUNT", 3)) {
        leave_trace();
        CHECK(get(tasks, "t*") == state->round);
        state->sum += read_number(input);
        print_to(report, "%ld\n", state->sum);
        int latest = open_file("latest", "w");
        print_to(latest, "%ld\n", state->round);
        close_file(latest);
        put(state->space, state->sum, "r%ld", state->round);
        CHECK(cnf_write(state->pipe, &state->round, sizeof state->round) == 1);
        commit(state);
    }
}

#define REFUSED(call, words) CHECK((call) == SNG_COMMIT_ER && strstr(sng_error(), words))

static void mistakes(struct state *state) {
    int size = sizeof *state, input = open_file("input", "r"), report = open_file("report", "w");
    REFUSED(sng_commit(state, size), "has not restored");
    REFUSED(sng_restore(0, size), "null pointer");
    REFUSED(sng_restore(state, -1), "negative");
    CHECK(sng_restore(state, size) == 0);
    REFUSED(sng_restore(state, size), "only once");
    REFUSED(sng_commit(state, 0), "is empty");
    REFUSED(sng_commit(state, size + 1), "would not fit in the 32");
    int late = open_file("latest", "w");
    REFUSED(sng_commit(state, size), "latest was opened after the restore");
    close_file(late);
    close_file(input);
    for (int opens = 0; opens < 1024; opens++) cnf_open("tasks", 0);
    CHECK(sng_commit(state, size) == 0);
    close_file(report);
    REFUSED(sng_commit(state, size), "report was open for writing at the restore");
    cnf_open("tasks", 0);
    REFUSED(sng_commit(state, size), "more than 1024 times");
    CHECK(getchar() == EOF);
    REFUSED(sng_commit(state, size), "standard input has been read");
    puts("refused");
}

int main(int argc, char **argv) {
    struct state state = {0, 0, 0, 0};
    CHECK(argc == 2);
    play(argv[1]);
    if (setting("MISTAKES", 0)) {
        if (*argv[1] == 'w') mistakes(&state);
    } else {
        (*argv[1] == 'm' ? master : worker)(&state);
    }
    return 0;
}
