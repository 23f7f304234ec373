/* What `sng cc` puts before every source. It includes no system header, so the
 * program's own feature macros still come first, and it declares as little as
 * it can, so the program's own declarations stand. */
#if !defined __cplusplus && !defined __ASSEMBLER__

/* Pre-standard habits that only some compilers reject, under names that the
 * others would refuse on the command line. */
#ifdef SNG_LENIENT_
#ifdef __clang__
#if __has_warning("-Wreturn-mismatch")
#pragma clang diagnostic ignored "-Wreturn-mismatch"
#else
#pragma clang diagnostic ignored "-Wreturn-type"
#endif
#elif __GNUC__ >= 14
#pragma GCC diagnostic warning "-Wreturn-mismatch"
#pragma GCC diagnostic warning "-Wdeclaration-missing-parameter-type"
#endif
#endif

#include "sng_forms.h"

#ifdef SNG_FORMS_H
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

/* Undeclared, or declared as the original's `int cnf_getarg();`, this would lose
 * half of its pointer. So declare it, and divert empty parentheses to a name
 * that nothing uses. */
char *cnf_getarg(int);
#define SNG_FIRST_(first, ...) first
#define cnf_getarg(...) SNG_FIRST_(__VA_OPT__(cnf_getarg, ) sng_unused_, ~)(__VA_ARGS__)
#endif

#endif
