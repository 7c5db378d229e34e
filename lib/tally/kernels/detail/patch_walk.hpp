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
    Share const jobs = share<gpu>(grid().jobs, split, context_.geometry.division.splits);
    TALLY_DO_NOT_UNROLL
    for (auto job = static_cast<int>(jobs.first); job < jobs.end;
         job += static_cast<int>(jobs.stride)) {
      int patch[2];
      int const first = unravel(job, patch) * grid().run;
      cells.seat([&](int row, int column) TALLY_INLINED {
        return seat_of(patch, gpu ? below : row, gpu ? beside : column);
      });
      March& march = cells.march;
      if constexpr (!Body::marches) {
        march = {0, 0, 1};
        body.advance(cells);
      } else {
        auto const planes = static_cast<int>(extent(0));
        march = {wrap(first - Body::lead, planes), -Body::lead,
                 at_most(planes - first, grid().run)};
        TALLY_UNROLL_MARCH
        for (; march.step < march.planes + Body::lag; ++march.step) {
          body.advance(cells);
          march.plane = march.plane + 1 == planes ? 0 : march.plane + 1;
        }
      }
    }
  }

 private:
  static constexpr bool gpu = Context::gpu;
  using OwnCell = Cell<Body, Context>;

  struct Occupant {
    typename Body::Kept kept;
    Seat seat;
  };

  /// The cells that one thread works on: one on a GPU, and all of the patch's on a CPU.
  class Cells {
   public:
    March march{};

    TALLY_INLINE explicit Cells(Context const& context) : context_(context) {
      if constexpr (!gpu) memset(static_cast<void*>(&occupant(0)), 0, count() * sizeof(Occupant));
    }

    template <class F>
    TALLY_INLINE void seat(F const& seat_of) {
      int const pitch = context_.geometry.patching.pitch;
      for (int cell = 0; cell < count(); ++cell)
        occupant(cell).seat = seat_of(cell / pitch, cell % pitch);
    }

    /// Calls `f(cell, kept)` for all the team's cells, and returns when all have finished.
    template <class F>
    TALLY_INLINE void phase(F const& f) {
      for (int cell = 0; cell < count(); ++cell)
        f(OwnCell(context_, occupant(cell).seat, march), occupant(cell).kept);
      if constexpr (gpu && Body::shares_scratch) context_.team.team_barrier();
    }

   private:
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

    Context const& context_;
    Occupant own_{};
  };
  static_assert(gpu || sizeof(Occupant) <= Body::kept_bytes);

  TALLY_INLINE Patching const& grid() const { return context_.geometry.patching; }
  TALLY_INLINE Index extent(int axis) const {
    return context_.geometry.axes.extents[max_rank - 3 + axis];
  }

  /// Finds a job's patch, and returns its run of planes.
  TALLY_INLINE int unravel(int job, int (&patch)[2]) const {
    auto rest = static_cast<unsigned>(job);
    TALLY_UNROLL
    for (int axis = 1; axis >= 0; --axis) {
      auto const count = static_cast<unsigned>(grid().patches[axis]);
      unsigned const above = count == 1 ? rest : axis == 0 && !Body::marches ? 0 : rest / count;
      patch[axis] = static_cast<int>(rest - above * count);
      rest = above;
    }
    return static_cast<int>(rest);
  }

  TALLY_INLINE Seat seat_of(int const (&patch)[2], int row, int column) const {
    Seat seat{{row, column}, {}, row < grid().span[0] && column < grid().span[1], true};
    TALLY_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      int const halo = grid().halo[axis], own = grid().span[axis] - 2 * halo;
      int const inside = seat.within[axis] - halo;
      int const cell = patch[axis] * own + inside;
      seat.is_owned = seat.is_owned && inside >= 0 && inside < own && cell < grid().cells[axis];
      seat.at[axis] = seat.exists
                          ? wrap(cell, grid().cells[axis]) * (axis == 0 ? Body::packs : Body::width)
                          : 0;
    }
    return seat;
  }

  Context const& context_;
};

}  // namespace tally::kernels::detail
