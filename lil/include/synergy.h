/* The header of classic programs: constants and the usual system headers.
 * It declares no calls, because such programs declare their own. See sng.h. */
#ifndef SNG_SYNERGY_H
#define SNG_SYNERGY_H

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sng_codes.h"

/* Programs often have these names too, and theirs stand. */
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif
#ifndef SUCCESS
#define SUCCESS 1
#endif
#ifndef FAILURE
#define FAILURE 0
#endif
#ifndef NORMAL_EXIT
#define NORMAL_EXIT 179
#endif
#ifndef NAME_LEN
#define NAME_LEN 64
#endif
#ifndef PATH_LEN
#define PATH_LEN 255
#endif
#ifndef ARGS_MAX
#define ARGS_MAX 10
#endif
#ifndef ARG_LEN
#define ARG_LEN 32
#endif

#endif
