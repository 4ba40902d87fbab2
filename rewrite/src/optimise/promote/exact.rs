//! Which locals may be promoted in IR that goes back to LLVM.
//!
//! A byte of memory has its own poison and provenance, and a value has one of each. So bytes may stay in a value only
//! if they are written or read as just that value.

use cranelift_entity::SecondaryMap;
use downright_ir::{Function, Module, Op, Type, Value};

use super::slices::{Bulk, Locals, Place};

fn is_number(ty: Type) -> bool {
    ty.is_int() || ty.is_float()
}

/// Gives up on the others, and says whether any remain.
pub fn restrict(module: &Module, function: &Function, locals: &mut Locals) -> bool {
    let layout = |place: Place, length| {
        let slices = &locals.locals[place.local].slices[locals.within(place, length)];
        slices.iter().map(move |slice| (slice.offset - place.offset, slice.ty))
    };
    let (mut lossy, mut copied) = (Vec::new(), SecondaryMap::<_, [bool; 2]>::new());
    for inst in function.insts() {
        let unless_whole = |pointer, value: Value| {
            let ty = function[value].ty;
            let is_alike = |own: Type| own == ty || is_number(own) && is_number(ty) && own.bits() == ty.bits();
            locals.place(pointer).filter(|&place| !layout(place, 1).any(|(_, own)| is_alike(own)))
        };
        match (function[inst].op, function.args(inst)) {
            (Op::Load, &[pointer]) => lossy.extend(unless_whole(pointer, inst)),
            (Op::Store, &[value, pointer]) => lossy.extend(unless_whole(pointer, value)),
            (Op::Call, &[_, to, from, ..]) if let Some(Bulk::Copy(length)) = Bulk::of(module, function, inst) => {
                let sides = [to, from].map(|pointer| locals.place(pointer));
                for (side, place) in sides.into_iter().enumerate().filter_map(|(side, place)| Some((side, place?))) {
                    copied[place.local][side] = true;
                    // What is copied in and out again is never seen at any type.
                    lossy.extend((copied[place.local] == [true; 2]).then_some(place));
                }
                if let [Some(to), Some(from)] = sides {
                    lossy.extend((!layout(to, length).eq(layout(from, length))).then_some(to));
                }
            }
            _ => {}
        }
    }
    lossy.into_iter().for_each(|place| locals.locals[place.local].promotable = false);
    locals.locals.values().any(|local| local.promotable)
}
