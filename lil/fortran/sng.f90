! The Synergy library for Fortran 2018: use the module sng, at the end, and link with -lsng.
!
! Data is a scalar or an array of any rank. A call that fails stops the program with its cause,
! unless it was given stat. Trailing blanks in names do not count.
module sng_internal_core
    use, intrinsic :: iso_c_binding
    implicit none

    ! A name of this length holds that of any tuple.
    integer, parameter :: SNG_NAME_LEN = 127
    ! Values of stat, beside 0 and the other failure codes of sng_codes.h.
    integer, parameter :: SNG_TIMED_OUT = -120, SNG_TOO_LARGE = -121

    abstract interface
        integer(c_int) function setting() bind(c)
            import
        end function
        integer(c_int) function on_handle(id) bind(c)
            import
            integer(c_int), value :: id
        end function
        integer(c_int) function on_name(id, name) bind(c)
            import
            integer(c_int), value :: id
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function on_tuple(id, pattern, name, buffer, size, needed, timeout) bind(c)
            import
            integer(c_int), value :: id, size, timeout
            character(kind=c_char), intent(in) :: pattern(*)
            character(kind=c_char), intent(out) :: name(*)
            type(c_ptr), value :: buffer, needed
        end function
        integer(c_int) function on_message(id, buffer, size) bind(c)
            import
            integer(c_int), value :: id, size
            type(c_ptr), value :: buffer
        end function
        integer(c_int) function on_file(id, buffer, size, count) bind(c)
            import
            integer(c_int), value :: id, size, count
            type(c_ptr), value :: buffer
        end function
        integer(c_int) function on_state(state, size) bind(c)
            import
            type(c_ptr), value :: state
            integer(c_int), value :: size
        end function
    end interface

    procedure(setting), bind(c, name="sng_rank") :: c_rank
    procedure(setting), bind(c, name="cnf_getP") :: c_processors
    procedure(setting), bind(c, name="cnf_getf") :: c_factor
    procedure(setting), bind(c, name="cnf_gett") :: c_threshold
    procedure(on_handle), bind(c, name="cnf_close") :: c_close
    procedure(on_handle), bind(c, name="cnf_rmall") :: c_clear
    procedure(on_name), bind(c, name="sng_count") :: c_count
    procedure(on_name), bind(c, name="sng_waiters") :: c_waiters
    procedure(on_tuple), bind(c, name="sng_get") :: c_get
    procedure(on_tuple), bind(c, name="sng_read") :: c_read
    procedure(on_message), bind(c, name="cnf_write") :: c_send
    procedure(on_message), bind(c, name="cnf_read") :: c_receive
    procedure(on_file), bind(c, name="cnf_fread") :: c_file_read
    procedure(on_file), bind(c, name="cnf_fwrite") :: c_file_write
    procedure(on_state), bind(c, name="sng_restore") :: c_restore
    procedure(on_state), bind(c, name="sng_commit") :: c_commit

    interface
        integer(c_int) function c_open(name, mode) bind(c, name="cnf_open")
            import
            character(kind=c_char), intent(in) :: name(*), mode(*)
        end function
        integer(c_int) function c_put(id, name, data, length) bind(c, name="cnf_tsput")
            import
            integer(c_int), value :: id, length
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), value :: data
        end function
        integer(c_int) function c_put_many(id, count, names, data, size, lengths) &
            bind(c, name="sng_put_many")
            import
            integer(c_int), value :: id, count, size
            character(kind=c_char), intent(in) :: names(*)
            type(c_ptr), value :: data, lengths
        end function
        integer(c_int) function c_get_many(id, pattern, count, names, buffer, size, lengths, timeout) &
            bind(c, name="sng_get_many")
            import
            integer(c_int), value :: id, count, size, timeout
            character(kind=c_char), intent(in) :: pattern(*)
            character(kind=c_char), intent(out) :: names(*)
            type(c_ptr), value :: buffer, lengths
        end function
        integer(c_int) function c_wait(count, ids, patterns, timeout) bind(c, name="sng_wait")
            import
            integer(c_int), value :: count, timeout
            integer(c_int), intent(in) :: ids(*)
            type(c_ptr), intent(in) :: patterns(*)
        end function
        type(c_ptr) function c_error() bind(c, name="sng_error")
            import
        end function
    end interface

