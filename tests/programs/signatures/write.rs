//! The IR of a signature's callee and caller.

use super::generate::{Leaf, Param, Signature, Type};

const DECLARATIONS: &str = "
@noise = external global [0 x i8], align 16
declare void @called()
declare void @expect(i1 zeroext, i32, i32)
declare void @expect_bytes(ptr, ptr, i32, i32, i32)
declare void @fill(ptr, ptr, i32)
declare void @clobber(ptr, i32)
declare void @take_int(ptr, ptr, i32, i32)
declare void @take_long(ptr, ptr, i32, i32)
declare void @take_int128(ptr, ptr, i32, i32)
declare void @take_double(ptr, ptr, i32, i32)
declare void @take_long_double(ptr, ptr, i32, i32)
declare void @take_vector(ptr, ptr, i32, i32)
declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_end.p0(ptr)
";

/// The position that stands for the result.
const RESULT: usize = 99;

pub fn module(signatures: &[Signature], own: &str, other: &str) -> String {
    let (mut text, mut calls) = (DECLARATIONS.to_owned(), String::new());
    for (number, signature) in signatures.iter().enumerate() {
        let body = || Body { number, text: String::new(), values: 0 };
        let (head, params) = (head(signature), |names| parameters(signature, names));
        text += &format!("\ndefine {head} @{own}{number}({}) {{\n{}}}\n", params(true), body().callee(signature));
        text += &format!("declare {head} @{other}{number}({})\n", params(false));
        text += &format!("define internal void @call{number}() {{\n{}}}\n", body().caller(signature, other));
        calls += &format!("  call void @call{number}()\n");
    }
    text + &format!("\ndefine void @call_from_{own}() {{\n{calls}  ret void\n}}\n")
}

/// The convention and the result.
fn head(signature: &Signature) -> String {
    match &signature.result {
        Some(Param::Value(ty, extension)) => format!("{} {extension} {ty}", signature.convention),
        _ => format!("{} void", signature.convention),
    }
}

fn parameters(signature: &Signature, named: bool) -> String {
    let each = |(at, param)| if named { format!("{param} %p{at}") } else { format!("{param}") };
    let rest = signature.variable.as_ref().map(|_| "...".to_owned());
    signature.params.iter().enumerate().map(each).chain(rest).collect::<Vec<_>>().join(", ")
}

struct Body {
    number: usize,
    text: String,
    values: u32,
}

impl Body {
    fn statement(&mut self, instruction: &str) {
        self.text += &format!("  {instruction}\n");
    }

    fn value(&mut self, instruction: &str) -> String {
        self.values += 1;
        self.statement(&format!("%v{} = {instruction}", self.values));
        format!("%v{}", self.values)
    }

    /// The noise for one leaf of the value at a position.
    fn noise(&self, position: usize, leaf: usize) -> String {
        format!("ptr getelementptr (i8, ptr @noise, i64 {})", 16 * ((self.number + position * 37 + leaf * 2) % 1024))
    }

    fn bits(&mut self, (_, bits): Leaf, noise: &str) -> String {
        let wide = bits.next_multiple_of(64);
        let loaded = self.value(&format!("load i{wide}, {noise}, align 16"));
        if wide == bits { loaded } else { self.value(&format!("trunc i{wide} {loaded} to i{bits}")) }
    }

    fn make(&mut self, ty: &Type, position: usize) -> String {
        let mut whole = "poison".to_owned();
        for (index, (path, leaf @ (name, bits))) in ty.leaves().into_iter().enumerate() {
            let (source, cast) =
                (self.bits(leaf, &self.noise(position, index)), if name == "ptr" { "inttoptr" } else { "bitcast" });
            let value = self.value(&format!("{cast} i{bits} {source} to {name}"));
            whole = if path.is_empty() {
                value
            } else {
                self.value(&format!("insertvalue {ty} {whole}, {name} {value}{path}"))
            };
        }
        whole
    }

