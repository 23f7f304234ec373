/* copy_lines_stdio INPUT OUTPUT: copy_lines.c on local files. */
#include "bench.h"

int main(int argc, char **argv) {
    char line[256];
    REQUIRE(argc == 3);
    double start = seconds();
    FILE *from = fopen(argv[1], "r"), *to = fopen(argv[2], "w");
    REQUIRE(from && to);
    while (fgets(line, sizeof line, from)) REQUIRE(fputs(line, to) >= 0);
    REQUIRE(!ferror(from) && fclose(from) == 0 && fclose(to) == 0);
    figure("time", seconds() - start);
    return 0;
}
