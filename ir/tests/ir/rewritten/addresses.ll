%record = type { i8, [10 x { i16, i64 }], [3 x i8] }

@table = global [4 x %record] zeroinitializer
@inside = global ptr getelementptr inbounds inrange(-8, 8) ([4 x %record], ptr @table, i64 0, i64 1, i32 1, i32 2, i32 1)
@start = global ptr getelementptr (%record, ptr @table, i32 0, i32 0)

declare void @use(...)

define void @scalars(ptr %p, i32 %i, i64 %j, i128 %k) {
  %same = getelementptr inbounds %record, ptr %p, i64 0, i32 0
  %merged = getelementptr inbounds %record, ptr %p, i64 1, i32 1, i8 2, i32 1
  %there_and_back = getelementptr inbounds %record, ptr %p, i32 -1, i32 2
  %wrapping = getelementptr %record, ptr %p, i32 -1, i32 2
  %indexed = getelementptr inbounds nuw %record, ptr %p, i32 %i, i32 1, i64 %j, i32 1
  %wide = getelementptr nusw i32, ptr %p, i128 %k
  %narrow = getelementptr i16, ptr %p, i8 255
  %overflows = getelementptr inbounds i64, ptr %p, i64 2305843009213693952
  %overflows_unsigned = getelementptr nuw i16, ptr %p, i64 -1
  %empty = getelementptr {}, ptr %p, i64 %j
  call void (...) @use(ptr %same)
  ret void
}

define void @vectors(ptr %p, <2 x ptr> %ps, <2 x i32> %is, i64 %j) {
  %spread = getelementptr inbounds [3 x i8], ptr %p, <2 x i32> %is
  %fields = getelementptr %record, <2 x ptr> %ps, i64 %j, <2 x i32> splat (i32 2)
  %only_spread = getelementptr i8, ptr @table, <2 x i64> zeroinitializer
  call void (...) @use(<2 x ptr> %only_spread)
  ret void
}
