; On x86-64 a conversion keeps the rest of its destination, which must not make it wait for an older value there.

define double @widened_sum(ptr %p, i64 %n, double %total) {
  %single = load float, ptr %p
  %wide = fpext float %single to double
  %count = sitofp i64 %n to double
  %product = fmul double %wide, %count
  %sum = fadd double %total, %product
  ret double %sum
}
