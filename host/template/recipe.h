/* A template's folder, and the recipe in it from which each of its builds is made. */
#pragma once

#include "host/store/store.h"
#include "host/template/template.h"

#define RECIPE_FILE "recipe.json"
#define SETUP_FILE "setup.py"
#define REQUIREMENTS_FILE "requirements.txt"

/* A name that ends in "?" is passed over if it is not installed. */
#define DATA_IMPORTS "numpy?,pandas?,matplotlib.pyplot?"

struct recipe {
    const char *name; /* borrowed */
    int folder;       /* or -1, for a built-in template before its first build */
    struct path path; /* of the folder */
    char *python;     /* or NULL, for the usual one */
    char *imports;
    struct strings options; /* for the sandbox in which it is built, as words of the command line */
};

/* NULL if no template of that name is built in. */
const char *built_in_imports(const char *name);

/* Call recipe_free afterwards, even after a failure. -ENOENT if there is no such template. */
int recipe_read(struct recipe *recipe, const char *name, struct problem *problem);
void recipe_free(struct recipe *recipe);

int recipe_write(const struct recipe *recipe);
bool recipe_has(const struct recipe *recipe, const char *file);

/* Held by whoever changes a template; its users need none. Gives a lock of the store, or a negative errno. */
int template_lock(const char *name, const struct template_progress *progress, struct problem *problem);

int templates_open(struct path *path, struct problem *problem);
