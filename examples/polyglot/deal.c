/* Puts vectors whose lengths are 13, 26, 39 and so on, the longest first. */
#include <sng.h>
#include <stdio.h>

int main(void) {
    int vectors = cnf_open("vectors", 0), count = cnf_gett();
    char name[TUPLENAME_LEN];

    for (int i = count; i > 0; i--) {
        double vector[3] = {3.0 * i, 4.0 * i, 12.0 * i};
        sprintf(name, "v%d", i);
        if (cnf_tsput(vectors, name, vector, sizeof vector) < 0) return 1;
    }
    /* The end marker says how many there were. */
    return cnf_tsput(vectors, "end", &(double){count}, sizeof(double)) < 0;
}
