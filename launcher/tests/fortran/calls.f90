! Every call of the module, and its failures. The first argument names the part to play.
include "sng.f90"

program calls
    use sng
    implicit none
    character(20) :: part
    integer :: space, number

    call get_command_argument(1, part)
    space = sng_open("space")
    select case (part)
    case ("writer")
        call writer()
    case ("reader")
        call tuples()
        call failures()
        call reader()
        print "(a)", "fortran passed"
    case ("long")
        call sng_put(space, repeat("n", 128), 1)
    case ("short")
        call sng_put(space, repeat("n", len(part) + 1), 1)
        call sng_get(space, "*", number, part)
    case ("small")
        call sng_put(space, "wide", 1d0)
        call sng_get(space, "wide", number)
    end select

contains

    subroutine expect(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (.not. condition) error stop what
    end subroutine

    subroutine tuples()
        type point
            real :: x, y
        end type
        type(point) :: corner
        integer(1) :: bytes(storage_size(corner)/8)
        complex(8) :: z
        double precision :: matrix(3, 4), copy(3, 4)
        character(SNG_NAME_LEN) :: name
        character(8) :: word, names(5)
        integer :: at, length, count, columns(2, 5)

        call expect(sng_rank() == 0 .and. sng_processors() == 2, "rank")
        call expect(sng_factor() == 7 .and. sng_threshold() == 9, "settings")
        matrix = reshape([(dble(at), at=1, 12)], [3, 4])
        call sng_put(space, "matrix   ", matrix)
        call sng_read(space, "m*", copy, name, length)
        call expect(all(int(copy) == int(matrix)) .and. name == "matrix" .and. length == 96, "array")

        call sng_put(space, "row", matrix(2, :))
        copy = 0
        call sng_get(space, "row", copy(3, :))
        call expect(all(int(copy(3, :)) == [2, 5, 8, 11]) .and. all(int(copy(:2, :)) == 0), "section")

        call sng_put(space, "corner", transfer(point(1, 2), bytes))
        call sng_get(space, "corner", bytes)
        corner = transfer(bytes, corner)
        call expect(int(corner%y) == 2, "derived type")
        call sng_put(space, "z", (1d0, 2d0))
        call sng_get(space, "z", z)
        call expect(int(z%im) == 2, "complex")
        call sng_put(space, "words", ["ab", "cd"])
        call sng_get(space, "words", word(:4))
        call expect(word(:4) == "abcd", "strings")
        word = ""
        call sng_put(space, repeat("n", 127), "hello")
        call sng_get(space, "n*", word, name, length)
        call expect(word == "hello" .and. length == 5 .and. name == repeat("n", 127), "text")
        call sng_put(space, "part", trim(word))
        call sng_get(space, "part", word(2:3), length=length, stat=count)
        call expect(count == SNG_TOO_LARGE .and. length == 5, "substring")
        call sng_get(space, "part", word(4:))
        call expect(word == "helhello", "filled substring")

        call sng_put_many(space, ["c1", "c2", "c3"], reshape([1, 2, 3, 4, 5, 6], [2, 3]))
        call expect(sng_count(space, "c?") == 3, "count")
        call expect(sng_waiters(space, "c1") == 0, "waiters")
        call sng_get_many(space, "c?", names, columns, count)
        call expect(count == 3 .and. names(3) == "c3" .and. all(columns(:, 3) == [5, 6]), "many")
    end subroutine

    subroutine failures()
        integer :: stat, length, small
        call sng_get(space, "matrix", small, length=length, stat=stat)
        call expect(stat == SNG_TOO_LARGE .and. length == 96, "too large")
        call expect(sng_count(space, "matrix") == 1, "it stays")
        call sng_clear(space)
        call sng_get(space, "matrix", small, timeout=5, stat=stat)
        call expect(stat == SNG_TIMED_OUT, "timeout")
        call expect(sng_wait([space], ["*"], 0, stat) == 0, "no index")
        small = sng_open("absent", stat=stat)
        call expect(stat == -102 .and. index(sng_error(), "no object named") > 0, "unknown")
    end subroutine

    subroutine writer()
        integer :: pipe, stat
        pipe = sng_open("pipe")
        call sng_send(pipe, [1, 2, 3])
        call sng_close(pipe)
        call sng_send(pipe, 4, stat)
        call expect(stat == -105 .and. index(sng_error(), "closed") > 0, "closed")
    end subroutine

    subroutine reader()
        integer :: pipe, file, length, numbers(4)
        pipe = sng_open("pipe")
        call expect(sng_wait([space, pipe], ["*", " "]) == 2, "wait")
        call sng_receive(pipe, numbers, length)
        call expect(length == 12 .and. numbers(3) == 3, "message")
        call sng_receive(pipe, numbers, length)
        call expect(length == 0, "end")

        file = sng_open("data", "w")
        call sng_file_write(file, [7, 8])
        call sng_close(file)
        call sng_file_read(sng_open("data", "r"), numbers, length)
        call expect(length == 8 .and. numbers(2) == 8, "file")
    end subroutine

end program
