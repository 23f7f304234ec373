/* Classic programs write a few bytes past the end of their global arrays, and the
 * linker puts our variables right after theirs. So ours lie between unused margins. */
SECTIONS
{
    .text 0 : { *(.text .text.*) }
    .rodata 0 : { *(.rodata .rodata.*) }
    .gcc_except_table 0 : { *(.gcc_except_table .gcc_except_table.*) }
    .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
    .data 0 : { . += 1024; *(.data .data.*) . += 1024; }

    /* Under a name of its own this goes after the program's common arrays too, whose
     * overrun could otherwise leave the last mapped page. */
    .sng_bss 0 : { . += 1024; *(.bss .bss.*) . += 1024; }

    /* An older linker plugin misreads the bitcode, and `ar` then writes a useless index. */
    /DISCARD/ : { *(.llvmbc .llvmcmd) }
}
