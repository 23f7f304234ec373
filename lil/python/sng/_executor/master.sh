#!/bin/sh
# Holds the master's place in the run of an Executor, whose interpreter makes the calls.
# It ends with success when it is sent a line, and fails the run if the interpreter goes first.
printf '%s\n' "$SNG_TICKET" >"$1" && read -r _
