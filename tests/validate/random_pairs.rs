//! Random loops over small integers and memory, each against a mutant, with the interpreter for a judge.

use downright::{ValidateOptions, Verdict};
use downright_ir::interpret::{Byte, Interpreter, NoHost, Owner};
use downright_ir::semantics::{Concrete, Halt, Scalar, World};
use downright_ir::{Align, Module, Type};
use quickcheck::{Arbitrary, Gen, QuickCheck};

const STATEMENTS: usize = 6;
const OPERATIONS: &str = "add|add nsw|add nuw|sub|sub nsw|mul|and|or|or disjoint|xor|shl|lshr|ashr exact|udiv|srem";

/// The instructions of a loop's body, for the source and the target. They differ in one.
#[derive(Clone, Debug)]
struct Pair([Vec<String>; 2]);

fn pick(random: &mut Gen, words: &str) -> String {
    random.choose(&Vec::from_iter(words.split('|'))).unwrap().to_string()
}

fn statement(random: &mut Gen, at: usize) -> String {
    let operands =
        (0..at).fold("%x|%y|%sum|%i|0|1|3|-1".to_owned(), |all, earlier| format!("{all}|%v{earlier}|%v{earlier}"));
    let [a, b, c] = [(); 3].map(|()| pick(random, &operands));
    let (place, test) = (pick(random, "%p|%q|%slot"), pick(random, "eq|ult|sgt|samesign ult"));
    match u8::arbitrary(random) % 8 {
        0 => format!("%v{at} = load i8, ptr {place}"),
        1 => format!("store i8 {a}, ptr {place}\n%v{at} = add i8 {b}, 0"),
        2 => format!("%c{at} = icmp {test} i8 {a}, {b}\n%v{at} = select i1 %c{at}, i8 {c}, i8 {a}"),
        _ => format!("%v{at} = {} i8 {a}, {b}", pick(random, OPERATIONS)),
    }
}

impl Arbitrary for Pair {
    fn arbitrary(random: &mut Gen) -> Self {
        let source = Vec::from_iter((0..STATEMENTS).map(|at| statement(random, at)));
        let (mut target, at) = (source.clone(), usize::arbitrary(random) % STATEMENTS);
        target[at] = statement(random, at);
        Self([source, target])
    }
}

fn text(body: &[String]) -> String {
    let (body, last) = (body.join("\n"), STATEMENTS - 1);
    format!(
        "define i8 @f(i8 %x, i8 %y, ptr %p, ptr %q) {{\nentry:\n%slot = alloca i8\nstore i8 %y, ptr %slot\nbr label %loop\n\
         loop:\n%i = phi i8 [ 0, %entry ], [ %next, %loop ]\n%sum = phi i8 [ %y, %entry ], [ %v{last}, %loop ]\n{body}\n\
         %next = add i8 %i, 1\n%more = icmp ult i8 %next, %x\nbr i1 %more, label %loop, label %done\ndone:\nret i8 %sum\n}}"
    )
}

/// The result and the two bytes of memory, each `None` if it is poison; or `None` if the run has undefined behaviour.
fn run(module: &Module, [x, y]: [Option<u8>; 2], is_aliased: bool) -> Option<[Option<u128>; 3]> {
    let (domain, mut host) = (Concrete::new(), NoHost);
    let mut interpreter = Interpreter::new(module, &domain, &mut host);
    let object = interpreter.state.memory.allocate(Owner::Host(0), 2, Align::ONE, Byte::Poison).unwrap();
    let int = |value: Option<u8>| {
        interpreter.int(Type::I8, value.unwrap_or(0).into())[0].poisoned_if(interpreter.domain().truth(value.is_none()))
    };
    let [p, q] = [0, 1].map(|offset| interpreter.state.pointer(object, offset));
    let (arguments, first) = ([int(x), int(y), p, if is_aliased { p } else { q }], int(Some(77)));
    interpreter.state.put(object, 0, first);
    let result =
        match interpreter.run(module.globals.keys().next().unwrap(), arguments.map(|only| [only].into()).into()) {
            Err(stop) if matches!(stop.cause, Halt::Undefined(_)) => return None,
            outcome => outcome.unwrap_or_else(|stop| panic!("{stop}"))[0],
        };
    let [p, q] = [p, q].map(|pointer| interpreter.read(pointer, Type::I8).unwrap());
    Some([result, p, q].map(|value: Scalar| (!Concrete::holds(value.poison)).then(|| Concrete::value(value.bits))))
}

fn are_told_apart(texts: &[String; 2]) -> bool {
    let modules = texts.each_ref().map(|text| downright_ir::read(text.as_bytes()).unwrap());
    let counts = [0, 2, 3, 9].map(Some);
    let values = [Some(0), Some(1), Some(2), Some(7), Some(127), Some(128), Some(255), None];
    let inputs = counts.into_iter().flat_map(|x| values.map(|y| [x, y]));
    inputs.flat_map(|input| [(input, false), (input, true)]).any(|(input, is_aliased)| {
        match modules.each_ref().map(|module| run(module, input, is_aliased)) {
            [Some(source), Some(target)] => {
                source.iter().zip(target).any(|(source, target)| source.is_some() && *source != target)
            }
            [source, _] => source.is_some(),
        }
    })
}

#[test]
fn no_pair_that_the_interpreter_tells_apart_is_proved() {
    static VERDICTS: std::sync::Mutex<Vec<Verdict>> = std::sync::Mutex::new(Vec::new());
    fn holds(Pair(bodies): Pair) -> bool {
        let texts = bodies.map(|body| text(&body));
        let verdict = |source: &str, target: &str| {
            downright::validate_ir(source.as_bytes(), Some(target.as_bytes()), &ValidateOptions::default())
                .unwrap()
                .verdict()
        };
        let mutant = *VERDICTS.lock().unwrap().push_mut(verdict(&texts[0], &texts[1]));
        verdict(&texts[0], &texts[0]) == Verdict::Proved && (mutant != Verdict::Proved || !are_told_apart(&texts))
    }
    let programs = std::env::var("DOWNRIGHT_TEST_PROGRAMS").map_or(60, |count| count.parse().unwrap());
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(100, 0))
        .tests(programs)
        .max_tests(programs)
        .quickcheck(holds as fn(Pair) -> bool);
    let verdicts = VERDICTS.lock().unwrap();
    assert!(verdicts.contains(&Verdict::Proved) && verdicts.contains(&Verdict::Refuted));
}
