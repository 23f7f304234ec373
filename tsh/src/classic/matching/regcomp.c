/* Reads NUL-ended texts: the names, an empty one, then the patterns. Prints a line for each
 * pattern: "bad", or a digit for each name that says whether the C library finds it there.
 * The empty name is the last. */
#define _POSIX_C_SOURCE 200809L
#include <regex.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static char *names[1000];
    char *text = NULL;
    size_t room = 0, count = 0;
    regex_t regex;

    while (count < 1000 && getdelim(&text, &room, 0, stdin) > 0) {
        names[count++] = strdup(text);
        if (*text == 0)
            break;
    }
    while (getdelim(&text, &room, 0, stdin) > 0) {
        if (regcomp(&regex, text, 0) != 0) {
            puts("bad");
            continue;
        }
        for (size_t at = 0; at < count; at++)
            putchar(regexec(&regex, names[at], 0, NULL, 0) == 0 ? '1' : '0');
        putchar('\n');
        regfree(&regex);
    }
    return 0;
}
