/*
 * A small service to trace: workers take requests for thumbnails from a queue, and render those
 * that are not in the cache. A few requests are far slower than the rest. The report shows which.
 *
 *     cc -O2 -pthread thumbnails.c $(pkg-config --cflags --libs sillage) -o thumbnails
 *     sillage record -- ./thumbnails
 *     sillage report
 */
#include <pthread.h>
#include <sillage.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORKERS = 3,
    REQUESTS = 2000,
    IMAGES = 400,
    QUEUE_SIZE = 32,
    THUMBNAIL_SIDE = 16
};

enum format {
    JPEG,
    PNG,
    RAW
};
static const struct sillage_enumerator formats[] = {sillage_label(JPEG), sillage_label(PNG),
                                                    sillage_label(RAW)};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int images[QUEUE_SIZE];
    int submitted, taken;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Atomic bool cached[IMAGES];
static _Atomic int cache_size;
static _Atomic unsigned checksum;

static void submit(int image)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.submitted - queue.taken == QUEUE_SIZE)
        pthread_cond_wait(&queue.changed, &queue.lock);
    queue.images[queue.submitted++ % QUEUE_SIZE] = image;
    sillage_counter(thumbs, queue_length, queue.submitted - queue.taken);
    pthread_cond_broadcast(&queue.changed);
    pthread_mutex_unlock(&queue.lock);
}

/* Returns the request's number, or -1 when all are taken. */
static int take(int *image)
{
    int request = -1;

    pthread_mutex_lock(&queue.lock);
    while (queue.taken == queue.submitted && queue.taken < REQUESTS)
        pthread_cond_wait(&queue.changed, &queue.lock);
    if (queue.taken < REQUESTS) {
        request = queue.taken++;
        *image = queue.images[request % QUEUE_SIZE];
        sillage_counter(thumbs, queue_length, queue.submitted - queue.taken);
        pthread_cond_broadcast(&queue.changed);
    }
    pthread_mutex_unlock(&queue.lock);
    return request;
}

static unsigned char *decode(int image, enum format format, size_t side)
{
    sillage_span(thumbs, decode, sillage_enum(format, format, formats), sillage_int(side, side));
    unsigned char *pixels = malloc(side * side);
    unsigned noise = image;

    for (size_t i = 0; pixels && i < side * side; i++)
        pixels[i] = (noise = noise * 1103515245 + 12345) >> 16;
    return pixels;
}

static void shrink(const unsigned char *pixels, size_t side)
{
    sillage_span(thumbs, shrink);
    unsigned sums[THUMBNAIL_SIDE][THUMBNAIL_SIDE] = {0};

    for (size_t y = 0; y < side; y++) {
        for (size_t x = 0; x < side; x++)
            sums[y * THUMBNAIL_SIDE / side][x * THUMBNAIL_SIDE / side] += pixels[y * side + x];
    }
    checksum += sums[0][0];
}

static void serve(int request, int image)
{
    sillage_span(thumbs, request, sillage_int(id, request), sillage_int(image, image));
    const enum format format = image % 97 == 13 ? RAW : image % 3 ? JPEG : PNG;
    const size_t side = format == RAW ? 2048 : 256;
    const bool hit = cached[image];

    sillage_event(thumbs, lookup, sillage_int(image, image), sillage_bool(hit, hit));
    if (hit)
        return;
    if (format == RAW)
        sillage_log(SILLAGE_WARNING, thumbs, oversized, "image %d has no preview", image);

    unsigned char *pixels = decode(image, format, side);

    if (!pixels)
        return;
    shrink(pixels, side);
    free(pixels);
    cached[image] = true;

    /* An event's arguments are evaluated only while it is on, so they must do none of the work. */
    const int size = ++cache_size;

    sillage_counter(thumbs, cache_size, size);
}

static void *work(void *unused)
{
    for (int request, image; (request = take(&image)) >= 0;)
        serve(request, image);
    return unused;
}

int main(void)
{
    pthread_t workers[WORKERS];

    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, work, NULL) != 0)
            return 1;
    }
    for (int i = 0; i < REQUESTS; i++) {
        submit(rand() % IMAGES);
        if (i % 20 == 0)
            usleep(1000);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    printf("Served %d requests, and rendered %d thumbnails.\n", REQUESTS, cache_size);
    return 0;
}
