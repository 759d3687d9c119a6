"""Threads that contend for the interpreter, a lock and a queue, and hash outside the lock."""
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

lock = threading.Lock()
total = 0


def work(seed: int) -> str:
    global total
    for number in range(10_000):
        with lock:
            total += number * seed
    return hashlib.sha256(bytes([seed]) * 500_000).hexdigest()


with ThreadPoolExecutor(4) as pool:
    digests = list(pool.map(work, range(12)))
print(total, *digests)
