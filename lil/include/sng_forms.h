/* Lets C programs use the short forms of three calls:
 *
 *     cnf_fgets(id, array)    cnf_fputs(id, string)    cnf_fputc(id, pointer)
 *
 * Each macro rewrites two arguments and passes any other number through, so
 * `int cnf_fgets();` stays a declaration. -DSNG_PLAIN_CALLS turns them off. */
#if !defined SNG_FORMS_H && defined __GNUC__ && !defined SNG_PLAIN_CALLS
#define SNG_FORMS_H

/* Variadic macros draw no complaint here, even under -std=c89 -pedantic. */
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

#define SNG_SIXTH_(a, b, c, d, e, f, ...) f
#define SNG_IF_TWO_(two, other, ...) SNG_SIXTH_(__VA_ARGS__, other, other, other, two, other, ~)

#define cnf_fgets(...) SNG_IF_TWO_(SNG_FGETS_, cnf_fgets, __VA_ARGS__)(__VA_ARGS__)
#define SNG_FGETS_(id, array)                                                                  \
    cnf_fgets(id, array, __extension__({                                                       \
        _Static_assert(                                                                        \
            !__builtin_types_compatible_p(__typeof__(array), __typeof__(&(array)[0])),         \
            "the size of this buffer is unknown: write cnf_fgets(id, buffer, size)");          \
        (int)sizeof(array);                                                                    \
    }))

#define cnf_fputs(...) SNG_IF_TWO_(SNG_FPUTS_, cnf_fputs, __VA_ARGS__)(__VA_ARGS__)
#define SNG_FPUTS_(id, string) cnf_fputs(id, string, __INT_MAX__)

/* A prototype of cnf_fputc has two arguments as well, and no macro can tell it
 * from a call. `sng cc` defines this name for a source that has one. */
#ifndef SNG_OWN_FPUTC_
#define cnf_fputc(...) SNG_IF_TWO_(SNG_FPUTC_, cnf_fputc, __VA_ARGS__)(__VA_ARGS__)
#define SNG_IF_POINTER_(value, then, otherwise)                                                \
    __builtin_choose_expr(__builtin_classify_type(value) == __builtin_classify_type(""), then, \
                          otherwise)
#define SNG_FPUTC_(id, byte)                                                                   \
    cnf_fputc(id, SNG_IF_POINTER_(byte, *(const unsigned char *)SNG_IF_POINTER_(byte, byte, ""), byte))
#endif

#endif
