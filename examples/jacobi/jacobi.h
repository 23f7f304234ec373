/* The tuples:
 *
 *   orders   "problem"      a struct problem
 *            "next<w>"      an int for worker w: whether there is another round
 *            "above<w>.<s>" the row above worker w's strip, in sweep s
 *            "below<w>.<s>" the row below it
 *   reports  "change<w>"    a double: the most that its round's last sweep moved a cell
 *            "strip<w>"     its rows, at the end
 */
#define MAX_SIZE 500

/* A grid of n x n unknowns, with a fixed border around them. */
struct problem {
    int n, strips, sweeps;
};

/* The border's values. Each is the mean of its four neighbours, so this is the answer too. */
static double exact(int n, int row, int column) { return (double)row * column / (n + 1) / (n + 1); }

/* The row above a strip. Row 0 is the border. */
static int row_above(struct problem problem, int strip) {
    return strip * problem.n / problem.strips;
}
