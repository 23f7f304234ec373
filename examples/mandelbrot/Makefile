CC = sng cc
CFLAGS = -O2 -Wall
PROGRAMS = frclnt frwrk

all: $(PROGRAMS)

$(PROGRAMS): %: %.c mandelbrot.h
	$(CC) $(CFLAGS) -o $@ $<

clean:
	rm -f $(PROGRAMS) mandelbrot.ppm

.PHONY: all clean
