@g = global [4 x i32] zeroinitializer

define i64 @in_phis_and_aggregates(i32 %x, ptr %p) {
entry:
  store { i8, ptr } { i8 1, ptr getelementptr (i32, ptr @g, i64 1) }, ptr %p
  store <2 x i64> <i64 ptrtoint (ptr @g to i64), i64 0>, ptr %p
  switch i32 %x, label %other [ i32 0, label %done i32 1, label %done ]
other:
  br label %done
done:
  %r = phi i64 [ 0, %entry ], [ zeroinitializer, %entry ], [ add (i64 ptrtoint (ptr @g to i64), i64 1), %other ]
  ret i64 %r
}

define i1 @undeclared_intrinsics(i8 %a, i8 %b, ptr %p) {
  ; call void @llvm.commented.out()
  %pair = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 %a, i8 %b)
  call void @llvm.memset.p0.i64(ptr align 4 %p, i8 %a, i64 4, i1 false)
  %address = ptrtoaddr ptr %p to i64
  %flag = extractvalue { i8, i1 } %pair, 1
  ret i1 %flag
}
