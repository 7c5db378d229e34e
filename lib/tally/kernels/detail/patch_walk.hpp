#pragma once

// What Walk is to a sweep of tiles: it takes a team through its jobs, each a patch and a run of
// planes, and has the Body advance once for each plane.

#include <tally/kernels/detail/walk.hpp>
#include <tally/kernels/patch.hpp>

namespace tally::kernels::detail {

template <class Body, class Context>
class PatchWalk {
 public:
  Index block = 0;
  int split;
  /// The thread's column and row in the patch, and the number of rows, as a merge across needs.
  int beside = 0, below = 0, groups = 1;

  TALLY_INLINE PatchWalk(Context const& context, int team) : split(team), context_(context) {
    if constexpr (gpu) {
      below = context.thread / grid().pitch;
      beside = context.thread - below * grid().pitch;
      groups = grid().span[0];
    }
  }

  TALLY_INLINE bool has_unit() const { return true; }

  TALLY_INLINE OutputTile<Body> outputs() const {
    if constexpr (!Body::across) return {{}, 0, {1, 1, 0}};
    int const column = beside * Body::width;
    return {{0, 0, column}, 0, {1, at_most(extent(2) - column, Body::width), 0}};
  }

  TALLY_INLINE void visit(Body& body) const {
    Cells cells(context_);
    for_each_cell(cells, [&](Occupant& cell, int row, int column)
                             TALLY_INLINED { cell.neighbours = neighbours_of(row, column); });
    Share const jobs = share<gpu>(grid().jobs, split, context_.geometry.division.splits);
    TALLY_DO_NOT_UNROLL
    for (auto job = static_cast<int>(jobs.first); job < jobs.end;
         job += static_cast<int>(jobs.stride)) {
      int patch[2];
      int const first = unravel(job, patch) * grid().run;
      for_each_cell(cells, [&](Occupant& cell, int row, int column)
                               TALLY_INLINED { cell.seat = seat_of(patch, row, column); });
      March& march = cells.march;
      if constexpr (!Body::marches) {
        march = {0, 0, 0, 1};
        body.advance(cells);
      } else {
        auto const planes = static_cast<int>(extent(0));
        march = {wrap(first - Body::lead, planes), -Body::lead, first,
                 at_most(planes - first, grid().run)};
        TALLY_UNROLL_BY(unrolled_planes)
        for (; march.step < march.planes + Body::lag; ++march.step) {
          body.advance(cells);
          march.plane = march.plane + 1 == planes ? 0 : march.plane + 1;
        }
      }
    }
  }

 private:
  static constexpr bool gpu = Context::gpu;

  /// As many as the usual ring has, which then turns without a move.
  static constexpr int unrolled_planes = Body::unrolls ? 3 : 1;

  struct Occupant {
    typename Body::Kept kept;
    Seat seat;
    Neighbours neighbours;
  };

  /// The cells that one thread works on: one on a GPU, and all of the patch's on a CPU.
  class Cells {
   public:
    March march{};

    TALLY_INLINE explicit Cells(Context const& context) : context_(context) {
      if constexpr (!gpu) memset(static_cast<void*>(&occupant(0)), 0, count() * sizeof(Occupant));
    }

    /// Calls `f(cell, kept)` for all the team's cells, and returns when all have finished. If it
    /// `Tests` for boundaries, it is compiled a second time for the interior.
    template <bool Tests, class F>
    TALLY_INLINE void phase(F const& f) {
      Interval const planes = context_.geometry.patching.interior[0];
      bool const is_inner = !Body::marches || (march.plane - Body::most_lag >= planes.first &&
                                               march.plane - Body::least_lag < planes.end);
      for (int cell = 0; cell < count(); ++cell) {
        auto& [kept, seat, neighbours] = occupant(cell);
        if (Tests && is_inner && seat.is_interior)
          f(Cell<Body, Context, Tests>(context_, seat, neighbours, march), kept);
        else
          f(Cell<Body, Context, false>(context_, seat, neighbours, march), kept);
      }
      if constexpr (gpu && Body::shares_scratch) context_.team.team_barrier();
    }

