/* Prints the messages of the pipe `line` until it ends. */
#include <stdio.h>

#include "sng.h"

int main(void)
{
    int line = cnf_open("line", 0), length;
    char word[256];

    while ((length = cnf_read(line, word, sizeof word)) > 0) {
        printf("<%s>", word);
        fflush(stdout);
    }
    printf(" ended with %d\n", length);
    return 0;
}
