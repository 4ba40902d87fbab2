//! Modules in this process, and `downright run`.

use std::sync::Mutex;
use std::{fs, panic, thread};

use downright::{Jit, JitError, JitOptions, Level, Options, Target};
use downright_backend::jit::Layout;

use crate::user::User;

const LINKED: &str = include_str!("data/linked.ll");

fn load(text: &str, options: &JitOptions) -> Result<Jit, JitError> {
    // SAFETY: the modules of these tests have no undefined behaviour.
    unsafe { Jit::new(text.as_bytes(), options) }
}

fn call(jit: &Jit, name: &str) -> i32 {
    // SAFETY: each function that is called this way has this type.
    unsafe { jit.get::<extern "C-unwind" fn() -> i32>(name).unwrap()() }
}

/// The permissions of the mapping that holds an address, as in `r-xp`.
fn permissions(address: usize) -> String {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let holding = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, rest) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|bound| usize::from_str_radix(bound, 16).unwrap());
        (start..end).contains(&address).then(|| rest[..4].to_owned())
    };
    maps.lines().find_map(holding).unwrap_or_default()
}

#[test]
fn every_kind_of_reference_is_resolved() {
    static FAR: i32 = 1000;
    for level in [Level::O0, Level::O2] {
        let mut options = JitOptions::default();
        options.compile.level = level;
        options.symbols.define("far", (&raw const FAR).cast());
        let jit = load(LINKED, &options).unwrap();
        assert_eq!(call(&jit, "sum"), 1246);
        let pages = ["sum", "fixed", "pointers", "counter"].map(|name| permissions(jit.address(name).unwrap().addr()));
        assert_eq!(pages, ["r-xp", "r--p", "r--p", "rw-p"]);
        assert_eq!(jit.address("hidden"), None);
    }
}

/// The image is linked here for a fixed address, where a program under qemu maps it.
#[test]
fn an_image_for_aarch64_runs() {
    const BASE: u64 = 0x2000_0000_0000;
    const HOST: u64 = 0x3000_0000_0000;
    let mut options = Options::default();
    options.target = Some(Target::AArch64);
    let object = downright::compile(LINKED.replace("external dso_local", "external").as_bytes(), &options).unwrap();
    let layout = Layout::new(&object, 4096).unwrap();
    let mut image = vec![0; layout.size()];
    let resolve = |name: &[u8]| [&b"far"[..], b"labs"].iter().position(|&it| it == name).map(|at| HOST + 4 * at as u64);
    let linked = layout.link(&mut image, BASE, &|_| None, &resolve).unwrap();

    let (user, (slot, resolver)) = (User::with(""), linked.resolvers[0]);
    user.write("image", &image);
    user.write("mapper.c", include_str!("data/mapper.c"));
    user.run_program("aarch64-linux-gnu-gcc", "-static mapper.c -o mapper", 0);
    let (size, sum, constructor) = (image.len(), linked.exports[&b"sum"[..]], linked.constructors[0]);
    let arguments = format!("mapper {BASE} {size} {HOST} {slot} {resolver} {constructor} {sum}");
    assert_eq!(user.run_program("qemu-aarch64", &arguments, 0), "1246\n");
}

#[test]
fn constructors_run_by_priority_and_destructors_on_drop() {
    static SEEN: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(number: i32) {
        SEEN.lock().unwrap().push(number);
    }
    let functions =
        String::from_iter((1..=4).map(|n| format!("define void @f{n}() {{ call void @note(i32 {n}) ret void }}\n")));
    let list = |name, [first, second]: [(u32, u32); 2]| {
        let entry = |(priority, n)| format!("{{i32, ptr, ptr}} {{i32 {priority}, ptr @f{n}, ptr null}}");
        format!(
            "@llvm.global_{name} = appending global [2 x {{i32, ptr, ptr}}] [{}, {}]\n",
            entry(first),
            entry(second)
        )
    };
    let lists = list("ctors", [(65535, 2), (200, 1)]) + &list("dtors", [(200, 4), (65535, 3)]);
    let mut options = JitOptions::default();
    options.symbols.define("note", note as *const _);
    let jit = load(&format!("declare void @note(i32)\n{functions}{lists}"), &options).unwrap();
    assert_eq!(*SEEN.lock().unwrap(), [1, 2]);
    drop(jit);
    assert_eq!(*SEEN.lock().unwrap(), [1, 2, 3, 4]);
}

#[test]
fn memory_is_given_back() {
    // So much stands out from whatever other tests map meanwhile.
    let text = "@large = global [1000000000 x i8] zeroinitializer";
    let mapped_pages =
        || fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse::<i64>().unwrap();
    let before = mapped_pages();
    (0..200).for_each(|_| drop(load(text, &JitOptions::default()).unwrap()));
    assert!((mapped_pages() - before) * 4096 < 10_000_000_000);
}