    TALLY_INLINE int count() const {
      Patching const& grid = context_.geometry.patching;
      return gpu ? 1 : grid.span[0] * grid.span[1];
    }
    TALLY_INLINE Occupant& occupant(int cell) {
      if constexpr (gpu)
        return own_;
      else
        return reinterpret_cast<Occupant*>(context_.scratch +
                                           context_.geometry.policy.body_scratch)[cell];
    }

   private:
    Context const& context_;
    Occupant own_{};
  };
  static_assert(gpu || sizeof(Occupant) <= Body::kept_bytes);

  TALLY_INLINE Patching const& grid() const { return context_.geometry.patching; }
  TALLY_INLINE Index extent(int axis) const {
    return context_.geometry.axes.extents[max_rank - 3 + axis];
  }

  template <class F>
  TALLY_INLINE void for_each_cell(Cells& cells, F const& f) const {
    if constexpr (gpu) return f(cells.occupant(0), below, beside);
    for (int row = 0, cell = 0; row < grid().span[0]; ++row) {
      for (int column = 0; column < grid().span[1]; ++column)
        f(cells.occupant(cell++), row, column);
    }
  }

  /// Whether a plane takes several patches along an axis.
  TALLY_INLINE static constexpr bool is_cut(int axis) {
    return axis == 0 ? Body::cuts_rows : Body::cuts_columns;
  }

  /// Finds a job's patch, and returns its run of planes.
  TALLY_INLINE int unravel(int job, int (&patch)[2]) const {
    auto rest = static_cast<unsigned>(job);
    TALLY_UNROLL
    for (int axis = 1; axis >= 0; --axis) {
      auto const count = is_cut(axis) ? static_cast<unsigned>(grid().patches[axis]) : 1U;
      unsigned const above = Body::marches || (axis == 1 && is_cut(0)) ? rest / count : 0;
      patch[axis] = is_cut(axis) ? static_cast<int>(rest - above * count) : 0;
      rest = above;
    }
    return static_cast<int>(rest);
  }

  TALLY_INLINE bool exists(int row, int column) const {
    return row < grid().span[0] && column < grid().span[1];
  }

  TALLY_INLINE Neighbours neighbours_of(int row, int column) const {
    Neighbours neighbours{};
    TALLY_UNROLL
    for (int k = 0; k <= 2 * longest_shift; ++k) {
      // A thread that is no cell has itself all around.
      bool const moves = k != longest_shift && exists(row, column);
      neighbours.parts[0][k] =
          settle(grid().pitch * (moves ? wrap(row + k - longest_shift, grid().span[0]) : row));
      neighbours.parts[1][k] =
          settle(moves ? wrap(column + k - longest_shift, grid().span[1]) : column);
    }
    return neighbours;
  }

  TALLY_INLINE Seat seat_of(int const (&patch)[2], int row, int column) const {
    bool const is_cell = exists(row, column);
    Seat seat{{row, column}, {}, is_cell, true, is_cell};
    TALLY_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      int const halo = is_cut(axis) ? grid().halo[axis] : 0, own = grid().span[axis] - 2 * halo;
      int const inside = seat.within[axis] - halo, side = axis == 0 ? Body::packs : Body::width;
      int cell = patch[axis] * own + inside;
      if (is_cut(axis)) {
        seat.is_owned = seat.is_owned && inside >= 0 && inside < own && cell < grid().cells[axis];
        cell = wrap(cell, grid().cells[axis]);
      }
      seat.at[axis] = is_cell ? cell * side : 0;
      Interval const interior = grid().interior[1 + axis];
      seat.is_interior = seat.is_interior && seat.at[axis] >= interior.first &&
                         seat.at[axis] + side <= interior.end;
    }
    // A warp that took both forms of a phase would be slower than in either.
    seat.is_interior = in_all_lanes(seat.is_interior || !is_cell);
    return seat;
  }

  Context const& context_;
};

}  // namespace tally::kernels::detail
