%number = type i32
!0 = !{} define i32 @first(%number %0) #7 { %2 = add i32 %0, 1 ret i32 %2 } declare void @g() @v = global
	i32
	; } is no end here, and " opens no string
	1 @w = global ptr @v
/* nor does { or " here; */ 
define	i32	@"second;{"(i32 %"}") { ; {
  %a=add i32 %"}",%"}" /* } "
  */ %b = call
     i32 @first(i32 1)   ; "
  br label %-$.x
-$.x: ret i32 %a ; /*
  uselistorder i32 %"}", { 1, 0 }
}
attributes #7 = { "}" = ";" }
@u = external global %late %late = type { %number }
