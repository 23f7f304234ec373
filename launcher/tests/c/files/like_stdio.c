/* Makes the same random calls on the file object `data` and, through stdio, on the file `twin`.
 * Every result and every byte must agree. The arguments are the first seed and the last. */
#include <sng.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { MOST = 3 << 20, CALLS = 120 };

static char ours[MOST + 1], theirs[MOST + 1], noise[2 * MOST];
static int id;
static FILE *twin;

static int below(int limit) { return (int)(random() % limit); }

/* Mostly small; at times near a buffer's size, or past the largest transfer. */
static int some_size(void) {
    switch (below(24)) {
    case 0: return 1 + below(MOST);
    case 1: return (1 << (14 + below(7))) - 1 + below(3);
    case 2: case 3: case 4: return 1 + below(100000);
    default: return 1 + below(200);
    }
}

/* Unlike a file object, stdio needs a seek between reading and writing, and remembers the end. */
static void turn(void) {
    SAME(fseek(twin, 0, SEEK_CUR), 0);
    clearerr(twin);
}

static void read_call(int allowed) {
    int size = some_size(), item = 1 + below(9), byte, repeat;
    turn();
    switch (below(3)) {
    case 0:
        byte = fgetc(twin);
        SAME(cnf_fgetc(id, ours), !allowed ? FGETC_ER : byte != EOF);
        SAME(byte == EOF || ours[0] == (char)byte, 1);
        break;
    case 1:
        for (repeat = below(8) ? 1 : 3000, size++; repeat > 0; repeat--) {
            ours[0] = theirs[0] = '?';
            ours[1] = theirs[1] = 0;
            byte = fgets(theirs, size, twin) ? (int)strlen(theirs) + 1 : 0;
            SAME(cnf_fgets(id, ours, size), allowed ? byte : FGETS_ER);
            SAME(strcmp(ours, theirs), 0);
            if (!byte) break;
        }
        break;
    default:
        size = size < item ? 1 : size / item;
        byte = (int)fread(theirs, item, size, twin);
        SAME(cnf_fread(id, ours, item, size), allowed ? byte : FREAD_ER);
        SAME(memcmp(ours, theirs, (size_t)byte * item), 0);
    }
}

static void write_call(int allowed) {
    const char *text = noise + below(MOST);
    int size = some_size(), item = 1 + below(9);
    turn();
    switch (below(3)) {
    case 0:
        SAME(cnf_fputc(id, *text), fputc(*text, twin) != EOF);
        break;
    case 1:
        if (!*text) break;
        SAME(fprintf(twin, "%.*s", size, text) > 0, allowed);
        SAME(cnf_fputs(id, text, size), allowed ? 1 : FPUTS_ER);
        break;
    default:
        size = size < item ? 1 : size / item;
        SAME(fwrite(text, item, size, twin), allowed ? size : 0);
        SAME(cnf_fwrite(id, text, item, size), allowed ? size : FWRITE_ER);
    }
}

static void compare_files(void) {
    FILE *left = fopen("data", "r"), *right = fopen("twin", "r");
    size_t count;
    do {
        count = fread(theirs, 1, MOST, right);
        SAME(fread(ours, 1, MOST, left), count);
        SAME(memcmp(ours, theirs, count), 0);
    } while (count > 0);
    fclose(left);
    fclose(right);
}

static void open_and_use(const char *mode) {
    int reads = *mode == 'r' || strchr(mode, '+'), writes = *mode != 'r' || strchr(mode, '+');
    int call, whence, offset;
    twin = fopen("twin", mode);
    id = cnf_open("data", mode);
    SAME(id < 0 ? id : 0, twin ? 0 : FOPEN_ER);
    if (!twin) return;
    for (call = 0; call < CALLS; call++) {
        int kind = below(20);
        if (kind < 8) {
            read_call(reads);
        } else if (kind < 15) {
            write_call(writes);
        } else if (kind < 19) {
            whence = below(3);
            offset = (some_size() - 1) * (below(whence ? 2 : 10) ? 1 : -1);
            turn();
            SAME(cnf_fseek(id, whence, offset), fseek(twin, offset, whence) == 0);
        } else {
            SAME(cnf_fflush(id), fflush(twin) == 0);
            if (below(4) == 0) compare_files();
        }
    }
    SAME(cnf_close(id), fclose(twin));
    compare_files();
}

int main(int argc, char **argv) {
    static const char *modes[] = {"r", "rb", "r+", "rb+", "w", "w+", "w+e", "wx", "a", "a+", "a+x"};
    int seed, opens, at;
    SAME(argc, 3);
    for (at = 0; at < 2 * MOST; at++)
        noise[at] = (char)(below(40) == 0 ? '\n' : below(2000) == 0 ? 0 : 1 + below(255));
    for (seed = atoi(argv[1]); seed <= atoi(argv[2]); seed++) {
        printf("seed %d\n", seed);
        srandom(seed);
        unlink("data");
        unlink("twin");
        for (opens = 0; opens < 6; opens++) open_and_use(modes[below(sizeof modes / sizeof *modes)]);
    }
    puts("the same");
    return 0;
}
