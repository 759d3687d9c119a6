/* Reads a matrix along its rows, which suits a cache, then down its columns, which does not. */
enum { SIDE = 512 };

static _Alignas(64) volatile int matrix[SIDE][SIDE];

__attribute__((noipa)) static int by_rows(void)
{
    int sum = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            sum += matrix[row][column];
    return sum;
}

__attribute__((noipa)) static int by_columns(void)
{
    int sum = 0;
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            sum += matrix[row][column]; /* the worst line */
    return sum;
}

int main(void)
{
    int sum = by_rows();
    return sum + by_columns();
}
