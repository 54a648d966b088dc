#include "host/template/key.h"

#include "host/cells/bundle.h"
#include "host/job/job.h"
#include "host/template/sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

const char keyed_variables[] =
    "PYTHON*,LD_*,MALLOC_*,GLIBC_TUNABLES,LANG,LANGUAGE,LC_*,LOCPATH,TZ,TZDIR,HOME,XDG_*,OPENSSL_*,"
    "OMP_*,GOMP_*,KMP_*,MKL_*,OPENBLAS_*,GOTO_*,BLIS_*,NUMEXPR_*,NUMBA_*,NPY_*,NUMPY_*,PANDAS_*,"
    "POLARS_*,RAYON_*,ARROW_*,TF_*,TORCH_*,JAX_*,XLA_*,MPL*,MATPLOTLIB*,FONTCONFIG_*";

bool variable_is_keyed(const char *assignment)
{
    for (const char *pattern = keyed_variables;; pattern++) {
        size_t length = strcspn(pattern, "*,");
        if (!strncmp(assignment, pattern, length) && (pattern[length] == '*' || assignment[length] == '='))
            return true;
        pattern = strchr(pattern, ',');
        if (!pattern)
            return false;
    }
}

static bool is_set_later(const struct strings *environment, size_t index)
{
    size_t length = strcspn(environment->items[index], "=") + 1;
    for (size_t i = index + 1; i < environment->count; i++)
        if (!strncmp(environment->items[i], environment->items[index], length))
            return true;
    return false;
}

static int add_variables(struct key *key, const struct strings *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        if (variable_is_keyed(environment->items[i]) && !is_set_later(environment, i))
            TRY(strings_add(&key->variables, "%s", environment->items[i]));
    strings_sort(&key->variables);
    return 0;
}

static bool is_among_software(const char *place, const struct python *python)
{
    const char *const folders[] = {"/usr", "/etc", "/var/cache", python->prefix.text, python->base.text};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_within(place, folders[i]) || path_within(folders[i], place))
            return true;
    return false;
}

static int add_mounts(struct key *key, const struct strings *mounts)
{
    for (size_t i = 0; i < mounts->count; i++) {
        struct path host;
        struct path place = job_mount_place(mounts->items[i], &host);
        if (is_among_software(place.text, &key->python))
            TRY(strings_add(&key->mounts, "%s:%s", path_real(host.text).text, place.text));
    }
    return 0;
}

static uint64_t mix(uint64_t digest, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), digest);
}

static uint64_t digest_of(const struct key *key)
{
    uint64_t digest = mix(mix(key->cpus, GLOVEBOX_VERSION), key->python.program.text);
    for (const struct standby_source *source = standby_sources; source->name; source++)
        digest = mix(digest, source->text);
    digest = XXH3_64bits_withSeed(runner_bundle, runner_bundle_size(), digest);
    for (size_t i = 0; i < key->variables.count; i++)
        digest = mix(digest, key->variables.items[i]);
    for (size_t i = 0; i < key->mounts.count; i++)
        digest = mix(digest, key->mounts.items[i]);
    return digest;
}

int key_make(struct key *key, const struct request *request, const char *python, struct problem *problem)
{
    key->cpus = request->limits.cpus;
    key->variables = key->mounts = (struct strings){0};
    python = request->python ? request->python : python;
    TRY(python_find(&key->python, python ? python : "python3", problem));
    if (add_variables(key, &request->environment) < 0 || add_mounts(key, &request->mounts) < 0)
        return OUT_OF_MEMORY(problem);
    snprintf(key->name, sizeof key->name, "%016" PRIx64, digest_of(key));
    return 0;
}

void key_free(struct key *key)
{
    strings_free(&key->variables);
    strings_free(&key->mounts);
}
