/* A master, a worker, a writer and a reader whose times are known. The worker and the writer sleep
   for NAP microseconds for each item. They go on until they are killed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sng.h"

/* The master keeps so many tasks ready that no worker waits. */
enum { READY = 500 };

static void master(void)
{
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);

    for (long number = 0;; number++) {
        char name[TUPLENAME_LEN], any[TUPLENAME_LEN] = "*";
        long result;

        sprintf(name, "t%ld", number);
        cnf_tsput(tasks, name, &number, sizeof number);
        if (number >= READY)
            cnf_tsget(results, any, &result, 0);
    }
}

static void worker(int nap)
{
    int tasks = cnf_open("tasks", 0), results = cnf_open("results", 0);

    while (sng_count(tasks, "*") < READY / 2)
        usleep(1000);
    for (;;) {
        char name[TUPLENAME_LEN] = "*";
        long number;

        cnf_tsget(tasks, name, &number, 0);
        usleep(nap);
        cnf_tsput(results, name, &number, sizeof number);
    }
}

static void writer(int nap)
{
    for (int line = cnf_open("line", 0);; usleep(nap))
        cnf_write(line, "x", 1);
}

static void reader(void)
{
    char message[8];

    for (int line = cnf_open("line", 0);;)
        cnf_read(line, message, sizeof message);
}

int main(int argc, char **argv)
{
    int nap = atoi(getenv("NAP"));

    if (argc < 2)
        worker(nap);
    else if (!strcmp(argv[1], "master"))
        master();
    else if (!strcmp(argv[1], "writer"))
        writer(nap);
    else
        reader();
}
