target triple = "x86_64-unknown-linux-gnu"

define void @copy(ptr %from, ptr %to) {
  %bytes = load <26 x i8>, ptr %from, align 16
  store <26 x i8> %bytes, ptr %to, align 16
  ret void
}

define void @copy_without_vector_registers(ptr %from, ptr %to) noimplicitfloat {
  %lanes = load <4 x i32>, ptr %from, align 4
  store <4 x i32> %lanes, ptr %to, align 4
  ret void
}

define void @constant(ptr %to) {
  store <4 x i32> <i32 1, i32 2, i32 poison, i32 4>, ptr %to, align 4
  store <2 x ptr> <ptr @copy, ptr null>, ptr %to, align 8
  ret void
}

define void @shuffle(ptr %p) {
  %lanes = load <4 x i16>, ptr %p, align 8
  %sums = add nsw <4 x i16> %lanes, <i16 1, i16 2, i16 3, i16 4>
  %kept = shufflevector <4 x i16> %sums, <4 x i16> zeroinitializer, <3 x i32> <i32 3, i32 poison, i32 4>
  store <3 x i16> %kept, ptr %p, align 8
  ret void
}

define i8 @variable_lane(ptr %p, i32 %index) {
  %lanes = load volatile <3 x i8>, ptr %p, align 4
  %lane = extractelement <3 x i8> %lanes, i32 %index
  ret i8 %lane
}

define void @mask(ptr %p) {
  %lanes = load <3 x i8>, ptr %p, align 1
  %zero = icmp eq <3 x i8> %lanes, zeroinitializer
  store <3 x i1> %zero, ptr %p
  ret void
}

define void @aggregate(ptr %p, i1 %which) {
  %old = load { i8, [2 x i32], {} }, ptr %p, align 4
  %new = insertvalue { i8, [2 x i32], {} } %old, i32 7, 1, 0
  %chosen = select i1 %which, { i8, [2 x i32], {} } %old, { i8, [2 x i32], {} } %new
  store { i8, [2 x i32], {} } %chosen, ptr %p, align 4
  ret void
}
