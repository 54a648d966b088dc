/* The names of Unix sockets: socket files, and abstract names, which each type of socket has to itself. */
#include "net/unix/unix.h"

#include "fs/fs.h"

#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

enum { AUTOBIND_DIGITS = 5, AUTOBIND_NAMES = 1 << (4 * AUTOBIND_DIGITS) };

/* A path may fill sun_path, and then ends at the zero after it. */
static const char *path_of(const struct socket_address *address)
{
    return (const char *)&address->storage + PATH_OFFSET;
}

static bool is_abstract(const struct socket_address *address)
{
    return !*path_of(address);
}

int unix_check_address(const struct socket_address *address)
{
    bool fits = address->size > PATH_OFFSET && address->size <= sizeof address->local;
    return fits && address->family == AF_UNIX ? 0 : -EINVAL;
}

static uint64_t abstract_key(const struct socket *socket, const struct socket_address *name)
{
    return XXH64(&name->storage, name->size, socket->net->seed + (uint64_t)socket->type);
}

static struct unix_socket *find_abstract(const struct socket *socket, const struct socket_address *name)
{
    uint64_t key = abstract_key(socket, name);
    struct tree_node *node = tree_find(&socket->net->unix_abstract, key);
    for (; node && node->key == key; node = tree_next(node)) {
        struct unix_socket *other = TREE_ENTRY(node, struct unix_socket, name_node);
        if (other->socket.type == socket->type && other->name.size == name->size &&
            !memcmp(path_of(&other->name), path_of(name), name->size - PATH_OFFSET))
            return other;
    }
    return NULL;
}

static int bind_abstract(struct unix_socket *self, const struct socket_address *name)
{
    if (self->name.size)
        return -EINVAL;
    if (find_abstract(&self->socket, name))
        return -EADDRINUSE;
    self->name = *name;
    tree_insert(&self->socket.net->unix_abstract, &self->name_node, abstract_key(&self->socket, name));
    return 0;
}

static int autobind(struct unix_socket *self)
{
    struct socket_address name = {.size = PATH_OFFSET + 1 + AUTOBIND_DIGITS, .local.sun_family = AF_UNIX};
    for (unsigned tries = 0; !self->name.size && tries < AUTOBIND_NAMES; tries++) {
        unsigned number = self->socket.net->next_autobind++ % AUTOBIND_NAMES;
        (void)snprintf(name.local.sun_path + 1, AUTOBIND_DIGITS + 1, "%05x", number);
        bind_abstract(self, &name);
    }
    return self->name.size ? 0 : -ENOSPC;
}

int unix_bind_if_needed(struct unix_socket *self)
{
    return self->socket.settings.pass_credentials ? autobind(self) : 0;
}

static struct path_request path_request_for(const struct address_request *request)
{
    return (struct path_request){
        .caller = request->caller, .context = request->context, .path = path_of(&request->address)};
}

static int bind_path(struct unix_socket *self, const struct address_request *request)
{
    struct path_request path = path_request_for(request);
    uint64_t inode = 0;
    if (self->name.size) {
        int found = fs_find_socket_node(&path, &inode);
        return !found || found == -ECONNREFUSED ? -EADDRINUSE : -EINVAL;
    }
    int result = fs_create_socket_node(&path, &inode);
    if (result < 0)
        return result == -EEXIST ? -EADDRINUSE : result;
    if (self->name.size) /* another thread bound it during the walk */
        return -EINVAL;

    self->name = (struct socket_address){.size = PATH_OFFSET + strlen(path.path) + 1};
    memcpy(&self->name.storage, &request->address.storage, self->name.size);
    tree_insert(&self->socket.net->unix_paths, &self->name_node, inode);
    return 0;
}

int unix_bind(struct socket *socket, const struct address_request *request)
{
    const struct socket_address *address = &request->address;
    if (address->size == PATH_OFFSET && address->family == AF_UNIX)
        return autobind(unix_of(socket));
    TRY(unix_check_address(address));
    return is_abstract(address) ? bind_abstract(unix_of(socket), address)
                                : bind_path(unix_of(socket), request);
}

uint64_t unix_bound_inode(const struct unix_socket *self)
{
    return is_abstract(&self->name) ? 0 : self->name_node.key;
}

int unix_bind_again(struct unix_socket *self, uint64_t inode)
{
    struct net *net = self->socket.net;
    if (!self->name.size || is_abstract(&self->name) != !inode)
        return -EINVAL;
    if (inode ? tree_find(&net->unix_paths, inode) != NULL
              : find_abstract(&self->socket, &self->name) != NULL)
        return -EADDRINUSE;
    if (inode)
        tree_insert(&net->unix_paths, &self->name_node, inode);
    else
        tree_insert(&net->unix_abstract, &self->name_node, abstract_key(&self->socket, &self->name));
    return 0;
}

void unix_unbind(struct unix_socket *self)
{
    struct net *net = self->socket.net;
    if (tree_linked(&self->name_node))
        tree_remove(is_abstract(&self->name) ? &net->unix_abstract : &net->unix_paths, &self->name_node);
}

int unix_find(struct unix_socket *self, const struct address_request *request, struct socket **found)
{
    struct unix_socket *other = NULL;
    if (is_abstract(&request->address)) {
        other = find_abstract(&self->socket, &request->address);
    } else {
        struct path_request path = path_request_for(request);
        uint64_t inode = 0;
        TRY(fs_find_socket_node(&path, &inode));
        other = TREE_ENTRY(tree_find(&self->socket.net->unix_paths, inode), struct unix_socket, name_node);
    }
    if (!other)
        return -ECONNREFUSED;
    if (other->socket.type != self->socket.type)
        return -EPROTOTYPE;
    *found = socket_get(&other->socket);
    return 0;
}
