/* Calls that block and then write through vectors, messages and arrays, while a thread watches. */
#include "digest.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>

static volatile uint64_t words[5];
static volatile struct pollfd waited;
static int ends[2];

static void *receive(void *unused)
{
    struct iovec pair[] = {{(void *)&words[0], 8}, {(void *)&words[1], 8}};
    REQUIRE(readv(ends[0], pair, 2) == 16);

    struct sockaddr_storage sender = {0};
    struct iovec one = {(void *)&words[2], 8};
    struct msghdr message = {&sender, sizeof sender, &one, 1, NULL, 0, 0};
    REQUIRE(recvmsg(ends[0], &message, 0) == 8);
    uint64_t seen = message.msg_namelen;

    struct mmsghdr many = {{.msg_iov = &(struct iovec){(void *)&words[3], 8}, .msg_iovlen = 1}, 0};
    REQUIRE(recvmmsg(ends[0], &many, 1, 0, NULL) == 1 && many.msg_len == 8);

    waited.fd = ends[0];
    waited.events = POLLIN;
    REQUIRE(poll((struct pollfd *)&waited, 1, -1) == 1);
    words[4] = seen + 1;
    return unused;
}

static void send_and_watch(size_t size, const volatile void *changing)
{
    uint64_t message[2] = {nanoseconds() | 1, nanoseconds() | 1}, polls = 0;
    usleep(1000); /* lets the receiver block */
    REQUIRE(write(ends[1], message, size) == (ssize_t)size);
    while (!*(const volatile uint8_t *)changing)
        polls++;
    fold(polls);
}

int main(void)
{
    pthread_t receiver;
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    REQUIRE(pthread_create(&receiver, NULL, receive, NULL) == 0);
    send_and_watch(16, &words[1]);
    send_and_watch(8, &words[2]);
    send_and_watch(8, &words[3]);
    send_and_watch(8, &waited.revents);
    pthread_join(receiver, NULL);
    fold_bytes(words, sizeof words);
    return finish();
}
