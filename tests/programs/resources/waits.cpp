// Makes one thread wait for another in the ways that C++ has.
#include "truth.h"

#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

#define OWN __attribute__((noinline))

static std::atomic<int> waiter;
static int64_t waited;
static const auto patience = std::chrono::minutes(10);

template <class Release>
static void contend(const char *table, const char *name, const char *kind, void (*wait)(),
                    Release release)
{
    std::thread thread([wait] {
        const int64_t start = now();

        waiter = gettid();
        wait();
        waited = now() - start;
    });

    while (!waiter)
        usleep(100);
    until_asleep(waiter.exchange(0));

    const int64_t start = now();
    usleep(5000);

    const int64_t least = now() - start;
    release();
    thread.join();
    say_wait(table, name, kind, least, waited);
}

static std::mutex plain, quiet;
static std::timed_mutex timed;
static std::shared_mutex shared;
static std::condition_variable condition;
static std::promise<int> promise;
static std::future<int> future = promise.get_future();
static volatile int turns;

OWN void wait_plain()
{
    std::lock_guard<std::mutex> guard(plain);
    turns = 1;
}

OWN void wait_timed()
{
    std::unique_lock<std::timed_mutex> guard(timed, patience);
    turns = 2;
}

OWN void wait_shared()
{
    std::shared_lock<std::shared_mutex> guard(shared);
    turns = 3;
}

OWN void wait_condition()
{
    std::unique_lock<std::mutex> guard(quiet);
    condition.wait(guard);
    turns = 4;
}

OWN void wait_future()
{
    turns = future.get();
}

int main()
{
    plain.lock();
    contend("locks", "wait_plain()", "mutex", wait_plain, [] { plain.unlock(); });
    timed.lock();
    contend("locks", "wait_timed()", "mutex", wait_timed, [] { timed.unlock(); });
    shared.lock();
    contend("locks", "wait_shared()", "rwlock", wait_shared, [] { shared.unlock(); });
    contend("conditions", "wait_condition()", "condition", wait_condition,
            [] { condition.notify_one(); });
    contend("conditions", "wait_future()", "futex", wait_future, [] { promise.set_value(5); });
}
