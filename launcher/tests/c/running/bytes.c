/* Shows the bytes that it was started with. Its first argument names a file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sng.h>

static void show(const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at > ' ' && *at < 127 ? "%c" : "\\x%02x", *at);
    putchar(' ');
}

int main(int argc, char **argv) {
    char directory[4096];
    if (argc != 3 || !getcwd(directory, sizeof directory) || !getenv("ODD"))
        return 1;
    show(strrchr(argv[0], '/') + 1);
    show(strrchr(directory, '/') + 1);
    show(argv[1]);
    show(argv[2]);
    show(cnf_getarg(0));
    show(getenv("ODD"));
    puts(access(argv[1], R_OK) ? "unreadable" : "readable");
    return 0;
}
