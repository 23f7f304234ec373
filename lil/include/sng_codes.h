/* The numbers that sng.h and synergy.h share. Include one of those, not this. */
#ifndef SNG_CODES_H
#define SNG_CODES_H

/* Room for any tuple name and its NUL. */
#ifndef TUPLENAME_LEN
#define TUPLENAME_LEN 128
#endif

/* Tuple status. cnf_tsput returns the first; the others occur only in the
 * protocol of the stand-alone space. */
#define TSH_ER_NOERROR 400
#define TSH_ER_INSTALL 401
#define TSH_ER_NOTUPLE 402
#define TSH_ER_NOMEM 403
#define TSH_ER_OVERRT 404

/* What each call returns when it fails. */
#define INIT_ER (-100)
#define FOPEN_ER (-101)
#define OPEN_ER (-102)
#define CLOSE_ER (-103)
#define READ_ER (-104)
#define WRITE_ER (-105)
#define TSPUT_ER (-106)
#define TSGET_ER (-107)
#define TSREAD_ER (-108)
#define FREAD_ER (-109)
#define FWRITE_ER (-110)
#define FPUTS_ER (-111)
#define FGETS_ER (-112)
#define FPUTC_ER (-113)
#define FGETC_ER (-114)
#define FSEEK_ER (-115)
#define FFLUSH_ER (-116)

/* What the calls with a timeout or a size return in place of a tuple. */
#define SNG_TIMED_OUT (-120)
#define SNG_TOO_LARGE (-121)

/* What sng_restore and sng_commit return when they fail. */
#define SNG_COMMIT_ER (-122)

/* A timeout that never comes. */
#define SNG_FOREVER (-1)

/* Element types, the last argument of the XDR calls. */
#define SNG_XDR_CHAR 0
#define SNG_XDR_SHORT 1
#define SNG_XDR_INT 2
#define SNG_XDR_LONG 3
#define SNG_XDR_FLOAT 4
#define SNG_XDR_DOUBLE 5
#define SNG_XDR_UCHAR 6
#define SNG_XDR_USHORT 7
#define SNG_XDR_UINT 8
#define SNG_XDR_ULONG 9

#endif
