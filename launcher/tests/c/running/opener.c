/* Opens the spaces that its arguments name. Workers put their ranks in each, and the master adds them. */
#include <sng.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    int is_master = strstr(argv[0], "boss") != 0, rank = sng_rank(), sum = 0;
    char name[TUPLENAME_LEN];
    sprintf(name, "from%d", rank);
    for (int at = 1; at < argc; at++) {
        /* The two sides open them in opposite orders. */
        int number = is_master ? at : argc - at, space = cnf_open(argv[number], 0), value = number + rank;
        if (space < 0) return 1;
        if (!is_master && cnf_tsput(space, name, &value, sizeof value) < 0) return 1;
        for (int worker = 0; is_master && worker < cnf_getP(); worker++) {
            if (sng_get(space, "from*", name, &value, sizeof value, 0, SNG_FOREVER) < 0) return 1;
            sum += number * value;
        }
    }
    if (is_master) printf("sum %d\n", sum);
    return 0;
}
