//! Runs one side in a [`Scenario`], and notes what can be seen of it from outside.

use std::collections::BTreeMap;

use downright_ir::interpret::{Byte, Call, Host, Interpreter, ObjectId, Owner, State, Stop};
use downright_ir::semantics::{Domain, Halt, Lanes, Promises, Run, Scalar};
use downright_ir::{Attribute, Global, MemoryUse, Param, Type, print};

use super::Setting;
use super::numbers::Numbers;
use super::scenario::{Input, Place, Reply, Scenario};
use crate::refine::claims::{self, Claims};
use crate::refine::{Side, library};

/// How many bytes are noted of a local object that a pointer is handed over to.
const LOCAL_BYTES: u64 = 64;
/// What a callee that scribbles puts in the first byte that it is lent of a local object.
pub const SCRIBBLE: u8 = 0x5a;

/// What a pointer reaches, in terms that both sides share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    Shared(Place),
    /// A constant or a function. A compiler may replace it with an equal one.
    Constant(Box<[u8]>),
    /// With the bytes from the pointer on, unless they are of no account.
    Local(Vec<SeenByte>),
}

#[derive(Clone)]
pub struct Seen<'d> {
    pub scalar: Scalar<'d>,
    pub reach: Reach,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeenByte {
    Known(u8),
    /// Part of an address that the compiler has a say in.
    Movable,
    Poison,
    Open,
}

/// The bytes that have been read or written in this era. A freed object has `None`.
#[derive(Default)]
pub struct Snapshot {
    pub era: usize,
    pub objects: BTreeMap<Place, Option<BTreeMap<u64, SeenByte>>>,
}

/// A call that has effects, or the return.
pub struct Event<'d> {
    /// Nothing for the return.
    pub callee: Option<String>,
    pub line: u32,
    /// The scalars of each argument, or of the result.
    pub values: Vec<Vec<Seen<'d>>>,
    pub memory: Snapshot,
}

/// A call that the scenario has answered.
pub struct Answer {
    pub callee: String,
    pub reply: Reply,
    /// Of the result's scalars.
    pub types: Vec<Type>,
    /// The era that it starts, and the arguments that it scribbles through.
    pub scribbled: Option<(usize, Vec<usize>)>,
    pub returns: bool,
    pub is_traced: bool,
}

pub struct Performance<'d> {
    pub events: Vec<Event<'d>>,
    pub answers: Vec<Answer>,
    /// Nothing if it returned, or made a call that does not.
    pub stop: Option<Stop>,
    pub steps: u64,
}

struct Stage<'s, 'm, 'd> {
    setting: &'s Setting<'m>,
    scenario: &'s mut Scenario,
    buffers: BTreeMap<usize, ObjectId>,
    era: usize,
    events: Vec<Event<'d>>,
    answers: Vec<Answer>,
}

pub fn perform<'d>(
    setting: &Setting,
    side: Side,
    scenario: &mut Scenario,
    domain: &'d Numbers,
    fuel: u64,
) -> Performance<'d> {
    let code = setting.codes[side];
    domain.choice.set((side == Side::Target).then_some(scenario.choice));
    let arguments = scenario.arguments.clone();
    let mut stage =
        Stage { setting, scenario, buffers: BTreeMap::new(), era: 0, events: Vec::new(), answers: Vec::new() };
    let mut state = State::new(code.module, domain);
    state.fuel = fuel;
    let value = |(param, inputs): (&Param, Vec<Input>)| stage.value(&mut state, param.ty, &inputs).unwrap_or_default();
    let arguments = code.signature().params.iter().zip(arguments).map(value).collect();
    let mut interpreter = Interpreter::resume(state, &mut stage);
    let outcome = interpreter.run(code.function.id, arguments);
    let state = interpreter.state;
    let stop = match outcome
        .and_then(|result| stage.seen(&state, &result, true).map_err(|cause| Stop { line: state.line, cause }))
    {
        Ok(result) => {
            let memory = stage.snapshot(
                &state,
                |stage, place| !matches!(place, &Place::Buffer(at) if stage.scenario.buffers[at].is_scratch),
            );
            stage.events.push(Event { callee: None, line: state.line, values: vec![result], memory });
            None
        }
        Err(stop) => Some(stop).filter(|stop| !matches!(stop.cause, Halt::Exit(_))),
    };
    Performance { events: stage.events, answers: stage.answers, stop, steps: fuel - state.fuel }
}

impl<'d> Stage<'_, '_, 'd> {
    fn buffer(&mut self, state: &mut State<'_, 'd>, number: usize) -> ObjectId {
        *self.buffers.entry(number).or_insert_with(|| {
            let (start, buffer) = (self.scenario.address(&Place::Buffer(number)), self.scenario.buffers[number]);
            let object = state.memory.place(Owner::Host(number as u32), start, buffer.size, Byte::Initial);
            state.memory[object].is_constant = buffer.is_constant;
            object
        })
    }

