//! Parameters, arguments and results, as the pieces that [`downright_ir::passing`] describes.

use std::borrow::Cow;

use downright_ir::passing::{self, Carrier};
use downright_ir::{Access, Attribute, Attrs, Detail, Error, Op, Origin, Param, Signature, Tail, Type, Value};
use smallvec::SmallVec;

use super::memory::Place;
use super::parts::is_legal;
use super::{Legaliser, Values};

/// How the scalars and vectors of one argument or result travel.
#[derive(Clone, Copy)]
struct Route {
    attrs: Attrs,
    /// Inline assembly takes a legal scalar as it is.
    to_assembly: bool,
}

impl From<Param> for Route {
    fn from(param: Param) -> Self {
        Self { attrs: param.attrs, to_assembly: false }
    }
}

impl<'a> Legaliser<'a> {
    /// The signature of the function being legalised.
    pub(super) fn signature(&self) -> &'a Signature {
        self.module.globals[self.function.id].signature().expect("only a function has a body")
    }

    fn carrier(&self, ty: Type, route: Route) -> Option<Carrier> {
        if route.to_assembly && is_legal(ty) {
            return Some(Carrier::whole(ty));
        }
        self.passing.carrier(ty, self.module.attributes(route.attrs))
    }

    fn is_sent_whole(&self, ty: Type, route: Route) -> bool {
        is_legal(ty) && self.carrier(ty, route) == Some(Carrier::whole(ty))
    }

    /// A narrow integer may stand for its wider piece, since the bits above it in a register are arbitrary.
    fn is_received_whole(&self, ty: Type, route: Route) -> bool {
        let holds = |carrier: Carrier| carrier.piece == ty || carrier.piece.is_int() && ty.is_int();
        ty == Type::VOID || is_legal(ty) && self.carrier(ty, route).is_some_and(|it| it.count == 1 && holds(it))
    }

    pub(super) fn keeps_params(&self) -> bool {
        let signature = self.signature();
        signature.params.iter().chain([&signature.result]).all(|&param| self.is_received_whole(param.ty, param.into()))
    }

    pub(super) fn keeps_return(&self, ret: Value) -> bool {
        let result = self.signature().result;
        self.function.args(ret).is_empty() || self.forwarded.is_none() && self.is_sent_whole(result.ty, result.into())
    }

    pub(super) fn keeps_call(&mut self, call: Value) -> bool {
        if self.intrinsic(call).is_some() {
            let is_plain = |ty| is_legal(ty) || ty == Type::VOID || ty == Type::METADATA;
            return self.function.args(call).iter().chain([&call]).all(|&value| is_plain(self.ty(value)));
        }
        self.inherit_attributes(call);
        let site = self.function.call_site(call);
        let Signature { result, params, .. } = &site.signature;
        let keeps_result = self.function[call].op == Op::Call && site.tail != Tail::Must;
        (result.ty == Type::VOID || keeps_result && self.is_received_whole(result.ty, self.route(call, *result)))
            && params.iter().all(|&param| self.is_sent_whole(param.ty, self.route(call, param)))
            && self.function.args(call)[1 + params.len()..].iter().all(|&bundled| is_legal(self.ty(bundled)))
    }

    fn intrinsic(&self, call: Value) -> Option<&'a [u8]> {
        Some(&*self.module.globals[self.function.callee(call)?].name).filter(|name| name.starts_with(b"llvm."))
    }

    fn route(&self, call: Value, param: Param) -> Route {
        Route { attrs: param.attrs, to_assembly: self.function[self.function.args(call)[0]].op == Op::Asm }
    }

    fn inherit_attributes(&mut self, call: Value) {
        if let (Cow::Owned(signature), Detail::Call(site)) =
            (self.function.call_signature(self.module, call), self.function[call].detail)
        {
            self.function.calls[site].signature = signature;
        }
    }

    pub(super) fn split_params(&mut self) -> Result<(), Error> {
        let signature = self.signature();
        self.function.origin = Origin { line: self.module.globals[self.function.id].line, debug: None.into() };
        signature.params.iter().chain([&signature.result]).try_for_each(|param| self.check_type(param.ty))?;
        let mut next_param = |this: &mut Self, ty| {
            let param = this.function.add_leaf(Op::Param, ty, Detail::Index(this.function.params.len() as u32));
            this.function.params.push(param);
            param
        };
        let old = std::mem::take(&mut self.function.params);
        if passing::demoted(self.module, self.passing, signature).is_some() {
            self.hidden_result = Some(next_param(self, Type::PTR));
        }
        for (old, &param) in old.into_iter().zip(&signature.params) {
            if self.is_received_whole(param.ty, param.into()) {
                self.function[old].detail = Detail::Index(self.function.params.len() as u32);
                self.function.params.push(old);
            } else {
                let value = self.receive(param.ty, param.into(), &mut next_param);
                self.substitution.replace(old, value);
            }
        }
        self.refusal.take().map_or(Ok(()), Err)
    }

    pub(super) fn split_return(&mut self, ret: Value) {
        let value = self.function.args(ret)[0];
        let mut pieces = Values::new();
        match (self.forwarded.take(), self.hidden_result) {
            (Some(forwarded), _) => pieces = forwarded,
            (_, Some(pointer)) => self.store(value, self.hidden_place(pointer, self.ty(value))),
            _ => self.send(value, self.signature().result.into(), &mut pieces),
        }
        self.relist(ret, &pieces);
    }

    fn hidden_place(&self, pointer: Value, ty: Type) -> Place {
        Place::new(pointer, Access::plain(self.module.layout(ty).map(|layout| layout.align).unwrap_or_default()))
    }

    /// Lists a call or invoke in pieces, and gives its result if it has one.
    pub(super) fn split_call(&mut self, call: Value) -> Option<Value> {
        let (ty, site) = (self.ty(call), self.function.call_site(call).clone());
        if let Some(name) = self.intrinsic(call) {
            return Some(self.refuse(ty, format_args!("`{}` at these types", name.escape_ascii())));
        }
        let route = self.route(call, site.signature.result);
        let operands = SmallVec::<[Value; 8]>::from_slice(self.function.args(call));
        let (arguments, bundled) = operands[1..].split_at(site.signature.params.len());
        if !bundled.iter().all(|&operand| is_legal(self.ty(operand))) {
            return Some(self.refuse(ty, "an operand bundle with an operand that fits no register"));
        }

        let hidden = if route.to_assembly { None } else { self.demote(call) };
        let mut pieces: Values = operands[..1].iter().copied().chain(hidden).collect();
        for (&argument, &param) in arguments.iter().zip(&site.signature.params) {
            self.send(argument, self.route(call, param), &mut pieces);
        }
        pieces.extend_from_slice(bundled);
        self.relist(call, &pieces);
        if ty == Type::VOID {
            return None;
        }

        let types = if hidden.is_some() { SmallVec::new() } else { self.piece_types(ty, route) };
        let results = self.list_results(call, &types);
        if site.tail == Tail::Must {
            let whole = if *results == [call] { call } else { self.function.add_leaf(Op::Poison, ty, Detail::None) };
            self.forwarded = Some(results);
            return Some(whole);
        }
        let mut results = results.into_iter();
        let value = match hidden {
            Some(pointer) => self.load(ty, self.hidden_place(pointer, ty)),
            None => self.receive(ty, route, &mut |_, _| results.next().expect("each piece type has its result")),
        };
        if self.function[call].op == Op::Invoke {
            self.list(Op::Jump, Type::VOID, &[], Detail::None);
        }
        Some(value)
    }

    /// If the call's result does not fit registers, gives the call a signature with a pointer to where it goes.
    fn demote(&mut self, call: Value) -> Option<Value> {
        let Detail::Call(site) = self.function[call].detail else { return None };
        let site = &mut self.function.calls[site];
        let element = site.signature.result.ty;
        site.signature = passing::demoted(self.module, self.passing, &site.signature)?;
        match site.tail {
            Tail::Must if self.hidden_result.is_some() => return self.hidden_result,
            Tail::May | Tail::Must => site.tail = Tail::Unmarked,
            Tail::Unmarked | Tail::Never => {}
        }
        let align = self.module.layout(element).map(|layout| layout.align).unwrap_or_default();
        let one = self.constant(Type::I64, 1);
        let temporary = self.function.add(Op::Alloca, Type::PTR, &[one], Detail::Alloca { element, align });
        self.temporaries.push(temporary);
        Some(temporary)
    }

    /// The result pieces of the call, invoke or landing pad that was listed last.
    fn list_results(&mut self, source: Value, types: &[Type]) -> Values {
        if self.function[source].op == Op::Call && types == [self.ty(source)] {
            return Values::from_slice(&[source]);
        }
        // Uses of the old node stand for the whole result, so the pieces need a node of their own.
        let (old, args) = (self.function[source], Values::from_slice(self.function.args(source)));
        let single = types.first().filter(|_| old.op == Op::Call && types.len() == 1);
        self.insts.pop();
        let source = self.list(old.op, single.copied().unwrap_or(Type::VOID), &args, old.detail);
        if single.is_some() {
            return Values::from_slice(&[source]);
        }
        if old.op == Op::Invoke {
            self.enter_normal_edge();
        }
        (0..).zip(types).map(|(index, &ty)| self.list(Op::Piece, ty, &[source], Detail::Index(index))).collect()
    }

    /// Goes on in a new block between an invoke and its normal successor.
    fn enter_normal_edge(&mut self) {
        let (edge, insts) = (self.function.add_block(), std::mem::take(&mut self.insts));
        let data = &mut self.function.blocks[self.block];
        data.insts = insts;
        let normal = std::mem::replace(&mut data.successors[0], edge);
        self.function.blocks[edge].successors.push(normal);
        self.block = edge;
    }

    pub(super) fn split_landing_pad(&mut self, pad: Value) -> Value {
        let ty = self.ty(pad);
        if self.module.types.struct_body(ty).is_none_or(|body| *body.fields != [Type::PTR, Type::I32]) {
            return self.refuse(ty, "a `landingpad` whose type is not `{ ptr, i32 }`");
        }
        self.insts.push(pad);
        let pieces = self.list_results(pad, &[Type::PTR, Type::I32]);
        self.join(ty, &pieces)
    }

    /// Appends the pieces of a value.
    fn send(&mut self, value: Value, route: Route, pieces: &mut Values) {
        let ty = self.ty(value);
        if ty.is_compound() {
            return self.parts(value).into_iter().for_each(|member| self.send(member, route, pieces));
        }
        let Carrier { container, piece, count } = self.carrier_or_refuse(ty, route);
        let signed = self.module.attributes(route.attrs).has(Attribute::SIGNEXT) && ty.is_int();
        let widened = match widened(ty, container) {
            Some(wider) => self.cast(if signed { Op::SExt } else { Op::ZExt }, value, wider),
            None => value,
        };
        match self.ty(widened) {
            ty if ty == piece && count == 1 => pieces.push(widened),
            ty if self.travels_packed(ty, container, piece, count) => pieces.extend(self.pieces_of(widened, piece)),
            ty if ty == container && container.element() == piece => pieces.extend(self.parts(widened)),
            _ => pieces.extend(self.cut(widened, std::iter::repeat_n(piece, count as usize))),
        }
    }

    fn piece_types(&mut self, ty: Type, route: Route) -> SmallVec<[Type; 4]> {
        let (module, mut types) = (self.module, SmallVec::new());
        passing::for_each_leaf(module, ty, &mut |leaf| {
            let carrier = self.receiving_carrier(leaf, route);
            types.extend(std::iter::repeat_n(carrier.piece, carrier.count as usize));
        });
        types
    }

    /// The value whose pieces `next` gives, from their types.
    fn receive(&mut self, ty: Type, route: Route, next: &mut impl FnMut(&mut Self, Type) -> Value) -> Value {
        if ty.is_compound() {
            return self.build(ty, |this, _, member| this.receive(member, route, next));
        }
        let Carrier { container, piece, count } = self.receiving_carrier(ty, route);
        let pieces: Values = (0..count).map(|_| next(self, piece)).collect();
        if piece == ty {
            return pieces[0];
        }
        let wider = widened(ty, container);
        let value = match wider.unwrap_or(ty) {
            ty if self.travels_packed(ty, container, piece, count) => self.of_pieces(ty, &pieces),
            _ if ty == container && ty.element() == piece => self.join(ty, &pieces),
            ty => self.assemble(ty, &pieces),
        };
        self.cast(Op::Trunc, value, ty)
    }

    fn receiving_carrier(&mut self, ty: Type, route: Route) -> Carrier {
        if self.is_received_whole(ty, route) { Carrier::whole(ty) } else { self.carrier_or_refuse(ty, route) }
    }

    fn carrier_or_refuse(&mut self, ty: Type, route: Route) -> Carrier {
        self.carrier(ty, route).unwrap_or_else(|| {
            self.refuse(ty, format_args!("passing {ty} to or from a function"));
            Carrier::whole(ty)
        })
    }
}

/// The type that an integer, or a vector of them, is extended to on its way into a container.
fn widened(ty: Type, container: Type) -> Option<Type> {
    let (narrow, wide) = (ty.element(), container.element());
    let by_lane = ty.is_vector() == container.is_vector() || ty.lanes() == Some(1);
    (narrow.is_int() && wide.is_int() && narrow.bits() < wide.bits() && by_lane).then(|| ty.with_element(wide))
}
