/* Prints what it was started with, each value in brackets. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *names[] = {"LD_LIBRARY_PATH", "OMP_NUM_THREADS", "AWKWARD", "PWD"};
    char directory[4096];
    struct rlimit files;
    struct sigaction action;
    sigset_t blocked;
    int odd = 0, descriptors = 0;

    for (int i = 0; i < argc; i++)
        printf("[%s]", argv[i]);
    printf("\ndirectory [%s]\n", getcwd(directory, sizeof directory));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s [%s]\n", names[i], getenv(names[i]) ? getenv(names[i]) : "unset");
    getrlimit(RLIMIT_NOFILE, &files);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++)
        odd += sigismember(&blocked, number);
    sigaction(SIGPIPE, NULL, &action);
    odd += action.sa_handler != SIG_DFL;
    for (int descriptor = 0; descriptor < 100; descriptor++)
        descriptors += dup2(descriptor, descriptor) >= 0;
    printf("odd signals [%d]\ndescriptors [%d] of [%ld]\n", odd, descriptors, (long)files.rlim_cur);
    return 0;
}
