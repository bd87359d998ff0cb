#!/bin/sh
# Runs $BINARY with at most $FILES open files.
# shellcheck disable=SC3045 # Every Linux shell has -n.
ulimit -n "$FILES" && exec "$BINARY" "$@"
