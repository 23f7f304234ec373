/* Tells a worker to sum the words of the tuple "frame". A size of 0 is the end marker. */
struct order {
    int bytes;
    int in_place; /* borrow it, and not copy it */
    int shared;   /* read it, and not take it */
};
