! The farm of c/farm.c in its mode `rate`, with the same arguments, names and checks.
include "sng.f90"

program farm
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use sng
    implicit none
    integer(int64), parameter :: END = -1, RESULT_OFFSET = 1000000007
    integer(int64), parameter :: PLACES(8) = [0, 1, 2, 3, 4, 5, 6, 7]*1000003_int64
    integer :: tasks, results, wave, worker
    integer(int64) :: serial = 0, task
    real(real64) :: duration, rate
    character(20) :: role, word

    call get_command_argument(1, role)
    call get_command_argument(4, word)
    read (word, *) wave
    call get_command_argument(5, word)
    read (word, *) duration
    tasks = sng_open("tasks")
    results = sng_open("results")

    if (role == "worker") then
        call put(results, int(sng_rank(), int64), END)
        do
            task = take(tasks)
            if (task == END) exit
            call put(results, task, task + RESULT_OFFSET)
        end do
    else
        do worker = 1, sng_processors()
            task = take(results)
        end do
        rate = run_waves(wave/10 + 1, duration/10)
        rate = run_waves(wave, duration)
        print "(a, f0.3)", "figure rate ", rate
        do worker = 1, sng_processors()
            call put(tasks, int(worker, int64), END)
        end do
    end if

contains

    subroutine put(space, label, number)
        integer, intent(in) :: space
        integer(int64), value :: label, number
        character(12) :: name
        integer :: place
        name(1:1) = "t"
        do place = 12, 2, -1
            name(place:place) = achar(iachar("0") + mod(label, 10_int64))
            label = label/10
        end do
        call sng_put(space, name, number + PLACES)
    end subroutine

    integer(int64) function take(space) result(number)
        integer, intent(in) :: space
        integer(int64) :: payload(8)
        integer :: length
        call sng_get(space, "*", payload, length=length)
        number = payload(1)
        if (length /= 64 .or. any(payload /= number + PLACES)) error stop "wrong result"
    end function

    real(real64) function run_waves(count, duration) result(rate)
        integer, intent(in) :: count
        real(real64), intent(in) :: duration
        logical(1) :: seen(0:count - 1)
        integer(int64) :: before, start, now, ticks, number, at
        before = serial
        call system_clock(start, ticks)
        do
            seen = .false.
            do number = serial, serial + count - 1
                call put(tasks, number, number)
            end do
            do number = 1, count
                at = take(results) - RESULT_OFFSET - serial
                if (at < 0 .or. at >= count) error stop "wrong result"
                if (seen(at)) error stop "repeated result"
                seen(at) = .true.
            end do
            serial = serial + count
            call system_clock(now)
            if (real(now - start, real64) >= duration*real(ticks, real64)) exit
        end do
        rate = real(serial - before, real64)*real(ticks, real64)/real(now - start, real64)
    end function

end program
