import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import shared_memory


def add(lock, total, name, queue, shelf):
    block = shared_memory.SharedMemory(name)
    for _ in range(100):
        with lock:
            total.value += 1
            block.buf[0] += 1
    block.close()
    shelf.append("done")
    queue.put(bytes(200_000))


if __name__ == "__main__":
    for method in ["fork", "forkserver", "spawn"]:
        context = multiprocessing.get_context(method)
        block = shared_memory.SharedMemory(create=True, size=1 << 20)
        lock, total, queue = context.Lock(), context.RawValue("i"), context.Queue()
        with context.Manager() as manager:
            shelf = manager.list()
            workers = [
                context.Process(target=add, args=[lock, total, block.name, queue, shelf]) for _ in "ab"
            ]
            for worker in workers:
                worker.start()
            print(
                [len(queue.get()) for _ in workers], [worker.join() or worker.exitcode for worker in workers]
            )
            print(total.value, block.buf[0], list(shelf))
        block.close()
        block.unlink()
        with ProcessPoolExecutor(2, context) as processes, ThreadPoolExecutor(8) as threads:
            print(sum(threads.map(lambda number: processes.submit(abs, number).result(), range(-50, 0))))
