#define MAX_ITEMS 200

/* The tuple "problem". Items are in falling order of value for their weight. */
struct problem {
    int capacity, count;
    struct item {
        int weight, value;
    } items[MAX_ITEMS];
};

/* A task: the items before `next` are decided. A negative `next` is the end marker. */
struct node {
    int next, weight, value;
};
