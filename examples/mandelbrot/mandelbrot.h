/* The picture is SIZE x SIZE pixels. */
#define SIZE 600

/* A task, named "i<first>": some columns of the picture. No columns is the end marker. */
struct task {
    double columns, first;
    double x_min, y_min, x_max, y_max;
    double width, height, limit;
};

/* A result has its task's name. It ends after the task's last pixel. */
struct result {
    double seconds;          /* that the worker took */
    int counts[SIZE * SIZE]; /* column by column */
};

/* How many steps of z = z * z + c, from z = c, it takes the pixel's point c to escape. */
static int steps(const struct task *task, int column, int row) {
    double cx = task->x_min + column * (task->x_max - task->x_min) / task->width;
    double cy = task->y_min + row * (task->y_max - task->y_min) / task->height;
    double x = cx, y = cy;
    int count = 0;

    for (; count < task->limit && x * x + y * y <= 4; count++) {
        double next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
    }
    return count;
}
