/*
 * Coroutines that sleep inside a span, and are woken by whichever thread comes first. Prints the
 * least and the most that each span can have taken.
 */
#include <chrono>
#include <coroutine>
#include <cstdio>
#include <map>
#include <mutex>
#include <sillage.h>
#include <thread>

using steady = std::chrono::steady_clock;

static std::mutex mutex;
static std::multimap<steady::time_point, std::coroutine_handle<>> sleepers;

struct task {
    struct promise_type {
        task get_return_object()
        {
            return {};
        }
        std::suspend_never initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
};

struct nap : std::suspend_always {
    int milliseconds;

    void await_suspend(std::coroutine_handle<> sleeper) const
    {
        const auto due = steady::now() + std::chrono::milliseconds(milliseconds);
        const std::lock_guard<std::mutex> guard(mutex);

        sleepers.emplace(due, sleeper);
    }
};

static task serve(int client)
{
    for (int request = client * 5; request < client * 5 + 5; request++) {
        const auto before = steady::now();
        steady::duration least;
        {
            sillage_span(server, request, sillage_int(number, request));
            const auto after = steady::now();

            co_await nap{{}, request % 41 ? 2 + request * 7 % 9 : 80};
            co_await nap{{}, 1};
            least = steady::now() - after;
        }
        std::printf("%ld %ld\n", long(least.count()), long((steady::now() - before).count()));
    }
}

static void wake_sleepers()
{
    for (;;) {
        std::unique_lock<std::mutex> guard(mutex);

        if (sleepers.empty())
            return;

        const auto next = sleepers.extract(sleepers.begin());
        guard.unlock();
        std::this_thread::sleep_until(next.key());
        next.mapped().resume();
    }
}

int main()
{
    for (int client = 0; client < 40; client++)
        serve(client);

    std::thread other(wake_sleepers);
    wake_sleepers();
    other.join();
}
