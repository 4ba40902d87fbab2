@a = global i32 0
@b = global i32 0

declare void @anything()
declare void @reads() memory(read)
declare void @fill(ptr captures(none)) memory(argmem: write)
declare void @keep(ptr)
declare i32 @setjmp(ptr) returns_twice

define i32 @other_places_do_not_clobber(ptr noalias %own, i32 %x) {
  store i32 %x, ptr @a
  store i32 1, ptr @b
  store i32 2, ptr %own
  call void @reads()
  call void @fill(ptr @b)
  %r = load i32, ptr @a
  ret i32 %r
}

define i32 @only_the_overlapped_field_is_read_again(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 4
  %inside = getelementptr i8, ptr %p, i64 7
  store i32 1, ptr %p
  store i32 2, ptr %q
  store i8 3, ptr %inside
  %first = load i32, ptr %p
  %second = load i32, ptr %q
  %r = sub i32 %first, %second
  ret i32 %r
}

define i32 @only_the_escaped_local_is_read_again() {
  %private = alloca i32
  %escaped = alloca i32
  call void @fill(ptr %private)
  call void @keep(ptr %escaped)
  store i32 1, ptr %private
  store i32 2, ptr %escaped
  call void @anything()
  %first = load i32, ptr %private
  %second = load i32, ptr %escaped
  %r = sub i32 %first, %second
  ret i32 %r
}

define i32 @chain_is_loaded_once(ptr %p) {
  %q1 = load ptr, ptr %p
  %x1 = load i32, ptr %q1
  %q2 = load ptr, ptr %p
  %x2 = load i32, ptr %q2
  %r = mul i32 %x1, %x2
  ret i32 %r
}

define i32 @store_on_one_path_clobbers(i1 %c, ptr %p) {
  store i32 1, ptr @a
  br i1 %c, label %side, label %join
side:
  store i32 2, ptr %p
  br label %join
join:
  %r = load i32, ptr @a
  ret i32 %r
}

define i32 @store_later_in_the_loop_clobbers() {
entry:
  store i32 0, ptr @a
  store i32 9, ptr @b
  br label %loop
loop:
  %i = load i32, ptr @a
  %limit = load i32, ptr @b
  %next = add i32 %i, 1
  store i32 %next, ptr @a
  %more = icmp slt i32 %next, %limit
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}

define i32 @ordered_accesses_stay(ptr %p) {
  store i32 1, ptr @a
  %flag = load atomic i32, ptr %p acquire, align 4
  %after = load i32, ptr @a
  %again = load volatile i32, ptr @a
  ret i32 %after
}

define i32 @second_return_sees_later_stores(ptr %buffer) {
  %local = alloca i32
  call void @fill(ptr %local)
  store i32 1, ptr %local
  %again = call i32 @setjmp(ptr %buffer)
  %r = load i32, ptr %local
  store i32 2, ptr %local
  call void @anything()
  ret i32 %r
}

@fixed = private constant { i8, [3 x i16] } { i8 1, [3 x i16] [i16 2, i16 3, i16 4] }
@replaceable = weak constant i32 5

; Only the first load is of something that nothing can change.
define i32 @constants() {
  %p = getelementptr i8, ptr @fixed, i64 4
  %a = load i32, ptr %p, align 2
  %b = load i32, ptr @replaceable
  %c = load volatile i32, ptr %p, align 2
  %ab = add i32 %b, %a
  %abc = add i32 %ab, %c
  ret i32 %abc
}
