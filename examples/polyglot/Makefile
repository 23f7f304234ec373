# Where Cargo gets the crate lil: the URL of Synergy's repository. The default suits a checkout.
SNG_GIT ?= file://$(or $(shell git rev-parse --show-toplevel),$(error set SNG_GIT to Synergy's repository))
CARGO_FLAGS = --release
CARGO_TARGET_DIR ?= build/target
PROGRAMS = deal measure order

all: $(PROGRAMS)

deal: deal.c
	sng cc -O2 -Wall -o $@ $<

measure: measure.f90
	SNG_CC=gfortran sng cc -O2 -Wall -o $@ $<

build/Cargo.toml:
	mkdir -p build
	printf '%s\n' 'package = { name = "order", edition = "2024" }' \
	    'bin = [{ name = "order", path = "../order.rs" }]' \
	    'dependencies.lil = { git = "$(SNG_GIT)" }' '[workspace]' >$@

order: order.rs build/Cargo.toml
	cargo build $(CARGO_FLAGS) --manifest-path build/Cargo.toml --target-dir $(CARGO_TARGET_DIR)
	cp $(CARGO_TARGET_DIR)/$(if $(filter --release,$(CARGO_FLAGS)),release,debug)/order $@

clean:
	rm -rf $(PROGRAMS) *.mod build

.PHONY: all clean
