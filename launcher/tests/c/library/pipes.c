/* The two ends of a pipe. */
#include "check.h"
#include <unistd.h>

enum { MANY = 20000, BLOCK = 1 << 20, BLOCKS = 5 * 1024 };

static int pipe_id;
static long block[BLOCK / sizeof(long)];

static void write_shapes(void) {
    int number = 0x01020304;
    CHECK(cnf_read(pipe_id, &number, 4) == -104 && get(pipe_id, "x", NULL, 0) == -107);
    CHECK(cnf_write(pipe_id, "x", -1) == -105 && cnf_write(pipe_id, NULL, 1) == -105);
    CHECK(cnf_write(pipe_id, "ab", 2) == 1 && cnf_write(pipe_id, "cdefgh", 6) == 1);
    CHECK(cnf_write(pipe_id, "", 0) == 1);
    CHECK(cnf_xdr_write(pipe_id, &number, 4, SNG_XDR_INT) == 1);
    CHECK(cnf_x_write(pipe_id, &number, 4, SNG_XDR_INT) == 1);
    CHECK(cnf_close(pipe_id) == 0 && cnf_write(pipe_id, "late", 4) == -105);
    /* The close alone must have ended the data. */
    CHECK(get(open_object("space"), "seen the end", NULL, 0) == 0);
}

static void read_shapes(void) {
    char text[9] = "########";
    int number;
    CHECK(cnf_read(pipe_id, text, 0) == -104 && cnf_read(pipe_id, NULL, 8) == -104);
    CHECK(cnf_read(pipe_id, text, 8) == 2 && strcmp(text, "ab######") == 0);
    CHECK(cnf_read(pipe_id, text, 4) == 4 && strcmp(text, "cdef####") == 0);
    CHECK(cnf_read(open_object("pipe"), text, 8) == 2 && strcmp(text, "ghef####") == 0);
    CHECK(cnf_read(pipe_id, text, 8) == 0);
    CHECK(cnf_read(pipe_id, text, 8) == 4 && memcmp(text, "\1\2\3\4", 4) == 0);
    CHECK(cnf_xdr_read(pipe_id, &number, 4, SNG_XDR_INT) == 4 && number == 0x01020304);
    CHECK(cnf_read(pipe_id, text, 8) == 0 && cnf_read(pipe_id, text, 8) == 0 && text[0] == 1);
    CHECK(cnf_tsput(open_object("space"), "seen the end", "", 0) == 400);
}

static void write_many_and_vanish(void) {
    for (int i = 0; i < MANY; i++) CHECK(cnf_write(pipe_id, &i, sizeof i) == 1);
    _exit(0);
}

static void read_many(void) {
    int count = 0, value;
    while (cnf_read(pipe_id, &value, sizeof value) == sizeof value) CHECK(value == count++);
    CHECK(count == MANY && cnf_read(pipe_id, &value, sizeof value) == 0);
}

static void read_nothing(void) { CHECK(cnf_read(pipe_id, block, BLOCK) == 0); }

static void read_one(void) { CHECK(cnf_read(pipe_id, block, BLOCK) == 100); }

static void write_until_refused(void) {
    int result;
    while ((result = cnf_write(pipe_id, block, 100)) == 1) continue;
    CHECK(result == -105);
}

static void write_five_gibibytes(void) {
    for (long i = 0; i < BLOCKS; i++) {
        block[0] = block[BLOCK / sizeof(long) - 1] = i;
        CHECK(cnf_write(pipe_id, block, BLOCK) == 1);
    }
}

static void read_five_gibibytes(void) {
    long count = 0;
    for (; cnf_read(pipe_id, block, BLOCK) == BLOCK; count++)
        CHECK(block[0] == count && block[BLOCK / sizeof(long) - 1] == count);
    CHECK(count == BLOCKS);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    if (strcmp(argv[1], "never_join") == 0) return 0;
    pipe_id = open_object("pipe");
    CASE(write_shapes) CASE(read_shapes) CASE(write_many_and_vanish) CASE(read_many)
    CASE(read_nothing) CASE(read_one) CASE(write_until_refused)
    CASE(write_five_gibibytes) CASE(read_five_gibibytes)
    return 2;
}