    fn check(&mut self, ty: &Type, extension: &str, whole: &str, position: usize) {
        for (index, (path, leaf @ (name, mut bits))) in ty.leaves().into_iter().enumerate() {
            let value = if path.is_empty() {
                whole.to_owned()
            } else {
                self.value(&format!("extractvalue {ty} {whole}{path}"))
            };
            let cast = if name == "ptr" { "ptrtoint" } else { "bitcast" };
            let mut sides = [
                self.value(&format!("{cast} {name} {value} to i{bits}")),
                self.bits(leaf, &self.noise(position, index)),
            ];
            // LLVM drops an extension that the other side has promised, so this shows whether it was made.
            if let Some(letter) = extension.chars().next() {
                let [arrived, expected] = sides.map(|side| self.value(&format!("{letter}ext i{bits} {side} to i32")));
                (sides, bits) = ([self.value(&format!("freeze i32 {arrived}")), expected], 32);
            }
            let same = self.value(&format!("icmp eq i{bits} {}, {}", sides[0], sides[1]));
            self.statement(&format!("call void @expect(i1 zeroext {same}, i32 {}, i32 {position})", self.number));
        }
    }

    fn check_bytes(&mut self, pointer: &str, size: u32, position: usize) {
        let (noise, number) = (self.noise(position, 0), self.number);
        self.statement(&format!(
            "call void @expect_bytes(ptr {pointer}, {noise}, i32 {size}, i32 {number}, i32 {position})"
        ));
    }

    fn callee(mut self, signature: &Signature) -> String {
        let list = self.value("alloca [32 x i8], align 8");
        self.statement("call void @called()");
        for (at, param) in signature.params.iter().enumerate() {
            match param {
                Param::Value(ty, extension) => self.check(ty, extension, &format!("%p{at}"), at),
                Param::Memory { attribute: "sret", size, .. } => {
                    self.statement(&format!("call void @fill(ptr %p{at}, {}, i32 {size})", self.noise(at, 0)));
                }
                &Param::Memory { size, .. } => {
                    self.check_bytes(&format!("%p{at}"), size, at);
                    self.statement(&format!("call void @clobber(ptr %p{at}, i32 {size})"));
                }
            }
        }
        if let Some(variable) = &signature.variable {
            self.statement(&format!("call void @llvm.va_start.p0(ptr {list})"));
            for (at, (_, kind)) in (signature.params.len()..).zip(variable) {
                let (noise, number) = (self.noise(at, 0), self.number);
                self.statement(&format!("call void @take_{kind}(ptr {list}, {noise}, i32 {number}, i32 {at})"));
            }
            self.statement(&format!("call void @llvm.va_end.p0(ptr {list})"));
        }
        let returned = match &signature.result {
            Some(Param::Value(ty, _)) => format!("{ty} {}", self.make(ty, RESULT)),
            _ => "void".to_owned(),
        };
        self.statement(&format!("ret {returned}"));
        self.text
    }

    fn caller(mut self, signature: &Signature, other: &str) -> String {
        let (mut arguments, mut types, mut results_in_memory) = (Vec::new(), Vec::new(), None);
        for (at, param) in signature.params.iter().enumerate() {
            let (ty, value) = match param {
                Param::Value(ty, _) => (ty.to_string(), self.make(ty, at)),
                &Param::Memory { attribute: "sret", size, align } => {
                    let space = self.value(&format!("alloca [{size} x i8], align {align}"));
                    results_in_memory = Some((space.clone(), size));
                    ("ptr".to_owned(), space)
                }
                Param::Memory { .. } => {
                    ("ptr".to_owned(), self.value(&format!("bitcast {} to ptr", self.noise(at, 0))))
                }
            };
            arguments.push(format!("{param} {value}"));
            types.push(ty);
        }
        for (at, &(leaf, _)) in (signature.params.len()..).zip(signature.variable.iter().flatten()) {
            arguments.push(format!("{} {}", leaf.0, self.make(&Type::Leaf(leaf), at)));
        }
        types.extend(signature.variable.as_ref().map(|_| "...".to_owned()));
        let call = format!(
            "call {} ({}) @{other}{}({})",
            head(signature),
            types.join(", "),
            self.number,
            arguments.join(", ")
        );
        if let Some(Param::Value(ty, extension)) = &signature.result {
            let result = self.value(&call);
            self.check(ty, extension, &result, RESULT);
        } else {
            self.statement(&call);
        }
        if let Some((space, size)) = results_in_memory {
            self.check_bytes(&space, size, 0);
        }
        self.statement("ret void");
        self.text
    }
}
