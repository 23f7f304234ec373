/* The Synergy C library, for C89 and later and for C++. Link with -lsng.
 *
 * A call that fails prints one line on standard error and returns its negative
 * code from sng_codes.h. Parameters are named only in comments, because
 * programs define macros such as N and len. */
#ifndef SNG_H
#define SNG_H

#include <stddef.h> /* NULL, which several calls take */

#include "sng_codes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The application ---- */

/* Joins the application. Optional: the first call that needs to does it. */
int cnf_init(void);

/* Returns a handle on a space, pipe or file that the CSL file connects to this
 * module. The mode is fopen's, and is read only for a file. */
int cnf_open(const char * /* name */, const char * /* mode */);

/* Ends a pipe's data, or flushes and closes a file. A space stays usable. */
int cnf_close(int /* id */);

/* Ends the process with exit(179), which counts as success. */
#ifdef __GNUC__
__attribute__((__noreturn__))
#endif
void cnf_term(void);

/* The number of workers, and this module's factor and threshold. */
int cnf_getP(void);
int cnf_getf(void);
int cnf_gett(void);

/* Which copy of its slave this is, from 0 to P - 1, or more in one that has joined
 * the run. 0 in any other module. */
int sng_rank(void);

/* Why this thread's last failed call failed, or "". The library owns the
 * string, and rewrites it at the next failure. */
const char *sng_error(void);

/* Module argument 0 to 9, or "" if absent. The library owns the string. */
char *cnf_getarg(int /* index */);

/* Microseconds since 1970. A program may define its own instead. */
double wall_clock(void);

/* ---- Tuple spaces ---- */

/* Returns 400 for a new name, and 0 if it replaced a tuple. */
int cnf_tsput(int /* id */, const char * /* name */, const void * /* data */, int /* length */);

/* Take, or copy, the oldest tuple that matches a pattern of * and ?. They
 * overwrite the pattern with the tuple's name and return the byte count.
 * Option 0 waits for a match; -1 returns 0 at once if there is none; a positive
 * option waits, and delivers at most that many bytes. */
int cnf_tsget(int /* id */, char * /* pattern */, void * /* buffer */, int /* option */);
int cnf_tsread(int /* id */, char * /* pattern */, void * /* buffer */, int /* option */);

/* Discards every tuple of the space. */
int cnf_rmall(int /* id */);

/* ---- Sizes, timeouts and counts ----
 * A timeout is in milliseconds: 0 does not wait, and SNG_FOREVER has no end.
 * When it passes, the call prints nothing and returns SNG_TIMED_OUT. */

/* Take, or copy, the oldest match, and return its length. One that is longer
 * than the size stays in its space: they return SNG_TOO_LARGE, and store its
 * length in *needed. The name needs 128 bytes. It and needed may be null. */
int sng_get(int /* id */, const char * /* pattern */, char * /* name */, void * /* buffer */,
            int /* size */, int * /* needed */, int /* timeout */);
int sng_read(int /* id */, const char * /* pattern */, char * /* name */, void * /* buffer */,
             int /* size */, int * /* needed */, int /* timeout */);

/* Puts count tuples, whose values lie size bytes apart, and returns count.
 * Null lengths mean that each has size bytes. */
int sng_put_many(int /* id */, int /* count */, char (* /* names */)[128],
                 const void * /* data */, int /* size */, const int * /* lengths */);

/* Waits for one match, takes up to count without waiting further, and returns
 * their number. Names and lengths may be null. */
int sng_get_many(int /* id */, const char * /* pattern */, int /* count */,
                 char (* /* names */)[128], void * /* buffer */, int /* size */,
                 int * /* lengths */, int /* timeout */);

/* The number of tuples that match, and of gets that wait for such a name. */
int sng_count(int /* id */, const char * /* pattern */);
int sng_waiters(int /* id */, const char * /* name */);

/* Waits until one of the spaces has a match for its pattern, or one of the
 * pipes a message or its end. Returns the lowest such index, and takes nothing. */
int sng_wait(int /* count */, const int * /* ids */, const char *const * /* patterns */,
             int /* timeout */);

/* ---- Tuples without copies ----
 * The library owns the memory that these calls hand out; never pass it to
 * free(). It is aligned to 16 bytes, and stays valid, whatever other calls are
 * made, until any thread of the same process gives it back exactly once. */

/* Like cnf_tsget and cnf_tsread, but they point *data at the tuple's bytes,
 * which must not be written, since other modules may share them. Give them back
 * with sng_release. *data is null after a miss or a failure, and never for a
 * tuple, even an empty one. */
int sng_borrow_get(int /* id */, char * /* pattern */, const void ** /* data */, int /* option */);
int sng_borrow_read(int /* id */, char * /* pattern */, const void ** /* data */, int /* option */);

/* Points *buffer at zeroed room for a tuple of this space, and returns 0.
 * Give it back with sng_put or sng_release. */
int sng_reserve(int /* id */, void ** /* buffer */, int /* length */);

/* Like cnf_tsput, for the first bytes of a reserved buffer. After a success the
 * buffer is gone; after a failure it is still yours. */
int sng_put(const char * /* name */, void * /* buffer */, int /* length */);

/* Frees a borrowed tuple, or a reserved buffer without putting it. Returns 0,
 * also for null, and CLOSE_ER for any other pointer. */
int sng_release(const void * /* data or buffer */);

/* ---- Pipes ---- */

/* Sends one message and returns 1. */
int cnf_write(int /* id */, const void * /* data */, int /* length */);

/* Waits for a message and returns the byte count, or 0 at the end of data. */
int cnf_read(int /* id */, void * /* buffer */, int /* size */);

