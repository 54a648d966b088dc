/* Writes a snapshot. Saving changes nothing that a guest can see, since the sandbox may go on afterwards. No
 * task runs meanwhile. The first failure sticks, and every later call does nothing. */
#pragma once

#include "base/snapshot/format.h"
#include "base/snapshot/kind.h"

void save_number(struct saver *saver, uint64_t number);
void save_signed(struct saver *saver, int64_t number);
void save_bytes(struct saver *saver, const void *bytes, size_t size); /* with their size */
void save_string(struct saver *saver, const char *text);

#define save_fields(saver, object, table) save_field_table(saver, object, table, COUNT_OF(table))
void save_field_table(struct saver *saver, const void *object, const struct field *fields, size_t count);

/* Writes the object, if that has not been done, and a reference to it in the current record. `object` may be
 * NULL. */
void save_reference(struct saver *saver, const struct object_kind *kind, void *object);

/* The same with no reference: for a root, and for writing a long chain in order. */
void save_object(struct saver *saver, const struct object_kind *kind, void *object);

bool saver_has(const struct saver *saver, const struct object_kind *kind, const void *object);

/* Appends bulk data outside the records, padded with zeros to whole pages, and gives its offset in the file.
 * Successive calls give adjacent pages. */
uint64_t save_pages(struct saver *saver, const void *data, size_t size);

void saver_fail(struct saver *saver, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool saver_failed(const struct saver *saver);

/* ---- For the one who drives it ---- */

/* It borrows `fd`, a blocking pipe or file. NULL when memory is short. Its memory is not charged. */
struct saver *saver_create(int fd, guest_addr address_limit);

/* Writes all outstanding links. Call it after the files, and after the processes. */
void saver_end_part(struct saver *saver);

/* Writes the rest and frees the saver. On failure it names the cause in `problem`. */
int saver_finish(struct saver *saver, char *problem, size_t capacity);
