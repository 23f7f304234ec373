/* Writes its arguments to the pipe `line` and never closes it. The first goes from a thread, whose
   connection ends early. The argument `crash` is obeyed. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "sng.h"

static void *say(void *word)
{
    cnf_write(cnf_open("line", 0), word, (int)strlen(word) + 1);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    pthread_create(&thread, NULL, say, argv[1]);
    pthread_join(thread, NULL);
    while (access("go", F_OK) != 0)
        usleep(2000);
    for (int i = 2; i < argc; i++) {
        if (!strcmp(argv[i], "crash"))
            raise(SIGSEGV);
        say(argv[i]);
    }
    return 0;
}
