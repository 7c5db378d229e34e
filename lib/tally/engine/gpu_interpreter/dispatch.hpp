#pragma once

// Runs a stretch of code on one tile.
//
// Most instructions are calls, so that there is one copy of each. They take only numbers and
// addresses in scratch. A reference to the Context or to a tile would move it to the thread's
// stack, which streaming arrays keep pushing out of the cache.

#include <tally/engine/gpu_interpreter/moves.hpp>
#include <tally/engine/gpu_interpreter/operations.hpp>
#include <tally/engine/gpu_interpreter/totals.hpp>

namespace tally::engine::gpu {
namespace detail {

template <class Address>
TALLY_INLINE void follow_access(Registers<Address> const& registers, Action action, Place code,
                                Span const& span) {
  using enum Action;
  if (action == load32 ? try_to_load<float>(registers, code, span)
                       : action == load64 && try_to_load<double>(registers, code, span))
    return;
  switch (action) {
    case store8: return store<bool>(registers.anywhere(), code, span);
    case store32: return store<float>(registers, code, span);
    case store64: return store<double>(registers, code, span);
    case scatter: return gpu::scatter(registers.anywhere(), code, span);
    case test: return gpu::test(registers, code, span);
    case position:
    case uniform:
    case normal: return count_or_draw(registers.anywhere(), code, span);
    default: return read(registers.anywhere(), code, span);
  }
}

template <bool Across, class Context>
TALLY_INLINE void do_rarely(Context const& context, Script const& script,
                            Registers<char*> const& registers, Place code,
                            kernels::Footprint const& footprint) {
  Bytecode const op = registers.code(code);
  switch (op.action) {
    case Action::accumulate: return accumulate<Across>(registers, code, footprint);
    case Action::bin:
      return bin(registers, code, footprint,
                 {context.scratch, context.thread, context.threads, {context.workspace.bins}},
                 script.operands.tables);
    case Action::stop: return context.stop(*registers.at<std::int32_t>(op.operands[0]));
    case Action::fail: return context.fail(*registers.at<bool>(op.operands[0]), op.slot);
    case Action::turn: *registers.at<Index>(op.result) = context.turn; return;
    case Action::counter: *registers.at<Index>(op.result) = context.counter; return;
    default: return read_total<Across>(registers, code);
  }
}

}  // namespace detail

template <bool Across, Part Which, class Context, class Address, class Tile>
TALLY_INLINE void run(Context const& context, Script const& script,
                      Registers<Address> const registers, Tile const& tile) {
  using ops::Operation;
  TALLY_DO_NOT_UNROLL
  for (Place at = script.starts[Which], end = script.starts[Which + 1]; at < end;
       at += sizeof(Bytecode)) {
    Bytecode const& op = *registers.template shared<Bytecode>(at);
    Action const action = op.action;
    if (action >= Action::load32) {
      kernels::Access const access = registers.access_of(op);
      Index const inner = access.strides[max_rank - 1];
      detail::follow_access(
          registers, action, at,
          {tile.first(access, inner), tile.pack_stride(access, inner), tile.footprint});
    } else if (action == Action::skip) {
      if (registers.mask(op.operands[0]).all_are(op.value != 0)) at += op.slot;
    } else if (action > Action::apply) {
      if (Which == elements && action == Action::sum32)
        add_floats<float, Across>(registers, at, tile.footprint);
      else if (Which == elements && action == Action::sum64)
        add_floats<double, Across>(registers, at, tile.footprint);
      else
        detail::do_rarely<Across>(context, script, registers.anywhere(), at, tile.footprint);
    } else {
      switch (Bytecode const own = op; Which == elements ? action : Action::apply) {
        case Action::add32: apply_to_tile<Operation::add, float>(registers, own); break;
        case Action::subtract32: apply_to_tile<Operation::subtract, float>(registers, own); break;
        case Action::multiply32: apply_to_tile<Operation::multiply, float>(registers, own); break;
        case Action::add64: apply_to_tile<Operation::add, double>(registers, own); break;
        case Action::subtract64: apply_to_tile<Operation::subtract, double>(registers, own); break;
        case Action::multiply64: apply_to_tile<Operation::multiply, double>(registers, own); break;
        case Action::both: intersect(registers, own); break;
        case Action::select:
          if (try_to_copy(registers, own)) break;
          [[fallthrough]];
        default: apply_any(registers.anywhere(), at, tile.footprint.packs);
      }
    }
    if constexpr (Which == prologue) registers.send_home(op);
  }
}

}  // namespace tally::engine::gpu
