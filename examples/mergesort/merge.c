/* Merges four sorted pipes into the output file. */
#include <sng.h>
#include <stdio.h>
#include <stdlib.h>

struct run {
    int pipe, has_next;
    long next;
};

static void advance(struct run *run) {
    run->has_next = cnf_read(run->pipe, &run->next, sizeof run->next);
    if (run->has_next < 0) exit(1);
}

int main(void) {
    int output = cnf_open("output", "w");
    struct run runs[4];
    char text[32];

    for (int i = 0; i < 4; i++) {
        sprintf(text, "run%d", i + 1);
        runs[i].pipe = cnf_open(text, 0);
        advance(&runs[i]);
    }

    for (;;) {
        struct run *least = NULL;
        for (struct run *run = runs; run < runs + 4; run++)
            if (run->has_next && (!least || run->next < least->next)) least = run;
        if (!least) break;

        sprintf(text, "%ld\n", least->next);
        if (cnf_fputs(output, text, sizeof text) < 0) return 1;
        advance(least);
    }
    return cnf_close(output) < 0;
}
