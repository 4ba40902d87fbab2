define i128 @last_wide(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i128 %wide, i64 %after) {
  %added = zext i64 %after to i128
  %sum = add i128 %wide, %added
  ret i128 %sum
}

define { i64, i128 } @three_words() {
  ret { i64, i128 } { i64 7, i128 u0x10000000000000002 }
}

declare { i64, i128 } @our_three_words()

define i128 @sum_of_our_three_words() {
  %all = call { i64, i128 } @our_three_words()
  %first = extractvalue { i64, i128 } %all, 0
  %rest = extractvalue { i64, i128 } %all, 1
  %wide = zext i64 %first to i128
  %sum = add i128 %wide, %rest
  ret i128 %sum
}

declare i64 @less_truth(i64, i1 signext)
declare i64 @widened(i8 signext)

define i64 @call_with_narrow_arguments() {
  %less = call i64 @less_truth(i64 0, i1 signext true)
  %wide = call i64 @widened(i8 signext -1)
  %sum = add i64 %less, %wide
  ret i64 %sum
}
