/* `courier write` fills a file object and announces that; `courier read` then checks every byte. */
#include <stdio.h>
#include <string.h>

#include "sng.h"

static unsigned char bytes[3 << 20];

int main(int argc, char **argv)
{
    int news = cnf_open("news", 0), file;
    char name[128] = "written";

    if (argc > 1 && !strcmp(argv[1], "write")) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (unsigned char)(i % 251);
        file = cnf_open("data", "w");
        if (cnf_fwrite(file, bytes, sizeof bytes, 1) != 1 || cnf_close(file) != 0)
            return 1;
        return cnf_tsput(news, name, "", 0) < 0;
    }
    if (cnf_tsread(news, name, bytes, 0) < 0)
        return 2;
    if (cnf_fread(cnf_open("data", "r"), bytes, sizeof bytes, 1) != 1)
        return 3;
    for (size_t i = 0; i < sizeof bytes; i++)
        if (bytes[i] != i % 251)
            return 4;
    puts("all there");
    return 0;
}
