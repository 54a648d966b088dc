/* The view's side of the bytecode cache. */
#pragma once

#include "host/broker/view/node.h"

#define PYCACHE "__pycache__"
#define ROOT_DIGEST 0xcbf29ce484222325

/* The digest of the path of a name in this folder. */
uint64_t spot_digest(const struct spot *spot, const char *name);

/* Whether the cache stands in for this name. If so it fills `inner`, unless that is NULL. */
bool bytecode_covers(const struct view *view, const struct spot *spot, const char *name, struct spot *inner);

/* The guest is about to read this file. */
void bytecode_note_open(struct view *view, const struct spot *spot, const char *name);
