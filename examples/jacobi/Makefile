CC = sng cc
CFLAGS = -O2 -Wall
PROGRAMS = master worker

all: $(PROGRAMS)

$(PROGRAMS): %: %.c jacobi.h
	$(CC) $(CFLAGS) -o $@ $< -lm

clean:
	rm -f $(PROGRAMS)

.PHONY: all clean