contains

    ! A handle on a space, a pipe or a file. A file needs a mode, as for C's fopen.
    integer function sng_open(name, mode, stat) result(id)
        character(*), intent(in) :: name
        character(*), intent(in), optional :: mode
        integer, intent(out), optional :: stat
        if (present(mode)) then
            id = c_open(trim(name)//c_null_char, trim(mode)//c_null_char)
        else
            id = c_open(trim(name)//c_null_char, c_null_char)
        end if
        id = checked(id, stat)
    end function

    ! Ends a pipe's data, or flushes and closes a file.
    subroutine sng_close(id, stat)
        integer, intent(in) :: id
        integer, intent(out), optional :: stat
        call check(c_close(id), stat)
    end subroutine

    ! Which copy of its slave this is, from 0.
    integer function sng_rank()
        sng_rank = checked(c_rank())
    end function

    integer function sng_processors()
        sng_processors = checked(c_processors())
    end function

    integer function sng_factor()
        sng_factor = checked(c_factor())
    end function

    integer function sng_threshold()
        sng_threshold = checked(c_threshold())
    end function

    ! Why this thread's last failed call failed.
    function sng_error() result(text)
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        integer :: at
        call c_f_pointer(c_error(), letters, [1024])
        allocate (character(findloc(letters, c_null_char, dim=1) - 1) :: text)
        do at = 1, len(text)
            text(at:at) = letters(at)
        end do
    end function

    subroutine core_put(id, name, data, bytes, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: name
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        character(SNG_NAME_LEN + 2) :: text
        call to_c(name, text)
        call check(c_put(id, text, data, whole(bytes)), stat)
    end subroutine

    subroutine core_put_many(id, names, data, bytes, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: names(:)
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        character(SNG_NAME_LEN + 1), allocatable :: texts(:)
        integer :: at
        allocate (texts(size(names)))
        do at = 1, size(names)
            texts(at) = trim(names(at))//c_null_char
        end do
        call check(c_put_many(id, size(names), texts, data, part(bytes, size(names)), &
                              c_null_ptr), stat)
    end subroutine

    subroutine core_get_many(id, pattern, names, data, bytes, count, timeout, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        character(*), intent(inout) :: names(:)
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out) :: count
        integer, intent(in), optional :: timeout
        integer, intent(out), optional :: stat
        character(SNG_NAME_LEN + 1), allocatable :: texts(:)
        integer :: at
        allocate (texts(size(names)))
        count = c_get_many(id, trim(pattern)//c_null_char, size(names), texts, data, &
                           part(bytes, size(names)), c_null_ptr, or_forever(timeout))
        count = max(checked(count, stat), 0)
        do at = 1, count
            call from_c(texts(at), names(at))
        end do
    end subroutine

    ! Discards every tuple of the space.
    subroutine sng_clear(id, stat)
        integer, intent(in) :: id
        integer, intent(out), optional :: stat
        call check(c_clear(id), stat)
    end subroutine

    ! The number of tuples that match.
    integer function sng_count(id, pattern, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        integer, intent(out), optional :: stat
        sng_count = checked(c_count(id, trim(pattern)//c_null_char), stat)
    end function

    ! The number of gets that wait for a tuple of this name.
    integer function sng_waiters(id, name, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        sng_waiters = checked(c_waiters(id, trim(name)//c_null_char), stat)
    end function

    ! The lowest index, from 1, of a space that has a match or a pipe that can be read.
    integer function sng_wait(ids, patterns, timeout, stat) result(ready)
        integer, intent(in) :: ids(:)
        character(*), intent(in) :: patterns(:)
        integer, intent(in), optional :: timeout
        integer, intent(out), optional :: stat
        character(SNG_NAME_LEN + 2), target :: texts(size(ids))
        type(c_ptr) :: addresses(size(ids))
        integer :: at
        if (size(patterns) /= size(ids)) error stop "sng_wait: give one pattern for each handle"
        do at = 1, size(ids)
            call to_c(patterns(at), texts(at))
            addresses(at) = c_loc(texts(at))
        end do
        ready = max(checked(c_wait(size(ids), ids, addresses, or_forever(timeout)), stat) + 1, 0)
    end function

    subroutine core_send(id, data, bytes, stat)
        integer, intent(in) :: id
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        call check(c_send(id, data, whole(bytes)), stat)
    end subroutine

    subroutine core_receive(id, data, bytes, length, stat)
        integer, intent(in) :: id
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        length = max(checked(c_receive(id, data, room(bytes)), stat), 0)
    end subroutine

    subroutine core_file_read(id, data, bytes, length, stat)
        integer, intent(in) :: id
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        length = max(checked(c_file_read(id, data, 1, whole(bytes)), stat), 0)
    end subroutine

    subroutine core_file_write(id, data, bytes, stat)
        integer, intent(in) :: id
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        call check(c_file_write(id, data, 1, whole(bytes)), stat)
    end subroutine

    subroutine core_restore(data, bytes, length, stat)
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        call flush_output()
        length = max(checked(c_restore(data, room(bytes)), stat), 0)
    end subroutine

    subroutine core_commit(data, bytes, stat)
        type(c_ptr), intent(in) :: data
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        call flush_output()
        call check(c_commit(data, whole(bytes)), stat)
    end subroutine

    ! A replacement does not print again what came before the commit. A unit may be closed.
    subroutine flush_output()
        use, intrinsic :: iso_fortran_env, only: output_unit, error_unit
        integer :: ignored
        flush (output_unit, iostat=ignored)
        flush (error_unit, iostat=ignored)
    end subroutine

    subroutine core_fetch(c_fetch, id, pattern, buffer, bytes, name, length, timeout, stat)
        procedure(on_tuple) :: c_fetch
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        type(c_ptr), intent(in) :: buffer
        integer(c_size_t), intent(in) :: bytes
        character(*), intent(inout), optional :: name
        integer, intent(out), optional :: length, stat
        integer, intent(in), optional :: timeout
        character(SNG_NAME_LEN + 2) :: text, found
        integer(c_int), target :: needed
        integer :: code
        call to_c(pattern, text)
        needed = 0
        code = c_fetch(id, text, found, buffer, room(bytes), c_loc(needed), or_forever(timeout))
        call check(code, stat)
        if (present(length)) length = max(code, needed)
        if (present(name) .and. code >= 0) call from_c(found, name)
    end subroutine

    ! Names that were cut short would make one result overwrite another.
    subroutine from_c(text, name)
        character(*), intent(in) :: text
        character(*), intent(out) :: name
        integer :: last
        last = index(text, c_null_char) - 1
        if (len_trim(text(:last)) > len(name)) then
            error stop 'sng: the name "'//text(:last)//'" does not fit in its variable; '// &
                "declare that as character(SNG_NAME_LEN)"
        end if
        name = text(:last)
    end subroutine

    ! One letter past the limit is kept, so that the library refuses a name that is too long.
    subroutine to_c(name, text)
        character(*), intent(in) :: name
        character(SNG_NAME_LEN + 2), intent(out) :: text
        integer :: last
        last = min(len_trim(name), SNG_NAME_LEN + 1)
        text(:last) = name(:last)
        text(last + 1:last + 1) = c_null_char
    end subroutine

    ! The library refuses a negative length, and names its limit.
    integer(c_int) function whole(bytes)
        integer(c_size_t), intent(in) :: bytes
        whole = -1
        if (bytes <= huge(whole)) whole = int(bytes, c_int)
    end function

    integer(c_int) function room(bytes)
        integer(c_size_t), intent(in) :: bytes
        room = int(min(bytes, int(huge(room), c_size_t)), c_int)
    end function

    integer(c_int) function part(bytes, count)
        integer(c_size_t), intent(in) :: bytes
        integer, intent(in) :: count
        if (mod(bytes, int(max(count, 1), c_size_t)) /= 0) then
            error stop "sng: the data does not divide into one equal part for each name"
        end if
        part = whole(bytes/max(count, 1))
    end function

    integer(c_int) function or_forever(timeout)
        integer, intent(in), optional :: timeout
        or_forever = -1
        if (present(timeout)) or_forever = timeout
    end function

    subroutine check(code, stat)
        integer(c_int), intent(in) :: code
        integer, intent(out), optional :: stat
        if (present(stat)) then
            stat = min(code, 0)
        else if (code < 0) then
            error stop sng_error()
        end if
    end subroutine

    integer function checked(code, stat)
        integer(c_int), value :: code
        integer, intent(out), optional :: stat
        call check(code, stat)
        checked = code
    end function

end module

! Chunks of a loop from 1 to items. Counts are all default integers, or all of 8 bytes.
module sng_internal_schedules
    use sng_internal_core
    implicit none
    private
    public :: sng_schedule, sng_schedule_new, sng_schedule_next, sng_schedule_done, sng_schedule_free

    type sng_schedule
        type(c_ptr), private :: handle = c_null_ptr
    end type

    interface sng_schedule_new
        module procedure new_int32, new_int64
    end interface
    interface sng_schedule_next
        module procedure next_int32, next_int64
    end interface
    interface sng_schedule_done
        module procedure done_int32, done_int64
    end interface

    interface
        type(c_ptr) function c_new(name, items, workers, factor, threshold) &
            bind(c, name="sng_schedule_new")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_long), value :: items
            integer(c_int), value :: workers, factor, threshold
        end function
        integer(c_long) function c_next(schedule, first) bind(c, name="sng_schedule_next")
            import
            type(c_ptr), value :: schedule
            integer(c_long), intent(inout) :: first
        end function
        integer(c_int) function c_done(schedule, count, seconds) bind(c, name="sng_schedule_done")
            import
            type(c_ptr), value :: schedule
            integer(c_long), value :: count
            real(c_double), value :: seconds
        end function
        subroutine c_free(schedule) bind(c, name="sng_schedule_free")
            import
            type(c_ptr), value :: schedule
        end subroutine
    end interface

contains

    type(sng_schedule) function new_int64(name, items, workers, factor, threshold, stat) result(new)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: items
        integer, intent(in) :: workers
        integer, intent(in), optional :: factor, threshold
        integer, intent(out), optional :: stat
        new%handle = c_new(trim(name)//c_null_char, items, workers, or_zero(factor), or_zero(threshold))
        call check(merge(0, -1, c_associated(new%handle)), stat)
    end function

    type(sng_schedule) function new_int32(name, items, workers, factor, threshold, stat) result(new)
        character(*), intent(in) :: name
        integer(c_int32_t), intent(in) :: items
        integer, intent(in) :: workers
        integer, intent(in), optional :: factor, threshold
        integer, intent(out), optional :: stat
        new = new_int64(name, int(items, c_int64_t), workers, factor, threshold, stat)
    end function

    ! The count is 0 at the end.
    subroutine next_int64(schedule, first, count, stat)
        type(sng_schedule), intent(inout) :: schedule
        integer(c_int64_t), intent(out) :: first, count
        integer, intent(out), optional :: stat
        first = 0
        count = c_next(schedule%handle, first)
        call check(merge(0, -1, count >= 0), stat)
        first = first + 1
        count = max(count, 0_c_int64_t)
    end subroutine

    subroutine next_int32(schedule, first, count, stat)
        type(sng_schedule), intent(inout) :: schedule
        integer(c_int32_t), intent(out) :: first, count
        integer, intent(out), optional :: stat
        integer(c_int64_t) :: wide_first, wide_count
        call next_int64(schedule, wide_first, wide_count, stat)
        if (wide_first - 1 + wide_count > huge(first)) then
            error stop "sng_schedule_next: this loop needs integers of 8 bytes"
        end if
        first = int(wide_first, c_int32_t)
        count = int(wide_count, c_int32_t)
    end subroutine

    subroutine done_int64(schedule, count, seconds, stat)
        type(sng_schedule), intent(inout) :: schedule
        integer(c_int64_t), intent(in) :: count
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        call check(c_done(schedule%handle, count, seconds), stat)
    end subroutine

    subroutine done_int32(schedule, count, seconds, stat)
        type(sng_schedule), intent(inout) :: schedule
        integer(c_int32_t), intent(in) :: count
        real(c_double), intent(in) :: seconds
        integer, intent(out), optional :: stat
        call done_int64(schedule, int(count, c_int64_t), seconds, stat)
    end subroutine

    subroutine sng_schedule_free(schedule)
        type(sng_schedule), intent(inout) :: schedule
        call c_free(schedule%handle)
        schedule%handle = c_null_ptr
    end subroutine

    integer(c_int) function or_zero(setting)
        integer, intent(in), optional :: setting
        or_zero = 0
        if (present(setting)) or_zero = setting
    end function

end module

module sng_internal_int8
    use sng_internal_core
    implicit integer(c_int8_t) (d)
    include "sng_typed.f90"
end module

module sng_internal_int32
    use sng_internal_core
    implicit integer(c_int32_t) (d)
    include "sng_typed.f90"
end module

module sng_internal_int64
    use sng_internal_core
    implicit integer(c_int64_t) (d)
    include "sng_typed.f90"
end module

module sng_internal_real32
    use sng_internal_core
    implicit real(c_float) (d)
    include "sng_typed.f90"
end module

module sng_internal_real64
    use sng_internal_core
    implicit real(c_double) (d)
    include "sng_typed.f90"
end module

module sng_internal_complex32
    use sng_internal_core
    implicit complex(c_float_complex) (d)
    include "sng_typed.f90"
end module

module sng_internal_complex64
    use sng_internal_core
    implicit complex(c_double_complex) (d)
    include "sng_typed.f90"
end module

module sng_internal_text
    use sng_internal_core
    implicit character(len=*) (d)
    include "sng_typed.f90"
end module

module sng
    use sng_internal_core, only: SNG_NAME_LEN, SNG_TIMED_OUT, SNG_TOO_LARGE, sng_error, &
                                 sng_rank, sng_processors, sng_factor, sng_threshold, &
                                 sng_open, sng_close, sng_clear, sng_count, sng_waiters, sng_wait
    use sng_internal_schedules
    use sng_internal_int8
    use sng_internal_int32
    use sng_internal_int64
    use sng_internal_real32
    use sng_internal_real64
    use sng_internal_complex32
    use sng_internal_complex64
    use sng_internal_text
end module
