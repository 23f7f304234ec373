/* Linked into a worker with --wrap=sng_waiters. Its first look lasts until another worker is idle. */
#include <unistd.h>

int __real_sng_waiters(int id, const char *name);

int __wrap_sng_waiters(int id, const char *name) {
    static int has_looked;
    int waiters;

    while ((waiters = __real_sng_waiters(id, name)) == 0 && !has_looked) usleep(1000);
    has_looked = 1;
    return waiters;
}
