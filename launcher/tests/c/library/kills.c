/* Two modules whose children put and get as fast as they can, and are killed or stopped at random.
 * The environment says whether they use a PIPE, their largest SIZE, and whether they are KILLED. */
#include "check.h"
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { CHILDREN = 3, ROUNDS = 120, ITEMS = 1 << 26, BACKLOG = 32, MOST = 1 << 18, LIMIT = 64 << 20 };
enum { BEGUN = 1, SENT = 2, RECEIVED = 4 };

/* What has happened, noted outside the library. */
static struct {
    _Atomic int next, rounds[2], is_ending;
    _Atomic char fates[ITEMS];
} *ledger;

static int space, channel, is_pipe, is_killed, size;
static int words[MOST];

/* An item is its number, its putter, and words that follow from the number. */
static int length_of(int item) { return 8 + (unsigned)item * 2654435761u % size / 4 * 4; }

static int fill(int *buffer, int item, int putter) {
    int length = length_of(item);
    buffer[0] = item;
    buffer[1] = putter;
    for (int i = 2; i < length / 4; i++) buffer[i] = item + i;
    return length;
}

static int checked(const int *buffer, int length) {
    CHECK(length >= 8 && length == length_of(buffer[0]));
    for (int i = 2; i < length / 4; i++) CHECK(buffer[i] == buffer[0] + i);
    return buffer[0];
}

static void put_tuple(int item, int putter) {
    void *buffer;
    if (item % 2) {
        CHECK(cnf_tsput(space, numbered("t", item), words, fill(words, item, putter)) == 400);
    } else {
        CHECK(sng_reserve(space, &buffer, length_of(item)) == 0);
        CHECK(sng_put(numbered("t", item), buffer, fill(buffer, item, putter)) == 400);
    }
    ledger->fates[item] |= SENT;
    if (item % 8) return;
    CHECK(cnf_tsput(space, "shared", words, fill(words, item, putter)) == 0);
    while (sng_count(space, "t*") > BACKLOG) sched_yield();
}

static void put_items(int me) {
    while (!ledger->is_ending) {
        int item = ledger->next++;
        CHECK(item < ITEMS);
        ledger->fates[item] = BEGUN;
        if (is_pipe) CHECK(cnf_write(channel, words, fill(words, item, me)) == 1);
        else put_tuple(item, me);
        ledger->fates[item] |= SENT;
    }
}

static void receive(const int *buffer, int length) {
    static int least[CHILDREN];
    int item = checked(buffer, length), fate = __atomic_fetch_or(&ledger->fates[item], RECEIVED, __ATOMIC_SEQ_CST);
    CHECK(fate & BEGUN && !(fate & RECEIVED));
    /* What was on its way to a killed getter goes back, and comes late. */
    CHECK(is_killed || item >= least[buffer[1]]);
    least[buffer[1]] = item;
}

static void get_items(int me) {
    srandom(me);
    for (int length;;) {
        char name[TUPLENAME_LEN] = "t*";
        const void *data = words;
        if (is_pipe) length = cnf_read(channel, words, sizeof words);
        else if (random() % 2) length = cnf_tsget(space, name, words, 0);
        else length = sng_borrow_get(space, name, &data, 0);
        if (length == 0) {
            CHECK(is_pipe || cnf_tsput(space, name, "", 0) == 400);
            return;
        }
        receive(data, length);
        CHECK(data == words || sng_release(data) == 0);
        if (!is_pipe && random() % 8 == 0) checked(words, cnf_tsread(space, "shared", words, -1));
    }
}

static pid_t spawn(void (*work)(int), int me) {
    pid_t child = fork();
    if (child != 0) return child;
    /* The last has no room for a mapping of its own, so the daemon makes its calls. */
    struct rlimit cramped = {9L * LIMIT, 9L * LIMIT};
    CHECK(me < CHILDREN - 1 || setrlimit(RLIMIT_AS, &cramped) == 0);
    work(me);
    _exit(0);
}

/* Each side has all its rounds while the other is still at work. */
static void harass(int side, void (*work)(int)) {
    pid_t children[CHILDREN];
    int status;
    srandom(getpid());
    for (int i = 0; i < CHILDREN; i++) children[i] = spawn(work, i);
    while (ledger->rounds[side] < ROUNDS || (side == 0 && (ledger->rounds[1] < ROUNDS || !exists("enough")))) {
        int victim = random() % CHILDREN;
        usleep(random() % 3000);
        CHECK(kill(children[victim], is_killed ? SIGKILL : SIGSTOP) == 0);
        CHECK(waitpid(children[victim], &status, WUNTRACED) > 0 && !WIFEXITED(status));
        CHECK(!is_killed || WTERMSIG(status) == SIGKILL);
        usleep(random() % 2000);
        if (is_killed) children[victim] = spawn(work, victim);
        else CHECK(kill(children[victim], SIGCONT) == 0);
        ledger->rounds[side]++;
    }
    if (side == 0) ledger->is_ending = 1;
    for (int i = 0; i < CHILDREN; i++) CHECK(waitpid(children[i], &status, 0) > 0 && status == 0);
}

static void produce(void) {
    harass(0, put_items);
    CHECK(is_pipe ? cnf_close(channel) >= 0 : cnf_tsput(space, "the end", "", 0) == 400);
}

static void consume(void) {
    int lost = 0, length;
    CHECK(cnf_tsread(space, "shared", words, 0) > 0);
    harass(1, get_items);
    while ((length = get(space, "t*", words, -1)) > 0) receive(words, length);
    for (int item = 0; item < ledger->next; item++) lost += ledger->fates[item] == (BEGUN | SENT);
    printf("%d of %d went with their getters\n", lost, ledger->next);
    CHECK(lost <= (is_killed ? ROUNDS : 0));
    /* There is room for this only if all that the dead had reserved and borrowed is free again. */
    CHECK(cnf_tsput(space, "vast", calloc(LIMIT, 1), LIMIT - (1 << 20)) == 400);
}

int main(int argc, char **argv) {
    int file = open("ledger", O_RDWR | O_CREAT, 0600);
    CHECK(argc > 1 && ftruncate(file, sizeof *ledger) == 0);
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    space = open_object("tasks");
    channel = open_object("pipe");
    is_pipe = getenv("PIPE") != NULL;
    is_killed = getenv("KILLED") != NULL;
    size = atoi(getenv("SIZE"));
    if (strcmp(argv[1], "produce") == 0) CHECK(cnf_tsput(space, "shared", words, fill(words, 0, 0)) == 400);
    CASE(produce) CASE(consume)
    return 2;
}
