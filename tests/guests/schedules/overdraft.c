/* The balance is checked under the lock and changed under the lock, but not in one go. */
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int balance = 100;

static void *withdraw(void *unused)
{
    pthread_mutex_lock(&lock);
    int can_pay = balance >= 70;
    pthread_mutex_unlock(&lock);
    if (can_pay) {
        pthread_mutex_lock(&lock);
        balance -= 70;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, withdraw, NULL);
    withdraw(NULL);
    pthread_join(other, NULL);
    if (balance < 0)
        fprintf(stderr, "the balance is %d\n", balance);
    return balance < 0;
}
