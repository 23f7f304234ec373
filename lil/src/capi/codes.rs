//! The numbers of `sng_codes.h`, which never change.

use std::ffi::c_int;

pub(super) const STORED: c_int = 400;
pub(super) const INIT_ER: c_int = -100;
pub(super) const FOPEN_ER: c_int = -101;
pub(super) const OPEN_ER: c_int = -102;
pub(super) const CLOSE_ER: c_int = -103;
pub(super) const READ_ER: c_int = -104;
pub(super) const WRITE_ER: c_int = -105;
pub(super) const TSPUT_ER: c_int = -106;
pub(super) const TSGET_ER: c_int = -107;
pub(super) const TSREAD_ER: c_int = -108;
pub(super) const FREAD_ER: c_int = -109;
pub(super) const FWRITE_ER: c_int = -110;
pub(super) const FPUTS_ER: c_int = -111;
pub(super) const FGETS_ER: c_int = -112;
pub(super) const FPUTC_ER: c_int = -113;
pub(super) const FGETC_ER: c_int = -114;
pub(super) const FSEEK_ER: c_int = -115;
pub(super) const FFLUSH_ER: c_int = -116;
pub(super) const TIMED_OUT: c_int = -120;
pub(super) const TOO_LARGE: c_int = -121;
pub(super) const COMMIT_ER: c_int = -122;
