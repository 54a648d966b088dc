/* NUMA policies on a machine with one node. Every valid policy puts the pages on that node, so a policy
 * is just its mode, kept for the guest to read back. */
#include "sentry/memory/change.h"
#include "sentry/syscalls/syscalls.h"

#include <linux/mempolicy.h>

enum {
    NODE_MEANINGS = MPOL_F_STATIC_NODES | MPOL_F_RELATIVE_NODES,
    WORD_BITS = 64,
    MAX_MASK_WORDS = PAGE_BYTES / sizeof(uint64_t),
    POSSIBLE_NODE_WORDS = 1024 / WORD_BITS,
};

struct nodes {
    bool any, ours;
};

/* Linux takes a mask's size to be one bit less than it is told. */
static uint64_t mask_words(uint64_t max_node)
{
    return (max_node - 1) / WORD_BITS + ((max_node - 1) % WORD_BITS != 0);
}

static int read_nodes(struct task *task, guest_addr mask, uint64_t max_node, struct nodes *nodes)
{
    uint64_t words[MAX_MASK_WORDS];
    uint64_t count = mask_words(max_node);
    if (!mask || !count)
        return 0;
    if (count > MAX_MASK_WORDS)
        return -EINVAL;
    TRY(copy_in(&task->caller, words, mask, count * sizeof *words));
    words[count - 1] &= UINT64_MAX >> (count * WORD_BITS - (max_node - 1));
    for (size_t i = 0; i < count; i++) {
        if (words[i] && i >= POSSIBLE_NODE_WORDS)
            return -EINVAL;
        nodes->any = nodes->any || words[i];
    }
    nodes->ours = words[0] & 1;
    return 0;
}

/* The mode as get_mempolicy will give it. */
static int read_policy(struct task *task, int mode, guest_addr mask, uint64_t max_node)
{
    int meaning = mode & NODE_MEANINGS;
    unsigned kind = (unsigned)(mode & ~NODE_MEANINGS);
    if (kind > MPOL_LOCAL || meaning == NODE_MEANINGS)
        return -EINVAL;
    struct nodes nodes = {0};
    TRY(read_nodes(task, mask, max_node, &nodes));

    if (kind == MPOL_DEFAULT)
        return nodes.any ? -EINVAL : MPOL_DEFAULT;
    if (kind == MPOL_LOCAL || (kind == MPOL_PREFERRED && !nodes.any))
        return nodes.any || meaning ? -EINVAL : MPOL_LOCAL;
    return (meaning == MPOL_F_RELATIVE_NODES ? nodes.any : nodes.ours) ? mode : -EINVAL;
}

long sys_set_mempolicy(struct task *task, int mode, guest_addr mask, uint64_t max_node)
{
    task->attributes.memory_policy = TRY(read_policy(task, mode, mask, max_node));
    return 0;
}

long sys_mbind(struct task *task, guest_addr start, size_t size, int mode, guest_addr mask, uint64_t max_node,
               int flags)
{
    unsigned policy = (unsigned)TRY(read_policy(task, mode, mask, max_node));
    if (flags & ~(MPOL_MF_STRICT | MPOL_MF_MOVE | MPOL_MF_MOVE_ALL))
        return -EINVAL;
    if (flags & MPOL_MF_MOVE_ALL)
        return -EPERM;
    guest_addr end = 0;
    TRY(page_range_end(start, size, &end));
    if (start == end)
        return 0;
    const struct map *map = &task->memory->map;
    if (policy == MPOL_DEFAULT ? !map_first_in(map, start, end) : map_first_hole(map, start, end) < end)
        return -EFAULT;
    return memory_mark(task->memory, start, end, MAPPING_POLICY, policy << MAPPING_POLICY_SHIFT);
}

static int find_policy(struct task *task, guest_addr address, uint64_t flags)
{
    if (!(flags & MPOL_F_ADDR)) {
        bool interleaves = (task->attributes.memory_policy & ~NODE_MEANINGS) == MPOL_INTERLEAVE;
        return address || ((flags & MPOL_F_NODE) && !interleaves) ? -EINVAL : task->attributes.memory_policy;
    }
    const struct mapping *mapping = map_at(&task->memory->map, address);
    if (!mapping || ((flags & MPOL_F_NODE) && !memory_accessible(task->memory, address, 1, PROT_READ, NULL)))
        return -EFAULT;
    return (int)(mapping->extent.flags >> MAPPING_POLICY_SHIFT);
}

long sys_get_mempolicy(struct task *task, guest_addr mode_out, guest_addr mask_out, uint64_t max_node,
                       guest_addr address, uint64_t flags)
{
    bool asks_allowed = flags == MPOL_F_MEMS_ALLOWED;
    if ((mask_out && !max_node) || (!asks_allowed && (flags & ~(uint64_t)(MPOL_F_NODE | MPOL_F_ADDR))))
        return -EINVAL;
    int policy = asks_allowed ? MPOL_DEFAULT : TRY(find_policy(task, address, flags));
    int mode_or_node = flags & MPOL_F_NODE ? 0 : policy;
    if (mode_out)
        TRY(copy_out(&task->caller, mode_out, &mode_or_node, sizeof mode_or_node));
    if (!mask_out)
        return 0;
    if (mask_words(max_node) > MAX_MASK_WORDS)
        return -EINVAL;
    uint64_t words[MAX_MASK_WORDS] = {asks_allowed || (policy != MPOL_DEFAULT && policy != MPOL_LOCAL)};
    return copy_out(&task->caller, mask_out, words, mask_words(max_node) * sizeof *words);
}
