/* Plays the scene that its argument names, on the file object `data` and the space `board`. */
#include <pthread.h>
#include <signal.h>
#include <sng.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "check.h"

enum { MIB = 1 << 20, LINES = 20000 };

static char block[MIB];
static int id;

static void put(const char *text) { SAME(cnf_fputs(id, text, 100), 1); }

static void expect_line(const char *text) {
    SAME(cnf_fgets(id, block, 100), *text ? strlen(text) + 1 : 0);
    SAME(*text && strcmp(block, text), 0);
}

static void open_data(const char *mode) { SAME((id = cnf_open("data", mode)) > 0, 1); }

static void open_fails(void) { SAME(cnf_open("data", *cnf_getarg(1) ? cnf_getarg(1) : 0), FOPEN_ER); }

static void misuse(void) {
    int board = cnf_open("board", 0);
    open_data("w");
    SAME(cnf_fgets(id, block, 9), FGETS_ER);
    SAME(cnf_fseek(id, 100, 0), 0);
    SAME(cnf_fseek(id, 0, -1), 0);
    SAME(cnf_fwrite(id, block, 1, 0), FWRITE_ER);
    SAME(cnf_fwrite(id, block, -1, 1), FWRITE_ER);
    SAME(cnf_fputs(id, NULL, 1), FPUTS_ER);
    SAME(cnf_rmall(id), TSGET_ER);
    SAME(cnf_fflush(board), FFLUSH_ER);
    SAME(cnf_fseek(99, 0, 0), FSEEK_ER);
    put("kept\n");
    SAME(cnf_close(id), 0);
    SAME(cnf_close(id), CLOSE_ER);
    SAME(cnf_fputc(id, 'x'), FPUTC_ER);
    open_data("r");
    SAME(cnf_fputc(id, 'x'), 0);
    SAME(cnf_fgets(id, block, 0), FGETS_ER);
    SAME(cnf_fgets(id, block, 1), 1);
    SAME(cnf_fread(id, block, 0, 5), 0);
    SAME(cnf_fgetc(id, NULL), FGETC_ER);
    expect_line("kept\n");
}

static void xdr(void) {
    int numbers[2] = {0x41424344, 0x45464748};
    double half = 0.5;
    open_data("w+");
    SAME(cnf_xdr_fwrite(id, numbers, sizeof(int), 2, SNG_XDR_INT), 2);
    SAME(numbers[0], 0x41424344);
    SAME(cnf_x_fputs(id, "text", 9, SNG_XDR_CHAR), 1);
    SAME(cnf_x_fputc(id, '\n', SNG_XDR_INT), 1);
    SAME(cnf_x_fwrite(id, &half, sizeof half, 1, SNG_XDR_DOUBLE), 1);
    SAME(cnf_x_fflush(id, SNG_XDR_INT), 1);
    SAME(cnf_x_fseek(id, 0, 4, SNG_XDR_INT), 1);
    SAME(cnf_x_fread(id, numbers, sizeof(int), 1, SNG_XDR_INT), 1);
    SAME(numbers[0], 0x45464748);
    SAME(cnf_xdr_fgets(id, block, 99, SNG_XDR_CHAR), 6);
    SAME(cnf_x_fgetc(id, block, SNG_XDR_INT), 1);
    SAME(block[0], 0x3f);
    SAME(cnf_xdr_fread(id, block, 1, 1, 77), FREAD_ER);
    SAME(cnf_fseek(id, 0, 0), 1);
    expect_line("ABCDEFGHtext\n");
}

static void far(void) {
    int step;
    open_data("w+");
    for (step = 0; step < 5; step++) SAME(cnf_fseek(id, 1, 1 << 30), 1);
    put("far\n");
    SAME(cnf_fseek(id, 2, -6), 1);
    SAME(cnf_fread(id, block, 1, 99), 6);
    SAME(memcmp(block, "\0\0far\n", 6), 0);
}

/* Each worker announces a line that it has flushed or closed, and waits until that was read. */
static void announce(void) {
    int board = cnf_open("board", 0), turn;
    char name[TUPLENAME_LEN], line[32];
    for (turn = 0; turn < 50; turn++) {
        cnf_tsget(board, strcpy(name, "turn"), line, 0);
        open_data("a");
        put(line);
        SAME(turn % 2 ? cnf_close(id) : cnf_fflush(id) - 1, 0);
        cnf_tsput(board, "written", "", 0);
    }
}

