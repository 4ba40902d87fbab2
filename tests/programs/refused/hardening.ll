define void @f() safestack { ret void }
; ---
define void @f() speculative_load_hardening { ret void }
; ---
define void @f() fn_ret_thunk_extern { ret void }
; ---
define void @f() "split-stack" { ret void }
; ---
define void @f() "zero-call-used-regs"="all" { ret void }
; ---
define void @f() "fentry-call"="true" { ret void }
; ---
define void @f() "instrument-function-entry-inlined"="mcount" { ret void }
; ---
define void @f() "patchable-function-entry"="2" { ret void }
; ---
define void @f() "no_caller_saved_registers" { ret void }
; ---
define void @f() "target-features"="-retpoline-indirect-calls,+sse2,+retpoline-indirect-calls" { ret void }
; ---
define void @f() "target-features"="+lvi-cfi" { ret void }
; ---
define void @f() !kcfi_type !0 { ret void }
!0 = !{i32 1}
; ---
target triple = "aarch64-linux-gnu"
define void @f() shadowcallstack { ret void }
; ---
target triple = "aarch64-linux-gnu"
define void @f() "sign-return-address"="all" "sign-return-address-key"="b_key" { ret void }
; ---
target triple = "aarch64-linux-gnu"
define void @f() "ptrauth-returns" { ret void }
; ---
target triple = "aarch64-linux-gnu"
define void @f() "target-features"="+reserve-x18" { ret void }
; ---
target triple = "aarch64-linux-gnu"
define void @f() "target-features"="+strict-align" { ret void }
; ---
define i32 @f(double %x, i32 %y) "use-soft-float"="true" { ret i32 %y }
; ---
target triple = "aarch64-linux-gnu"
define void @f(ptr %p) "target-features"="-fp-armv8,-neon" {
  %x = load float, ptr %p
  %y = fmul float %x, %x
  store float %y, ptr %p
  ret void
}
; ---
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"Code Model", i32 4}
; ---
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"kcfi", i32 1}
; ---
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"stack-protector-guard", !"global"}
; ---
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"override-stack-alignment", i32 8}
; ---
target triple = "aarch64-linux-gnu"
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"sign-return-address-with-bkey", i32 1}
; ---
target triple = "aarch64-linux-gnu"
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"cf-protection-branch", i32 1}
; ---
declare i32 @__gxx_personality_sj0(...)
define void @f() personality ptr @__gxx_personality_sj0 { ret void }
; ---
define coldcc void @keeps_r11() "stackrealign" {
  call void @keeps_r11()
  ret void
}
; ---
define coldcc void @keeps_r11(ptr %seen) "probe-stack"="inline-asm" {
  %large = alloca [9000 x i8]
  call void @keeps_r11(ptr %large)
  ret void
}
