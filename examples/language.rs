//! A tiny language with a JIT: functions of 64-bit integers, in prefix notation.
//!
//! ```sh
//! cargo run --example language -- '(def (main) (print (* 6 7)))'
//! ```

use std::collections::HashMap;
use std::error::Error;

use downright::ir::{GlobalId, Op, Type, Value};
use downright::{BodyBuilder, Build, Jit, JitOptions, ModuleBuilder};

const SAMPLE: &str = "
    (def (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
    (def (main) (print (fib 30)))";

type Fallible<T> = Result<T, Box<dyn Error>>;

enum Form<'t> {
    Word(&'t str),
    List(Vec<Form<'t>>),
}

/// Reads forms up to a closing bracket, or the end.
fn parse<'t>(words: &mut impl Iterator<Item = &'t str>) -> Vec<Form<'t>> {
    let mut forms = Vec::new();
    while let Some(word) = words.next().filter(|&word| word != ")") {
        forms.push(if word == "(" { Form::List(parse(words)) } else { Form::Word(word) });
    }
    forms
}

struct Scope<'s> {
    functions: &'s HashMap<&'s str, GlobalId>,
    variables: HashMap<&'s str, Value>,
}

impl Scope<'_> {
    fn value(&self, body: &mut BodyBuilder, form: &Form) -> Fallible<Value> {
        let (head, operands) = match form {
            Form::Word(word) if let Some(&value) = self.variables.get(word) => return Ok(value),
            Form::Word(word) => return Ok(body.constant(Type::I64, word.parse::<i64>()? as u128)),
            Form::List(list) if let [Form::Word(head), operands @ ..] = &list[..] => (*head, operands),
            Form::List(_) => return Err("a list starts with a name".into()),
        };
        if let ("if", [condition, yes, no]) = (head, operands) {
            return self.choice(body, condition, [yes, no]);
        }
        let operands = operands.iter().map(|operand| self.value(body, operand)).collect::<Fallible<Vec<_>>>()?;
        let operators = [("+", Op::Add), ("-", Op::Sub), ("*", Op::Mul), ("<", Op::Slt), ("=", Op::Eq)];
        if let (Some(&(_, op)), &[left, right]) = (operators.iter().find(|row| row.0 == head), &operands[..]) {
            let result = body.binary(op, left, right);
            return Ok(body.cast(Op::ZExt, result, Type::I64));
        }
        let callee = self.functions.get(head).ok_or_else(|| format!("there is no function `{head}`"))?;
        Ok(body.call_function(*callee, &operands))
    }

    fn choice(&self, body: &mut BodyBuilder, condition: &Form, sides: [&Form; 2]) -> Fallible<Value> {
        let condition = self.value(body, condition)?;
        let (holds, [yes, no, join]) = (body.with_constant(Op::Ne, condition, 0), [(); 3].map(|()| body.new_block()));
        body.branch(holds, yes, no, &[]);
        let (mut values, mut ends) = (Vec::new(), Vec::new());
        for (block, side) in [yes, no].into_iter().zip(sides) {
            body.enter(block);
            values.push(self.value(body, side)?);
            ends.push(body.block());
            body.jump(join);
        }
        body.enter(join);
        Ok(body.phi(&values, &ends))
    }
}

fn translate(source: &str) -> Fallible<String> {
    let spaced = source.replace('(', " ( ").replace(')', " ) ");
    let forms = parse(&mut spaced.split_whitespace());
    let mut module = ModuleBuilder::default();
    let mut functions = HashMap::from([("print", module.declare("print", Type::I64, &[Type::I64]))]);
    for form in &forms {
        let Form::List(list) = form else { return Err("expected a definition".into()) };
        let [Form::Word("def"), Form::List(header), result] = &list[..] else { return Err("expected `def`".into()) };
        let names = header.iter().map(|name| if let Form::Word(name) = name { Some(*name) } else { None });
        let names: Vec<_> = names.collect::<Option<_>>().ok_or("a header is a list of names")?;
        let (name, params) = names.split_first().ok_or("a function needs a name")?;
        if *name == "main" && !params.is_empty() {
            return Err("`main` takes nothing".into());
        }
        let id = module.declare(name, Type::I64, &vec![Type::I64; params.len()]);
        functions.insert(name, id);
        module.define(id, |body, values| {
            let scope = Scope {
                functions: &functions,
                variables: params.iter().copied().zip(values.iter().copied()).collect(),
            };
            scope.value(body, result).map(|result| body.ret(Some(result)))
        })?;
    }
    Ok(module.finish()?)
}

extern "C" fn print(number: i64) -> i64 {
    println!("{number}");
    number
}

fn evaluate(source: &str) -> Fallible<i64> {
    let mut options = JitOptions::default();
    options.symbols.define("print", print as *const _);
    // SAFETY: the language has no constructors and no undefined behaviour, and its `main` has this type.
    unsafe {
        let jit = Jit::new(translate(source)?.as_bytes(), &options)?;
        Ok(jit.get::<extern "C" fn() -> i64>("main").ok_or("there is no `main`")?())
    }
}

fn main() -> Fallible<()> {
    evaluate(std::env::args().nth(1).as_deref().unwrap_or(SAMPLE)).map(drop)
}

#[test]
fn programs_run_and_faults_are_errors() {
    assert_eq!(evaluate(SAMPLE).unwrap(), 832_040);
    assert_eq!(evaluate("(def (main) (f 1))").unwrap_err().to_string(), "there is no function `f`");
    assert!(evaluate("(def (main) (print 1 2))").is_err());
}