#[test]
fn a_panic_unwinds_through_compiled_code() {
    extern "C-unwind" fn fail() -> i32 {
        panic::resume_unwind(Box::new(7))
    }
    let text = "declare i32 @fail()\ndefine i32 @f() { %x = call i32 @fail() %y = add i32 %x, 1 ret i32 %y }";
    let mut options = JitOptions::default();
    options.symbols.define("fail", fail as *const _);
    for _ in 0..2 {
        let jit = load(text, &options).unwrap();
        assert_eq!(panic::catch_unwind(|| call(&jit, "f")).unwrap_err().downcast_ref(), Some(&7));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn each_thread_has_its_own_variables() {
    let text = "@n = internal thread_local(localexec) global i32 40, align 64
        define i32 @next() { %x = load i32, ptr @n %y = add i32 %x, 1 store i32 %y, ptr @n ret i32 %y }";
    let jit = load(text, &JitOptions::default()).unwrap();
    assert_eq!([call(&jit, "next"), call(&jit, "next")], [41, 42]);
    assert_eq!(thread::scope(|scope| scope.spawn(|| call(&jit, "next")).join().unwrap()), 41);
    assert_eq!(call(&jit, "next"), 43);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_thread_local_variables_of_the_process_are_reached() {
    thread_local!(static HOSTS: std::cell::Cell<i32> = const { std::cell::Cell::new(5) });
    let mut options = JitOptions::default();
    options.symbols.define("hosts", HOSTS.with(|own| own.as_ptr()).cast());
    for own in ["global", "thread_local global"] {
        let text = format!(
            "@errno = external thread_local global i32\n@hosts = external thread_local global i32\n@own = {own} i32 100
            define i32 @sum() {{
              %a = load i32, ptr @errno %b = load i32, ptr @hosts %c = load i32, ptr @own
              %s = add i32 %a, %b %t = add i32 %s, %c ret i32 %t
            }}"
        );
        let jit = load(&text, &options).unwrap();
        let sum = |number| {
            // The first call on a thread allocates, which may set `errno`.
            call(&jit, "sum");
            HOSTS.set(number);
            std::fs::metadata("").unwrap_err();
            call(&jit, "sum") - libc::ENOENT
        };
        assert_eq!([sum(10), thread::scope(|scope| scope.spawn(|| sum(20)).join().unwrap())], [110, 120]);
    }
}

#[test]
fn what_cannot_be_loaded_is_named() {
    let other = Target::ALL.into_iter().find(|target| target.name() != std::env::consts::ARCH).unwrap().name();
    let messages = [
        "declare void @absent()\ndefine void @f() { call void @absent() ret void }",
        "@environ = external thread_local global ptr\ndefine ptr @f() { ret ptr @environ }",
        "@narrow = global i32 ptrtoint (ptr @narrow to i32)",
        &format!("target triple = \"{other}-linux-gnu\""),
    ]
    .map(|text| load(text, &JitOptions::default()).err().unwrap().to_string().replace(other, "OTHER"));
    assert_eq!(
        messages,
        [
            "nothing defines `@absent`",
            if cfg!(target_arch = "x86_64") {
                "the JIT does not support a definition of `@environ` that is not thread-local"
            } else {
                "the JIT does not support the thread-local variable `@environ`"
            },
            "the JIT does not support a reference that is too short to reach `@narrow`",
            "line 1: the module is for OTHER, and cannot run on this machine",
        ]
    );
}

#[cfg(feature = "verify")]
#[test]
fn code_that_is_not_proved_is_not_loaded() {
    let text = "define i32 @f(i32 %x) { %y = mul i32 %x, 77 ret i32 %y }";
    let mut options = JitOptions::default();
    options.validate = true;
    load(text, &options).unwrap();
    options.compile.rules = crate::rules::forged("rewrite nearly  mul.i32(x, 77) => mul(x, 76)");
    assert!(matches!(load(text, &options), Err(JitError::NotProved(_))));
}

#[test]
fn the_command_runs_c_and_cpp() {
    let user = User::with("");
    user.write("thrower.cpp", include_str!("data/thrower.cpp"));
    user.run_program("clang-22", "-O1 -S -emit-llvm thrower.cpp -o thrower.ll", 0);
    for level in ["-O0", "-O2"] {
        let output = user.run(&format!("run thrower.ll {level} -- 2 -x"), 3);
        assert_eq!(output, "made\nunwound\ncaught -x 7.389\nat exit\ndestroyed\n");
    }
    assert!(user.run("run in.ll", 2).contains("there is no `@main` to run"));
    assert!(user.run("run in.ll --load ./absent.so", 2).contains("cannot load a library"));
}
