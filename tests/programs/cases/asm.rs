// `asm!`, `global_asm!` and `naked_asm!`.
// targets: x86_64
#![no_main]

use std::arch::x86_64::{__cpuid, __m128i};
use std::arch::{asm, global_asm, naked_asm};
use std::hint::black_box;
use std::mem::transmute;

static VALUE: u64 = 30;

extern "C" fn triple(x: u64) -> u64 {
    black_box(x) * 3
}

global_asm!(".globl add_value", "add_value: // a comment", "mov rax, [rip + {}]", "lea rax, [rax + rdi + {}]", "ret", sym VALUE, const 4);

unsafe extern "C" {
    fn add_value(x: u64) -> u64;
}

#[unsafe(naked)]
extern "C" fn bare(_: u64) -> u64 {
    naked_asm!("inc rdi", "jmp {}", sym triple)
}

/// Its array would lie in the red zone, but for the push.
#[inline(never)]
fn pushes(x: u64) -> u64 {
    let kept = black_box([x; 4]);
    unsafe { asm!("push 0", "push 0", "push 0", "push 0", "add rsp, 32") };
    black_box(&kept).iter().sum()
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let (mut x, mut byte, called, loaded): (u64, u8, u64, u64);
    (x, byte) = black_box((5, 1));
    let kept = black_box(2.5f64);
    unsafe {
        asm!("mov {t}, {x}", "shl {t}, {n}", "add {x}, {t}", x = inout(reg) x, t = out(reg) _, n = const 2);
        asm!("add cl, {:h}", in(reg_abcd) 0x700u32, inout("cl") byte);
        asm!("call {}", sym triple, in("rdi") x, lateout("rax") called, clobber_abi("C"));
        asm!("mov {}, qword ptr [rip + {}]", out(reg) loaded, sym VALUE, options(pure, readonly, nostack));
        let mut lanes: __m128i = transmute([1u32, 2, 3, 4]);
        asm!("paddd {0}, {0}", inout(xmm_reg) lanes);
        println!("{x} {byte} {called} {loaded} {kept} {:?}", transmute::<_, [u32; 4]>(lanes));
        println!("{} {} {} {}", add_value(8), bare(6), pushes(3), __cpuid(0).eax > 0);
    }
    0
}
