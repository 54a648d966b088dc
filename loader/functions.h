/* Finds the bounds of functions in a loaded ELF image, from the tables that exist to unwind them. The
 * image is the guest's, so an answer is only as true as the guest has left it. */
#pragma once

#include "base/macros.h"

/* `image` is where the ELF header is mapped, and `read` returns how many bytes it copied. Gives the start of
 * the function that holds `address`; -ENOENT if the image lists none; -ENOEXEC for tables that are malformed
 * or in an unusual encoding; or -EFAULT. It reads fewer than 30 times. */
long elf_function_start(size_t (*read)(void *state, void *to, guest_addr from, size_t size), void *state,
                        guest_addr image, guest_addr address);
