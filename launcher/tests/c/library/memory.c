/* A fast master that sends slow workers ten times the 4 MiB that the daemon may hold. */
#include "check.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LIMIT = 4 << 20, SIZE = 16 << 10, COUNT = 10 * LIMIT / SIZE };

/* A little for what the workers have in hand, or on a socket. */
enum { ON_ITS_WAY = 3 << 19 };

static int tasks, results;
static int message[LIMIT / sizeof(int)];

/* Messages received so far, counted outside the library. */
static int *received;

static void sent(int count) {
    CHECK((count - __atomic_load_n(received, __ATOMIC_SEQ_CST)) * SIZE <= LIMIT + ON_ITS_WAY);
}

static void receive_slowly(void) {
    if (__atomic_fetch_add(received, 1, __ATOMIC_SEQ_CST) % 1000 < 2) usleep(50000);
}

static void put_all_then_collect(void) {
    char name[128], seen[COUNT] = {0};
    for (int i = 0; i <= COUNT; i++) {
        message[0] = i;
        sprintf(name, "%d", i);
        CHECK(cnf_tsput(tasks, name, message, SIZE) == 400);
        sent(i);
    }
    for (int i = 0; i < COUNT; i++) CHECK(get(results, "*", message, 0) > 0 && !seen[message[0]]++);
}

static void answer(int size) {
    for (;;) {
        char name[128] = "*";
        CHECK(cnf_tsget(tasks, name, message, 0) == SIZE);
        receive_slowly();
        CHECK(cnf_tsput(message[0] == COUNT ? tasks : results, name, message, message[0] == COUNT ? SIZE : size) == 400);
        if (message[0] == COUNT) return;
    }
}

static void answer_briefly(void) { answer(sizeof(int)); }

static void answer_at_length(void) { answer(SIZE); }

static void write_all(void) {
    int pipe = open_object("pipe");
    for (message[0] = 0; message[0] < COUNT; message[0]++) {
        CHECK(cnf_write(pipe, message, SIZE) == 1);
        sent(message[0]);
    }
}

static void read_all(void) {
    int pipe = open_object("pipe"), count = 0;
    for (; cnf_read(pipe, message, SIZE) > 0; receive_slowly()) CHECK(message[0] == count++);
    CHECK(count == COUNT);
}

static void write_what_does_not_fit_beside_a_tuple(void) {
    CHECK(cnf_tsput(tasks, "kept", message, LIMIT / 2) == 400);
    CHECK(cnf_write(open_object("pipe"), message, LIMIT / 4 * 3) == 1);
}

int main(int argc, char **argv) {
    int counter = open("received", O_RDWR);
    received = mmap(NULL, sizeof *received, PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0);
    CHECK(argc > 1 && received != MAP_FAILED);
    tasks = open_object("tasks");
    results = open_object("results");
    CASE(put_all_then_collect) CASE(answer_briefly) CASE(answer_at_length)
    CASE(write_all) CASE(read_all) CASE(write_what_does_not_fit_beside_a_tuple)
    return 2;
}
