/* Linked into a worker with --wrap=cnf_tsput. The first of the run's workers to put dies instead. */
#include <signal.h>
#include <sys/stat.h>

int __real_cnf_tsput(int id, const char *name, const void *data, int length);

int __wrap_cnf_tsput(int id, const char *name, const void *data, int length) {
    if (mkdir("died", 0700) == 0) raise(SIGKILL);
    return __real_cnf_tsput(id, name, data, length);
}
