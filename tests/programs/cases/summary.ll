; A module for link-time optimisation ends with a summary, which says nothing about the code.
define i32 @main() {
  ret i32 0
}

^0 = module: (path: "summary.o", hash: (0, 0, 0, 0, 0))
^1 = blockcount: 0
