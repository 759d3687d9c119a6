/* The C++ library's ways to order threads, and one race. */
#include <atomic>
#include <future>
#include <iostream>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <thread>

long progress;

namespace
{

struct Tally {
    long parts[2] = {};
    ~Tally()
    {
        std::cout << parts[0] + parts[1] << std::endl;
    }
};

std::once_flag once;
std::shared_timed_mutex table_lock;
std::mutex progress_lock;
long table;

const std::string &banner()
{
    static const std::string text(40, '*');
    return text;
}

void work(std::shared_ptr<Tally> tally, int me)
{
    std::call_once(once, [] { table = 1; });
    std::cout << banner()[20] << ' ' << me << std::endl;
    {
        std::shared_lock<std::shared_timed_mutex> reading(table_lock);
        tally->parts[me] += table;
    }
    try {
        std::unique_lock<std::shared_timed_mutex> writing(table_lock);
        throw std::runtime_error(std::to_string(++table));
    } catch (const std::exception &error) {
        tally->parts[me] += *error.what();
    }
    tally.reset();
}

void share_an_owner()
{
    auto tally = std::make_shared<Tally>();
    std::thread first(work, tally, 0), second(work, tally, 1);
    tally.reset();
    first.join();
    second.join();
}

void publish()
{
    auto slot = std::make_unique<std::atomic<std::string *>>(nullptr);
    std::promise<void> deleted;
    std::thread maker([&] {
        slot->store(new std::string(banner()), std::memory_order_release);
        deleted.get_future().wait();
        table++;
    });
    std::string *text;
    while (!(text = slot->load(std::memory_order_acquire)))
        std::this_thread::yield();
    table += static_cast<long>(text->size());
    delete text;
    deleted.set_value();
    maker.join();
}

__attribute__((noinline)) void advance()
{
    std::lock_guard<std::mutex> guard(progress_lock);
    progress += 25; // race progress
}

} // namespace

int main()
{
    share_an_owner();
    publish();
    std::thread worker(advance);
    long seen = *static_cast<volatile long *>(&progress); // race progress
    worker.join();
    return seen < 0;
}
