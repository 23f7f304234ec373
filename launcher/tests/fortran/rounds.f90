! Adds up an array round by round, and is killed once in the third.
include "sng.f90"

program rounds
    use sng
    implicit none
    integer :: length, report, stat
    integer(8) :: state(3) = 0
    character(8) :: line

    report = sng_open("report", "w")
    call sng_commit(state, stat)
    if (stat >= 0) error stop "a commit before the restore"
    call sng_restore(state, length)
    do while (state(1) < 4)
        state = state + [1_8, state(1), state(2)]
        write (line, "(i7, a)") sum(state), new_line(line)
        call sng_file_write(report, line)
        if (state(1) == 3 .and. length == 0) call kill(getpid(), 9)
        print "(a, i0, a, i0)", "round ", state(1), " after ", length
        call sng_commit(state)
    end do
end program