/* ---- Files ---- */

/* Reads a line and returns its length plus one, or 0 at the end of the file. */
int cnf_fgets(int /* id */, void * /* buffer */, int /* size */);

/* Writes a string, up to its NUL or the size, and returns 1. */
int cnf_fputs(int /* id */, const void * /* string */, int /* size */);

/* Stores one byte and returns 1, or 0 at the end of the file. */
int cnf_fgetc(int /* id */, void * /* byte */);

/* Writes one byte and returns 1. The parentheses keep away the macro of
 * sng_forms.h, and `sng cc` does not take this for a prototype of yours. */
int (cnf_fputc)(int /* id */, int /* byte */);

/* Return the number of whole items. */
int cnf_fread(int /* id */, void * /* buffer */, int /* item size */, int /* count */);
int cnf_fwrite(int /* id */, const void * /* data */, int /* item size */, int /* count */);

/* Return 1, or 0 if refused. Unlike in fseek, whence comes first. */
int cnf_fseek(int /* id */, int /* whence */, int /* offset */);
int cnf_fflush(int /* id */);

/* ---- Commits ----
 * The replacement of a module that died repeats the calls before sng_restore,
 * and then only those that followed the last commit. In a run that does not
 * recover, both make their checks and do nothing else. */

/* Fills in the state of the last commit and returns its size, or returns 0 in a
 * first life. Call it once. Files that are open move to where they were, and
 * handles on spaces and pipes that were opened since are valid again. */
int sng_restore(void * /* state */, int /* size */);

/* Flushes all output, saves the state and returns 0. The size is from 1 to that
 * given to sng_restore. Files that were opened after that must be closed. */
int sng_commit(const void * /* state */, int /* size */);

/* ---- Chunk schedules ----
 * They cut a loop over 0 to items - 1 into chunks, and need no application. */

typedef struct sng_schedule sng_schedule;

/* "auto":      sized from the times that sng_schedule_done is told. Keep two
 *              chunks out for each worker, and take another at each result.
 * "fixed":     factor items in each chunk.
 * "guided":    what remains, over the number of workers.
 * "factoring": waves of a chunk for each worker, which share factor percent of
 *              what remains.
 * "trapezoid": from half of a worker's share, down by equal steps.
 * Chunks shrink no further than the threshold. Returns NULL on failure. The
 * caller frees the schedule. */
sng_schedule *sng_schedule_new(const char * /* name */, long /* items */, int /* workers */,
                               int /* factor */, int /* threshold */);

/* Factoring with chunks in proportion to the workers' speeds, which it copies. */
sng_schedule *sng_schedule_weighted(const double * /* speeds */, long /* items */,
                                    int /* workers */, int /* factor */, int /* threshold */);

/* Store the next chunk's first item and return its size: 0 at the end, and -1
 * on failure. The first serves the workers in turn, the second a given one. */
long sng_schedule_next(sng_schedule *, long * /* first */);
long sng_schedule_next_for(sng_schedule *, int /* worker */, long * /* first */);

/* Tells "auto" how long a worker took over a chunk of count items. The other
 * schedules ignore it. Returns 0, or -1 on failure. */
int sng_schedule_done(sng_schedule *, long /* count */, double /* seconds */);

void sng_schedule_free(sng_schedule *);

/* ---- XDR ----
 * The same calls on arrays that are big-endian inside the object. The added
 * last argument is the element type, one of SNG_XDR_*. */

int cnf_xdr_tsput(int, const char *, const void *, int, int);
int cnf_xdr_tsget(int, char *, void *, int, int);
int cnf_xdr_tsread(int, char *, void *, int, int);
int cnf_xdr_write(int, const void *, int, int);
int cnf_xdr_read(int, void *, int, int);
int cnf_xdr_fgets(int, void *, int, int);
int cnf_xdr_fputs(int, const void *, int, int);
int cnf_xdr_fread(int, void *, int, int, int);
int cnf_xdr_fwrite(int, const void *, int, int, int);

/* Their other spelling, and four in which the type has no effect. */
int cnf_x_tsput(int, const char *, const void *, int, int);
int cnf_x_tsget(int, char *, void *, int, int);
int cnf_x_tsread(int, char *, void *, int, int);
int cnf_x_write(int, const void *, int, int);
int cnf_x_read(int, void *, int, int);
int cnf_x_fgets(int, void *, int, int);
int cnf_x_fputs(int, const void *, int, int);
int cnf_x_fread(int, void *, int, int, int);
int cnf_x_fwrite(int, const void *, int, int, int);
int cnf_x_fgetc(int, void *, int);
int cnf_x_fputc(int, int, int);
int cnf_x_fseek(int, int, int, int);
int cnf_x_fflush(int, int);

#ifdef __cplusplus
}
#endif

/* ---- The short forms ----
 * cnf_fgets(id, array), cnf_fputs(id, string) and cnf_fputc(id, pointer). */

#ifndef __cplusplus
#include "sng_forms.h"
#elif !defined SNG_PLAIN_CALLS
extern "C++" {
template <typename SngByte, int SngCount>
inline int cnf_fgets(int sng_id, SngByte (&sng_array)[SngCount]) {
    return cnf_fgets(sng_id, sng_array, static_cast<int>(sizeof sng_array));
}

inline int cnf_fputs(int sng_id, const void *sng_string) {
    return cnf_fputs(sng_id, sng_string, 0x7fffffff);
}

/* A template, so that a zero of any type stays a byte. */
template <typename SngByte> inline int (cnf_fputc)(int sng_id, const SngByte *sng_byte) {
    return cnf_fputc(sng_id, static_cast<int>(*sng_byte));
}
}
#endif

#endif
