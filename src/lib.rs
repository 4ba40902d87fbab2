//! A compiler back end for LLVM IR whose rewrite and lowering rules are proved.
