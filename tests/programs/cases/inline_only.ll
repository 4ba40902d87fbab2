; A function that is always to be inlined may have no definition anywhere else. One that calls itself by name wraps the
; library's function of that name.

@text = constant [6 x i8] c"found\00"

define available_externally i32 @nowhere_else(i32 %n) alwaysinline {
  %less = sub i32 %n, 7
  ret i32 %less
}

define available_externally i32 @puts(ptr %text) alwaysinline {
  %result = call i32 @puts(ptr %text)
  ret i32 %result
}

define i32 @main() {
  call i32 @puts(ptr @text)
  %status = call i32 @nowhere_else(i32 7)
  ret i32 %status
}
