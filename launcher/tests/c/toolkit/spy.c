/* Stands in for the library, and prints the arguments that reach it. */
#include <stdio.h>

int cnf_fgets(int id, void *buffer, int size) {
    return printf("fgets %d %s %d\n", id, (char *)buffer, size);
}

int cnf_fputs(int id, const void *string, int size) {
    return printf("fputs %d %.*s\n", id, size, (const char *)string);
}

int cnf_fputc(int id, int byte) {
    return printf("fputc %d %c\n", id, byte);
}

char *cnf_getarg(int index) {
    static char arguments[][6] = {"first", "other"};
    return arguments[index];
}