    fn scalar(&mut self, state: &mut State<'_, 'd>, ty: Type, input: Input) -> Scalar<'d> {
        let domain: &dyn Domain = state.domain;
        match input {
            Input::Bits(bits) => Scalar::defined(ty, domain.int(ty.bits().min(128), bits).sext(ty.bits())),
            Input::Poison => Scalar::defined(ty, domain.int(ty.bits(), 0)).poisoned_if(domain.truth(true)),
            Input::Pointer(number, offset) => {
                let object = self.buffer(state, number);
                Scalar { ty, ..state.pointer(object, offset) }
            }
        }
    }

    fn value(&mut self, state: &mut State<'_, 'd>, ty: Type, inputs: &[Input]) -> Run<Lanes<'d>> {
        Ok(state.module.scalar_types(ty)?.zip(inputs).map(|(ty, &input)| self.scalar(state, ty, input)).collect())
    }

    /// The place of an object whose contents the scenario decides.
    fn place_of(&self, state: &State<'_, 'd>, object: ObjectId) -> Option<Place> {
        match state.memory[object].owner {
            _ if state.memory.object_of(object) == ObjectId::NONE => None,
            Owner::Host(number) => Some(Place::Buffer(number as usize)),
            Owner::Global(id) => Some(&state.module.globals[id])
                .filter(|global| self.setting.is_supplied(global))
                .map(|global| Place::Global(global.name.clone())),
            _ => None,
        }
    }

    fn byte(&self, state: &State<'_, 'd>, byte: Byte) -> SeenByte {
        match byte {
            Byte::Known(_, of)
                if state.memory.object_of(of) != ObjectId::NONE && self.place_of(state, of).is_none() =>
            {
                SeenByte::Movable
            }
            Byte::Known(value, _) => SeenByte::Known(value),
            Byte::Poison => SeenByte::Poison,
            Byte::Open | Byte::Initial => SeenByte::Open,
        }
    }

    fn seen(&self, state: &State<'_, 'd>, lanes: &[Scalar<'d>], is_read: bool) -> Run<Vec<Seen<'d>>> {
        let seen = |&scalar: &Scalar<'d>| {
            if scalar.provenance.is_none() || state.decide(scalar.poison) == Ok(1) {
                return Ok(Seen { scalar, reach: Reach::Nothing, offset: 0 });
            }
            let (id, offset) = state.place(scalar)?;
            let object = &state.memory[id];
            let reach = match (object.owner, self.place_of(state, id)) {
                (Owner::Stack | Owner::Heap, _) => {
                    let end = if is_read && object.is_alive {
                        object.size.min(offset.saturating_add(LOCAL_BYTES))
                    } else {
                        0
                    };
                    Reach::Local((offset..end).map(|at| self.byte(state, object.byte(at))).collect())
                }
                (_, Some(place)) => Reach::Shared(place),
                (Owner::Global(id) | Owner::Block(id, _), _) => Reach::Constant(state.module.globals[id].name.clone()),
                (Owner::Host(_), _) => Reach::Nothing,
            };
            Ok(Seen { scalar, reach, offset })
        };
        lanes.iter().map(seen).collect()
    }

    fn snapshot(&self, state: &State<'_, 'd>, is_visible: impl Fn(&Self, &Place) -> bool) -> Snapshot {
        let objects = state.memory.objects().filter_map(|id| {
            let (place, object) =
                (self.place_of(state, id).filter(|place| is_visible(self, place))?, &state.memory[id]);
            let bytes = object.touched().into_iter().map(|at| (at, self.byte(state, object.byte(at))));
            (!object.is_constant).then(|| (place, object.is_alive.then(|| bytes.collect())))
        });
        Snapshot { era: self.era, objects: objects.collect() }
    }

    fn is_public(&self, place: &Place) -> bool {
        self.setting.is_public(self.scenario, place)
    }

    fn reply(&mut self, call: &Call<'_, '_, 'd>, key: (String, String), may_scribble: bool) -> Run<Reply> {
        let (Call { code, inst, .. }, scenario) = (*call, &mut *self.scenario);
        if let Some(known) = scenario.replies.get(&key) {
            return Ok(known.clone());
        }
        let mut results = code.signatures(inst).map(|signature| code.module.attributes(signature.result.attrs));
        let is_private = results.clone().any(|set| set.has(Attribute::NOALIAS));
        let promises = results.try_fold(Promises::default(), |promises, set| promises.with(code.module, set))?;
        let result = code
            .module
            .scalar_types(code.function[inst].ty)?
            .map(|ty| scenario.input(ty, &promises, is_private))
            .collect();
        let reply = Reply { result, scribbles: may_scribble && scenario.may_scribble && scenario.dares(0, 2) };
        Ok(scenario.replies.entry(key).or_insert(reply).clone())
    }

    /// Gives all that a callee can reach new contents, and tells which arguments it wrote through.
    fn scribble(&mut self, state: &mut State<'_, 'd>, call: &Call<'_, '_, 'd>, name: &str) -> Vec<usize> {
        self.era += 1;
        for id in Vec::from_iter(state.memory.objects()) {
            if self.place_of(state, id).is_some_and(|place| self.is_public(&place)) && !state.memory[id].is_constant {
                state.memory[id].clear(Byte::Initial);
            }
        }
        let mut written = Vec::new();
        for (index, lanes) in call.arguments.iter().enumerate() {
            if let Some(Ok((id, offset))) =
                lanes.first().filter(|lane| lane.ty.is_pointer()).map(|&pointer| state.place(pointer))
                && state.memory[id].owner.is_local()
                && state.memory[id].is_alive
                && offset < state.memory[id].size
                && self.setting.may_use(name, index, MemoryUse::WRITES_ARGUMENTS)
            {
                state.memory[id].set_byte(offset, Byte::Known(SCRIBBLE, ObjectId::NONE));
                written.push(index);
            }
        }
        written
    }
}

