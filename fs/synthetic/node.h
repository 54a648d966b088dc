/* The inode of a generated node. Below a graft it lasts only as long as the walk or file that holds it. */
#pragma once

#include "fs/synthetic.h"
#include "fs/tree/dentry.h"

struct synthetic_inode {
    struct inode inode;
    struct synthetic_node node;
};

struct generated_file {
    struct file file;
    struct synthetic_text text;
    bool generated;
};

extern const struct inode_ops synthetic_inode_ops;

static inline const struct synthetic_node *synthetic_node_of(struct inode *inode)
{
    return &CONTAINER_OF(inode, struct synthetic_inode, inode)->node;
}

uint64_t synthetic_inode_number(const struct synthetic_node *node);

/* The inode that a name in a generated folder had, whether or not its subject is still there. It is no
 * ordinary link. The caller owns one reference. */
int synthetic_recall(struct inode *folder, const char *name, struct inode **inode);

/* Replaces what `text` held. */
int synthetic_generate(const struct synthetic_node *node, struct caller *caller, struct synthetic_text *text);

int synthetic_open(struct dentry *dentry, struct caller *caller, int flags, struct file **file);
