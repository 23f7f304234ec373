/* A task: a board with queens in these columns of its first two rows.
 * A size of 0 is the end marker. */
struct board {
    int size, first, second;
};
