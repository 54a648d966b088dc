/* Open files in a snapshot. Each kind of file names its record's kind in its operations, and that kind has
 * `file_family` as its family. Its objects are the `struct file` itself. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "fs/file.h"

extern const struct object_kind file_family;

/* `file` may be NULL. */
void save_file(struct saver *saver, struct file *file);

/* Each lends the file. Only the second can give NULL. */
struct file *restore_file(struct restorer *restorer);
struct file *restore_optional_file(struct restorer *restorer);

/* The status flags, the position and the locks, which every kind's record ends with. The file has been made
 * with its access mode, and with its dentry if it has one. */
void save_file_status(struct saver *saver, const struct file *file);
struct file *restore_file_status(struct restorer *restorer, struct file *file);