static void follow(void) {
    int board = cnf_open("board", 0), turn;
    char name[TUPLENAME_LEN], line[32];
    open_data("w+");
    /* A long read first, so that the end of the file is found ahead of time. */
    SAME(cnf_fwrite(id, block, 1, MIB), MIB);
    SAME(cnf_fseek(id, 0, 0), 1);
    for (turn = 0; turn < 1024; turn++) SAME(cnf_fread(id, block, 1024, 1), 1);
    for (turn = 0; turn < 50 * cnf_getP(); turn++) {
        cnf_tsput(board, "turn", line, sprintf(line, "line %d\n", turn) + 1);
        cnf_tsget(board, strcpy(name, "written"), block, 0);
        expect_line(line);
        expect_line("");
    }
}

static void *write_lines(void *unused) {
    int line;
    for (line = 0; line < LINES; line++) put("a line that stays in one piece\n");
    return unused;
}

static void append_from_threads(void) {
    pthread_t other;
    open_data("a");
    pthread_create(&other, NULL, write_lines, NULL);
    write_lines(NULL);
    pthread_join(other, NULL);
}

static void from_handler(void) { put("handler\n"); }

static int has_epilogue;

__attribute__((destructor)) static void from_destructor(void) {
    if (has_epilogue) put("destructor\n");
}

static void leave_open(void) {
    const char *how = cnf_getarg(1);
    open_data("w");
    put("main\n");
    if (!strcmp(how, "exit")) exit(0);
    if (!strcmp(how, "term")) cnf_term();
    if (!strcmp(how, "_exit")) _exit(0);
    if (!strcmp(how, "crash")) raise(SIGSEGV);
    if (!strcmp(how, "flush") && cnf_fflush(id) == 1) _exit(0);
}

static void epilogue(void) {
    atexit(from_handler);
    has_epilogue = 1;
    leave_open();
}

static void forks(void) {
    int status;
    open_data("a");
    put("parent\n");
    if (fork() == 0) {
        SAME(cnf_fputs(id, "stolen\n", 9), FPUTS_ER);
        SAME(cnf_close(id), CLOSE_ER);
        open_data("a");
        put("child\n");
        exit(0);
    }
    wait(&status);
    SAME(status, 0);
    put("parent again\n");
}

/* The disk has room for less than a MiB. */
static void fill_disk(void) {
    int calls = 0;
    open_data("w");
    while (cnf_fwrite(id, block, 1, MIB) == MIB) SAME(++calls < 10, 1);
    put("x");
    SAME(cnf_fflush(id), 0);
    SAME(cnf_fflush(id), 1);
    put("x");
    SAME(cnf_close(id), CLOSE_ER);
}

static void recover(void) {
    fill_disk();
    open_data("w");
    put("room again\n");
    SAME(cnf_close(id), 0);
}

static long private_kib(const char *process) {
    long kib = 0;
    FILE *status;
    sprintf(block, "/proc/%s/status", process);
    status = fopen(block, "r");
    while (fgets(block, 200, status)) sscanf(block, "RssAnon: %ld", &kib);
    fclose(status);
    SAME(kib > 0, 1);
    return kib;
}

/* Returns what this process and the daemon hold at the end, while the file is still open. */
static long pass_through(int mebibytes) {
    int at;
    long held;
    for (at = 0; at < mebibytes; at++) {
        open_data("a");
        SAME(cnf_fwrite(id, block, 1, 200000), 200000);
        SAME(cnf_close(id), 0);
    }
    open_data("w+");
    for (at = 0; at < mebibytes * 16; at++) SAME(cnf_fwrite(id, block, MIB / 16, 1), 1);
    SAME(cnf_fseek(id, 0, 0), 1);
    for (at = 0; at < mebibytes; at++) SAME(cnf_fread(id, block, MIB, 1), 1);
    held = private_kib("self") + private_kib(cnf_getarg(1));
    SAME(cnf_close(id), 0);
    return held;
}

/* Its second argument is the daemon's process. */
static void flat_memory(void) {
    long usual = pass_through(16), growth = pass_through(160) - usual;
    printf("%ld KiB, then %ld more\n", usual, growth);
    SAME(growth < 4096, 1);
}

#define SCENE(name) {#name, name}

int main(void) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(open_fails), SCENE(misuse),   SCENE(xdr),        SCENE(far),
                  SCENE(announce),   SCENE(follow),   SCENE(leave_open), SCENE(append_from_threads),
                  SCENE(epilogue),   SCENE(forks),    SCENE(fill_disk),  SCENE(recover),
                  SCENE(flat_memory)};
    size_t at;
    for (at = 0; at < sizeof scenes / sizeof *scenes; at++) {
        if (!strcmp(scenes[at].name, cnf_getarg(0))) {
            scenes[at].play();
            return 0;
        }
    }
    return 2;
}
