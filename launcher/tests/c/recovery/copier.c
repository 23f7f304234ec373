/* Copies a file twice, in pieces that are smaller and larger than every buffer. */
#include "fuse.h"

int main(void) {
    static char piece[1500000];
    const int sizes[] = {1, 70000, 200000, sizeof piece, 300000, 17};
    int input = open_file("input", "r"), copy = open_file("copy", "w"), end = open_file("end", "a");
    for (int turn = 0, size; (size = cnf_fread(input, piece, 1, sizes[turn % 6])) > 0; turn++) {
        step();
        CHECK(cnf_fwrite(copy, piece, 1, size) == size && cnf_fwrite(end, piece, 1, size) == size);
    }
    return 0;
}
