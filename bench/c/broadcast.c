/* broadcast master|worker SIZE: every worker reads and checks one large tuple, between two
 * checkpoints of the master. */
#include <sng.h>

#include "bench.h"

static int reports;

static void report(void) {
    char name[TUPLENAME_LEN];
    make_name(name, 'w', random_number());
    REQUIRE(cnf_tsput(reports, name, "", 0) == TSH_ER_NOERROR);
}

static void hear_all(void) {
    char name[TUPLENAME_LEN], nothing;
    for (int worker = 0; worker < cnf_getP(); worker++)
        REQUIRE(cnf_tsget(reports, strcpy(name, "*"), &nothing, 0) == 0);
    checkpoint();
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    int store = cnf_open("store", 0), size = atoi(argv[2]);
    char name[TUPLENAME_LEN] = "operand", *operand = calloc(size, 1);
    reports = cnf_open("reports", 0);
    REQUIRE(operand);
    if (strcmp(argv[1], "master") == 0) {
        stamp(operand, size, 1);
        hear_all();
        REQUIRE(cnf_tsput(store, name, operand, size) == TSH_ER_NOERROR);
        hear_all();
    } else {
        report();
        REQUIRE(cnf_tsread(store, name, operand, 0) == size && is_stamped(operand, size, 1));
        report();
    }
    free(operand);
    return 0;
}
