/* A writer, a middle that reads less than a message at a time, and a reader that prints. */
#include <ctype.h>

#include "fuse.h"

static void send(int pipe, const char *bytes, int length) {
    CHECK(cnf_write(pipe, bytes, length) == 1);
    step();
    gap();
}

static int receive(int pipe, char *bytes, int size) {
    int length = cnf_read(pipe, bytes, size);
    CHECK(length >= 0);
    step();
    gap();
    return length;
}

static void writer(void) {
    int lower = open_file("lower", 0);
    char line[64];
    for (long number = 0; number < setting("COUNT", 0); number++)
        send(lower, line, sprintf(line, "message %ld\n", number));
    close_file(lower);
}

static void middle(void) {
    int lower = open_file("lower", 0), upper = open_file("upper", 0);
    char bytes[7];
    for (int length; (length = receive(lower, bytes, sizeof bytes));) {
        for (int at = 0; at < length; at++) bytes[at] = toupper(bytes[at]);
        send(upper, bytes, length);
    }
    close_file(upper);
}

static void reader(void) {
    int upper = open_file("upper", 0);
    char bytes[4];
    for (int length; (length = receive(upper, bytes, sizeof bytes)); gap()) {
        fwrite(bytes, 1, length, stdout);
        fflush(stdout);
    }
    close_file(upper);
}

int main(int argc, char **argv) {
    (void)argc;
    play(argv[1]);
    (*argv[1] == 'w' ? writer : *argv[1] == 'm' ? middle : reader)();
    return 0;
}
