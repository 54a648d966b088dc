/* Runs a handler on its connection's second stack. */
#include "host/server/exchange_state.h"
#include "host/server/log.h"
#include "host/server/routes.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { STACK_BYTES = 1024 * 1024, GUARD_BYTES = 64 * 1024 };

/* makecontext passes only ints. */
static _Thread_local struct exchange *starting;

static void run_handler(void)
{
    struct exchange *exchange = starting;
    route_request(exchange->server, exchange);
    if (!exchange->status && exchange->server->stopping)
        exchange_fail(exchange, 503, "the server is stopping");
    else if (!exchange->status && !exchange->gone)
        exchange_fail(exchange, 500, "the request was left unanswered");
    exchange->state = FIBER_DONE;
}

static void *make_stack(void)
{
    char *start =
        mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (!mprotect(start + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE))
        return start;
    fiber_stack_free(start);
    return NULL;
}

void fiber_stack_free(void *stack)
{
    if (stack)
        munmap(stack, GUARD_BYTES + STACK_BYTES);
}

static bool prepare(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    if (!connection->stack)
        connection->stack = make_stack();
    if (!connection->stack || getcontext(&exchange->fiber))
        return false;
    exchange->fiber.uc_stack =
        (stack_t){.ss_sp = (char *)connection->stack + GUARD_BYTES, .ss_size = STACK_BYTES};
    exchange->fiber.uc_link = &exchange->caller;
    makecontext(&exchange->fiber, run_handler, 0);
    starting = exchange;
    return true;
}

void exchange_resume(struct exchange *exchange)
{
    if (exchange->state != FIBER_NEW || prepare(exchange)) {
        swapcontext(&exchange->caller, &exchange->fiber);
        return;
    }
    exchange_fail(exchange, 503, "the server is out of memory");
    exchange->state = FIBER_DONE;
}

void exchange_yield(struct exchange *exchange, enum fiber_state state)
{
    exchange->state = state;
    swapcontext(&exchange->fiber, &exchange->caller);
}

void exchange_free(struct exchange *exchange)
{
    exchange->gone = true;
    while (exchange->state != FIBER_NEW && exchange->state != FIBER_DONE)
        exchange_resume(exchange);
    log_exchange(exchange);
    exchange->server->body_bytes -= exchange->reserved;
    if (exchange->reply)
        exchange->server->reply_bytes -= exchange->reply_size;
    if (exchange->admitted_to)
        exchange->admitted_to->requests--;
    sandbox_release(&exchange->admitted_to);
    free(exchange->body);
    cJSON_Delete(exchange->json);
    strings_free(&exchange->headers);
    free(exchange->reply);
    free(exchange->failure);
    free(exchange);
}
