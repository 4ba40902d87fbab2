//! Entering and leaving functions.

use super::{Byte, Call, Frame, Interpreter, ObjectId, Owner};
use crate::semantics::{Code, Halt, Lanes, Run, Scalar, World, store};
use crate::{Align, Attribute, Block, EntityRef, GlobalId, Op, Param, Type, Value};

/// Each frame is on the heap, so this only keeps a runaway recursion from taking all of it.
const MAX_DEPTH: usize = 100_000;

impl<'m, 'd> Interpreter<'m, 'd, '_> {
    fn code(&self, function: GlobalId) -> Option<Code<'m>> {
        let module = self.state.module;
        Some(Code { module, function: module.bodies[function].as_deref()? })
    }

    pub(super) fn start(&mut self, function: GlobalId, mut arguments: Vec<Lanes<'d>>) -> Run<()> {
        let code = self.code(function).ok_or_else(|| Halt::unmodelled("a run of a function with no body"))?;
        let params = &code.signature().params;
        for (index, param) in params.iter().enumerate() {
            let given = arguments.get(index).map(|lanes| lanes.iter().map(|lane| lane.ty));
            if !given.is_some_and(|given| code.module.scalar_types(param.ty).is_ok_and(|wanted| wanted.eq(given))) {
                return Err(Halt::Undefined("a call with arguments of the wrong types"));
            }
        }
        arguments.truncate(params.len());
        self.enter(code, arguments, &[])?;
        for (index, &param) in code.function.params.iter().enumerate() {
            if let [pointer @ Scalar { provenance: Some(_), .. }] = self.value(param)[..] {
                let view = self.state.memory.add_view(self.state.provenance(pointer)?, index);
                let provenance = self.state.pointer(view, 0).provenance;
                self.frame().values[param.index()][0].provenance = provenance;
            }
        }
        Ok(())
    }

    /// `given` has the types of all the arguments, variable ones included.
    fn enter(&mut self, code: Code<'m>, mut arguments: Vec<Lanes<'d>>, given: &[Param]) -> Run<()> {
        if self.frames.len() == MAX_DEPTH {
            return Err(Halt::unmodelled("a stack that overflows"));
        }
        let (params, values) = (&code.signature().params, vec![Lanes::new(); code.function.value_count()]);
        self.frames.push(Frame { code, values, block: Block::ENTRY, position: 0, slots: Vec::new(), variadic: None });
        let rest = arguments.split_off(params.len());
        if code.signature().fixed.is_some() {
            self.frame().variadic = Some(self.lay_out(given.get(params.len()..).unwrap_or_default(), &rest)?);
        }
        for (index, argument) in arguments.into_iter().enumerate() {
            let mut value = code.parameter(self, index, argument)?;
            if let Some((size, align)) = self.by_value(&params[index]) {
                let copy = self.new_slot(size, align)?;
                self.copy(self.state.pointer(copy, 0), value[0], self.domain().int(64, size.into()))?;
                value[0] = self.state.pointer(copy, 0);
            }
            self.frame().values[code.function.params[index].index()] = value;
        }
        Ok(())
    }

    fn by_value(&self, param: &Param) -> Option<(u64, Align)> {
        let set = self.state.module.attributes(param.attrs);
        let layout = self.state.module.layout(set.pointee.filter(|_| set.has(Attribute::BYVAL))?)?;
        Some((layout.size, set.align.unwrap_or(layout.align)))
    }

    fn new_slot(&mut self, size: u64, align: Align) -> Run<ObjectId> {
        let slot = self.state.memory.allocate(Owner::Stack, size, align, Byte::Open);
        let slot = slot.ok_or_else(|| Halt::unmodelled("a stack that overflows"))?;
        self.frame().slots.push(slot);
        Ok(slot)
    }

    /// Puts variable arguments where both targets put those that no register is left for.
    fn lay_out(&mut self, params: &[Param], arguments: &[Lanes<'d>]) -> Run<ObjectId> {
        let (module, mut places, mut end) = (self.state.module, Vec::new(), 0u64);
        for param in params {
            let own = module.layout(param.ty).map(|layout| (layout.size, layout.align));
            let (size, align) = self.by_value(param).or(own).ok_or_else(|| Halt::unmodelled("an unsized argument"))?;
            end = *places.push_mut(end.next_multiple_of(align.bytes().max(8))) + size.next_multiple_of(8);
        }
        let area = self.new_slot(end, Align::covering(64))?;
        for ((param, lanes), offset) in params.iter().zip(arguments).zip(places) {
            let place = self.state.pointer(area, offset);
            match self.by_value(param) {
                Some((size, _)) => self.copy(place, lanes[0], self.domain().int(64, size.into()))?,
                None => store(module, self, place, (param.ty, lanes), Align::ONE)?,
            }
        }
        Ok(area)
    }

    /// Starts a call of a function that the module defines, or makes any other.
    pub(super) fn call(&mut self, code: Code<'m>, inst: Value) -> Run<()> {
        let site = code.function.call_site(inst);
        let Some(&pointer) = code.operand(self, code.function.args(inst)[0])?.first() else {
            return Err(Halt::unmodelled("inline assembly"));
        };
        if let Some(&(tag, _)) = site.bundles.first() {
            return Err(Halt::unmodelled(format!("the operand bundle `{}`", code.module.name(tag))));
        }
        self.require(!pointer.poison, "a call through a poison pointer")?;
        let address = self.state.decide(pointer.bits)?;
        let object = &self.state.memory[self.state.memory.object_at(address)];
        let callee = object.owner;
        let is_code = match callee {
            Owner::Global(global) => code.module.globals[global].signature().is_some(),
            _ => matches!(callee, Owner::Host(_)) && object.is_alive,
        };
        if !is_code || object.start != address {
            return Err(Halt::Undefined("a call through a pointer to no function"));
        }
        let arguments = code.arguments(self, inst)?;
        if let Owner::Global(global) = callee
            && let Some(inner) = self.code(global)
        {
            if !inner.signature().accepts(&site.signature) || inner.signature().convention != site.signature.convention
            {
                return Err(Halt::Undefined("a call whose type or convention is not its callee's"));
            }
            return self.enter(inner, arguments, &site.signature.params);
        }
        let call = Call { code, inst, callee, arguments: &arguments };
        let mut result = self.provided(&call)?;
        if let Some(library) = self.library.take_if(|_| result.is_none()) {
            let outcome = library.call(self, &call);
            self.library = Some(library);
            result = outcome?;
        }
        let result = match result {
            Some(result) => result,
            None => self.host.call(&mut self.state, &call)?,
        };
        if !code.module.scalar_types(code.function[inst].ty)?.eq(result.iter().map(|lane| lane.ty)) {
            return Err(Halt::Undefined("a call whose type or convention is not its callee's"));
        }
        self.come_back(result)
    }

    /// Gives the result if the run is over.
    pub(super) fn leave(&mut self, code: Code<'m>, ret: Value) -> Run<Option<Lanes<'d>>> {
        self.end_slots(0);
        let result = code.result(self, ret)?;
        self.frames.pop();
        if self.frames.is_empty() { Ok(Some(result)) } else { self.come_back(result).map(|()| None) }
    }

    /// Ends all but the first `kept` of this frame's slots.
    pub(super) fn end_slots(&mut self, kept: usize) {
        let kept = kept.min(self.frame().slots.len());
        for slot in self.frame().slots.split_off(kept) {
            self.state.memory[slot].is_alive = false;
            self.state.memory[slot].clear(Byte::Open);
        }
    }

    /// Goes on after the call that this frame is at.
    fn come_back(&mut self, result: Lanes<'d>) -> Run<()> {
        let Frame { code, block, position, .. } = *self.frame();
        let (call, block) = (code.function.blocks[block].insts[position], &code.function.blocks[block]);
        self.state.line = code.function[call].origin.line;
        let result = code.returned(self, call, result)?;
        self.define(call, result);
        if code.function[call].op == Op::Invoke { self.jump(block.successors[0]) } else { Ok(()) }
    }

    /// Writes a `va_list` that says that the registers are used up.
    pub(super) fn start_list(&mut self, list: Scalar<'d>) -> Run<()> {
        let area = self.frame().variadic.ok_or(Halt::Undefined("`va_start` in a function that is not variadic"))?;
        let (area, module) = (self.state.pointer(area, 0), self.state.module);
        let int = |value| self.int(Type::I32, value)[0];
        let fields = match self.is_for_arm() {
            true => [(0, area), (24, int(0)), (28, int(0))],
            false => [(8, area), (0, int(48)), (4, int(176))],
        };
        fields.iter().try_for_each(|&(at, field)| store(module, self, list.plus(at), (field.ty, &[field]), Align::ONE))
    }

    pub(super) fn is_for_arm(&self) -> bool {
        self.state.module.triple.as_ref().is_some_and(|triple| triple.starts_with("aarch64"))
    }
}
