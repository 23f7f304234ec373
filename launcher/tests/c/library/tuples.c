/* The classic calls on tuple spaces, from one process. */
#include "check.h"
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>

static void results(void) {
    char name[16], value[8];
    CHECK(cnf_getP() > 0 && cnf_getf() == 70000 && cnf_gett() == 1);
    CHECK(strcmp(cnf_getarg(0), "results") == 0 && strcmp(cnf_getarg(9), "") == 0);
    CHECK(cnf_getarg(10) == NULL && cnf_getarg(-1) == NULL);
    CHECK(cnf_open("first", 0) == 1 && cnf_open("sec", 0) == 2 && cnf_open("first", 0) == 3);

    CHECK(cnf_tsput(1, "a1", "one", 3) == 400 && cnf_tsput(1, "a2", "two", 3) == 400);
    CHECK(cnf_tsput(3, "a1", "ONE!", 4) == 0 || getenv("BATCH"));
    CHECK(cnf_close(1) == 0);
    memset(name, '#', sizeof name);
    memset(value, '#', sizeof value);
    strcpy(name, "*");
    CHECK(cnf_tsread(2, name, value, -1) == 0 && strcmp(name, "*") == 0 && value[0] == '#');
    CHECK(cnf_tsread(1, name, value, -5) == 4);
    CHECK(memcmp(name, "a1\0#", 4) == 0 && memcmp(value, "ONE!#", 5) == 0);
    CHECK(cnf_tsget(1, "a2", value, 2) == 2 && memcmp(value, "twE!", 4) == 0);
    CHECK(get(1, "a2", value, -1) == 0);

    CHECK(cnf_tsput(2, "state*", NULL, 0) == 400);
    strcpy(name, "s*");
    CHECK(cnf_tsget(2, name, NULL, -1) == 0 && strcmp(name, "state*") == 0);
    CHECK(cnf_rmall(1) == 0 && get(1, "*", value, -1) == 0);

    struct timeval now;
    gettimeofday(&now, NULL);
    CHECK(wall_clock() >= now.tv_sec * 1e6 && wall_clock() < (now.tv_sec + 600) * 1e6);
}

static void mistakes(void) {
    int space = open_object("first"), value = 7;
    char name[200];
    memset(name, 'n', sizeof name);
    name[127] = 0;
    CHECK(cnf_tsput(space, name, &value, sizeof value) == 400);
    name[127] = 'n';
    name[128] = 0;

    CHECK(cnf_open("nowhere", 0) == -102 && cnf_open(NULL, 0) == -102);
    int bad_handles[] = {0, -102, 2, INT_MAX, INT_MIN};
    for (int i = 0; i < 5; i++) {
        int id = bad_handles[i];
        CHECK(cnf_tsput(id, "x", &value, 4) == -106 && get(id, "*", &value, 0) == -107);
        CHECK(cnf_tsread(id, "x", &value, 0) == -108 && cnf_rmall(id) == -107);
        CHECK(cnf_close(id) == -103);
    }
    CHECK(cnf_write(space, &value, 4) == -105 && cnf_read(space, &value, 4) == -104);
    CHECK(cnf_tsput(space, name, &value, 4) == -106 && cnf_tsget(space, name, &value, 0) == -107);
    CHECK(cnf_tsput(space, NULL, &value, 4) == -106 && cnf_tsget(space, NULL, &value, 0) == -107);
    CHECK(cnf_tsput(space, "x", NULL, 4) == -106);
    CHECK(get(space, "*", NULL, 0) == -107 && get(space, "*", NULL, 2) == -107);
    CHECK(cnf_tsput(space, "x", &value, -1) == -106 && cnf_tsput(space, "x", &value, INT_MIN) == -106);
    CHECK(cnf_xdr_tsput(space, "x", &value, 4, 10) == -106);
    strcpy(name, "*");
    CHECK(cnf_xdr_tsget(space, name, &value, 0, -1) == -107);

    value = 0;
    CHECK(cnf_tsget(space, name, &value, -1) == 4 && value == 7 && strlen(name) == 127);
    CHECK(get(space, "*", &value, -1) == 0);
}

