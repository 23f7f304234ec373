//! CSL files, host files and placement.
