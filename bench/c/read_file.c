/* read_file SIZE COUNT: reads a file object that holds COUNT stamped pieces, one in each call. */
#include <sng.h>

#include "bench.h"

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    int size = atoi(argv[1]), count = atoi(argv[2]);
    char *piece = malloc(size);
    REQUIRE(piece);

    double start = seconds();
    int input = cnf_open("input", "r");
    for (int number = 0; number < count; number++)
        REQUIRE(cnf_fread(input, piece, 1, size) == size && is_stamped(piece, size, number));
    REQUIRE(cnf_fread(input, piece, 1, size) == 0);
    figure("bandwidth", (double)size * count / (seconds() - start));
    return 0;
}
