//! Downright's instruction selection, register allocation and object files.
