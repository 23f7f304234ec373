/* Writes past the end of a global array, as classic programs do, and then uses
 * the library. KIND and VALUE choose the section that the array is in. */
#include <sng.h>
#include <stdio.h>
#include <string.h>

#ifndef KIND
#define KIND
#define VALUE
#endif

KIND char array[4096] VALUE;

int main(void) {
    char *volatile end = array + sizeof array;
    char before[64], name[TUPLENAME_LEN] = "*";
    int space = cnf_open("space", 0);

    memcpy(before, end, sizeof before);
    memset(end, 0xa5, sizeof before);
    if (cnf_tsput(space, "big", end - sizeof array, sizeof array + sizeof before) != 400) return 1;
    int length = cnf_tsget(space, name, end - sizeof array, 0);

    /* Unused memory is zero, and the library neither reads nor changes it. */
    for (size_t i = 0; i < sizeof before; i++)
        if (before[i] != 0 || end[i] != (char)0xa5) return 2;
    printf("got %d bytes\n", length);
    return 0;
}