impl<'m, 'd> Host<'m, 'd> for Stage<'_, '_, 'd> {
    fn call(&mut self, state: &mut State<'m, 'd>, call: &Call<'_, 'm, 'd>) -> Run<Lanes<'d>> {
        let Call { code, inst, .. } = *call;
        let name = match call.callee {
            Owner::Host(number) => format!("buffer{number}"),
            _ => print::escaped(call.name().unwrap_or_default()),
        };
        let (is_trap, is_output) = (matches!(&*name, "llvm.trap" | "llvm.ubsantrap"), library::is_output(&name));
        let allocates = Claims::of_call(code, inst).words.iter().any(|claim| claim.1.starts_with("alloc"));
        if library::is_reserved(&name) && !is_output && !is_trap || allocates {
            return Err(call.unmodelled());
        }
        // A call that may have no effect can be dropped or moved, so it is left out and depends only on its arguments.
        let never_returns =
            is_trap || self.setting.never_returns(&name) || matches!(&*name, "exit" | "_exit" | "_Exit" | "abort");
        let is_quiet = self.setting.is_quiet(&name) && !is_output;
        let is_read = |index| !is_quiet && !is_output && self.setting.may_use(&name, index, MemoryUse::READS_ARGUMENTS);
        let values = call
            .arguments
            .iter()
            .enumerate()
            .map(|(index, lanes)| self.seen(state, lanes, is_read(index)))
            .collect::<Run<Vec<_>>>()?;
        let numbers = call.arguments.iter().flatten().filter(|lane| !lane.ty.is_pointer());
        let occasion = match is_quiet {
            true => numbers
                .map(|lane| {
                    if state.decide(lane.poison)? == 0 {
                        Ok(format!("{} ", state.decide(lane.bits)?))
                    } else {
                        Err(Halt::Undecided)
                    }
                })
                .collect::<Run<_>>()?,
            false => self.events.len().to_string(),
        };
        let is_plain = !is_quiet && !is_output && !is_trap;
        let reply = self.reply(call, (name.clone(), occasion), is_plain)?;
        let is_last = !is_quiet && self.events.len() >= self.scenario.calls;
        if is_last && !never_returns && (is_output || self.setting.always_returns(&name)) {
            return Err(Halt::OutOfFuel);
        }
        let (returns, is_traced) = (!never_returns && !is_last, !is_quiet || never_returns);
        if is_traced {
            let memory = if is_plain { self.snapshot(state, Self::is_public) } else { Snapshot::default() };
            self.events.push(Event { callee: Some(name.clone()), line: state.line, values, memory });
        }
        let scribbled =
            (reply.scribbles && returns).then(|| self.scribble(state, call, &name)).map(|written| (self.era, written));
        let returned =
            (0..call.arguments.len()).find(|&at| self.setting.says(&name, claims::Place::Parameter(at), "returned"));
        let result = self.value(state, code.function[inst].ty, &reply.result)?;
        self.answers.push(Answer {
            callee: name,
            reply,
            types: result.iter().map(|lane| lane.ty).collect(),
            scribbled,
            returns,
            is_traced,
        });
        if returns { Ok(returned.map_or(result, |at| call.arguments[at].clone())) } else { Err(Halt::Exit(0)) }
    }

    fn place(&mut self, global: &Global) -> Option<(u64, bool)> {
        Some((self.scenario.address(&Place::Global(global.name.clone())), self.setting.is_supplied(global)))
    }

    fn supply(&mut self, state: &mut State<'m, 'd>, object: ObjectId, offset: u64, ty: Type) -> Run<()> {
        let place =
            self.place_of(state, object).ok_or_else(|| Halt::unmodelled("a variable that only one side has"))?;
        let era = if self.is_public(&place) && !state.memory[object].is_constant { self.era } else { 0 };
        self.scenario.decide(era, &place, offset, ty);
        for at in offset..offset + u64::from(ty.bits() / 8) {
            if state.memory[object].byte(at) == Byte::Initial {
                let (start, input) = self.scenario.cell(era, &place, at).expect("the byte has been decided");
                let byte = self.scalar(state, Type::PTR, input).byte((at - start) as u32);
                state.put(object, at, byte);
            }
        }
        Ok(())
    }
}
