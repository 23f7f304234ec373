CC = sng cc
CFLAGS = -O2 -Wall
PROGRAMS = split sort merge check

all: $(PROGRAMS)

$(PROGRAMS): %: %.c numbers.h
	$(CC) $(CFLAGS) -o $@ $<

clean:
	rm -f $(PROGRAMS) sorted.out

.PHONY: all clean
