/* Programs ask about the same paths over and over. So a thread keeps the answers, which hold until the tree
 * next changes. */
#pragma once

#include "fs/paths.h"

struct kernel;
struct task;

/* As fs_stat, for the task's current call. */
int quotes_stat(struct task *task, const struct path_request *request, int flags, struct stat *stat);

/* Ends the quotes and the loan if the tree has changed. Call it before anyone can hear of a change. */
void quotes_refresh(struct kernel *kernel);
