/* The master and the worker of each SHAPE of program. The master checks that nothing came twice. */
#include <pthread.h>
#include <sys/wait.h>

#include "mortal.h"

#define END (-1)
#define THREADS 8
#define LARGE (1 << 20)

static int tasks, results;
static char bulk[LARGE];
static long count;

static int is(const char *shape) { return strcmp(getenv("SHAPE"), shape) == 0; }

static void collect(long expected, long factor) {
    char *seen = calloc(expected, 1), name[TUPLENAME_LEN];
    long *value = malloc(LARGE);
    for (long i = 0; i < expected; i++) {
        strcpy(name, "r*");
        CHECK(cnf_tsget(results, name, value, 0) > 0);
        long number = atol(name + 1);
        CHECK(number < expected && !seen[number]++ && *value == number * factor);
        gap();
    }
}

static int master(void) {
    int workers = cnf_getP(), ends_early = !is("plain") && !is("tree") && !is("polling");
    is_worker = getenv("MASTER_DIES") != 0;
    put(tasks, 7, "operand", 0);
    put(results, 0, "count", 0);
    if (is("bulky")) CHECK(cnf_tsput(tasks, "bulk", bulk, LARGE) >= 0);
    for (int i = 0; is("probe") && i < workers; i++) put(tasks, i, "probe%ld", i);
    for (int i = 0; is("probe") && i < workers; i++) get(results, "speed*");
    for (long i = 0; i < (is("tree") ? 1 : count); i++) put(tasks, i, "t%ld", i);
    if (ends_early) put(tasks, END, "t-end", 0);

    long sum = 0;
    for (int i = 0; is("sum") && i < workers; i++) sum += get(results, "sum*");
    if (is("sum")) CHECK(sum == count * (count + 1) / 2);
    else collect(is("several") ? 3 * count : count, is("probe") ? 7 : 1);
    if (!ends_early) put(tasks, END, "t-end", 0);

    for (int i = 0; i < workers; i++) get(results, "bye*");
    CHECK(get(results, "count") == (is("counter") || is("forks") ? count : 0));
    CHECK(fetch(1, results, "*", -1) == -2);
    CHECK(get(tasks, "t*") == END && fetch(1, tasks, "t*", -1) == -2);
    puts("correct");
    gap();
    return 0;
}

static void count_one(void) { put(results, get(results, "count") + 1, "count", 0); }

/* One child runs a shell, one just exits, one calls the library, and one outlives its parent. */
static void have_children(long task) {
    int status;
    CHECK(system("true") == 0);
    if (fork() == 0) exit(0);
    if (fork() == 0) {
        count_one();
        exit(0);
    }
    while (wait(&status) > 0) CHECK(status == 0);
    if (attempt() > 0 || task != 0) return;
    if (fork() == 0) pause();
    raise(SIGKILL);
}

/* The first attempt's result ends in memory that cannot be read. */
static void put_large(long task) {
    char name[TUPLENAME_LEN];
    long *value = mmap(0, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *value = task;
    if (attempt() == 0) mprotect((char *)value + LARGE / 2, LARGE / 2, PROT_NONE);
    sprintf(name, "r%ld", task);
    CHECK(cnf_tsput(results, name, value, LARGE) >= 0);
    munmap(value, LARGE);
}

static void misbehave(long task) {
    static _Atomic int holders;
    if (task == setting("POISON", -1)) raise(SIGSEGV);
    if (task == setting("ENDLESS", -1) && attempt() < setting("UNTIL", 99)) pause();
    if (task == setting("SLOW", -1)) {
        puts("slow");
        for (double start = wall_clock(); wall_clock() < start + setting("FOR", 0) * 1e6;) continue;
    }
    if (task == setting("NAP", -1) && attempt() == 0) sleep(setting("FOR", 0));
    if (getenv("HOLD")) {
        puts("holding");
        await_file("go");
    }
    if (is("threads") && attempt() == 0 && getenv("ALL_HOLD")) {
        if (++holders == THREADS) raise(SIGKILL);
        pause();
    }
}

static void *work(void *total) {
    long factor = is("probe") ? look(tasks, "operand") : 1;
    for (;;) {
        long task = fetch(1, tasks, "t*", is("polling") ? -1 : 0);
        if (task == -2) {
            usleep(1000);
            continue;
        }
        if (task == END) break;
        misbehave(task);
        if (is("forks")) have_children(task);
        if (is("counter")) count_one();
        for (long child = 2 * task + 1; is("tree") && child <= 2 * task + 2; child++)
            if (child < count) put(tasks, child, "t%ld", child);
        if (total) *(long *)total += task + 1;

        if (is("several"))
            for (long part = 3 * task; part < 3 * task + 3; part++) put(results, part, "r%ld", part);
        else if (is("large")) put_large(task);
        else if (is("fickle") && attempt() > 0) put(results, task, "other%ld", task);
        else if (!is("sum")) put(results, task * factor, "r%ld", task);
    }
    put(tasks, END, "t-end", 0);
    return 0;
}

static int worker(void) {
    long total = 0;
    pthread_t threads[THREADS];
    char name[TUPLENAME_LEN];
    is_worker = !getenv("MASTER_DIES");
    gap();
    if (getenv("STILLBORN")) return 7;
    if (is("quitter") && attempt() > 0) return 0;
    if (is("bulky")) CHECK(sng_get(tasks, "bulk", 0, bulk, LARGE, 0, SNG_FOREVER) == LARGE);
    if (is("probe")) put(results, get(tasks, "probe*"), "speed%ld", getpid() * 100L + module());

    for (int i = 0; is("threads") && i < THREADS; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; is("threads") && i < THREADS; i++) pthread_join(threads[i], 0);
    if (!is("threads")) work(&total);

    if (is("sum")) put(results, total, "sum%ld", module());
    sprintf(name, "bye%d", module());
    CHECK(cnf_tsput(results, name, "", 0) >= 0);
    gap();
    return 0;
}

int main(int argc, char **argv) {
    tasks = cnf_open("tasks", 0), results = cnf_open("results", 0), count = setting("COUNT", 3);
    return argc > 1 && strcmp(argv[1], "master") == 0 ? master() : worker();
}