static void heedless(void) {
    char name[2] = "*";
    int space = cnf_open("nowhere", 0);
    for (int i = 0; i < 1000; i++)
        CHECK(cnf_tsget(space, name, name, 0) == -107 && cnf_tsput(space, name, name, 1) == -106);
    CHECK(cnf_rmall(space) == -107);
}

static void xdr(void) {
    int space = open_object("first"), numbers[2] = {0x01020304, 5}, again[2];
    double real = 1.0;
    short half = 0x0102;
    unsigned char raw[8];
    CHECK(cnf_xdr_tsput(space, "i", numbers, 8, SNG_XDR_INT) == 400 && numbers[0] == 0x01020304);
    CHECK(cnf_tsread(space, "i", raw, 0) == 8 && memcmp(raw, "\1\2\3\4\0\0\0\5", 8) == 0);
    CHECK(cnf_x_tsget(space, "i", again, 0, SNG_XDR_INT) == 8 && memcmp(again, numbers, 8) == 0);
    CHECK(cnf_x_tsput(space, "d", &real, 8, SNG_XDR_DOUBLE) == 400);
    CHECK(cnf_xdr_tsread(space, "d", raw, 0, SNG_XDR_CHAR) == 8 && raw[0] == 0x3f && raw[1] == 0xf0);
    CHECK(cnf_x_tsput(space, "s", &half, 2, SNG_XDR_USHORT) == 400);
    CHECK(cnf_tsget(space, "s", raw, 0) == 2 && raw[0] == 1 && raw[1] == 2);
}

static void too_large_for_the_daemon(void) {
    int space = open_object("first");
    static char large[8 << 20];
    CHECK(cnf_tsput(space, "kept", "x", 1) == 400);
    CHECK(cnf_tsput(space, "kept", large, sizeof large) == -106);
    CHECK(get(space, "kept", large, -1) == 1);
}

static int small_calls, transfer_is_over;

static void *keep_calling(void *space) {
    while (!__atomic_load_n(&transfer_is_over, __ATOMIC_RELAXED)) {
        CHECK(cnf_tsput(*(int *)space, "small", "", 0) >= 0);
        /* With --batch, only this shows that the put has arrived. */
        CHECK(get(*(int *)space, "small", &(char){0}, 0) == 0);
        __atomic_fetch_add(&small_calls, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static void largest(void) {
    int space = open_object("first");
    char *bytes = mmap(NULL, INT_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(bytes != MAP_FAILED);
    madvise(bytes, INT_MAX, MADV_HUGEPAGE);
    const long step = 100000007;
    for (long at = INT_MAX - 1; at >= 0; at -= step) bytes[at] = (char)(at % 100 + 1);

    pthread_t other;
    CHECK(pthread_create(&other, NULL, keep_calling, &space) == 0);
    CHECK(cnf_tsput(space, "one more", bytes, (int)((unsigned)INT_MAX + 1)) == -106);
    CHECK(cnf_tsput(space, "largest", bytes, INT_MAX) == 400);
    for (long at = INT_MAX - 1; at >= 0; at -= step) bytes[at] = 0;
    CHECK(get(space, "largest", bytes, 0) == INT_MAX);
    __atomic_store_n(&transfer_is_over, 1, __ATOMIC_RELAXED);
    pthread_join(other, NULL);
    for (long at = INT_MAX - 1; at >= 0; at -= step) CHECK(bytes[at] == (char)(at % 100 + 1));
    CHECK(small_calls > 10);
}

static void outside_a_run(void) {
    char name[2] = "*";
    CHECK(cnf_init() == -100 && cnf_open("first", 0) == -102 && cnf_getP() == -100);
    CHECK(cnf_tsget(1, name, name, 0) == -107 && cnf_getarg(0) == NULL && wall_clock() > 0);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    CASE(results) CASE(mistakes) CASE(xdr) CASE(too_large_for_the_daemon) CASE(largest)
    CASE(outside_a_run) CASE(heedless)
    return 2;
}
