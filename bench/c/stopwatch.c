/* stopwatch COMMAND...: times a command from where it runs, so that the way there does not count.
 * The command finds the time of its start in STOPWATCH. */
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

int main(int argc, char **argv) {
    char text[32];
    int status;
    double start = seconds();
    snprintf(text, sizeof text, "%.6f", start);
    REQUIRE(argc > 1 && setenv("STOPWATCH", text, 1) == 0);
    pid_t child = fork();
    if (child == 0) execvp(argv[1], argv + 1), perror(argv[1]), _exit(127);
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    figure("time", seconds() - start);
    printf("figure began %s\n", text);
    return status != 0;
}
