/* Takes the library down its longer paths: a first event, a thread, a child, and a long string. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITHOUT_EVENTS
#define sillage_event(...) (void)text
#else
#include <sillage.h>
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *say(void *text)
{
    void *volatile block = malloc(10);

    pthread_mutex_lock(&mutex);
    sillage_event(app, say, sillage_string(text, (char *)text));
    pthread_mutex_unlock(&mutex);
    free(block);
    return NULL;
}

int main(void)
{
    static char long_text[3001] = {[0 ... 2999] = 'x'};
    pthread_t thread;
    int status;

    say("parent");
    pthread_create(&thread, NULL, say, long_text);
    pthread_join(thread, NULL);
    if (!fork()) {
        say("child");
        return 0;
    }
    wait(&status);
    say("parent");
    return status != 0;
}
