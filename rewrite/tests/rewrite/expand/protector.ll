declare void @use(ptr)
declare void @throw() noreturn
declare void @llvm.lifetime.start.p0(ptr)

define void @each_way_out(i8 %way) sspreq {
  switch i8 %way, label %returns [ i8 1, label %throws  i8 2, label %jumps ]
returns:
  ret void
throws:
  call void @throw()
  unreachable
jumps:
  musttail call void @each_way_out(i8 0)
  ret void
}

define void @unprotected_small_buffer() ssp "stack-protector-buffer-size"="16" {
  %buffer = alloca { i32, [15 x i8], [100 x i32] }
  call void @use(ptr %buffer)
  ret void
}

define void @unprotected_fields() sspstrong {
  %pair = alloca { i32, i32 }
  call void @llvm.lifetime.start.p0(ptr %pair)
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 0, ptr %second
  ret void
}

define void @protected_overrun() sspstrong {
  %pair = alloca { i32, i32 }
  %second = getelementptr i8, ptr %pair, i64 4
  store i64 0, ptr %second
  ret void
}
