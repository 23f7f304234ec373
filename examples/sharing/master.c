/* Gives each worker an equal part of the first row, and adds up what they find. */
#include <stdlib.h>

#include "sharing.h"

/* The known answers, by board size. */
static const long KNOWN[] = {
    1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14200, 73712, 365596, 2279184, 14772512,
};

int main(void) {
    int trees = cnf_open("trees", 0), news = cnf_open("news", 0);
    int size = cnf_gett(), workers = cnf_getP(), parts = workers < size ? workers : size;
    long solutions = 0, splits = 0, all = 0, most = 0, *steps = calloc(workers, sizeof *steps);
    char name[TUPLENAME_LEN];

    if (size < 2 || size > LARGEST || !steps) {
        fprintf(stderr, "the threshold is the board size, from 2 to %d\n", LARGEST);
        return 1;
    }

    double start = wall_clock();
    for (int part = 0; part < parts; part++) {
        int open = (1 << size * (part + 1) / parts) - (1 << size * part / parts);
        struct tree tree = {size, 0, open, ""};
        name_tree(name, "", &tree);
        if (cnf_tsput(trees, name, &tree, sizeof tree) < 0) return 1;
    }

    /* News of a split comes before any news of that tree, so this reaches 0 only at the end. */
    for (long unfinished = parts; unfinished > 0;) {
        struct news item;
        if (sng_get(news, "*", NULL, &item, sizeof item, NULL, SNG_FOREVER) < 0) return 1;
        unfinished += item.is_split ? 1 : -1;
        splits += item.is_split;
        solutions += 2 * item.solutions; /* Workers leave out the mirror images. */
        all += item.steps;
        if (item.worker >= workers) continue; /* One that has joined the run. */
        steps[item.worker] += item.steps;
        if (steps[item.worker] > most) most = steps[item.worker];
    }
    double seconds = (wall_clock() - start) / 1e6;

    struct tree end = {0, 0, 0, ""};
    if (cnf_tsput(trees, "end", &end, sizeof end) < 0) return 1;

    int correct = solutions == KNOWN[size];
    printf("%d queens: %ld solutions, %s\n", size, solutions, correct ? "correct" : "WRONG");
    printf("%.3f s, %ld splits; the busiest worker did %.0f%% of the work\n", seconds, splits,
           100.0 * most / all);
    return !correct;
}
