! The calls that take data, for sng.f90 to include once for each type. IMPLICIT there gives data its
! type. TYPE(*) would be shorter, but gfortran then has the wrong size for many strings.
    private
    public :: sng_put, sng_get, sng_read, sng_put_many, sng_get_many
    public :: sng_send, sng_receive, sng_file_read, sng_file_write, sng_restore, sng_commit

    interface sng_put
        module procedure put
    end interface
    interface sng_get
        module procedure get
    end interface
    interface sng_read
        module procedure read
    end interface
    interface sng_put_many
        module procedure put_many
    end interface
    interface sng_get_many
        module procedure get_many
    end interface
    interface sng_send
        module procedure send
    end interface
    interface sng_receive
        module procedure receive
    end interface
    interface sng_file_read
        module procedure file_read
    end interface
    interface sng_file_write
        module procedure file_write
    end interface
    interface sng_restore
        module procedure restore
    end interface
    interface sng_commit
        module procedure commit
    end interface

contains

    subroutine put(id, name, data, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: name
        intent(in) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out), optional :: stat
        call core_put(id, name, c_loc(data), bytes_of(data), stat)
    end subroutine

    ! Takes the oldest match, whose length in bytes may be less than that of data. A longer one stays
    ! in its space, and stat is SNG_TOO_LARGE. The timeout is in milliseconds.
    subroutine get(id, pattern, data, name, length, timeout, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        character(*), intent(inout), optional :: name
        integer, intent(out), optional :: length, stat
        integer, intent(in), optional :: timeout
        type(c_ptr) :: address
        ! As an argument, c_loc of a string would make gfortran pass its length in place of name's.
        address = c_loc(data)
        call core_fetch(c_get, id, pattern, address, bytes_of(data), name, length, timeout, stat)
    end subroutine

    ! The same, but the tuple stays.
    subroutine read(id, pattern, data, name, length, timeout, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        character(*), intent(inout), optional :: name
        integer, intent(out), optional :: length, stat
        integer, intent(in), optional :: timeout
        type(c_ptr) :: address
        address = c_loc(data)
        call core_fetch(c_read, id, pattern, address, bytes_of(data), name, length, timeout, stat)
    end subroutine

    ! Puts one tuple for each name. Their values are equal parts of data, such as its columns.
    subroutine put_many(id, names, data, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: names(:)
        intent(in) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out), optional :: stat
        call core_put_many(id, names, c_loc(data), bytes_of(data), stat)
    end subroutine

    ! Waits for one match, and takes up to size(names) into equal parts of data.
    subroutine get_many(id, pattern, names, data, count, timeout, stat)
        integer, intent(in) :: id
        character(*), intent(in) :: pattern
        character(*), intent(inout) :: names(:)
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out) :: count
        integer, intent(in), optional :: timeout
        integer, intent(out), optional :: stat
        call core_get_many(id, pattern, names, c_loc(data), bytes_of(data), count, timeout, stat)
    end subroutine

    ! Sends one message down a pipe.
    subroutine send(id, data, stat)
        integer, intent(in) :: id
        intent(in) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out), optional :: stat
        call core_send(id, c_loc(data), bytes_of(data), stat)
    end subroutine

    ! Waits for a message. Its length is 0 at the end. What does not fit is kept for the next call.
    subroutine receive(id, data, length, stat)
        integer, intent(in) :: id
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        call core_receive(id, c_loc(data), bytes_of(data), length, stat)
    end subroutine

    ! Fills data from a file. The length in bytes is less only at its end.
    subroutine file_read(id, data, length, stat)
        integer, intent(in) :: id
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        call core_file_read(id, c_loc(data), bytes_of(data), length, stat)
    end subroutine

    subroutine file_write(id, data, stat)
        integer, intent(in) :: id
        intent(in) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out), optional :: stat
        call core_file_write(id, c_loc(data), bytes_of(data), stat)
    end subroutine

    ! Fills data with the state of the last commit. Its length in bytes is 0 in a first life.
    subroutine restore(data, length, stat)
        intent(inout) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out) :: length
        integer, intent(out), optional :: stat
        call core_restore(c_loc(data), bytes_of(data), length, stat)
    end subroutine

    ! Saves the state that sng_restore will give a replacement.
    subroutine commit(data, stat)
        intent(in) :: data
        target :: data(..)
        contiguous :: data
        integer, intent(out), optional :: stat
        call core_commit(c_loc(data), bytes_of(data), stat)
    end subroutine

    integer(c_size_t) function bytes_of(data)
        intent(in) :: data
        dimension :: data(..)
        bytes_of = storage_size(data, c_size_t)/8*size(data, kind=c_size_t)
    end function
