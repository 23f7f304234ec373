CC = sng cc
CFLAGS = -O2 -Wall
PROGRAMS = master worker

all: $(PROGRAMS)

$(PROGRAMS): %: %.c sharing.h
	$(CC) $(CFLAGS) -o $@ $<

clean:
	rm -f $(PROGRAMS)

.PHONY: all clean
