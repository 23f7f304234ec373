/* A farm of empty tasks, in which every attempt has a timer kill it, mostly inside a call.
 *
 * The master hands out waves of WAVE tasks, of SIZE bytes, until the file "go" appears. A third module
 * tells it of that by a tuple, so that its replacements stop at the same wave. */
#include <fcntl.h>

#include "fuse.h"

enum { END = -1 };

static int tasks, results;
static long size, *value;

/* The last task that any attempt of this module has seen, and how many new ones this one is to see. */
static long *furthest, allowance;

/* Lives are measured in new tasks, so that a slow machine gets as far. Some end during the replay. */
static void be_born(long life) {
    char name[32];
    sprintf(name, "furthest%d", module());
    int file = open(name, O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(file, sizeof *furthest) == 0);
    furthest = mmap(0, sizeof *furthest, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    srand(getpid());
    allowance = 1 + rand() % life;
    if (attempt() % 8 == 7) die_within(3000);
}

static void age(long progress) {
    if (progress <= *furthest) return;
    *furthest = progress;
    if (--allowance == 0) die_within(100);
}

static void put_value(int space, const char *format, long number, long length) {
    char name[TUPLENAME_LEN];
    sprintf(name, format, number);
    for (long at = 0; at < length / 8; at++) value[at] = number + at;
    CHECK(cnf_tsput(space, name, value, length) == TSH_ER_NOERROR);
}

static long take_value(int space, const char *pattern, long length) {
    char name[TUPLENAME_LEN];
    CHECK(sng_get(space, pattern, name, value, length, 0, SNG_FOREVER) == length);
    long number = atol(name + 1);
    for (long at = 0; at < length / 8; at++) CHECK(value[at] == number + at);
    return number;
}

static void farm_out(long first, long count) {
    char *seen = calloc(count, 1);
    for (long at = 0; at < count; at++) {
        put_value(tasks, "t%ld", first + at, size);
        age(2 * first + at);
    }
    for (long at = 0; at < count; at++) {
        long index = take_value(results, "r*", size) - first;
        CHECK(index >= 0 && index < count && !seen[index]++);
        age(2 * first + count + at);
    }
    free(seen);
}

static void master(void) {
    long wave = 0, count = setting("WAVE", 0), commits = setting("COMMITS", 0);
    be_born(6 * setting("LIFE", 0));
    if (commits) CHECK(sng_restore(&wave, sizeof wave) >= 0);
    while (sng_count(results, "stop") == 0) {
        farm_out(wave * count, count);
        printf("%ld\n", wave++);
        fflush(stdout);
        if (commits) CHECK(sng_commit(&wave, sizeof wave) == 0);
    }
    for (int rank = 0; rank < cnf_getP(); rank++) put_value(tasks, "t%ld", END - rank, size);
    for (int rank = 0; rank < cnf_getP(); rank++) get(results, "bye*");
    CHECK(sng_count(tasks, "*") == 0 && sng_count(results, "*") == 1);
    puts("correct");
}

static void worker(void) {
    be_born(setting("LIFE", 0));
    for (long task; (task = take_value(tasks, "t*", size)) > END; age(task))
        put_value(results, "r%ld", task, size);
    put(results, 0, "bye%ld", sng_rank());
}

static void stopper(void) {
    await_file("go");
    put(results, 0, "stop", 0);
}

int main(int argc, char **argv) {
    (void)argc;
    if (*argv[1] != 's') tasks = cnf_open("tasks", 0);
    results = cnf_open("results", 0), size = setting("SIZE", 8), value = malloc(size);
    (*argv[1] == 'm' ? master : *argv[1] == 'w' ? worker : stopper)();
    return 0;
}
