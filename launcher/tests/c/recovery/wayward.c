/* A master whose second life differs from its first, as FAULT says. */
#include "fuse.h"

struct task {
    long number, padding;
};

static int has(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static int master(int tasks, int results) {
    long now = (long)wall_clock();
    struct task task = {has("seed") ? now : 21, has("padding") ? now : 0};
    CHECK(cnf_tsput(tasks, has("name") && attempt() ? "other" : "t1", &task, sizeof task) >= 0);
    if (has("exit")) return 7;
    long result = get(results, has("pattern") && attempt() ? "r1" : "r*");
    if (attempt() == 0) raise(SIGKILL);
    printf("%ld\n", result);
    return 0;
}

int main(int argc, char **argv) {
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);
    struct task task;
    if (argc > 1 && strcmp(argv[1], "master") == 0) return master(tasks, results);
    CHECK(sng_get(tasks, "t*", 0, &task, sizeof task, 0, SNG_FOREVER) == sizeof task);
    put(results, 2 * task.number, "r%ld", 1);
    return 0;
}
