#!/bin/bash
# Stores a sample of the present format: a whole store, with one small sandbox. tests/e2e/test_store.py wakes
# every sample. Once a version is released, its sample never changes.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
glovebox=${GLOVEBOX_BUILD:-$here/../../build}/glovebox
version=$(grep -oP 'SNAPSHOT_VERSION = \K\d+' "$here/../../base/snapshot/format.h")
scratch=$(mktemp -d)
export GLOVEBOX_HOME=$scratch/home
trap '"$glovebox" rm sample; rm -rf "$scratch"' EXIT

inside() { "$glovebox" exec --sandbox sample -- sh -ec "$1" </dev/null; }

cc -Os -s -static -nostdlib -fno-stack-protector -Wl,-e,count,-z,noseparate-code,--build-id=none \
  -o "$scratch/counter" "$here/counter.c"
"$glovebox" create sample --python /usr/bin/python3 --memory 64M --cpus 1 --in "$scratch/counter"
inside 'echo some notes > notes; chmod 640 notes; touch -d @1000000000 notes
        mkdir folder; ln notes folder/twin; ln -s notes link
        truncate -s 1M sparse; echo end >> sparse
        mkfifo ask answer; ./counter; echo > ask; cat answer > /dev/null'
"$glovebox" checkpoint sample first
inside 'echo later > /tmp/later'
"$glovebox" pause sample
tar -C "$GLOVEBOX_HOME" --sort=name --owner=0 --group=0 --numeric-owner -cJf "$here/format-$version.tar.xz" sandboxes
