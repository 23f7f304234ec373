/* Sends a marker by each kind of object, and receives them. */
#include "../library/check.h"

static void tell(void) {
    int file = cnf_open("file", "w");
    CHECK(cnf_fwrite(file, "marker_in_file", 15, 1) == 1 && cnf_close(file) == 0);
    CHECK(cnf_tsput(open_object("news"), "marker_as_name", "marker_in_tuple", 16) >= 0);
    CHECK(cnf_write(open_object("pipe"), "marker_in_pipe", 15) == 1);
}

static void hear(void) {
    char text[16];
    CHECK(get(open_object("news"), "*", text, 0) == 16 && strcmp(text, "marker_in_tuple") == 0);
    CHECK(cnf_read(open_object("pipe"), text, 16) == 15 && strcmp(text, "marker_in_pipe") == 0);
    CHECK(cnf_fread(cnf_open("file", "r"), text, 15, 1) == 1 && strcmp(text, "marker_in_file") == 0);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    CASE(tell) CASE(hear)
    return 2;
}
