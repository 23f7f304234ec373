! The schedules' calls, with good and bad arguments. It ends with a call that must stop it.
include "sng.f90"

program schedules
    use, intrinsic :: iso_fortran_env, only: int64
    use sng
    implicit none
    type(sng_schedule) :: chunks
    integer :: first, count, stat, with_overhead, without
    integer(int64) :: wide_first, wide_count

    chunks = sng_schedule_new("factoring  ", 100, 2, factor=50, threshold=30)
    call sng_schedule_next(chunks, first, count)
    if (first /= 1 .or. count /= 30) error stop "the first chunk"
    call sng_schedule_free(chunks)
    call sng_schedule_free(chunks)
    call sng_schedule_next(chunks, first, count, stat)
    if (stat /= -1 .or. count /= 0) error stop "a freed schedule"
    chunks = sng_schedule_new("best", 100, 2, stat=stat)
    if (stat /= -1 .or. index(sng_error(), "is not one of") == 0) error stop "a wrong name"

    with_overhead = auto_chunks(0.1d0)
    without = auto_chunks(0d0)
    if (2*with_overhead > without) error stop "the times were not heeded"

    chunks = sng_schedule_new("guided", 10000000000_int64, 2)
    call sng_schedule_next(chunks, wide_first, wide_count)
    if (wide_first /= 1 .or. wide_count /= 5000000000_int64) error stop "a wide chunk"
    call sng_schedule_done(chunks, wide_count, 1d0)
    print "(a)", "schedules passed"
    call sng_schedule_next(chunks, first, count)

contains

    integer function auto_chunks(overhead) result(total)
        double precision, intent(in) :: overhead
        integer :: covered
        chunks = sng_schedule_new("auto", 10000, 2)
        covered = 0
        do total = 0, 10000
            call sng_schedule_next(chunks, first, count)
            if (count == 0) exit
            if (first /= covered + 1) error stop "a gap"
            covered = covered + count
            call sng_schedule_done(chunks, count, overhead + count*1d-3)
        end do
        if (covered /= 10000) error stop "the end"
        call sng_schedule_free(chunks)
    end function

end program
