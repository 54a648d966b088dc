#include "fs/anonymous.h"

#include <stdio.h>

enum { ANONYMOUS_DEVICE = 14, ANONYMOUS_INODE = 1 };

int anonymous_stat(struct file *file, struct stat *stat)
{
    *stat = (struct stat){
        .st_dev = ANONYMOUS_DEVICE,
        .st_ino = ANONYMOUS_INODE,
        .st_mode = S_IRUSR | S_IWUSR,
        .st_nlink = 1,
        .st_blksize = PAGE_BYTES,
    };
    return 0;
}

long anonymous_seek(struct file *file, int64_t offset, int whence)
{
    return file->position;
}

void anonymous_describe(const char *kind, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "anon_inode:%s", kind);
}
