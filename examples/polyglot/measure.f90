! Puts the length of each vector that it takes.
include "sng.f90"

program measure
    use sng
    implicit none
    integer :: vectors, lengths
    character(SNG_NAME_LEN) :: name
    double precision :: vector(3)

    vectors = sng_open("vectors")
    lengths = sng_open("lengths")
    do
        call sng_get(vectors, "*", vector, name)
        if (name == "end") exit
        call sng_put(lengths, name, sqrt(sum(vector**2)))
    end do
    ! The other workers need the end marker too, and the next stage its count.
    call sng_put(vectors, "end", vector(1))
    if (sng_rank() == 0) call sng_put(lengths, "count", int(vector(1)))
end program
