/* hello master|worker: the least that shows that every process started and joined. */
#include <sng.h>

#include "bench.h"

int main(int argc, char **argv) {
    char name[TUPLENAME_LEN], greeting = 0;
    int greetings = cnf_open("greetings", 0), heard = 0;
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "worker") == 0) {
        make_name(name, 'w', random_number());
        return cnf_tsput(greetings, name, "\1", 1) != TSH_ER_NOERROR;
    }
    for (int worker = 0; worker < cnf_getP(); worker++, heard += greeting)
        REQUIRE(cnf_tsget(greetings, strcpy(name, "*"), &greeting, 0) == 1);
    figure("heard", heard);
    return 0;
}
